"""A graph without what a comparison ignores: names, addresses, locations and the text's order."""

from collections.abc import Callable
from typing import NamedTuple

from torchloupe.ir.graph import Graph, Node


class Essence(NamedTuple):
    """What a node says beside its operands and its types."""

    op: str
    details: str = ""
    """Its attributes, plain arguments or value."""
    position: int | None = None
    """For an input of a function, its place in the signature."""
    is_result: bool = False
    is_partial: bool = False
    """The dump ends before it has said all about the node."""


class Comparable(NamedTuple):
    graph: Graph
    essence: Callable[[Node], Essence]
    has_operand_order: bool = True
    """False where edges are statements of their own, which may stand in any order."""
    is_cut_off: bool = False
    has_inferred_types: bool = False
    """Whether types that the dump does not print count too."""
