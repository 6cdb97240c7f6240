"""Does the runner's task, and turns whatever goes wrong into a message."""

import importlib
import sys
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from torchloupe.ir.failure import Failure
from torchloupe.ir.job import Job
from torchloupe.recorder.channel import Channel, end_with_the_runner


def main(folder: Path) -> NoReturn:
    end_with_the_runner()
    channel = Channel(folder)
    try:
        channel.stage("Importing torch")
        _import_torch()
        # These import torch themselves, so they wait for the check above.
        from torchloupe.recorder.devices import available_devices
        from torchloupe.recorder.session import Session

        if "job" in channel.task:
            Session(Job(**channel.task["job"]), channel).run()
        channel.finish({"devices": [asdict(device) for device in available_devices()]})
    except Failure as failure:
        channel.finish({"failure": failure.to_json()})


def _import_torch() -> None:
    try:
        importlib.import_module("torch.nn")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "torch":
            raise Failure("no-torch", f"PyTorch is not installed in {sys.executable}.") from error
        raise Failure("no-torch", f"PyTorch does not load in {sys.executable}: {error}") from error
