"""Which graphs to compare, and what to say about each pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from torchloupe.analysis.diff import Comparison, compare
from torchloupe.analysis.diff.hashing import Hashes
from torchloupe.analysis.diff.statements import Program, flatten
from torchloupe.analysis.diff.wording import describe
from torchloupe.dialects.essences import comparable, graph_hash
from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import Graph
from torchloupe.ir.wording import counted, shorten
from torchloupe.text.source import Source

_LONGEST_NAME = 60
_LONGEST_SUMMARY = 110
_SHARE_OF_RELATED = 0.3
_COMPILED_PER_GRAPH = ("lazy-ir",)


@dataclass(eq=False)
class Side:
    """One graph of a comparison."""

    graph: Graph
    title: str
    number: int = 1
    """Among the graphs of its file, from 1."""
    source: Source | None = None
    """None for a graph that was saved or recorded."""
    is_beside_saved: bool = False

    @cached_property
    def program(self) -> Program:
        text = self.source.text if self.source and not self.is_beside_saved else None
        return flatten(comparable(self.graph, text))

    @cached_property
    def fingerprint(self) -> tuple[int, str | None]:
        return Hashes(self.program, is_exact=True).fingerprint, self.hash

    @property
    def hash(self) -> str | None:
        return graph_hash(self.graph, self.source.text) if self.source else None


class Pair(NamedTuple):
    left: Side
    right: Side
    comparison: Comparison
    same_as: Side | None = None
    """In a log, the first graph that the right one repeats."""
    is_step: bool = False


def sides_of(graphs: Sequence[Graph], source: Source | None, file: str = "") -> list[Side]:
    """Graphs that share a name get their number, and a lone one goes by its file."""
    names = [shorten(graph.name, _LONGEST_NAME) for graph in graphs]
    are_distinct = len(set(names)) == len(names)
    sides = []
    for number, (graph, name) in enumerate(zip(graphs, names, strict=True), 1):
        title = name if are_distinct or name == f"graph {number}" else f"graph {number} ({name})"
        if file:
            title = file if len(graphs) == 1 else f"{file}: {title}"
        sides.append(Side(graph, title, number, source))
    return sides


def compare_sides(left: Side, right: Side) -> Pair:
    if (left.source is None) != (right.source is None):
        left.is_beside_saved = right.is_beside_saved = True
    return Pair(left, right, compare(left.program, right.program))


def compare_steps(sides: Sequence[Side]) -> Iterator[Pair]:
    """Each graph with the one before."""
    if len(sides) < 2:
        raise Failure(
            "usage", "There is only one graph here. Give another file to compare it with."
        )
    firsts = {sides[0].fingerprint: sides[0]}
    for left, right in pairwise(sides):
        pair = compare_sides(left, right)
        first = firsts.setdefault(right.fingerprint, right)
        is_repeat = (
            first is not right
            and not (
                pair.comparison
                if first.fingerprint == left.fingerprint
                else compare_sides(first, right).comparison
            ).causes
        )
        yield pair._replace(same_as=first if is_repeat else None, is_step=True)


def compare_files(left: Sequence[Side], right: Sequence[Side]) -> tuple[list[Pair], list[Side]]:
    """Graphs that have names of their own go by them, and the rest by order. Some may be left."""
    named = {side.graph.name: side for side in right}
    has_names = len(named) == len(right) and len({s.graph.name for s in left}) == len(left)
    partners = {s: named[s.graph.name] for s in left if has_names and s.graph.name in named}
    taken = set(partners.values())
    rest = zip(
        (s for s in left if s not in partners), (s for s in right if s not in taken), strict=False
    )
    partners.update(list(rest))
    paired = {*partners, *partners.values()}
    pairs = [compare_sides(side, partners[side]) for side in left if side in partners]
    return pairs, [side for side in (*left, *right) if side not in paired]


def verdict(pair: Pair) -> str:
    """One line on the right graph, to stand above it or after its name."""
    left, right, comparison = pair[:3]
    causes = comparison.causes
    is_compiled = pair.is_step and right.graph.dialect in _COMPILED_PER_GRAPH
    if pair.same_as:
        return f"Same as {pair.same_as.title}{': no recompilation' if is_compiled else ''}"
    is_cut_off = left.program.source.is_cut_off or right.program.source.is_cut_off
    if not causes and _hashes_differ(pair):
        return f"{'Recompiled, though it' if is_compiled else 'It'} prints the same as {left.title}"
    if not causes:
        return f"Same as {left.title}{', up to the cut' if is_cut_off else ''}"
    if not _are_related(comparison):
        opening = "Compiled anew: little" if is_compiled else "Little"
        return f"{opening} in common with {left.title}"
    first = causes[0].new or causes[0].old
    name = f"{first.name} " if first and first.name[:1] == "%" else ""
    more = f", and {counted(len(causes) - 1, 'more cause')}" if len(causes) > 1 else ""
    opening = "Recompiled" if is_compiled else f"Differs from {left.title}"
    return f"{opening}: {shorten(name + describe(causes[0]), _LONGEST_SUMMARY)}{more}"


def notes(pair: Pair) -> list[str]:
    found = []
    for side, other in ((pair.left, pair.right), (pair.right, pair.left)):
        if side.program.source.is_cut_off:
            statements = counted(len(side.graph.nodes), "statement")
            found.append(
                f"{side.title} is cut off after {statements}; {other.title} has "
                f"{len(other.graph.nodes):,}. The missing part is not counted as a change."
            )
        unread = sum(problem.severity != "note" for problem in side.graph.problems)
        if unread := unread - side.program.source.is_cut_off:
            found.append(
                f"Reading {side.title} gave {counted(unread, 'problem')}, which may show as "
                "changes. `torchloupe check` lists them."
            )
    if pair.left.graph.dialect != pair.right.graph.dialect:
        found.append(
            "The two are in different formats, which spell ops and attributes differently."
        )
    if not pair.comparison.causes and _hashes_differ(pair):
        found.append(
            "XLA's graph hashes differ, so something differs that the dump does not print, such as "
            "the value of a constant. Dump HLO to see it: XLA_SAVE_TENSORS_FMT=hlo."
        )
    return found


def _hashes_differ(pair: Pair) -> bool:
    return None not in (pair.left.hash, pair.right.hash) and pair.left.hash != pair.right.hash


def _are_related(comparison: Comparison) -> bool:
    pairing = comparison.pairing
    alike = sum(
        old.essence.op == new.essence.op and not pairing.rewiring(old, new)
        for old, new in pairing.pairs()
    )
    size = max(len(pairing.left.statements), len(pairing.right.statements))
    return len(comparison.causes) <= 3 or alike >= _SHARE_OF_RELATED * size
