"""What a picture of a graph shows: boxes, edges and groups, with no dialect left in them.

The viewer and the DOT export both draw this. extension/viewer/picture.ts has the same types.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from torchloupe.ir.graph import Block, Graph, Kind, Node, Value, marked_type
from torchloupe.ir.types import UNKNOWN, UNKNOWN_TENSOR, TensorType
from torchloupe.ir.wording import shorten
from torchloupe.text.span import Span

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
    has_inferred: bool


class _Part(NamedTuple):
    """What one picture shows: a function of a graph, or all that stands in no function."""

    name: str
    span: Span
    nodes: list[Node]
    blocks: list[Block]


def scene(title: str, caption: str, graphs: Sequence[Graph], cursor: int = -1) -> dict[str, Any]:
    """All that the viewer is given. It opens on the innermost part at the cursor."""
    shown = [part for graph in graphs for part in _parts(graph, is_alone=len(graphs) == 1)]
    above = [part for part in shown if part.span.start <= cursor]
    around = [part for part in above if part.span.touches(cursor)]
    innermost = max(around or above or shown[:1], key=lambda part: part.span.start)
    return {
        "title": title,
        "caption": caption,
        "pictures": [asdict(_picture(part)) for part in shown],
        "shown": next(index for index, part in enumerate(shown) if part is innermost),
    }


def pictures(graphs: Sequence[Graph]) -> list[Picture]:
    return [_picture(part) for graph in graphs for part in _parts(graph, is_alone=len(graphs) == 1)]


def _parts(graph: Graph, *, is_alone: bool) -> list[_Part]:
    """The graph's own nodes or its entry come first, and stand for the whole of its text."""
    found: dict[Block | None, _Part] = {None: _Part(graph.name, graph.span, [], [])}
    homes: dict[Block | None, _Part] = dict(found)
    for block in graph.blocks:
        if block.role == "part":
            homes[block] = homes[block.parent]
            homes[block].blocks.append(block)
        else:
            name = block.label if is_alone else f"{graph.name}: {block.label}"
            span = graph.span if block.role == "entry" else block.span
            homes[block] = found[block] = _Part(shorten(name, _LONGEST_LINE), span, [], [])
    for node in graph.nodes:
        homes[node.block].nodes.append(node)
    ordered = sorted(found.values(), key=lambda part: part.span != graph.span)
    return [part for part in ordered if part.nodes] or ordered[:1]


def _picture(part: _Part) -> Picture:
    shown = (node for node in part.nodes if not _is_written_in_its_users(node))
    drawn = {node: index for index, node in enumerate(shown)}
    groups: dict[Block | None, int] = {block: index for index, block in enumerate(part.blocks)}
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
        part.name,
        [_box(node, groups.get(node.block)) for node in drawn],
        edges,
        [Group(_group_title(block), groups.get(block.parent)) for block in part.blocks],
        any(value.inference for node in drawn for value in node.outputs),
    )


def _group_title(block: Block) -> str:
    return shorten(
        f"{block.owner.label} {block.label}" if block.owner else block.label, _LONGEST_LINE
    )


def _is_written_in_its_users(node: Node) -> bool:
    return bool(node.outputs) and all(_is_inlined(value) and value.uses for value in node.outputs)


def _is_inlined(value: Value) -> bool:
    """A plain constant is written in its users: as a box, `1` would be tied to half the graph."""
    is_array = isinstance(value.type, TensorType) and value.type.shape != ()
    return value.node.literal is not None and not value.node.inputs and not is_array


def _box(node: Node, group: int | None) -> Box:
    lines = [line for value in node.outputs[:_MOST_OUTPUTS] if (line := _output_line(value))]
    if len(node.outputs) > _MOST_OUTPUTS:
        lines.append(f"… and {len(node.outputs) - _MOST_OUTPUTS:,} more")
    title = (node.label or node.kind) + _inlined_arguments(node)
    lines[:0] = (f"→ {each}" for each in node.callees[:_MOST_OUTPUTS] if each != node.label)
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
    """A torchviz id is a memory address, which is not worth its room, and nor is `?[...]` alone."""
    name = "" if value.name.isdigit() or value.name == value.node.label else value.name
    is_told = value.type != UNKNOWN and (name or value.type != UNKNOWN_TENSOR)
    return f"{name} {marked_type(value) if is_told else ''}".strip()


def _tooltip(node: Node) -> str:
    lines = [f"{node.label}{_inlined_arguments(node)} ({node.kind})"]
    for value in node.outputs:
        device = value.type.device if isinstance(value.type, TensorType) else None
        notes = [f"on {device}"] * bool(device) + ["(inferred)"] * bool(value.inference)
        lines.append(" ".join([value.name, str(value.type), *notes]))
    lines += node.attributes.split("\n") if node.attributes else []
    lines += [f"in {node.module}"] if node.module else []
    lines += [f"at {node.source}"] if node.source else []
    return "\n".join(shorten(line, _LONGEST_TOOLTIP_LINE) for line in lines[:_MOST_TOOLTIP_LINES])
