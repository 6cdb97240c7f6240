"""Features that tell about the text where it stands."""

from heapq import merge
from itertools import islice
from typing import get_args

from lsprotocol import types

from torchloupe.dialects.dialect import TokenKind
from torchloupe.ide import hover as hovers
from torchloupe.ide.hints import Hint, hints
from torchloupe.ide.inputs import input_lenses
from torchloupe.ide.outline import Symbol, folds, outline
from torchloupe.ide.profiles import profile_tokens
from torchloupe.ide.tokens import tokens
from torchloupe.lsp.documents import Snapshot
from torchloupe.lsp.features.request import MOST_RESULTS, SYMBOL_KINDS, Request
from torchloupe.text.positions import Position
from torchloupe.text.span import Span

_MOST_TOKENS = 500_000
_TOKEN_KINDS: list[str] = list(get_args(TokenKind))
LEGEND = types.SemanticTokensLegend(_TOKEN_KINDS, ["declaration", "readonly"])


def hover(request: Request, params: types.HoverParams) -> types.Hover | None:
    snapshot = request.snapshot
    found = hovers.hover(snapshot.dump, snapshot.offset(params.position))
    if found is None:
        return None
    content = types.MarkupContent(types.MarkupKind.Markdown, found.markdown)
    return types.Hover(content, snapshot.range(found.span))


def inlay_hints(request: Request, params: types.InlayHintParams) -> list[types.InlayHint]:
    server, snapshot = request
    found = hints(snapshot.dump, snapshot.span(params.range), server.settings.hints)
    ordered = sorted(islice(found, MOST_RESULTS), key=lambda hint: (hint.span, not hint.is_name))
    return [_inlay_hint(hint, snapshot.range(hint.span)) for hint in ordered]


def _inlay_hint(hint: Hint, range: types.Range) -> types.InlayHint:
    if hint.is_name:
        return types.InlayHint(range.start, hint.label, types.InlayHintKind.Parameter)
    return types.InlayHint(
        range.end,
        hint.label,
        types.InlayHintKind.Type,
        tooltip="inferred" if hint.is_inferred else None,
        padding_left=hint.label[0] == "=",
    )


def code_lenses(request: Request, _: types.CodeLensParams) -> list[types.CodeLens]:
    snapshot = request.snapshot
    return [
        types.CodeLens(
            snapshot.range(Span(lens.start, lens.start)),
            types.Command(
                lens.title,
                "torchloupe.giveInputs",
                arguments=[snapshot.uri, lens.key, lens.example],
            ),
        )
        for lens in input_lenses(snapshot.dump, snapshot.inputs)
    ]


def all_tokens(request: Request, _: types.SemanticTokensParams) -> types.SemanticTokens:
    return _encode_tokens(request.snapshot, Span(0, len(request.snapshot.dump.text)))


def range_tokens(request: Request, params: types.SemanticTokensRangeParams) -> types.SemanticTokens:
    return _encode_tokens(request.snapshot, request.snapshot.span(params.range))


def _encode_tokens(snapshot: Snapshot, within: Span) -> types.SemanticTokens:
    data: list[int] = []
    previous = Position(0, 0)
    found = tokens(snapshot.dump, within)
    if snapshot.dump.profiles:
        found = iter(merge(found, profile_tokens(snapshot.dump, within)))
    for token in islice(found, _MOST_TOKENS):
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


def symbols(request: Request, _: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    def convert(symbol: Symbol) -> types.DocumentSymbol:
        return types.DocumentSymbol(
            symbol.name,
            SYMBOL_KINDS[symbol.kind],
            request.snapshot.range(symbol.span),
            request.snapshot.range(symbol.name_span),
            symbol.detail,
            children=list(map(convert, symbol.children)),
        )

    return list(map(convert, outline(request.snapshot.dump)))


def folding_ranges(request: Request, _: types.FoldingRangeParams) -> list[types.FoldingRange]:
    ranges = map(request.snapshot.range, islice(folds(request.snapshot.dump), MOST_RESULTS))
    # Folds cannot share a line, as `} do {` would have two do. The outer or the later one wins.
    lines: dict[int, int] = {}
    for each in ranges:
        lines.setdefault(each.start.line, each.end.line)
    return [
        types.FoldingRange(start, last)
        for start, end in lines.items()
        if (last := end - (end in lines)) > start
    ]
