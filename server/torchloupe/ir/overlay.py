"""A colouring of a graph that comes from outside it: from a profile, or from a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torchloupe.ir.graph import Node


@dataclass(frozen=True, slots=True)
class Overlay:
    """Has either amounts or categories."""

    title: str
    """Says what the colours mean and how they were matched to nodes."""
    amounts: Mapping[Node, float] = field(default_factory=dict)
    """Groups show their sum, so ops that share a total each have a part of it."""
    unit: str | None = None
    categories: Mapping[Node, str] = field(default_factory=dict)
    ranking: tuple[str, ...] = ()
    """The categories, most important first. A group takes the first that it holds."""
