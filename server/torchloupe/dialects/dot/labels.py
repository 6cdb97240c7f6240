"""What a node's label means, by the tool that wrote it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torchloupe.dialects.scanning import list_items
from torchloupe.dialects.xla_types import parse_xla_type
from torchloupe.ir.dtypes import find_dtype
from torchloupe.ir.graph import Kind
from torchloupe.ir.types import UNKNOWN, UNKNOWN_TENSOR, ContainerType, TensorType, Type, parse_size


class Label(NamedTuple):
    lines: list[str]
    colour: str


@dataclass(frozen=True, slots=True)
class Meaning:
    kind: Kind
    title: str
    type: Type
    details: Sequence[str] = ()


_TORCHVIZ_COLOURS: dict[str, Kind] = {
    "lightblue": "parameter",
    "orange": "saved tensor",
    "darkolivegreen1": "output",
    "darkolivegreen3": "view base",
}
_AUTOGRAD_NAME = re.compile(r"\w+Backward\d*|AccumulateGrad|CopyBackwards|CopySlices")
_SIZES = r"[\dL, ]*"
_TORCHVIZ_SHAPE = re.compile(rf"(?:^| )(?:\(({_SIZES})\)|torch\.Size\(\[({_SIZES})\]\))$")


def choose_interpreter(labels: Sequence[Label]) -> Callable[[Label], Meaning]:
    """Looks at the whole graph: `(3)` is a shape in torchviz's graphs, and just text in others."""
    if any(map(_is_from_torchviz, labels)):
        return _torchviz
    return _other


def _is_from_torchviz(label: Label) -> bool:
    if not label.lines:
        return False
    if label.colour == "darkolivegreen1" and _TORCHVIZ_SHAPE.fullmatch(label.lines[-1]):
        return True
    return _AUTOGRAD_NAME.fullmatch(label.lines[0]) is not None


def _torchviz(label: Label) -> Meaning:
    kind = _TORCHVIZ_COLOURS.get(label.colour, "op")
    lines = [line for line in label.lines if line.strip("-")]
    # Under a rule of dashes stand saved attributes, whose sizes are not the node's own.
    shape = _TORCHVIZ_SHAPE.search(lines[-1]) if lines and lines == label.lines else None
    if shape is None:
        return Meaning(kind, " ".join(lines[:1]), UNKNOWN_TENSOR, lines[1:])
    sizes = list_items((shape[1] or shape[2] or "").replace("L", ""))
    name = " ".join([*lines[:-1], lines[-1][: shape.start()]]).strip()
    # Old versions print `None` for a parameter whose name they were not given.
    return Meaning(
        kind, "" if name == "None" else name, TensorType(None, tuple(map(parse_size, sizes)))
    )


def _other(label: Label) -> Meaning:
    """XLA and lazy tensors give a node's shape a line of its own."""
    title, *details = label.lines or [""]
    for line in details:
        type = parse_xla_type(line)
        if _has_known_dtypes(type):
            return Meaning("op", title, type, [other for other in details if other != line])
    return Meaning("node", title, UNKNOWN, details)


def _has_known_dtypes(type: Type) -> bool:
    if isinstance(type, ContainerType):
        return bool(type.items) and all(map(_has_known_dtypes, type.items))
    return isinstance(type, TensorType) and find_dtype(type.dtype or "") is not None
