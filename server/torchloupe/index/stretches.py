"""What a stretch of a large graph needs for its colours and hints: where its names come from."""

from collections.abc import Iterable, Iterator

from torchloupe.index.names import names_in
from torchloupe.index.scopes import OPENINGS, Scopes
from torchloupe.index.selecting import Selection
from torchloupe.text.span import Span


def select_stretch(selection: Selection, span: Span, *, with_functions: bool) -> None:
    scopes = selection.scopes
    text, skimming = scopes.text, scopes.skimming
    selection.kept.append(span)
    calls: list[str] = []
    for units in _by_scope(scopes, scopes.units(span)):
        selection.add_in_a_row(units)
        own: set[str] = set()
        free: set[str] = set()
        for unit in units:
            for defined, used in names_in(scopes, unit).statements:
                free.update(name for name in used if name not in own)
                own.update(defined)
        selection.add_definitions(free, units[0])
        whole = Span(units[0].start, units[-1].end)
        if mentioned := set(skimming.mentions(text, *whole)) - own:
            selection.add_mentioned(mentioned, units[0])
        calls += skimming.calls(text, *whole) if with_functions else ()
    selection.add_functions(calls)


def _by_scope(scopes: Scopes, units: Iterable[Span]) -> Iterator[list[Span]]:
    row: list[Span] = []
    for unit in units:
        kind = scopes.kind_at(unit.start)
        if row and kind in OPENINGS:
            yield row
            row = []
        row.append(unit)
        if kind and kind not in OPENINGS:
            yield row
            row = []
    if row:
        yield row
