"""Builds a graph from statements that define names and use them, and says what is wrong."""

from torchloupe.ir.graph import Block, Graph, Kind, Node, Problem, Severity, Use, Value
from torchloupe.ir.types import Type
from torchloupe.text.span import NOWHERE, Span

_MOST_NAMES_IN_A_NOTE = 3


def cut_off(span: Span, missing: str) -> Problem:
    message = f"The dump is cut off here: {missing} is missing. What stands above was read."
    return Problem("warning", message, span)


class GraphBuilder:
    """Resolves each use to the definition that is in scope there."""

    def __init__(self, name: str, start: int, *, is_excerpt: bool) -> None:
        self.graph = Graph(name, span=Span(start, start))
        self.is_excerpt = is_excerpt
        self.block: Block | None = None
        self._visible: dict[str, Value] = {}
        # For each open block, what its names meant outside it.
        self._hidden: list[dict[str, Value | None]] = []
        self._undefined: dict[str, Use] = {}

    def add_node(self, kind: Kind, label: str, span: Span = NOWHERE) -> Node:
        node = Node(kind, label, span, block=self.block)
        self.graph.nodes.append(node)
        return node

    def define(self, node: Node, name: str, span: Span, type: Type) -> Value:
        value = node.add_output(type, name, span)
        self._bind(value)
        return value

    def define_parts(self, node: Node, whole: Value, parts: dict[str, Type]) -> None:
        """Defines a name that stands for several outputs, each of which has a name too."""
        whole.parts = tuple(node.add_output(type, name, whole.span) for name, type in parts.items())
        self._bind(whole)
        for part in whole.parts:
            self._make_visible(part)

    def use(self, node: Node, name: str, span: Span) -> None:
        use = node.add_input(self._visible.get(name), name, span)
        self.graph.mentions.append(use)
        if use.value is None:
            self._undefined.setdefault(name, use)

    def open_block(self, label: str, owner: Node | None, start: int) -> None:
        self.block = Block(label, self.block, owner, Span(start, start))
        self.graph.blocks.append(self.block)
        self._hidden.append({})

    def close_block(self, end: int) -> None:
        if self.block is None:
            return
        self.block.span = Span(self.block.span.start, end)
        self.block = self.block.parent
        for name, outer in self._hidden.pop().items():
            if outer is None:
                del self._visible[name]
            else:
                self._visible[name] = outer

    def report(self, severity: Severity, message: str, span: Span) -> None:
        self.graph.problems.append(Problem(severity, message, span))

    def not_understood(self, span: Span) -> None:
        self.report("warning", "This statement was not understood, in part or whole.", span)

    def finish(self, end: int, *, missing: str | None = None) -> Graph:
        """`missing` names the end that a whole graph would have had."""
        graph = self.graph
        while self.block:
            self.close_block(end)
        graph.span = Span(graph.span.start, end)
        graph.mentions.sort(key=lambda mention: mention.span.start)
        if missing and not self.is_excerpt:
            last = graph.nodes[-1].span if graph.nodes else graph.span
            # The cut is also the cause of a last statement that was not understood.
            graph.problems[:] = [each for each in graph.problems if each.span.end < end]
            graph.problems.append(cut_off(last, missing))
        self._report_undefined()
        graph.problems.sort(key=lambda problem: problem.span)
        return graph

    def _bind(self, value: Value) -> None:
        earlier = self._visible.get(value.name)
        if earlier and earlier.node.block is self.block and not self.is_excerpt:
            message = f"{value.name} is defined twice. Uses below refer to this definition."
            self.report("error", message, value.span)
        self._make_visible(value)
        self.graph.mentions.append(value)

    def _make_visible(self, value: Value) -> None:
        if self._hidden:
            self._hidden[-1].setdefault(value.name, self._visible.get(value.name))
        self._visible[value.name] = value

    def _report_undefined(self) -> None:
        names = list(self._undefined)
        if len(names) > _MOST_NAMES_IN_A_NOTE or (names and self.is_excerpt):
            shown = ", ".join(names[:_MOST_NAMES_IN_A_NOTE])
            rest = len(names) - _MOST_NAMES_IN_A_NOTE
            more = f" and {rest:,} more" if rest > 0 else ""
            message = f"This is an excerpt: it does not define {shown}{more}."
            self.report("note", message, self._undefined[names[0]].span)
            return
        for name, use in self._undefined.items():
            self.report("error", f"{name} is not defined in this scope.", use.span)
