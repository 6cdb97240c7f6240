"""Tells the editor how far long work has got."""

import asyncio
import uuid
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from lsprotocol import types
from pygls.capabilities import get_capability
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

_SECONDS_UNSEEN = 0.5
_SECONDS_BETWEEN_REPORTS = 0.25


@dataclass(slots=True)
class Stage:
    doing: str
    uri: str
    length: int
    offset: int = 0

    @property
    def percentage(self) -> int:
        return min(100, 100 * self.offset // max(1, self.length))


class Progress:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._reporters: set[asyncio.Task[None]] = set()

    def show(self, stage: Stage, job: "asyncio.Future[Any]") -> None:
        if get_capability(self._server.client_capabilities, "window.work_done_progress"):
            reporter = asyncio.create_task(self._report(stage, job))
            self._reporters.add(reporter)
            reporter.add_done_callback(self._reporters.discard)

    async def _report(self, stage: Stage, job: "asyncio.Future[Any]") -> None:
        async def has_ended(within: float) -> bool:
            return bool((await asyncio.wait([job], timeout=within))[0])

        def send(value: object) -> None:
            self._server.progress(types.ProgressParams(token, value))

        if await has_ended(_SECONDS_UNSEEN):
            return
        token = str(uuid.uuid4())
        try:
            await self._server.window_work_done_progress_create_async(
                types.WorkDoneProgressCreateParams(token)
            )
        except JsonRpcException:
            return
        title = f"{stage.doing} {unquote(urlsplit(stage.uri).path).rpartition('/')[2]}"
        send(types.WorkDoneProgressBegin(title, percentage=stage.percentage))
        while not await has_ended(_SECONDS_BETWEEN_REPORTS):
            send(types.WorkDoneProgressReport(percentage=stage.percentage))
        send(types.WorkDoneProgressEnd())
