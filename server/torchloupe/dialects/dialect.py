"""What the rest of the program knows about a format."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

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

Reader = Callable[[str, int, int], Graph]
"""Reads the one graph that starts at an offset, and never raises.

The last argument is where the next header of any dialect stands. A reader that has lost its place
looks no further than that for its next statement.
"""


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
    """Like `headers`, for a statement that can start an excerpt with no header."""
    read: Reader
    tokens: re.Pattern[str]
    """Has a group for each `TokenKind` that it finds. Names get their kind from the graph."""
