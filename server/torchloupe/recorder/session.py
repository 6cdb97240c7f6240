"""Gets hold of the model and its inputs, running as little of the user's file as it can.

Every path ends in `Channel.finish`, often from deep inside the user's script.
"""

import sys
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

_ASKS = ("needs-arguments", "needs-inputs")


class Session:
    def __init__(self, job: Job, channel: Channel) -> None:
        self._job, self._channel = job, channel
        self._file_name = Path(job.path).name
        self._device = open_device(job.device)
        self._file = UserFile(job.path, job.text)
        self._has_script_ended = False
        self._note = ""

    def run(self) -> NoReturn:
        stopped = self._run_script(f"Loading {self._file_name}", self._file.load)
        # Inputs that the user typed say that the model is wanted without the script around it.
        if stopped and not (self._job.inputs and self._job.name):
            self._fail(stopped)
        if self._job.main_block and not stopped:
            stopped = self._run_main_block_if_needed()
        self._has_script_ended = True
        if stopped is None:
            self._fail(self._record())

        self._note = "the script stopped early"
        print(f"{stopped.source or self._file_name}: note: {stopped.message}", file=sys.stderr)
        failure = self._record()
        if failure.cause not in (*_ASKS, "bad-input", "bad-arguments"):
            self._fail(stopped)
        message = f"{stopped.message} {failure.message}"
        self._fail(Failure(failure.cause, message, stopped.source, failure.choices))

    def _run_main_block_if_needed(self) -> Failure | None:
        if not (self._job.any_model and self._job.may_run_main_block):
            failure = self._record()
            if failure.cause not in ("no-model", *_ASKS):
                self._fail(failure)
            # A user who typed inputs in place of running the script is asked for the rest too.
            can_be_built = self._job.class_name or failure.cause == "needs-arguments"
            if self._job.inputs and can_be_built and not self._job.may_run_main_block:
                return None
        if not self._job.may_run_main_block:
            message = f"{self._file_name} gives its model or inputs in its main block."
            self._fail(Failure("needs-script", message))
        return self._run_script(
            f"Running the main block of {self._file_name}",
            lambda: self._file.run_main_block(self._job.main_block),
        )

    def _run_script(self, doing: str, code: Callable[[], None]) -> Failure | None:
        self._channel.stage(doing)
        try:
            with intercepting(
                self._is_wanted,
                lambda *call: self._fail(self._record(*call)),
                watches_forward=".forward(" in self._job.text,
            ):
                code()
        except SystemExit as error:
            return explain(error, doing) if error.code else None
        except Exception as error:
            return explain(error, doing)
        return None

    def _is_wanted(self, module: nn.Module) -> bool:
        namespace = self._file.namespace
        wanted = namespace.get(self._job.name or "")
        if module is wanted or type(module) is wanted:
            return True
        # Transforms and losses are modules too, but they have no weights.
        if not self._job.any_model or next(module.parameters(), None) is None:
            return False
        own = [namespace.get(name) for name in self._job.own_classes]
        return not own or any(type(part) in own for part in module.modules())

    def _record(self, called: nn.Module | None = None, seen: Inputs | None = None) -> Failure:
        """Ends the process with the graph, or returns why there is none."""
        try:
            with torch.inference_mode(False):
                model = called
                if model is None or self._job.arguments is not None:
                    model = build(
                        self._job, self._name_to_build(), self._file.namespace, self._device
                    )
                self._finish(model, self._inputs(model, seen))
        except Failure as failure:
            return failure
        except (Exception, SystemExit) as error:
            return explain(error, f"Preparing {self._job.name or 'the model'}")

    def _name_to_build(self) -> str | None:
        is_missing = self._has_script_ended and self._job.name not in self._file.namespace
        return (self._job.class_name if is_missing else None) or self._job.name

    def _inputs(self, model: nn.Module, seen: Inputs | None) -> Inputs:
        if not self._job.inputs or self._job.prefer_file_inputs:
            found = seen or inputs_on(model)
            # The file's example is for the whole model, and would mislead for one of its parts.
            if found is None and not self._job.is_part:
                found = inputs_in(self._file.namespace)
            if found is not None:
                return found
        forward = f"{type(model).__name__}.forward{forward_signature(model)}"
        if not self._job.inputs:
            message = f"{self._file_name} has no example inputs for {forward}."
            raise Failure("needs-inputs", message)
        inputs = make_inputs(self._job.inputs, model, self._device)
        if reason := misfit(model, inputs):
            raise Failure("bad-input", f"The inputs {inputs} do not fit {forward}: {reason}.")
        return inputs

    def _finish(self, model: nn.Module, inputs: Inputs) -> NoReturn:
        name = type(model).__name__
        self._channel.stage(f"Running {name} on {self._device}")
        move_model(model, self._device)
        inputs = move_inputs(inputs, self._device)
        caption = " · ".join(filter(None, (str(self._device), str(inputs), self._note)))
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
