"""A user's text beside the clean text that readers see."""

from collections.abc import Iterator
from functools import cached_property

from torchloupe.text.positions import Encoding, LineIndex, Position
from torchloupe.text.rewriting import OffsetMap, rewrite
from torchloupe.text.span import Span
from torchloupe.text.wrappers import WRAPPERS


class Source:
    """Every offset and span counts in `text`, which is unwrapped; every position in `original`."""

    def __init__(self, original: str, encoding: Encoding = "utf-32") -> None:
        self.original = original
        self.text = original
        self._encoding = encoding
        self._maps: list[OffsetMap] = []
        for wrapper in WRAPPERS:
            if rewritten := rewrite(self.text, wrapper(self.text)):
                self.text = rewritten[0]
                self._maps.append(rewritten[1])

    @cached_property
    def _lines(self) -> LineIndex:
        return LineIndex(self.original, self._encoding)

    def offset(self, position: Position) -> int:
        offset = self._lines.offset(position)
        for offsets in self._maps:
            offset = offsets.new_offset(offset)
        return offset

    @property
    def end(self) -> Position:
        return self._lines.position(len(self.original))

    def original_span(self, span: Span, *, with_wrapping: bool = False) -> Span:
        """`with_wrapping` takes in what was cut out just before and just after the span."""
        start, end = span
        for offsets in reversed(self._maps):
            if with_wrapping:
                start, end = offsets.old_end(start), offsets.old_start(end)
            else:
                start, end = offsets.old_start(start), offsets.old_end(end)
        return Span(start, max(start, end))

    def range(self, span: Span) -> tuple[Position, Position]:
        start, end = self.original_span(span)
        return self._lines.position(start), self._lines.position(end)

    def line_ranges(self, span: Span) -> Iterator[tuple[Position, Position]]:
        """The span in pieces that each stay on one line and leave out that line's wrapping."""
        start = span.start
        for line in self.text[span.start : span.end].split("\n"):
            if line:
                yield self.range(Span(start, start + len(line)))
            start += len(line) + 1
