"""A model's inputs: made from shapes, or found in its file."""

import inspect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import nn

from torchloupe.ir.dtypes import find_dtype
from torchloupe.ir.failure import Failure
from torchloupe.ir.input_specs import parse_inputs
from torchloupe.ir.types import TensorType
from torchloupe.ir.wording import shorten
from torchloupe.recorder.containers import map_leaves, named_tensors
from torchloupe.recorder.internals import type_of

_NAMES_ON_A_MODEL = ("example_inputs", "example_input", "example_input_array", "dummy_inputs")
_NAMES_IN_A_FILE = (*_NAMES_ON_A_MODEL, "get_example_inputs", "get_inputs")
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class Inputs(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __str__(self) -> str:
        keywords = (f"{key}={_describe(value)}" for key, value in self.kwargs.items())
        return ", ".join([*map(_describe, self.args), *keywords])


def _describe(value: object) -> str:
    if isinstance(value, torch.Tensor):
        return str(type_of(value))
    tensors = [str(type_of(tensor)) for _, tensor in named_tensors(value, "")]
    return shorten(f"({', '.join(tensors)})" if tensors else repr(value), 80)


def forward_signature(model: nn.Module) -> inspect.Signature:
    """Without annotations, which would crowd a message."""
    try:
        parameters = inspect.signature(model.forward).parameters.values()
    except (TypeError, ValueError):  # A traced module has no signature.
        return inspect.signature(lambda *inputs, **keywords: None)
    return inspect.Signature([each.replace(annotation=each.empty) for each in parameters])


def _positional_names(model: nn.Module) -> Iterator[str]:
    parameters = forward_signature(model).parameters.values()
    names = [each.name for each in parameters if each.kind in _POSITIONAL]
    return itertools.chain(names, (f"input {index}" for index in itertools.count(len(names))))


def named_inputs(model: nn.Module, inputs: Inputs) -> Iterator[tuple[str, torch.Tensor]]:
    for value, name in zip(inputs.args, _positional_names(model), strict=False):
        yield from named_tensors(value, name)
    for name, value in inputs.kwargs.items():
        yield from named_tensors(value, name)


def misfit(model: nn.Module, inputs: Inputs) -> str | None:
    """Why `forward` cannot be called with these, if it cannot."""
    try:
        forward_signature(model).bind(*inputs.args, **inputs.kwargs)
    except TypeError as error:
        return str(error)
    return None


def make_inputs(texts: Sequence[str], model: nn.Module, device: torch.device) -> Inputs:
    def make(spec: object, name: str) -> object:
        return map_leaves(TensorType, lambda type: _make_tensor(type, name, device), spec)

    specs = parse_inputs(texts)
    return Inputs(
        tuple(map(make, specs.args, _positional_names(model))),
        {name: make(spec, name) for name, spec in specs.kwargs.items()},
    )


def _make_tensor(type: TensorType, name: str, device: torch.device) -> torch.Tensor:
    known = find_dtype(type.dtype or "")
    shape: Any = type.shape
    try:
        dtype = getattr(torch, known.torch if known else "")
        if dtype.is_floating_point or dtype.is_complex:
            # From 0 to 1, which is also valid as a probability or under a logarithm.
            return torch.rand(shape, device=device).to(dtype)
        # 0 is a valid index into anything, but a mask or a length of 0 leaves nothing to compute.
        keeps_all = dtype == torch.bool or "mask" in name or "len" in name
        return torch.full(shape, int(keeps_all), dtype=dtype, device=device)
    except (AttributeError, RuntimeError, TypeError) as error:
        reason = shorten(str(error), 200)
        raise Failure("bad-input", f"Cannot make {type} on {device}: {reason}") from error


def inputs_on(model: nn.Module) -> Inputs | None:
    """The example that a model carries, or no inputs at all if `forward` takes none."""
    if not forward_signature(model).parameters:
        return Inputs((), {})
    return _first_example(getattr(model, name, None) for name in _NAMES_ON_A_MODEL)


def inputs_in(namespace: Mapping[str, Any]) -> Inputs | None:
    spellings = (spelling for name in _NAMES_IN_A_FILE for spelling in (name, name.upper()))
    return _first_example(map(namespace.get, spellings))


def _first_example(candidates: Iterator[Any]) -> Inputs | None:
    for candidate in candidates:
        example = candidate() if callable(candidate) else candidate
        if isinstance(example, Mapping):
            return Inputs((), dict(example))
        if type(example) in (tuple, list):
            return Inputs(tuple(example), {})
        if example is not None:
            return Inputs((example,), {})
    return None
