"""The standard requests. Each converts positions, asks `ide`, and converts the answer."""

import asyncio
from collections.abc import Callable
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from torchloupe.ir.failure import Failure
from torchloupe.lsp.features import comparing, editing, navigating, profiling, reading
from torchloupe.lsp.features.request import Answer, Request
from torchloupe.lsp.server import Server

_FEATURES: tuple[tuple[str, Answer, object], ...] = (
    (types.TEXT_DOCUMENT_HOVER, reading.hover, None),
    (types.TEXT_DOCUMENT_INLAY_HINT, reading.inlay_hints, None),
    (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, reading.all_tokens, reading.LEGEND),
    (types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, reading.range_tokens, reading.LEGEND),
    (types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, reading.symbols, None),
    (types.TEXT_DOCUMENT_FOLDING_RANGE, reading.folding_ranges, None),
    (types.TEXT_DOCUMENT_CODE_LENS, reading.code_lenses, None),
    (types.TEXT_DOCUMENT_DEFINITION, navigating.definition, None),
    (types.TEXT_DOCUMENT_REFERENCES, navigating.references, None),
    (types.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT, navigating.highlights, None),
    (types.TEXT_DOCUMENT_DOCUMENT_LINK, navigating.links, types.DocumentLinkOptions()),
    (types.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY, navigating.hierarchy_root, None),
    (types.CALL_HIERARCHY_INCOMING_CALLS, navigating.consumers, None),
    (types.CALL_HIERARCHY_OUTGOING_CALLS, navigating.producers, None),
    (types.TEXT_DOCUMENT_PREPARE_RENAME, editing.prepare_rename, None),
    (types.TEXT_DOCUMENT_RENAME, editing.rename, None),
    (types.TEXT_DOCUMENT_FORMATTING, editing.formatting, None),
    (types.TEXT_DOCUMENT_CODE_ACTION, editing.code_actions, editing.CODE_ACTIONS),
)


def add_features(server: Server) -> None:
    for method, answer, options in _FEATURES:
        more = [each[method] for each in (profiling.ANSWERS, comparing.ANSWERS) if method in each]
        server.feature(method, options)(_handler(server, _together(answer, *more)))


def _together(*answers: Answer) -> Answer:
    """Lists are joined. Of other answers, the first wins."""

    def answer(request: Request, params: Any) -> object:
        found = [result for each in answers if (result := each(request, params)) is not None]
        lists = [result for result in found if isinstance(result, list)]
        return [item for each in lists for item in each] if lists else next(iter(found), None)

    return answer


def _uri(params: Any) -> str:
    return str(params.item.uri if hasattr(params, "item") else params.text_document.uri)


def _handler(server: Server, answer: Answer) -> Callable[[Any], object]:
    async def handle(params: Any) -> object:
        snapshot = await server.documents.snapshot(_uri(params))
        if snapshot is None:
            return None
        try:
            # In a thread, a slow answer does not hold up the quick ones behind it.
            return await asyncio.to_thread(answer, Request(server, snapshot), params)
        except Failure as failure:
            raise JsonRpcException(failure.message, types.LSPErrorCodes.RequestFailed) from None

    return handle
