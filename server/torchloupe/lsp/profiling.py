"""The requests behind "Show profile" and the marks on the hottest rows."""

import asyncio
from pathlib import Path
from typing import Any

from pygls.uris import to_fs_path

from torchloupe.analysis.profiles import wording
from torchloupe.analysis.profiles.summary import Op, cost_of, summarise
from torchloupe.ide.profile_files import is_compressed, load_profiles, require_profiles
from torchloupe.ide.profile_report import Scale, columns, phase_costs, phases, shown_name
from torchloupe.ide.profiles import hot_rows
from torchloupe.ir.failure import Failure
from torchloupe.ir.profile import Profile
from torchloupe.ir.wording import counted, shorten
from torchloupe.lsp.server import Server
from torchloupe.text.decoding import UnreadableError
from torchloupe.text.source import Source
from torchloupe.text.span import Span

_MOST_OPS = 2000
_MOST_ROWS = 50_000
_LONGEST_NAME = 400


async def profiles_at(ls: Server, uri: str) -> tuple[Source | None, tuple[Profile, ...]]:
    """Of an open document, else from disk. The source is None when no editor can show it."""
    if snapshot := await ls.documents.snapshot(uri):
        found = tuple(profile for profile in snapshot.dump.profiles if profile.timings)
        text = snapshot.source.text
        return snapshot.source, found or await asyncio.to_thread(
            require_profiles, text, "This file"
        )
    path = Path(to_fs_path(uri) or uri)
    try:
        source, found = await asyncio.to_thread(load_profiles, path)
    except UnreadableError as error:
        raise Failure("usage", str(error)) from error
    return None if is_compressed(path) else source, found


def plain_range(source: Source, span: Span) -> list[int]:
    """First line, first column, last line and last column."""
    start, end = source.range(span)
    return [*start, *end]


async def _profile(ls: Server, params: Any) -> object:
    try:
        source, found = await profiles_at(ls, params.uri)
    except Failure as failure:
        return {"failure": failure.message}
    index = min(params.index, len(found) - 1)
    report = await asyncio.to_thread(_report, source, found[index])
    return {**report, "index": index, "count": len(found)}


def _report(source: Source | None, profile: Profile) -> dict[str, Any]:
    ops, shown, scale = summarise(profile).ops, columns(profile), Scale.of(profile)
    rows_each = len(profile.timings) if len(profile.timings) <= _MOST_ROWS else _MOST_ROWS // 250

    def convert(op: Op) -> object:
        rows = sorted(op.timings, key=cost_of, reverse=True)[:rows_each]
        return {
            "name": shorten(shown_name(op), _LONGEST_NAME),
            "isKernel": op.is_kernel,
            "values": [column.value(op) for column in shown],
            "cells": [column.cell(op) for column in shown],
            "phases": phase_costs(op),
            "histogram": scale and scale.histogram(op),
            "rows": [plain_range(source, row.name_span) for row in rows] if source else [],
        }

    notes = wording.caveats(profile)
    if unread := sum(problem.severity != "note" for problem in profile.problems):
        notes.append(f"Reading gave {counted(unread, 'warning')}. {profile.problems[0].message}")
    if len(ops) > _MOST_OPS:
        notes.append(f"The {counted(len(ops) - _MOST_OPS, 'cheapest op')} are not listed.")
    return {
        "title": wording.title(profile),
        "notes": notes,
        "splits": phases(profile),
        "columns": [column.title for column in shown],
        "scale": scale and [wording.duration(end, profile.unit) for end in scale],
        "ops": list(map(convert, ops[:_MOST_OPS])),
    }


async def _hot_rows(ls: Server, params: Any) -> object:
    snapshot = await ls.documents.snapshot(params.uri)
    return snapshot and [
        {"range": plain_range(snapshot.source, row.timing.span), "heat": row.heat}
        for profile in snapshot.dump.profiles
        for row in await asyncio.to_thread(hot_rows, profile)
    ]


REQUESTS = {"profile": _profile, "hotRows": _hot_rows}
