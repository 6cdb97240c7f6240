"""The requests behind "Compare graphs": the causes, the aligned listings and the picture."""

import asyncio
from pathlib import Path
from typing import Any

from pygls.uris import to_fs_path

from torchloupe.analysis.diff.causes import Cause
from torchloupe.analysis.diff.listing import Listing
from torchloupe.analysis.diff.statements import Statement
from torchloupe.analysis.shapes import infer
from torchloupe.export.picture import scene
from torchloupe.ide.comparing import (
    Pair,
    Side,
    compare_files,
    compare_steps,
    sides_of,
)
from torchloupe.ide.comparison_report import report
from torchloupe.ide.graph_files import read_graphs, require_graphs
from torchloupe.ir.failure import Failure
from torchloupe.lsp.profiling import plain_range
from torchloupe.lsp.server import Server
from torchloupe.text.decoding import UnreadableError, read_text

_MOST_CAUSES = 200
_MOST_CAUSES_IN_ALL = 10_000

_shown: list[Pair] = []
"""The pairs that the editor lists. It has one such list at a time."""


async def sides_at(ls: Server, uri: str, name: str, *, with_name: bool = True) -> list[Side]:
    """Of an open document, else from disk."""
    file = name if with_name else ""
    snapshot = await ls.documents.snapshot(uri)
    if snapshot and (snapshot.dump.graphs or not uri.endswith(".json")):
        return sides_of(require_graphs(snapshot.dump, name).graphs, snapshot.source, file)
    try:
        text = await asyncio.to_thread(read_text, Path(to_fs_path(uri) or uri))
    except UnreadableError as error:
        raise Failure("usage", str(error)) from error
    source, dump = await asyncio.to_thread(read_graphs, text, name)
    await asyncio.to_thread(infer, dump)
    return sides_of(dump.graphs, source, file)


def _renders(ls: Server) -> list[list[Side]]:
    captures = ls.captures.latest()
    if len(captures) < 2:
        raise Failure(
            "usage",
            'There is no earlier render. Run "Render autograd graph", edit the model, render it '
            "again, and then compare.",
        )
    titles = ("the previous render", "the latest render")
    return [[Side(each.graph, title)] for each, title in zip(captures, titles, strict=True)]


async def _compare(ls: Server, params: Any) -> object:
    """Takes two files, one file of several graphs, or none for the last two renders."""
    try:
        files = [
            await sides_at(ls, file.uri, file.name, with_name=len(params.files) > 1)
            for file in params.files
        ]
        pairs, unpaired = await asyncio.to_thread(_pairs, files or _renders(ls))
    except Failure as failure:
        return {"failure": failure.message}
    _shown[:] = pairs
    most = max(1, min(_MOST_CAUSES, _MOST_CAUSES_IN_ALL // len(pairs)))
    return {
        "pairs": await asyncio.to_thread(lambda: [_with_ranges(pair, most) for pair in pairs]),
        "unpaired": [side.title for side in unpaired],
    }


def _pairs(files: list[list[Side]]) -> tuple[list[Pair], list[Side]]:
    if len(files) == 1:
        return [pair.nearer or pair for pair in compare_steps(files[0])], []
    return compare_files(files[0], files[1])


def _with_ranges(pair: Pair, most: int) -> dict[str, Any]:
    def range_of(side: Side, statement: Statement | None) -> list[int] | None:
        return plain_range(side.source, statement.node.span) if side.source and statement else None

    found = report(pair, most)
    for entry, cause in zip(found["causes"], pair.comparison.causes, strict=False):
        old, new = _places(cause)
        entry["ranges"] = [range_of(pair.left, old), range_of(pair.right, new)]
    return {**found, "count": len(pair.comparison.causes)}


def _places(cause: Cause) -> tuple[Statement | None, Statement | None]:
    """On the side that lacks a region, the statement that would have used it."""
    return cause.old or cause.user(0), cause.new or cause.user(1)


def _listings(pair: Pair, cause: int | None) -> object:
    pairing = pair.comparison.pairing
    listing = Listing(pairing)
    chosen = _places(pair.comparison.causes[cause or 0])[1] if pair.comparison.causes else None
    return {
        "left": listing.text(pairing.left),
        "right": listing.text(pairing.right),
        "line": listing.right.index(chosen) if chosen in listing.right else 0,
    }


async def _aligned(params: Any) -> object:
    return await asyncio.to_thread(_listings, _shown[params.pair], getattr(params, "cause", None))


async def _changes_scene(params: Any) -> object:
    left, right, *_ = _shown[params.pair]
    graphs = [right.graph, left.graph]
    return await asyncio.to_thread(scene, right.title, f"against {left.title}", graphs)


REQUESTS = {"compare": _compare, "aligned": _aligned, "changesScene": _changes_scene}
