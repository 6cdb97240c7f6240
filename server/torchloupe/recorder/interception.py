"""Stops a script where it first calls the model, and in any case before it trains."""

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
) -> Iterator[None]:
    """`stop` gets the model and its inputs, or neither when the script is about to train or save.

    A global pre-hook cannot do this, because it is not shown keyword arguments.
    """
    call = nn.Module.__call__

    def watched_call(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
        if is_wanted(module):
            patches.close()
            stop(module, Inputs(args, kwargs))
        return call(module, *args, **kwargs)

    def too_far(*_args: Any, **_kwargs: Any) -> NoReturn:
        patches.close()
        stop(None, None)

    with ExitStack() as patches:
        patches.enter_context(mock.patch.object(nn.Module, "__call__", watched_call))
        patches.enter_context(mock.patch.object(torch.autograd, "backward", too_far))
        patches.enter_context(mock.patch.object(torch, "save", too_far))
        yield
