"""The way back to the runner: files in a private folder, since stdout belongs to the model."""

import contextlib
import json
import os
import signal
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn


class Channel:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.task: dict[str, Any] = json.loads((folder / "task.json").read_text("utf-8"))

    def stage(self, description: str) -> None:
        with (self._folder / "stages").open("a", encoding="utf-8") as stages:
            stages.write(description + "\n")

    def finish(self, result: dict[str, Any]) -> NoReturn:
        """Stops dead. Unwinding would run the script's `finally: torch.save(…)`."""
        (self._folder / "result.json").write_text(json.dumps(result), "utf-8")
        with contextlib.suppress(Exception):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(0)


def end_with_the_runner() -> None:
    """Takes over stdin, which closes when the runner dies. The model reads an empty one."""
    lifeline = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def wait() -> None:
        os.read(lifeline, 1)
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
