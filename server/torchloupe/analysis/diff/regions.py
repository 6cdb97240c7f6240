"""Stretches of a graph that were added, removed or replaced, each with the edges that it bent."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from torchloupe.analysis.diff.changes import Change, only_in
from torchloupe.analysis.diff.pairing import Pairing
from torchloupe.analysis.diff.statements import Statement


@dataclass(slots=True)
class Region:
    removed: list[Statement] = field(default_factory=list)
    added: list[Statement] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    """Of the pairs that use what is removed or added, or that hand being a result over to it."""


class _Groups:
    def __init__(self) -> None:
        self._parents: dict[Statement, Statement] = {}

    def leader(self, statement: Statement) -> Statement:
        parents = self._parents
        while (parent := parents.get(statement, statement)) is not statement:
            parents[statement] = parents.get(parent, parent)
            statement = parents[statement]
        return statement

    def unite(self, one: Statement, other: Statement) -> None:
        self._parents[self.leader(one)] = self.leader(other)


def find_regions(pairing: Pairing, changes: Mapping[Statement, Change]) -> list[Region]:
    removed, added = only_in(pairing.left, pairing), only_in(pairing.right, pairing)
    alone = {*removed, *added}
    groups = _Groups()
    claimed: set[Statement] = set()

    def attach(user: Statement, operand: Statement) -> bool:
        """A constant goes with its first user, so sharing one does not make two changes one."""
        if operand not in alone or operand in claimed:
            return False
        if operand.node.kind == "constant":
            claimed.add(operand)
        groups.unite(user, operand)
        return True

    for statement in (*removed, *added):
        for operand in (*(edge.other for edge in statement.operands), *statement.body_inputs):
            attach(statement, operand)
    bent = []
    for change in changes.values():
        lost, gained = change.rewiring or ((), ())
        around = [edge.other for edge in (*lost, *gained)]
        if "output" in change.aspects:
            around += (edge.other for edge in (*change.old.users, *change.new.users))
        if sum(attach(change.old, each) for each in around):
            bent.append(change)

    regions: dict[Statement, Region] = {}
    for statement in removed:
        regions.setdefault(groups.leader(statement), Region()).removed.append(statement)
    for statement in added:
        regions.setdefault(groups.leader(statement), Region()).added.append(statement)
    for change in bent:
        regions[groups.leader(change.old)].changes.append(change)
    return list(regions.values())
