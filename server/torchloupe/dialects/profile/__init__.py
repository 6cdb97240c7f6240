"""Profiles: rows of times, the profiler's tables, and Chrome traces."""

from collections.abc import Iterable, Iterator

from torchloupe.dialects.profile import rows, table, trace
from torchloupe.ir.profile import Profile
from torchloupe.text.span import Span

LANGUAGE = "torch-profile"
MARKER = "|".join((*rows.MARKERS, table.MARKER, trace.MARKER))
"""Matches in any profile, in Python and in JavaScript."""


def read_profiles(text: str, taken: Iterable[Span] = ()) -> tuple[Profile, ...]:
    """The tables and rows in the stretches that no graph has taken."""
    found: list[Profile] = []
    for stretch in _between(taken, Span(0, len(text))):
        tables = list(table.read_tables(text, stretch))
        found += tables
        for rest in _between((each.span for each in tables), stretch):
            if rows.has_marker(text, rest) and (profile := rows.read_rows(text, rest)):
                found.append(profile)
    return tuple(sorted(found, key=lambda profile: profile.span))


def read_as_profile(text: str) -> tuple[Profile, ...]:
    """For a text that the user calls a profile, whose ops then need not look like torch's."""
    if found := trace.read_trace(text):
        return (found,)
    return read_profiles(text) or tuple(filter(None, [rows.read_rows(text, Span(0, len(text)))]))


def _between(spans: Iterable[Span], whole: Span) -> Iterator[Span]:
    start = whole.start
    for span in (*spans, Span(whole.end, whole.end)):
        if start < span.start:
            yield Span(start, span.start)
        start = max(start, span.end)
