"""Gets the model that a job names from the user's namespace."""

import inspect
from pathlib import Path
from typing import Any

import torch
from torch import nn

from torchloupe.ir.failure import Failure
from torchloupe.ir.job import Job
from torchloupe.recorder.frames import explain
from torchloupe.recorder.inputs import without_annotations


def build(job: Job, namespace: dict[str, Any], device: torch.device) -> nn.Module:
    file_name = Path(job.path).name
    if job.name is None:
        raise Failure("no-model", f"{file_name} did not call a model.")
    if job.name not in namespace:
        raise Failure("no-model", f"{file_name} does not define {job.name}.")
    found = namespace[job.name]
    if isinstance(found, nn.Module) and job.arguments:
        raise Failure("bad-arguments", f"{job.name} is an instance, and takes no arguments.")
    if callable(found) and not isinstance(found, nn.Module):
        args, kwargs = _arguments(job, found, namespace)
        try:
            # Built in place, a model on meta never allocates its weights.
            with device:
                found = found(*args, **kwargs)
        except Exception as error:
            raise explain(error, f"Building {job.name}") from error
    if not isinstance(found, nn.Module):
        raise Failure("no-model", f"{job.name} gives a {type(found).__name__}, not an nn.Module.")
    return found


def _arguments(job: Job, maker: Any, namespace: dict[str, Any]) -> tuple[Any, Any]:
    try:
        collect = {"collect_arguments": lambda *args, **kwargs: (args, kwargs)}
        args, kwargs = eval(f"collect_arguments({job.arguments or ''})", namespace | collect)
    except Exception as error:
        message = f"Cannot evaluate the arguments ({job.arguments}): {error}."
        raise Failure("bad-arguments", message) from error
    signature = without_annotations(inspect.signature(maker))
    try:
        signature.bind(*args, **kwargs)
    except TypeError as error:
        if job.arguments:
            message = f"({job.arguments}) does not fit {job.name}{signature}: {error}."
            raise Failure("bad-arguments", message) from error
        message = f"{job.name}{signature} needs constructor arguments."
        raise Failure("needs-arguments", message) from error
    return args, kwargs
