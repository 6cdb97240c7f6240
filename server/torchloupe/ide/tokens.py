"""Colours for a dump. Unlike a TextMate grammar, they also reach lines of any length."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from torchloupe.dialects import DIALECTS
from torchloupe.dialects.dialect import TokenKind
from torchloupe.ide.navigation import item_at, items_within, last_before, value_of
from torchloupe.ir.graph import Dump, Graph, Kind, Mention, Value
from torchloupe.text.span import Span

_NAME_KINDS: dict[Kind | None, TokenKind] = {
    "input": "parameter",
    "parameter": "parameter",
    "function": "function",
}


class Token(NamedTuple):
    span: Span
    kind: TokenKind
    is_definition: bool = False
    is_constant: bool = False


def tokens(dump: Dump, within: Span) -> Iterator[Token]:
    """In the order of the text, and none overlapping."""
    for graph in items_within(dump.graphs, within):
        yield from _graph_tokens(dump.text, graph, within)


def _graph_tokens(text: str, graph: Graph, within: Span) -> Iterator[Token]:
    # A name is a place where no string or comment is open, so lexing can start there.
    before = last_before(graph.mentions, within.start)
    start = before.span.start if before else graph.span.start
    for match in DIALECTS[graph.dialect].tokens.finditer(text, start, graph.span.end):
        span = Span(*match.span())
        if span.start >= within.end:
            return
        if span.end <= within.start:
            continue
        mention = item_at(graph.mentions, span.start)
        if mention and mention.span.start == span.start:
            yield _name_token(mention, span)
        elif match.lastgroup:
            yield Token(span, cast(TokenKind, match.lastgroup))


def _name_token(mention: Mention, span: Span) -> Token:
    value = value_of(mention)
    kind = value.node.kind if value else None
    return Token(
        span,
        _NAME_KINDS.get(kind, "variable"),
        is_definition=isinstance(mention, Value),
        is_constant=kind == "constant",
    )
