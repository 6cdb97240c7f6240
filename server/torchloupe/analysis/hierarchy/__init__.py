"""Sorts a graph's nodes into groups, so that no level of it is too large to lay out or to read."""

from collections.abc import Hashable, Mapping

from torchloupe.analysis.hierarchy.building import Builder
from torchloupe.analysis.hierarchy.parts import parts
from torchloupe.analysis.hierarchy.tree import Outline
from torchloupe.ir.graph import Graph, Node


def outlines(graph: Graph, marks: Mapping[Node, Hashable] | None = None) -> list[Outline]:
    """One for each picture of the graph. Layers whose nodes bear other marks are kept apart."""
    return [
        Builder(part, marks or {}).build(part.block.label if part.block else graph.name)
        for part in parts(graph)
    ]
