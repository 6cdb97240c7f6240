"""Starts the capture process, passes on what it reports, and ends it with all its children."""

import asyncio
import codecs
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from torchloupe.ir.failure import Failure
from torchloupe.ir.wording import shorten

_BOOTSTRAP = Path(__file__).parents[1] / "recorder" / "bootstrap.py"
_POLL_SECONDS = 0.03
_MOST_OUTPUT_BYTES_AT_ONCE = 64 * 1024


def _ignore(_: str) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Listener:
    on_stage: Callable[[str], None] = _ignore
    on_output: Callable[[str], None] = _ignore
    """Gets what the user's code prints."""


async def run(python: str, task: dict[str, Any], cwd: str | None, listener: Listener) -> Any:
    """Gives a task to `recorder.main` and returns its result. Cancel it to end the process."""
    with tempfile.TemporaryDirectory(prefix="torchloupe-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "task.json").write_text(json.dumps(task), "utf-8")
        (folder / "stages").touch()
        with (folder / "output").open("wb") as output:
            process = _start(python, folder, cwd, output)
        try:
            last_output = await _watch(process, folder, listener)
        finally:
            _end_tree(process)
        try:
            result = json.loads((folder / "result.json").read_text("utf-8"))
        except (OSError, ValueError):
            started = (folder / "stages").stat().st_size > 0
            raise _silent_end(python, process.returncode, last_output, started=started) from None
    return result


def _start(
    python: str, folder: Path, cwd: str | None, output: IO[bytes]
) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [python, "-u", str(_BOOTSTRAP), str(folder)],
            cwd=cwd,
            # A plot window would wait for a user who cannot see it.
            env={"MPLBACKEND": "Agg", **os.environ, "PYTHONIOENCODING": "utf-8"},
            # Nothing is written to it: the process ends itself when this pipe closes.
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise Failure("no-python", f"Cannot start Python at {python}: {error.strerror}.") from error


async def _watch(process: subprocess.Popen[bytes], folder: Path, listener: Listener) -> str:
    """Returns the end of what the process printed."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    last_output = ""
    with (
        (folder / "stages").open(encoding="utf-8") as stages,
        (folder / "output").open("rb") as output,
    ):
        while True:
            has_ended = process.poll() is not None
            for stage in stages.read().splitlines():
                listener.on_stage(stage)
            unread = os.fstat(output.fileno()).st_size - output.tell()
            if unread > _MOST_OUTPUT_BYTES_AT_ONCE:
                output.seek(unread - _MOST_OUTPUT_BYTES_AT_ONCE, os.SEEK_CUR)
                listener.on_output(f"\n[{unread - _MOST_OUTPUT_BYTES_AT_ONCE:,} bytes left out]\n")
            if printed := decoder.decode(output.read(_MOST_OUTPUT_BYTES_AT_ONCE)):
                listener.on_output(printed)
                last_output = (last_output + printed)[-2000:]
            if has_ended:
                return last_output
            await asyncio.sleep(_POLL_SECONDS)


def _end_tree(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        subprocess.run(
            ["taskkill", "/T", "/F", "/PID", str(process.pid)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


def _silent_end(python: str, status: int, output: str, *, started: bool) -> Failure:
    last_line = shorten(output.strip().rpartition("\n")[2], 300)
    said = f" It said: {last_line}" if last_line else ""
    if not started:
        return Failure("no-python", f"{python} is not a working Python 3.10 or later.{said}")
    how = f"exited with status {status}"
    if status < 0:
        how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
    return Failure("crashed", f"The model's process {how} before it gave a graph.{said}")
