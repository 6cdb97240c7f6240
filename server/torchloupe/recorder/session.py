"""Gets hold of the model and its inputs, running as little of the user's file as it can.

Every path ends in `Channel.finish`, often from deep inside the user's script.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import torch
from torch import nn

from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import SourceLine
from torchloupe.ir.job import Job
from torchloupe.ir.saved import to_json
from torchloupe.recorder.building import build
from torchloupe.recorder.channel import Channel
from torchloupe.recorder.devices import move_inputs, move_model, open_device
from torchloupe.recorder.forward import record
from torchloupe.recorder.frames import explain
from torchloupe.recorder.inputs import (
    Inputs,
    forward_signature,
    inputs_in,
    inputs_on,
    make_inputs,
    misfit,
)
from torchloupe.recorder.interception import intercepting
from torchloupe.recorder.user_file import UserFile

_WHAT_A_SCRIPT_MAY_GIVE = ("no-model", "needs-arguments", "needs-inputs")


class Session:
    def __init__(self, job: Job, channel: Channel) -> None:
        self._job, self._channel = job, channel
        self._file_name = Path(job.path).name
        self._device = open_device(job.device)
        self._file = UserFile(job.path, job.text)
        self._script_may_give_inputs = bool(job.main_block)

    def run(self) -> NoReturn:
        if failure := self._run_script(f"Loading {self._file_name}", self._file.load):
            self._fail(failure)
        script_failure = None
        if self._job.main_block:
            if not self._job.any_model:
                failure = self._record()
                if failure.cause not in _WHAT_A_SCRIPT_MAY_GIVE:
                    self._fail(failure)
            self._script_may_give_inputs = False
            script_failure = self._run_script(
                f"Running the main block of {self._file_name}",
                lambda: self._file.run_main_block(self._job.main_block),
            )
        failure = self._record()
        if script_failure and failure.cause in _WHAT_A_SCRIPT_MAY_GIVE:
            cause = "model-failed" if failure.cause == "no-model" else failure.cause
            message = f"{script_failure.message} {failure.message}"
            failure = Failure(cause, message, script_failure.source)
        self._fail(failure)

    def _run_script(self, doing: str, code: Callable[[], None]) -> Failure | None:
        self._channel.stage(doing)
        try:
            with intercepting(self._is_wanted, lambda *call: self._fail(self._record(*call))):
                code()
        except SystemExit as error:
            return explain(error, doing) if error.code else None
        except Exception as error:
            return explain(error, doing)
        return None

    def _is_wanted(self, module: nn.Module) -> bool:
        if self._job.any_model:
            # Transforms and losses are modules too, but they have no weights.
            return next(module.parameters(), None) is not None
        wanted = self._file.namespace.get(self._job.name or "")
        return module is wanted or type(module) is wanted

    def _record(self, called: nn.Module | None = None, seen: Inputs | None = None) -> Failure:
        """Ends the process with the graph, or returns why there is none."""
        try:
            with torch.inference_mode(False):
                model = called
                if model is None or self._job.arguments is not None:
                    model = build(self._job, self._file.namespace, self._device)
                self._finish(model, self._inputs(model, seen))
        except Failure as failure:
            return failure
        except (Exception, SystemExit) as error:
            return explain(error, f"Preparing {self._job.name or 'the model'}")

    def _inputs(self, model: nn.Module, seen: Inputs | None) -> Inputs:
        if not self._job.inputs or self._job.prefer_file_inputs:
            found = seen or inputs_on(model)
            # The file's example is for the whole model, and would mislead for one of its parts.
            if found is None and not self._job.is_part:
                found = inputs_in(self._file.namespace)
            if found is not None:
                return found
        forward = f"{type(model).__name__}.forward{forward_signature(model)}"
        if not self._job.inputs or (self._job.prefer_file_inputs and self._script_may_give_inputs):
            message = f"{self._file_name} has no example inputs for {forward}."
            raise Failure("needs-inputs", message)
        inputs = make_inputs(self._job.inputs, self._device)
        if reason := misfit(model, inputs):
            raise Failure("bad-input", f"The inputs {inputs} do not fit {forward}: {reason}.")
        return inputs

    def _finish(self, model: nn.Module, inputs: Inputs) -> NoReturn:
        name = type(model).__name__
        self._channel.stage(f"Running {name} on {self._device}")
        move_model(model, self._device)
        inputs = move_inputs(inputs, self._device)
        caption = " · ".join(filter(None, (str(self._device), str(inputs))))
        graph, failure = record(name, model, inputs, self._device)
        if graph is None:
            assert failure is not None
            self._fail(failure)
        result = {"saved": to_json([graph]), "caption": caption}
        self._channel.finish(result | ({"failure": self._located(failure)} if failure else {}))

    def _fail(self, failure: Failure) -> NoReturn:
        self._channel.finish({"failure": self._located(failure)})

    def _located(self, failure: Failure) -> dict[str, object]:
        if failure.source is None and self._job.line:
            failure.source = SourceLine(self._job.path, self._job.line)
        return failure.to_json()
