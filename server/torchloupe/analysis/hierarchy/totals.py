"""What a group amounts to, from the values of its nodes."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from torchloupe.analysis.hierarchy.tree import Item

_Value = TypeVar("_Value")


def totals(
    values: Mapping[Item, _Value], combine: Callable[[_Value, _Value], _Value]
) -> dict[Item, _Value]:
    """The values, with one for each group that holds any of their items."""
    found = dict(values)
    for item, value in values.items():
        group = item.parent
        while group:
            found[group] = combine(found[group], value) if group in found else value
            group = group.parent
    return found
