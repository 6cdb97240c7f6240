"""Every private name of torch that is used. When one is missing, only its detail is lost."""

from typing import Any

import torch

from torchloupe.ir.dtypes import dtype_name
from torchloupe.ir.types import UNKNOWN_TENSOR, TensorType


def type_of(tensor: Any) -> TensorType:
    """Takes a tensor, or autograd's description of one."""
    try:
        shape = tuple(size if isinstance(size, int) else None for size in tensor.shape)
    except RuntimeError:  # Nested tensors have no one shape.
        shape = None
    device = getattr(tensor, "device", None)
    return TensorType(dtype_name(str(tensor.dtype)), shape, device and str(device))


def next_sequence_number() -> int:
    """The number that the next autograd node of this thread will get."""
    return int(getattr(torch.autograd, "_get_sequence_nr", lambda: -1)())


def sequence_number(function: Any) -> int | None:
    return int(function._sequence_nr()) if hasattr(function, "_sequence_nr") else None


def output_types(function: Any) -> list[TensorType]:
    """The outputs of the forward op, which are the inputs of its backward function."""
    try:
        return [type_of(metadata) for metadata in function._input_metadata]
    except (AttributeError, RuntimeError):
        return [UNKNOWN_TENSOR]
