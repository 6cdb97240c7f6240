"""Cuts a level that is too large to read into stretches of its order, at narrow places."""

import math
from collections.abc import Sequence
from itertools import pairwise

from torchloupe.analysis.hierarchy.naming import summary
from torchloupe.analysis.hierarchy.ordering import depth, widths
from torchloupe.analysis.hierarchy.tree import Item, group, wiring

MOST_IN_A_LEVEL = 36
_MOST_IN_AN_OVERVIEW = 20
_DEEPEST_OVERVIEW = 12
_MOST_PIECES = 10
_MOST_LANDMARKS = 5
_USUAL_STRETCH = 12
_SMALLEST_STRETCH = 3


def cut(items: list[Item]) -> list[Item]:
    return _cut(items) if len(items) > MOST_IN_A_LEVEL else items


def cut_to_a_screen(items: list[Item]) -> list[Item]:
    fits = len(items) <= _MOST_IN_AN_OVERVIEW and depth(wiring(items)) <= _DEEPEST_OVERVIEW
    return items if fits else _cut(items)


def _cut(items: list[Item]) -> list[Item]:
    """The largest groups stay in sight, and what lies between them is gathered."""
    total = sum(item.size for item in items)
    by_size = sorted(range(len(items)), key=lambda position: -items[position].size)
    landmarks = sorted(
        position
        for position in by_size[:_MOST_LANDMARKS]
        if items[position].children and items[position].size * 2 * _MOST_PIECES >= total
    )
    crossing = widths(wiring(items))
    length = max(_USUAL_STRETCH, len(items) / (_MOST_PIECES - len(landmarks)))
    result: list[Item] = []
    for before, after in pairwise([-1, *landmarks, len(items)]):
        pieces = max(round((after - before - 1) / length), 1 if landmarks else 2)
        for start, end in pairwise(_cuts(before + 1, after, pieces, crossing)):
            stretch = items[start:end]
            if len(stretch) < _SMALLEST_STRETCH:
                result += stretch
            else:
                result.append(group("stretch", summary(stretch), cut(stretch)))
        result += items[after : after + 1]
    return result


def _cuts(start: int, end: int, pieces: int, crossing: Sequence[int]) -> list[int]:
    length = (end - start) / pieces

    def near(even: float) -> int:
        nearby = range(math.ceil(even - length / 3), math.floor(even + length / 3) + 1)
        return min(nearby, key=lambda position: (crossing[position], abs(position - even)))

    return [start, *(near(start + piece * length) for piece in range(1, pieces)), end]
