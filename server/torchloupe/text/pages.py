"""A long text in pages, each of which keeps what was learnt about it until an edit touches it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from torchloupe.text.span import Span

PAGE_SIZE = 64_000
LOOK_AHEAD = 2000
"""What a page keeps may depend on this much of the text after it."""
LINE_END = re.compile("\n")

_COMPARED_AT_ONCE = 2**16
_Notes = TypeVar("_Notes")


class Change(NamedTuple):
    """The one stretch in which two texts differ."""

    start: int
    old_end: int
    new_end: int

    def moved(self, span: Span, margin: int = 0) -> Span | None:
        """Where a span of the old text is now. None if it, or the margin after it, has changed."""
        if span.end + margin <= self.start or self.start == self.old_end == self.new_end:
            return span
        shift = self.new_end - self.old_end
        return Span(span.start + shift, span.end + shift) if span.start > self.old_end else None


def find_change(old: str, new: str) -> Change:
    def common(is_alike: Callable[[int, int], bool], most: int) -> int:
        length, step = 0, _COMPARED_AT_ONCE
        while step:
            if length + step <= most and is_alike(length, length + step):
                length += step
            else:
                step //= 2
        return length

    shorter = min(len(old), len(new))
    start = shorter if old is new else common(lambda a, b: new.startswith(old[a:b], a), shorter)
    tail = common(
        lambda a, b: new.startswith(old[len(old) - b : len(old) - a], len(new) - b), shorter - start
    )
    return Change(start, len(old) - tail, len(new) - tail)


class Pages(Generic[_Notes]):
    """A page ends where `cut` does. Its notes count offsets from its start, so that it can move."""

    def __init__(
        self,
        text: str,
        span: Span,
        cut: re.Pattern[str],
        blank: Callable[[], _Notes],
        earlier: tuple[Pages[_Notes], Change] | None = None,
    ) -> None:
        self.starts = [span.start]
        """With the end of the last page."""
        self.notes: list[_Notes] = []

        def fill(end: int) -> None:
            while self.starts[-1] < end or (not self.notes and end == span.end):
                found = cut.search(text, self.starts[-1] + PAGE_SIZE, span.end)
                is_inside = found and found.end() + PAGE_SIZE // 2 < end
                self.starts.append(found.end() if found and is_inside else end)
                self.notes.append(blank())

        for page, notes in earlier[0]._kept(earlier[1], span) if earlier else ():
            fill(page.start)
            self.starts.append(page.end)
            self.notes.append(notes)
        fill(span.end)

    def __len__(self) -> int:
        return len(self.notes)

    def number_at(self, offset: int) -> int:
        return max(0, bisect_right(self.starts, offset, hi=len(self.notes)) - 1)

    def span(self, number: int) -> Span:
        return Span(self.starts[number], self.starts[number + 1])

    def numbers(self, span: Span) -> range:
        return range(self.number_at(span.start), self.number_at(max(span.start, span.end - 1)) + 1)

    def _kept(self, change: Change, whole: Span) -> Iterator[tuple[Span, _Notes]]:
        for number, notes in enumerate(self.notes):
            page = change.moved(self.span(number), LOOK_AHEAD)
            if (
                page
                and whole.start <= page.start < page.end <= whole.end
                # The first and the last page are not bounded by a cut.
                and (number == 0) == (page.start == whole.start)
                and (number == len(self.notes) - 1) == (page.end == whole.end)
            ):
                yield page, notes
