"""The internal `torchloupe/…` requests behind the editor's commands."""

import asyncio
from pathlib import Path
from typing import Any

from lsprotocol import types

from torchloupe.dialects import DIALECTS
from torchloupe.export.picture import scene
from torchloupe.ide.detection import detect
from torchloupe.ide.inputs import check_answer
from torchloupe.ir.failure import Failure
from torchloupe.lsp.server import Server
from torchloupe.runner.discovery import survey
from torchloupe.runner.planning import Order
from torchloupe.runner.process import Listener
from torchloupe.runner.tasks import capture, list_devices


async def _detect(ls: Server, params: Any) -> object:
    snapshot = await ls.documents.snapshot(params.uri)
    found = detect(snapshot.dump) if snapshot else None
    return found and {
        "graphs": found.graphs,
        "language": found.language,
        "isOnOneLine": found.is_on_one_line,
    }


async def _scene(ls: Server, params: Any) -> object:
    snapshot = await ls.documents.snapshot(params.uri)
    if snapshot is None or not snapshot.dump.graphs:
        return None
    graphs = snapshot.dump.graphs
    cursor = snapshot.offset(types.Position(params.position.line, params.position.character))
    caption = ", ".join(dict.fromkeys(DIALECTS[graph.dialect].title for graph in graphs))
    return await asyncio.to_thread(scene, params.title, caption, graphs, cursor)


async def _check_inputs(ls: Server, params: Any) -> str | None:
    snapshot = await ls.documents.snapshot(params.uri)
    try:
        if snapshot:
            check_answer(snapshot.dump, params.key, params.answer)
    except Failure as failure:
        return failure.message
    return None


def _give_inputs(ls: Server, params: Any) -> None:
    ls.documents.give_inputs(params.uri, dict(params.answers))
    ls.refresh_editor()


def _models(params: Any) -> object:
    try:
        found = survey(params.text, "")
    except (SyntaxError, ValueError, RecursionError):
        return None
    models = [{"name": m.name, "line": m.line, "lastLine": m.last_line} for m in found.models]
    return {
        "models": models,
        "main": found.candidates[0].name if len(found.candidates) == 1 else None,
    }


async def _devices(params: Any) -> object:
    try:
        return {"devices": await list_devices(params.python)}
    except Failure as failure:
        return {"failure": failure.to_json()}


async def _capture(ls: Server, params: Any) -> object:
    def report(kind: str, text: str) -> None:
        ls.progress(types.ProgressParams(params.run, {kind: text}))

    order = Order(
        params.path,
        params.text,
        getattr(params, "name", None),
        getattr(params, "arguments", None),
        [params.inputs] if getattr(params, "inputs", "").strip() else [],
        params.device,
        getattr(params, "preferFileInputs", False),
        getattr(params, "mayRunScript", False),
    )
    listener = Listener(lambda text: report("stage", text), lambda text: report("output", text))
    folder = Path(params.cwd)
    result = await capture(params.python, order, str(folder) if folder.is_dir() else None, listener)
    return {
        "scene": scene(result.graphs[0].name, result.caption, result.graphs)
        if result.graphs
        else None,
        "failure": result.failure and result.failure.to_json(),
    }


def add_requests(server: Server) -> None:
    for name, handler in (
        ("detect", _detect),
        ("scene", _scene),
        ("checkInputs", _check_inputs),
        ("giveInputs", _give_inputs),
        ("models", _models),
        ("devices", _devices),
        ("capture", _capture),
    ):
        server.feature(f"torchloupe/{name}")(handler)
