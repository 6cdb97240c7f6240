"""Offsets to and from the lines and columns of the Language Server Protocol."""

import re
from array import array
from bisect import bisect_left, bisect_right
from typing import Literal, NamedTuple

Encoding = Literal["utf-8", "utf-16", "utf-32"]

# Not str.splitlines: it also splits at form feeds and U+2028, which editors do not.
_LINE_BREAK = re.compile(r"\r\n?|\n")
_SEVERAL_UNITS = {
    "utf-8": re.compile("[^\x00-\x7f]"),
    "utf-16": re.compile("[\U00010000-\U0010ffff]"),
}


class Position(NamedTuple):
    """A line and a column, both counted from 0."""

    line: int
    column: int


class LineIndex:
    """Converts in logarithmic time, however long a line is."""

    def __init__(self, text: str, encoding: Encoding) -> None:
        self._text = text
        self._starts = array("q", [0])
        self._starts.extend(match.end() for match in _LINE_BREAK.finditer(text))
        # For each character of several code units: its offset, and the surplus units before it.
        self._wide = array("q")
        self._surplus = array("q", [0])
        if encoding in _SEVERAL_UNITS and not text.isascii():
            for match in _SEVERAL_UNITS[encoding].finditer(text):
                units = len(match[0].encode(errors="surrogatepass")) if encoding == "utf-8" else 2
                self._wide.append(match.start())
                self._surplus.append(self._surplus[-1] + units - 1)

    def position(self, offset: int) -> Position:
        line = bisect_right(self._starts, offset) - 1
        return Position(line, self._units(offset) - self._units(self._starts[line]))

    def offset(self, position: Position) -> int:
        """A position past the end of its line, or of the text, means that end."""
        if position.line >= len(self._starts):
            return len(self._text)
        start, end = self._starts[position.line], self._line_end(position.line)
        wanted = self._units(start) + position.column
        return start + bisect_left(range(start, end), wanted, key=self._units)

    def _units(self, offset: int) -> int:
        return offset + self._surplus[bisect_left(self._wide, offset)]

    def _line_end(self, line: int) -> int:
        if line + 1 == len(self._starts):
            return len(self._text)
        following = self._starts[line + 1]
        return following - (2 if self._text.endswith("\r\n", 0, following) else 1)
