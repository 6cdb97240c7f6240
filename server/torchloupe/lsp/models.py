"""The internal requests that find and run models."""

from pathlib import Path
from typing import Any

from lsprotocol import types

from torchloupe.export.picture import scene
from torchloupe.ir.failure import Failure
from torchloupe.lsp.captures import Captured
from torchloupe.lsp.server import Server
from torchloupe.runner.discovery import survey
from torchloupe.runner.planning import Order
from torchloupe.runner.process import Listener
from torchloupe.runner.tasks import capture, list_devices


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
    if result.graphs:
        ls.captures.add(params.path, Captured(result.graphs[0], result.caption))
    return {
        "scene": scene(result.graphs[0].name, result.caption, result.graphs)
        if result.graphs
        else None,
        "failure": result.failure and result.failure.to_json(),
    }


REQUESTS = {"models": _models, "devices": _devices, "capture": _capture}
