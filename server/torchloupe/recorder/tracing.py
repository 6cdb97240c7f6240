"""Notes, during a forward pass, the module and the source line behind each autograd node."""

import inspect
import itertools
import traceback
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from torchloupe.ir.graph import SourceLine
from torchloupe.recorder.containers import named_tensors
from torchloupe.recorder.frames import blame
from torchloupe.recorder.internals import next_sequence_number


class FailedCall(NamedTuple):
    error: Exception
    name: str
    operands: list[torch.Tensor]


class Trace(TorchFunctionMode):
    """Autograd numbers its nodes in order, so noting the next number places each of them."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.functions: dict[Any, None] = {}
        """The autograd functions of all results, for the graph of a pass that does not end."""
        self.failed_call: FailedCall | None = None
        self._paths = {id(module): path for path, module in model.named_modules()}
        self._stack: list[str] = []
        self._module_changes: list[tuple[int, str | None]] = [(-1, None)]
        self._sources: dict[int, SourceLine | None] = {}
        self._caller: FrameType | None = None

    @contextmanager
    def watching(self, caller: FrameType | None) -> Iterator[None]:
        """Frames from `caller` outwards are not part of the forward pass."""
        self._caller = caller
        hooks = nn.modules.module
        with (
            hooks.register_module_forward_pre_hook(self._enter),
            hooks.register_module_forward_hook(self._leave, always_call=True),
            self,
        ):
            yield

    def module_of(self, number: int) -> str | None:
        index = bisect_right(self._module_changes, number, key=lambda change: change[0])
        return self._module_changes[index - 1][1]

    def source_of(self, number: int) -> SourceLine | None:
        return self._sources.get(number)

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        first = next_sequence_number()
        try:
            result = func(*args, **(kwargs or {}))
        except Exception as error:
            operands = [tensor for _, tensor in named_tensors((args, kwargs), "")]
            self.failed_call = FailedCall(error, getattr(func, "__name__", "call"), operands)
            raise
        if numbers := range(first, next_sequence_number()):
            stack = traceback.walk_stack(inspect.currentframe())
            frames = itertools.takewhile(lambda each: each[0] is not self._caller, stack)
            self._sources |= dict.fromkeys(numbers, blame(frames))
            self.functions |= {t.grad_fn: None for _, t in named_tensors(result, "") if t.grad_fn}
        return result

    def _enter(self, module: nn.Module, _args: Any) -> None:
        # A module that is made on the fly counts as part of the one that made it.
        self._stack.append(self._paths.get(id(module), self._stack[-1] if self._stack else ""))
        self._note_module()

    def _leave(self, _module: nn.Module, _args: Any, _result: Any) -> None:
        del self._stack[-1:]
        self._note_module()

    def _note_module(self) -> None:
        if (number := next_sequence_number()) >= 0:
            self._module_changes.append((number, self._stack[-1] if self._stack else None))
