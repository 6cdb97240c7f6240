"""The words on a box, for the viewer and for images."""

import operator
from collections.abc import Mapping

from torchloupe.analysis.hierarchy.naming import summary
from torchloupe.analysis.hierarchy.noise import is_plain_constant
from torchloupe.analysis.hierarchy.totals import totals
from torchloupe.analysis.hierarchy.tree import Item, Outline
from torchloupe.analysis.hierarchy.vocabulary import weight_owner
from torchloupe.ir.graph import Graph, Node
from torchloupe.ir.types import TensorType
from torchloupe.ir.wording import counted, shorten

LONGEST_LINE = 48
_LONGEST_LITERAL = 20
_MOST_OPS_NAMED = 3
_MAGNITUDES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K"))


def picture_name(graph: Graph, outline: Outline, *, is_alone: bool) -> str:
    is_own = is_alone or outline.block is None
    return shorten(outline.root.title if is_own else f"{graph.name}: {outline.root.title}", 80)


def node_title(node: Node, literals: Mapping[Node, str] | None = None) -> str:
    """`literals` has the values of folded nodes that are made from constants."""
    title = node.label or node.kind
    arguments = [_literal(use.value.node, literals) if use.value else "·" for use in node.inputs]
    if any(argument != "·" for argument in arguments):
        title += f"({', '.join(arguments)})"
    return keep_end(title) if node.kind == "parameter" else shorten(title, LONGEST_LINE)


def keep_end(path: str) -> str:
    """A long dotted name says most at its end."""
    shortened = path if len(path) <= LONGEST_LINE else "…" + path[1 - LONGEST_LINE :]
    return shorten(shortened, LONGEST_LINE)


def _literal(node: Node, literals: Mapping[Node, str] | None) -> str:
    if node.literal is not None and is_plain_constant(node):
        return shorten(node.literal, _LONGEST_LITERAL)
    return shorten(literals[node], _LONGEST_LITERAL) if literals and node in literals else "·"


def group_lines(outline: Outline) -> dict[Item, str]:
    """What each group holds: `88 ops · 856M parameters`."""
    counts: dict[Item, float] = {}
    for node, item in outline.items.items():
        if node.kind != "constant" and node.outputs and weight_owner(node) is not None:
            type = node.outputs[0].type
            count = type.element_count if isinstance(type, TensorType) else None
            # One unknown count makes the totals above it unknown.
            counts[item] = float("nan") if count is None else float(min(count, 10**30))
    parameters = totals(counts, operator.add)
    ops = totals(
        {i: 1 for node, i in outline.items.items() if node.kind in ("op", "node") and not i.host},
        operator.add,
    )
    lines = {}
    for item in outline.root.walk():
        if item.node is None:
            count_there = parameters.get(item, 0)
            weights = f"{_rounded(count_there)} parameters" if count_there > 1 else ""
            lines[item] = " · ".join(filter(None, (_contents(item, ops.get(item, 0)), weights)))
    return lines


def _contents(group: Item, ops: int) -> str:
    if group.kind == "crowd":
        return counted(sum(bool(each.node and not each.host) for each in group.walk()), "node")
    if 0 < ops <= _MOST_OPS_NAMED and group.kind in ("module", "named"):
        boxes = [each for each in group.walk() if each.node and each.node.kind == "op"]
        return summary([each for each in boxes if not each.host]) or counted(ops, "op")
    return counted(ops, "op") if ops else ""


def _rounded(count: float) -> str:
    for size, letter in _MAGNITUDES:
        if count >= size * 0.9995:
            return f"{count / size:.3g}{letter}"
    return f"{count:.0f}"
