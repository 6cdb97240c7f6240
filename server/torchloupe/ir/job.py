"""What the capture process is asked to do."""

import ast
import re
from dataclasses import dataclass

from torchloupe.ir.dtypes import find_dtype
from torchloupe.ir.failure import Failure
from torchloupe.ir.types import TensorType, parse_size

_KEYWORD = re.compile(r"\s*([^\W\d]\w*)\s*=(.*)", re.DOTALL)
_TENSOR = re.compile(r"([\w.]+)\s*\[([^\[\]]*)\]")
_INPUT_IN_A_LINE = re.compile(
    r"""(?:\w+\s*=\s*)?(?:[\w.]*\s*[\[(][^\])]*[\])]|"[^"]*"|'[^']*'|[^\s,;]+)"""
)


@dataclass(frozen=True, slots=True)
class Job:
    path: str
    text: str
    """The source to run, which has the editor's unsaved edits."""
    name: str | None
    """The model class or instance. None when only running the script can tell."""
    line: int | None
    is_part: bool
    """Whether another model class in the file is built from this one."""
    arguments: str | None
    """The constructor's arguments, as Python."""
    inputs: list[str]
    prefer_file_inputs: bool
    """Whether `inputs` only count when the file has none."""
    device: str
    main_block: list[int]
    """The first lines of the `if __name__ == "__main__"` statements that may run a model."""
    any_model: bool
    """Whether to take the first model that the file calls, whatever its name."""


@dataclass(frozen=True, slots=True)
class InputSpec:
    keyword: str | None
    value: object
    """A `TensorType` that says what tensor to make, or a plain value."""


def split_inputs(line: str) -> list[str]:
    """The inputs in one line of text, which commas or spaces separate."""
    return [match[0].strip() for match in _INPUT_IN_A_LINE.finditer(line)]


def parse_input(text: str) -> InputSpec:
    """Reads `f32[8,3,224,224]`, `input_ids=i64[2,128]` or `causal=True`."""
    named = _KEYWORD.fullmatch(text)
    keyword, value = (named[1], named[2].strip()) if named else (None, text.strip())
    if tensor := _TENSOR.fullmatch(value):
        dtype = find_dtype(tensor[1])
        if dtype is None:
            raise _bad_input(text, f"{tensor[1]} is not a dtype such as f32, bf16, i64 or bool")
        shape = tuple(parse_size(size) for size in tensor[2].split(",") if size.strip())
        if not all(isinstance(size, int) for size in shape):
            raise _bad_input(text, "each size must be a whole number")
        return InputSpec(keyword, TensorType(dtype.name, shape))
    try:
        plain = ast.literal_eval(value)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        raise _bad_input(text, "it is neither a tensor nor a plain value") from None
    if isinstance(plain, list | tuple) and keyword is None:
        raise _bad_input(text, "a shape needs a dtype in front")
    return InputSpec(keyword, plain)


def _bad_input(text: str, reason: str) -> Failure:
    return Failure(
        "bad-input",
        f"Cannot read the input {text!r}: {reason}. "
        "Write it like f32[8,3,224,224], or by keyword like input_ids=i64[2,128].",
    )
