"""Values that remember where they came from.

These objects point at each other, so they are filled in while a graph is built. After that
nothing changes them, and any thread may read them.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from torchloupe.ir.types import Type
from torchloupe.text.span import NOWHERE, Span

Kind = Literal[
    "op", "input", "parameter", "constant", "saved tensor", "output", "view base", "error", "node"
]
Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, slots=True)
class SourceLine:
    """A line of the code that made a node, counted from 1."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(slots=True, eq=False, repr=False)
class Value:
    name: str
    type: Type
    node: Node
    span: Span = NOWHERE
    """The name where it is defined."""
    uses: list[Use] = field(default_factory=list)
    parts: tuple[Value, ...] = ()
    """The outputs that one name stands for, as `%20` does for `%20.0` and `%20.1`."""

    @property
    def all_uses(self) -> list[Use]:
        return [use for value in (self, *self.parts) for use in value.uses]


@dataclass(slots=True, eq=False, repr=False)
class Use:
    name: str
    value: Value | None
    """None when the dump does not define the name."""
    node: Node
    span: Span = NOWHERE


Mention = Value | Use


@dataclass(slots=True, eq=False, repr=False)
class Block:
    """Nodes that belong together: the body of a branch or loop, or a DOT cluster."""

    label: str
    parent: Block | None = None
    owner: Node | None = None
    """The node that runs the block and receives its results."""
    span: Span = NOWHERE


@dataclass(slots=True, eq=False, repr=False)
class Node:
    kind: Kind
    label: str
    span: Span = NOWHERE
    inputs: list[Use] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    attributes: str = ""
    literal: str | None = None
    """A constant's value, as printed."""
    module: str | None = None
    source: SourceLine | None = None
    block: Block | None = None

    def add_input(self, value: Value | None, name: str = "", span: Span = NOWHERE) -> Use:
        use = Use(name, value, self, span)
        self.inputs.append(use)
        if value is not None:
            value.uses.append(use)
        return use

    def add_output(self, type: Type, name: str = "", span: Span = NOWHERE) -> Value:
        self.outputs.append(Value(name, type, self, span))
        return self.outputs[-1]


@dataclass(frozen=True, slots=True)
class Arrow:
    """An edge that is written out as a token of its own."""

    span: Span
    tail: Value
    head: Value
    label: str


@dataclass(frozen=True, slots=True)
class Problem:
    severity: Severity
    message: str
    span: Span


@dataclass(slots=True, eq=False, repr=False)
class Graph:
    name: str
    dialect: str = ""
    span: Span = NOWHERE
    nodes: list[Node] = field(default_factory=list)
    """Those of nested blocks too."""
    blocks: list[Block] = field(default_factory=list)
    """Each after its parent."""
    mentions: list[Mention] = field(default_factory=list)
    """Every name in the text, in order."""
    arrows: list[Arrow] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Dump:
    text: str
    graphs: tuple[Graph, ...]
    """In the order of the text. Their spans do not overlap."""

    @property
    def problems(self) -> list[Problem]:
        return [problem for graph in self.graphs for problem in graph.problems]
