"""Pieces of syntax that several formats share. All of them take linear time."""

import re
from collections.abc import Iterator

from torchloupe.text.span import Span

# The closing quote is optional so that an unclosed string is not tried again from each quote in it.
STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
NUMBER = r"(?<![\w.])-?(?:\d+(?:\.\d*)?(?:[eE][-+]?\d+)?|inf\b|nan\b)"

_BRACKET_OR_COMMA = re.compile(rf"{STRING}|[()\[\]{{}},]")
_LONGEST_TITLE = 80
_DECORATION = " \t\n=-#*:`'\"/"


def split_list(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """The stretches between the commas that are outside brackets and strings."""
    end = len(text) if end is None else end
    depth = 0
    for match in _BRACKET_OR_COMMA.finditer(text, start, end):
        token = match[0]
        if token in "([{":
            depth += 1
        elif token in ")]}":
            depth -= 1
        elif token == "," and depth == 0:
            yield Span(start, match.start())
            start = match.end()
    if text[start:end].strip():
        yield Span(start, end)


def list_items(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in split_list(text)]


def keyword_items(text: str) -> dict[str, str]:
    """The `key=value` items of a comma-separated list."""
    pairs = (item.partition("=") for item in list_items(text))
    return {key.strip(): value.strip() for key, equals, value in pairs if equals}


def closing_bracket(text: str, start: int, end: int) -> int | None:
    """The offset of the first closing bracket that has no opening one from `start` on."""
    depth = 0
    for match in _BRACKET_OR_COMMA.finditer(text, start, end):
        if match[0] in "([{":
            depth += 1
        elif match[0] in ")]}":
            if depth == 0:
                return match.start()
            depth -= 1
    return None


def title_before(text: str, start: int, earliest: int) -> str:
    """The heading that a person or a logger put just above a graph, if there is one."""
    before = text[max(earliest, start - 4 * _LONGEST_TITLE) : start].rstrip()
    line = before.rpartition("\n")[2]
    title = line.strip(_DECORATION)
    is_heading = line.endswith(("=", "-", ":")) or ("." in title and " " not in title)
    return title if is_heading and len(title) <= _LONGEST_TITLE and title[:1].isalpha() else ""
