"""The index of one page: what it defines, uses and calls, and what it leaves to other pages."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from torchloupe.index.names import names_in
from torchloupe.index.scopes import FUNCTIONS, OPENINGS, Scopes
from torchloupe.text.span import Span

# A pattern keeps a stack as long as its match, and holds up all other threads.
_LONGEST_RUN_AT_ONCE = 200_000


class Run(NamedTuple):
    """Units in a row that are in one scope. Its offsets count from the start of the page."""

    start: int
    end: int
    opens: str | None
    closes: str | None
    defined: tuple[str, ...]
    free: tuple[str, ...]
    """What it uses, and has not defined before."""


@dataclass(slots=True)
class Summary:
    runs: list[Run] = field(default_factory=list)
    uses: Counter[str] = field(default_factory=Counter)
    calls: Counter[str] = field(default_factory=Counter)
    mentions: frozenset[str] = frozenset()
    suspects: list[Span] = field(default_factory=list)
    """Units with a problem."""
    nodes: int = 0
    is_contained: bool = True


def summary_of(scopes: Scopes, number: int) -> Summary:
    page = scopes.pages.notes[number]
    if page.summary is None:
        summary, defined = _summarise(scopes, number)
        page.defined = defined
        page.summary = summary
    return page.summary


def _stretches(scopes: Scopes, number: int) -> Iterator[tuple[Span | None, Span, Span | None]]:
    """For each run: the unit that opens its scope, its statements, and the unit that closes it."""
    at, end = scopes.pages.span(number)
    base, (starts, kinds, _) = at, scopes.marks(number)
    opening = None
    if number == 0 and not scopes.skimming.is_head_a_function:
        at = scopes.head.end
    for start, kind in zip(starts, kinds, strict=True):
        unit = scopes.unit_at(base + start)
        closing = None if kind in OPENINGS else unit
        if opening or closing or at < unit.start:
            yield opening, Span(at, unit.start), closing
        opening, at = None if closing else unit, unit.end
    if opening or at < end:
        yield opening, Span(at, end), None


def _summarise(scopes: Scopes, number: int) -> tuple[Summary, frozenset[str]]:
    text, skimming = scopes.text, scopes.skimming
    base, end = scopes.pages.span(number)
    kinds = dict(zip(*scopes.marks(number)[:2], strict=True))
    summary = Summary(calls=Counter(skimming.calls(text, base, end)))
    summary.mentions = frozenset(skimming.mentions(text, base, end))
    summary.is_contained = number > 0 or names_in(scopes, scopes.head).is_contained
    all_defined: list[str] = []
    all_used: list[str] = []

    def one_by_one(units: Iterable[Span | None]) -> Iterator[tuple[list[str], list[str]]]:
        for unit in filter(None, units):
            names = names_in(scopes, unit)
            summary.is_contained &= names.is_contained
            if names.has_problem:
                summary.suspects.append(Span(unit.start - base, unit.end - base))
            yield from names.statements

    def in_bulk(span: Span) -> Iterable[tuple[list[str], list[str]]]:
        if span.end - span.start < _LONGEST_RUN_AT_ONCE:
            found = skimming.plain_statement.findall(text, *span)
            if len(found) == text.count("\n", *span) and text[span.end - 1] == "\n":
                defined, operands = skimming.defined, skimming.operands
                return [(defined(left), operands(right)) for left, right in found]
        return one_by_one(scopes.units(span))

    for opening, span, closing in _stretches(scopes, number):
        statements = [*one_by_one([opening]), *in_bulk(span), *one_by_one([closing])]
        own: set[str] = set()
        free: set[str] = set()
        count = len(all_defined)
        for defined, used in statements:
            if not own.issuperset(used):
                free.update(name for name in used if name not in own)
            own.update(defined)
            all_defined += defined
            all_used += used
        summary.nodes += len(statements)
        opens, closes = (unit and kinds[unit.start - base] for unit in (opening, closing))
        is_closed = opens in FUNCTIONS and closes == "end" and len(own) == len(all_defined) - count
        summary.runs.append(
            Run(
                (opening or span).start - base,
                (closing or span).end - base,
                opens,
                closes,
                () if is_closed else tuple(all_defined[count:]),
                tuple(free),
            )
        )
    summary.uses = Counter(all_used)
    return summary, frozenset(all_defined)


def defined_in(scopes: Scopes, number: int) -> frozenset[str]:
    """A tenth of the work of a summary. Until there is one, it lacks what is not plain."""
    page = scopes.pages.notes[number]
    if page.defined is None:
        start, end = scopes.pages.span(number)
        found = frozenset(scopes.skimming.definitions.findall(scopes.text, max(0, start - 1), end))
        if page.summary is None:
            page.defined = found
    return page.defined or frozenset()
