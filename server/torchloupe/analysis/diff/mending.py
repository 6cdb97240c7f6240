"""Undoes wrong guesses: where a pair's operands are not pairs, tries them as pairs."""

from collections.abc import Iterable

from torchloupe.analysis.diff.pairing import Pairing
from torchloupe.analysis.diff.statements import Statement

_MOST_MOVED = 12
_MOST_USERS = 200
_MOST_TRIES = 2000
_ROUNDS = 3


def mend(pairing: Pairing) -> Pairing:
    lefts = set(pairing.left.statements)
    tries = 0
    for _ in range(_ROUNDS):
        has_improved = False
        for old, new in list(pairing.pairs()):
            rewiring = pairing.partners.get(old) is new and pairing.rewiring(old, new)
            for lost, gained in zip(*rewiring, strict=False) if rewiring else ():
                if tries < _MOST_TRIES:
                    tries += 1
                    has_improved |= _try(pairing, lefts, lost.other, gained.other)
        if not has_improved:
            break
    return pairing


def _try(pairing: Pairing, lefts: set[Statement], old: Statement, new: Statement) -> bool:
    """Pairs the two, then their operands and so on, and keeps the steps if that costs less."""
    partners = pairing.partners
    undo: dict[Statement, Statement | None] = {}
    gain = 0
    wanted = [(old, new)]
    for old, new in wanted:
        if partners.get(old) is new or old in undo or len(undo) > 4 * _MOST_MOVED:
            continue
        old_partner, new_partner = partners.get(old), partners.get(new)
        moved = [each for each in (old, new, old_partner, new_partner) if each]
        if any(len(each.users) + len(each.operands) > _MOST_USERS for each in moved):
            continue
        touched = {*moved, *(edge.other for each in moved for edge in each.users)}
        gain += _cost(pairing, lefts, touched)
        for each in moved:
            undo.setdefault(each, partners.pop(each, None))
        pairing.join(old, new)
        if old_partner and new_partner:
            pairing.join(new_partner, old_partner)
        gain -= _cost(pairing, lefts, touched)
        if gain > 0:
            return True
        wanted += ((a.other, b.other) for a, b in zip(old.operands, new.operands, strict=False))
    for each, partner in undo.items():
        partners.pop(each, None)
        if partner:
            partners[each] = partner
    return False


def _cost(pairing: Pairing, lefts: set[Statement], statements: Iterable[Statement]) -> int:
    partners = pairing.partners
    olds = {each if each in lefts else partners[each] for each in statements if each in partners}
    return sum(pairing.cost_of(old, partners[old]) for old in olds) + sum(
        pairing.cost_of_unpaired(pairing.left if each in lefts else pairing.right)
        for each in statements
        if each not in partners
    )
