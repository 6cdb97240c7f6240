"""Finds the pairing with the fewest differences, among a few that are each found in linear time."""

from collections.abc import Hashable, Iterator

from torchloupe.analysis.diff.growing import pair_by_structure
from torchloupe.analysis.diff.mending import mend
from torchloupe.analysis.diff.pairing import Pairing
from torchloupe.analysis.diff.statements import Program, Statement


def match(left: Program, right: Program) -> Pairing:
    """Of equally good pairings, the one that agrees with the text is the one a reader expects."""
    best, lowest = None, 0
    for pairing in _candidates(left, right):
        cost = pairing.cost()
        if best is None or cost < lowest:
            best, lowest = pairing, cost
        if lowest == 0:
            break
    assert best is not None
    return best


def _candidates(left: Program, right: Program) -> Iterator[Pairing]:
    yield Pairing(left, right, _in_order(left, right))
    old, new = _by_name(left), _by_name(right)
    yield Pairing(left, right, ((each, new[name]) for name, each in old.items() if name in new))
    yield mend(pair_by_structure(left, right))


def _in_order(left: Program, right: Program) -> list[tuple[Statement, Statement]]:
    """With one gap, where the longer has more."""
    old, new = left.statements, right.statements
    from_start = list(zip(old, new, strict=False))
    if len(old) == len(new) or left.source.is_cut_off or right.source.is_cut_off:
        return from_start
    from_end = list(zip(reversed(old), reversed(new), strict=False))[::-1]
    gap = next((at for at, (a, b) in enumerate(from_start) if a.essence != b.essence), len(old))
    return from_start[:gap] + from_end[gap:]


def _by_name(program: Program) -> dict[Hashable, Statement]:
    return {
        (each.node.block and each.node.block.label, each.name): each for each in program.statements
    }
