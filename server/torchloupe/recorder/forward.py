"""Runs one forward pass, and gives its autograd graph."""

import inspect
from typing import NamedTuple

import torch
from torch import nn

from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import Graph
from torchloupe.recorder.containers import named_tensors
from torchloupe.recorder.frames import explain
from torchloupe.recorder.inputs import Inputs, named_inputs
from torchloupe.recorder.internals import type_of
from torchloupe.recorder.tracing import Trace
from torchloupe.recorder.walking import LeafNames, Walker


class Recording(NamedTuple):
    graph: Graph | None
    failure: Failure | None


def record(name: str, model: nn.Module, inputs: Inputs, device: torch.device) -> Recording:
    trace = Trace(model)
    error = result = None
    try:
        # Tensors that `forward` makes land on the device too.
        with torch.enable_grad(), device, trace.watching(inspect.currentframe()):
            result = model(*inputs.args, **inputs.kwargs)
    except (Exception, SystemExit) as raised:
        error = raised

    # Names come after the pass, which is when lazy modules make their parameters.
    leaves: LeafNames = {id(t): ("input", label) for label, t in named_inputs(model, inputs)}
    leaves |= {id(t): ("parameter", label) for label, t in model.named_parameters()}
    walker = Walker(name, leaves, trace)
    if error is not None:
        failure = _add_failure(walker, trace, error, name)
        return Recording(walker.finish(), failure)

    outputs = list(named_tensors(result, "output"))
    if not any(tensor.requires_grad for _, tensor in outputs):
        reason = _why_no_grad(model, result, has_tensors=bool(outputs))
        return Recording(None, Failure("no-grad", f"{name} has no autograd graph: {reason}"))
    for label, tensor in outputs:
        if tensor.requires_grad:
            walker.add_end("output", label, [tensor]).add_output(type_of(tensor))
    return Recording(walker.finish(), None)


def _add_failure(walker: Walker, trace: Trace, error: BaseException, name: str) -> Failure:
    call = trace.failed_call if trace.failed_call and trace.failed_call.error is error else None
    doing = f"{name}'s forward pass"
    if call and call.operands:
        doing += f", in {call.name}({', '.join(str(type_of(t)) for t in call.operands[:6])}),"
    failure = explain(error, doing)
    walker.add_functions(trace.functions)
    label = f"{type(error).__name__} in {call.name}" if call else type(error).__name__
    node = walker.add_end("error", label, call.operands if call else ())
    node.source, node.attributes = failure.source, failure.message
    return failure


def _why_no_grad(model: nn.Module, result: object, *, has_tensors: bool) -> str:
    parameters = list(model.parameters())
    if not has_tensors:
        return f"forward returned {type(result).__name__}, with no tensor in it. Return a tensor."
    if not parameters:
        return (
            "it has no parameters, and no input requires grad. Call requires_grad_() on an input."
        )
    if not any(parameter.requires_grad for parameter in parameters):
        return "no parameter requires grad. Unfreeze one with requires_grad_(True)."
    return (
        "no output requires grad. Look in forward for detach(), torch.no_grad(), or an op with "
        "no gradient such as argmax."
    )
