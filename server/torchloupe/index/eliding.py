"""Takes the middle out of a huge constant, of which no answer shows more than the start."""

import re

from torchloupe.index.scopes import Scopes
from torchloupe.text.rewriting import Edit
from torchloupe.text.span import Span

# Above the longest literal that shape inference looks into.
_KEPT = 12_000
SHORTEST_ELIDED = 3 * _KEPT
_NUMBERS = re.compile(r"[-+\d.einfa{}, \n]*")


def elisions(scopes: Scopes, unit: Span) -> list[Edit]:
    if unit.end - unit.start < SHORTEST_ELIDED:
        return []
    number = scopes.pages.number_at(unit.start)
    base, known = scopes.pages.starts[number], scopes.pages.notes[number].elisions
    if unit.start - base not in known:
        found = _find(scopes.text, unit)
        known[unit.start - base] = [
            Edit(start - base, end - base, new) for start, end, new in found
        ]
    return [Edit(start + base, end + base, new) for start, end, new in known[unit.start - base]]


def _find(text: str, unit: Span) -> list[Edit]:
    start = text.find(",", unit.start + _KEPT, unit.end)
    numbers = _NUMBERS.match(text, start, unit.end) if start >= 0 else None
    end = text.rfind(",", start, numbers.end()) if numbers else start
    # Operands can be spelt with those letters too, but they do not stand in braces or brackets.
    opening = max(text.rfind(bracket, unit.start, start) for bracket in "[{")
    if end - start < _KEPT or opening < text.rfind("(", unit.start, start):
        return []
    opened = text.count("{", start, end) - text.count("}", start, end)
    return [Edit(start, end, f", {'{' * opened}0" if opened > 0 else "}" * -opened)]
