"""What the rest of the program knows about a format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from torchloupe.ir.graph import Graph

TokenKind = Literal[
    "comment",
    "function",
    "keyword",
    "number",
    "operator",
    "parameter",
    "property",
    "string",
    "type",
    "variable",
]

_FARTHEST_LOOK_BACK = 400


class Window(NamedTuple):
    """Where in a text a reader is to read one graph."""

    text: str
    earliest: int
    """The end of the graph before."""
    start: int
    """Where the dialect's marker matched."""
    limit: int
    """The next header of any dialect. A reader that has lost its place looks no further."""

    def before(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Finds a pattern that ends in `\\Z` just before the marker."""
        farthest = max(self.earliest, self.start - _FARTHEST_LOOK_BACK)
        return pattern.search(self.text, farthest, self.start)


@dataclass(frozen=True, slots=True)
class Dialect:
    language: str
    """The editor's language id."""
    title: str
    headers: tuple[str, ...]
    """Match where a graph starts.

    They must mean the same in Python and in JavaScript. Each starts with a literal, because `re`
    skips to one many times faster than it tries a lookbehind or an alternation.
    """
    statements: tuple[str, ...]
    """Like `headers`, for what starts a graph only when it stands outside any other."""
    read: Callable[[Window], Graph]
    name: re.Pattern[str]
    """Matches a whole name that can be changed. The group `stem` is the part that changes."""
    tokens: re.Pattern[str]
    """Has a group for each `TokenKind` that it finds. Names get their kind from the graph."""
    connect: Callable[[str, Sequence[Graph]], None] | None = None
    """Reads what a text says about its graphs together, once each of them is read."""


def any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))
