"""Stops a script where it first calls the model, and in any case before it trains."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn
from unittest import mock

import torch
from torch import nn

from torchloupe.recorder.inputs import Inputs


@contextmanager
def intercepting(
    is_wanted: Callable[[nn.Module], bool],
    stop: Callable[[nn.Module | None, Inputs | None], NoReturn],
    *,
    watches_forward: bool,
) -> Iterator[None]:
    """`stop` gets the model and its inputs, or neither when the script is about to train or save.

    A global pre-hook cannot do this, because it is not shown keyword arguments. Calls of
    `model.forward` are watched only on request, as TorchScript cannot compile a wrapped `forward`.
    """
    initialise = nn.Module.__init__
    watched_classes: set[type] = set()

    def watch(owner: type, name: str) -> None:
        method = getattr(owner, name)

        @functools.wraps(method)
        def watched(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
            if is_wanted(module):
                patches.close()
                stop(module, Inputs(args, kwargs))
            return method(module, *args, **kwargs)

        patches.enter_context(mock.patch.object(owner, name, watched))

    def watch_new_class(module: nn.Module, /, *args: Any, **kwargs: Any) -> None:
        if type(module) not in watched_classes and inspect.isfunction(
            inspect.getattr_static(module, "forward")
        ):
            watched_classes.add(type(module))
            watch(type(module), "forward")
        initialise(module, *args, **kwargs)

    def too_far(*_args: Any, **_kwargs: Any) -> NoReturn:
        patches.close()
        stop(None, None)

    with ExitStack() as patches:
        watch(nn.Module, "__call__")
        if watches_forward:
            patches.enter_context(mock.patch.object(nn.Module, "__init__", watch_new_class))
        patches.enter_context(mock.patch.object(torch.autograd, "backward", too_far))
        patches.enter_context(mock.patch.object(torch, "save", too_far))
        yield
