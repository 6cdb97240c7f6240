"""The standard requests. Each converts positions, asks `ide`, and converts the answer."""

import asyncio
from collections.abc import Callable
from typing import Any, get_args

from lsprotocol import types

from torchloupe.dialects.dialect import TokenKind
from torchloupe.ide import navigation
from torchloupe.ide.hover import hover
from torchloupe.ide.tokens import tokens
from torchloupe.lsp.documents import Snapshot
from torchloupe.lsp.server import Server
from torchloupe.text.positions import Position
from torchloupe.text.span import Span

_TOKEN_KINDS: list[str] = list(get_args(TokenKind))
_LEGEND = types.SemanticTokensLegend(_TOKEN_KINDS, ["declaration", "readonly"])

_Answer = Callable[[Snapshot, Any], object]


def _hover(snapshot: Snapshot, params: types.HoverParams) -> types.Hover | None:
    found = hover(snapshot.dump, snapshot.offset(params.position))
    if found is None:
        return None
    content = types.MarkupContent(types.MarkupKind.Markdown, found.markdown)
    return types.Hover(content, snapshot.range(found.span))


def _definition(snapshot: Snapshot, params: types.DefinitionParams) -> types.Location | None:
    span = navigation.definition(snapshot.dump, snapshot.offset(params.position))
    return span and types.Location(snapshot.uri, snapshot.range(span))


def _all_tokens(snapshot: Snapshot, _: types.SemanticTokensParams) -> types.SemanticTokens:
    return _encode_tokens(snapshot, Span(0, len(snapshot.dump.text)))


def _range_tokens(
    snapshot: Snapshot, params: types.SemanticTokensRangeParams
) -> types.SemanticTokens:
    return _encode_tokens(snapshot, snapshot.span(params.range))


def _encode_tokens(snapshot: Snapshot, within: Span) -> types.SemanticTokens:
    data: list[int] = []
    previous = Position(0, 0)
    for token in tokens(snapshot.dump, within):
        for start, end in snapshot.source.line_ranges(token.span):
            data += (
                start.line - previous.line,
                start.column - (previous.column if start.line == previous.line else 0),
                end.column - start.column,
                _TOKEN_KINDS.index(token.kind),
                token.is_definition + 2 * token.is_constant,
            )
            previous = start
    return types.SemanticTokens(data)


_FEATURES: tuple[tuple[str, _Answer, object], ...] = (
    (types.TEXT_DOCUMENT_HOVER, _hover, None),
    (types.TEXT_DOCUMENT_DEFINITION, _definition, None),
    (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _all_tokens, _LEGEND),
    (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _range_tokens, _LEGEND),
)


def add_features(server: Server) -> None:
    for method, answer, options in _FEATURES:
        server.feature(method, options)(_on_snapshot(server, answer))


def _on_snapshot(server: Server, answer: _Answer) -> Callable[[Any], object]:
    async def handle(params: Any) -> object:
        snapshot = await server.documents.snapshot(params.text_document.uri)
        # In a thread, a slow answer does not hold up the quick ones behind it.
        return snapshot and await asyncio.to_thread(answer, snapshot, params)

    return handle
