"""A node as a call of a torch op, for dumps that print arguments in their own ways."""

from typing import Any, NamedTuple


class Operand(NamedTuple):
    """Stands, among a call's arguments, for one of the node's inputs."""

    position: int


class Call(NamedTuple):
    op: str
    """ATen's name, with its overload if that is known (`sum.dim_IntList`), or one of Python's."""
    args: list[Any]
    kwargs: dict[str, Any]
    is_all_positional: bool = False
    """TorchScript passes even keyword-only arguments by position, and Python never does."""
