"""What a picture of a graph shows: boxes, edges and groups, with no dialect left in them.

The viewer and the DOT export both draw this. extension/viewer/picture.ts has the same types.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from torchloupe.ir.graph import Graph, Kind, Node, Value
from torchloupe.ir.types import UNKNOWN, TensorType
from torchloupe.ir.wording import shorten

_LONGEST_LINE = 48
_LONGEST_LITERAL = 20
_LONGEST_TOOLTIP_LINE = 300
_MOST_OUTPUTS = 4
_MOST_TOOLTIP_LINES = 24


@dataclass(frozen=True, slots=True)
class Box:
    kind: Kind
    title: str
    lines: list[str]
    tooltip: str
    group: int | None


@dataclass(frozen=True, slots=True)
class Group:
    title: str
    parent: int | None


@dataclass(frozen=True, slots=True)
class Picture:
    name: str
    boxes: list[Box]
    edges: list[tuple[int, int]]
    groups: list[Group]


def scene(title: str, caption: str, graphs: Sequence[Graph]) -> dict[str, Any]:
    """All that the viewer is given."""
    pictures = [asdict(picture(graph)) for graph in graphs]
    return {"title": title, "caption": caption, "pictures": pictures}


def picture(graph: Graph) -> Picture:
    drawn = {node: index for index, node in enumerate(_drawn_nodes(graph))}
    groups = {block: index for index, block in enumerate(graph.blocks)}
    edges = [
        (drawn[use.value.node], index)
        for node, index in drawn.items()
        for use in node.inputs
        if use.value and use.value.node in drawn
    ]
    edges += (
        (index, drawn[node.block.owner])
        for node, index in drawn.items()
        if node.kind == "output" and node.block and node.block.owner in drawn
    )
    return Picture(
        graph.name,
        [_box(node, groups[node.block] if node.block else None) for node in drawn],
        edges,
        [
            Group(
                shorten(block.label, _LONGEST_LINE), groups[block.parent] if block.parent else None
            )
            for block in graph.blocks
        ],
    )


def _drawn_nodes(graph: Graph) -> list[Node]:
    return [
        node
        for node in graph.nodes
        if not (node.outputs and all(_is_inlined(value) and value.uses for value in node.outputs))
    ]


def _is_inlined(value: Value) -> bool:
    """A plain constant is written in its users: as a box, `1` would be tied to half the graph."""
    is_array = isinstance(value.type, TensorType) and value.type.shape != ()
    return value.node.literal is not None and not value.node.inputs and not is_array


def _box(node: Node, group: int | None) -> Box:
    lines = [line for value in node.outputs[:_MOST_OUTPUTS] if (line := _output_line(value))]
    if len(node.outputs) > _MOST_OUTPUTS:
        lines.append(f"… and {len(node.outputs) - _MOST_OUTPUTS:,} more")
    title = (node.label or node.kind) + _inlined_arguments(node)
    # A long dotted name says most at its end.
    if len(title) > _LONGEST_LINE and node.kind == "parameter":
        title = "…" + title[1 - _LONGEST_LINE :]
    return Box(
        node.kind,
        shorten(title, _LONGEST_LINE),
        [shorten(line, _LONGEST_LINE) for line in lines],
        _tooltip(node),
        group,
    )


def _inlined_arguments(node: Node) -> str:
    arguments = [
        shorten(use.value.node.literal or "", _LONGEST_LITERAL)
        if use.value and _is_inlined(use.value)
        else "·"
        for use in node.inputs
    ]
    return f"({', '.join(arguments)})" if set(arguments) - {"·"} else ""


def _output_line(value: Value) -> str:
    """DOT ids are memory addresses, so only `%names` are worth their room."""
    name = value.name if value.name.startswith("%") and value.name != value.node.label else ""
    return f"{name} {'' if value.type == UNKNOWN else value.type}".strip()


def _tooltip(node: Node) -> str:
    lines = [f"{node.label}{_inlined_arguments(node)} ({node.kind})"]
    for value in node.outputs:
        device = value.type.device if isinstance(value.type, TensorType) else None
        lines.append(f"{value.name} {value.type}{f' on {device}' if device else ''}")
    lines += node.attributes.split("\n") if node.attributes else []
    lines += [f"in {node.module}"] if node.module else []
    lines += [f"at {node.source}"] if node.source else []
    return "\n".join(shorten(line, _LONGEST_TOOLTIP_LINE) for line in lines[:_MOST_TOOLTIP_LINES])
