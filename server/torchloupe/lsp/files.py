"""The graphs or profiles of a file that a command names, be it open in the editor or not."""

import asyncio
from pathlib import Path

from pygls.uris import to_fs_path

from torchloupe.analysis.shapes import infer
from torchloupe.ide.comparing import Side, sides_of
from torchloupe.ide.graph_files import read_graphs, require_graphs
from torchloupe.ide.profile_files import is_compressed, load_profiles, require_profiles
from torchloupe.ir.failure import Failure
from torchloupe.ir.profile import Profile
from torchloupe.lsp.server import Server
from torchloupe.text.decoding import UnreadableError, read_text
from torchloupe.text.source import Source
from torchloupe.text.span import Span


async def sides_at(ls: Server, uri: str, name: str, *, with_name: bool = True) -> list[Side]:
    file = name if with_name else ""
    snapshot = await ls.documents.snapshot(uri)
    if snapshot and (snapshot.dump.graphs or not uri.endswith(".json")):
        return sides_of(require_graphs(snapshot.dump, name).graphs, snapshot.source, file)
    try:
        text = await asyncio.to_thread(read_text, _path(uri))
    except UnreadableError as error:
        raise Failure("usage", str(error)) from error
    source, dump = await asyncio.to_thread(read_graphs, text, name)
    await asyncio.to_thread(infer, dump)
    return sides_of(dump.graphs, source, file)


async def profiles_at(ls: Server, uri: str) -> tuple[Source | None, tuple[Profile, ...]]:
    """The source is None when no editor can show it."""
    if snapshot := await ls.documents.snapshot(uri):
        source = snapshot.source
        found = tuple(profile for profile in snapshot.dump.profiles if profile.timings)
        return source, found or await asyncio.to_thread(require_profiles, source.text, "This file")
    try:
        source, found = await asyncio.to_thread(load_profiles, _path(uri))
    except UnreadableError as error:
        raise Failure("usage", str(error)) from error
    return None if is_compressed(_path(uri)) else source, found


def plain_range(source: Source, span: Span) -> list[int]:
    """First line, first column, last line and last column."""
    start, end = source.range(span)
    return [*start, *end]


def _path(uri: str) -> Path:
    return Path(to_fs_path(uri) or uri)
