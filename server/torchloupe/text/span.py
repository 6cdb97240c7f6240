"""Stretches of text."""

from typing import NamedTuple


class Span(NamedTuple):
    """The characters from `start` up to, and not including, `end`."""

    start: int
    end: int

    def touches(self, offset: int) -> bool:
        """A cursor at either end of a span is on it."""
        return self.start <= offset <= self.end


NOWHERE = Span(-1, -1)
"""The span of something that was not read from text."""
