"""One version of a document, and the work on it that goes on behind the requests."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from torchloupe.ide.inputs import Answers
from torchloupe.index.document import Index, View
from torchloupe.index.parts import read_and_infer
from torchloupe.ir.graph import Dump
from torchloupe.lsp.progress import Progress, Stage
from torchloupe.lsp.snapshots import Snapshot
from torchloupe.text.pacing import StaleError, watched_by
from torchloupe.text.source import Source

LARGE = 256_000
"""From this many characters on, requests at the cursor and for a screen go through an index."""
HUGE = 2_000_000
"""From this many on, nothing that an editor asks for by itself reads the whole document."""

_Result = TypeVar("_Result")
_Outcome = tuple[object, type[BaseException] | None]


class FaultError(Exception):
    def __init__(self) -> None:
        super().__init__("torchloupe failed on this document. Its log has the traceback.")


class Version:
    """Its methods raise `StaleError` once there is a newer one."""

    def __init__(
        self, uri: str, number: int, source: Source, inputs: Answers, progress: Progress
    ) -> None:
        self.uri, self.number, self.source, self.inputs = uri, number, source, inputs
        self.is_large, self.is_huge = source.length >= LARGE, source.length >= HUGE
        self.latest_index: Index | None = None
        """This version's, or until that is made an earlier one's."""
        self._progress = progress
        self._is_stale = False
        self._jobs: dict[str, asyncio.Future[_Outcome]] = {}

    @property
    def jobs(self) -> "list[asyncio.Future[_Outcome]]":
        return list(self._jobs.values())

    def retire(self) -> None:
        self._is_stale = True

    async def index(self) -> Index:
        def make() -> Index:
            self.latest_index = Index(self.source, self.inputs, self.latest_index)
            return self.latest_index

        return await self._once("Reading", make)

    async def checked(self) -> Index:
        index = await self.index()
        await self._once("Indexing", index.check)
        return index

    async def analysed(self) -> Index:
        index = await self.checked()
        await self._once("Inferring shapes in", index.infer)
        return index

    async def whole(self) -> Snapshot:
        dump = None
        if self.is_large and len((index := await self.index()).parts) == 1:
            (part,) = index.parts if index.parts[0].scopes else (await self.checked()).parts
            dump = part.known.dump if part.known.answers == self.inputs else None
        dump = dump or await self._once(
            "Reading all of", lambda: read_and_infer(self.source.text, self.inputs)
        )
        return self.snapshot(View(self.source, dump))

    async def overview(self, *, is_early: bool = False) -> Snapshot:
        """A sketch of each graph if the document is huge. An early one has no blocks or shapes."""
        if not self.is_huge:
            return await self.whole()
        if is_early:
            return await self.problems()
        index = await self.analysed()
        if index.has_profiles:
            return await self.whole()
        return self.snapshot(View(self.source, await self._once("Listing", index.overview)))

    async def problems(self) -> Snapshot:
        """Of a large document: its graphs, with the problems that are known so far."""
        index = await self.checked()
        if index.has_profiles:
            return await self.whole()
        return self.snapshot(View(self.source, await self.run(_early, index)))

    def snapshot(self, view: View) -> Snapshot:
        return Snapshot(self.uri, self.number, *view, self.inputs)

    async def run(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """For short work. In a thread, a slow answer does not hold up the quick ones behind it."""
        with watched_by(self._stop_if_stale):
            return await asyncio.to_thread(work, *arguments)

    def _stop_if_stale(self, _offset: int | None = None) -> None:
        if self._is_stale:
            raise StaleError

    async def _once(self, doing: str, work: Callable[[], _Result]) -> _Result:
        self._stop_if_stale()
        if doing not in self._jobs:
            self._jobs[doing] = self._start(Stage(doing, self.uri, self.source.length), work)
        # A request that is cancelled leaves the work running for the others.
        result, error = await asyncio.shield(self._jobs[doing])
        if error:
            raise error()
        return cast(_Result, result)

    def _start(self, stage: Stage, work: Callable[[], object]) -> "asyncio.Future[_Outcome]":
        loop = asyncio.get_running_loop()
        job: asyncio.Future[_Outcome] = loop.create_future()

        def watch(offset: int | None) -> None:
            if self._is_stale:
                raise StaleError
            if offset is not None:
                stage.offset = offset

        def run() -> None:
            outcome: _Outcome
            try:
                with watched_by(watch):
                    outcome = work(), None
            except StaleError:
                outcome = None, StaleError
            except Exception:
                logging.exception("%s %s failed", stage.doing, self.uri)
                outcome = None, FaultError
            with suppress(RuntimeError):  # The server has shut down.
                loop.call_soon_threadsafe(job.set_result, outcome)

        # A pool would keep the server from ending, and let one document hold up another.
        threading.Thread(target=run, daemon=True).start()
        self._progress.show(stage, job)
        return job


def _early(index: Index) -> Dump:
    return index.overview(with_blocks=False)
