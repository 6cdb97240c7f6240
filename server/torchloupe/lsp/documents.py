"""The open documents, and their analysis behind the requests."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from lsprotocol import types

from torchloupe.dialects import read_dump
from torchloupe.ide.inputs import Answers, infer_with
from torchloupe.ir.graph import Dump
from torchloupe.text.positions import Encoding, LineIndex, Position
from torchloupe.text.source import Source
from torchloupe.text.span import Span


@dataclass(frozen=True, slots=True)
class Snapshot:
    """One version of a document, fully read."""

    uri: str
    version: int
    source: Source
    dump: Dump
    inputs: Answers

    def offset(self, position: types.Position) -> int:
        return self.source.offset(to_position(position))

    def span(self, range: types.Range) -> Span:
        return Span(self.offset(range.start), self.offset(range.end))

    def range(self, span: Span) -> types.Range:
        start, end = self.source.range(span)
        return types.Range(types.Position(*start), types.Position(*end))


def to_position(position: types.Position) -> Position:
    return Position(position.line, position.character)


@dataclass(frozen=True, slots=True)
class _Document:
    version: int
    text: str
    inputs: Answers
    analysis: asyncio.Future[Snapshot]


class Documents:
    def __init__(self, on_analysed: Callable[[Snapshot], None]) -> None:
        self.encoding: Encoding = "utf-16"
        self._on_analysed = on_analysed
        self._open: dict[str, _Document] = {}
        # Not pygls's pool, which also reads stdin. With one thread, stale versions wait in the
        # queue, where they can be cancelled.
        self._reader = ThreadPoolExecutor(1)

    def put(self, uri: str, version: int, text: str, inputs: Answers) -> None:
        def analyse() -> Snapshot:
            source = Source(text, self.encoding)
            dump = read_dump(source.text)
            try:
                infer_with(dump, inputs)
            except Exception:  # A fault there must not cost the shapes that are printed.
                logging.exception("Shape inference failed in %s", uri)
            return Snapshot(uri, version, source, dump, inputs)

        def report(analysis: asyncio.Future[Snapshot]) -> None:
            if uri in self._open and self._open[uri].analysis is analysis:
                self._on_analysed(analysis.result())

        self.close(uri)
        analysis = asyncio.get_running_loop().run_in_executor(self._reader, analyse)
        analysis.add_done_callback(report)
        self._open[uri] = _Document(version, text, inputs, analysis)

    def change(
        self, uri: str, version: int, changes: Sequence[types.TextDocumentContentChangeEvent]
    ) -> None:
        if uri not in self._open:
            return
        text = self._open[uri].text
        for change in changes:
            start, end = 0, len(text)
            if isinstance(change, types.TextDocumentContentChangePartial):
                lines = LineIndex(text, self.encoding)
                start = lines.offset(to_position(change.range.start))
                end = lines.offset(to_position(change.range.end))
            text = text[:start] + change.text + text[end:]
        self.put(uri, version, text, self._open[uri].inputs)

    def give_inputs(self, uri: str, inputs: Answers) -> None:
        if document := self._open.get(uri):
            self.put(uri, document.version, document.text, inputs)

    def close(self, uri: str) -> None:
        if document := self._open.pop(uri, None):
            document.analysis.cancel()

    async def snapshot(self, uri: str) -> Snapshot | None:
        """The newest version, once it is read. None for a document that is not open."""
        while document := self._open.get(uri):
            # Unlike `await`, this leaves the analysis running when the request is cancelled.
            await asyncio.wait([document.analysis])
            if not document.analysis.cancelled():
                return document.analysis.result()
        return None
