"""Inputs as users write them: `f32[8,3,224,224]`, `ids=i64[2,128], causal=True`."""

import ast
import re
from collections.abc import Sequence
from typing import NamedTuple

from torchloupe.ir.dtypes import find_dtype
from torchloupe.ir.failure import Failure
from torchloupe.ir.types import TensorType

# With these two mended, inputs are the arguments of a Python call.
_SCALAR = re.compile(r"(?<=\w)\[\s*\]")
_SEPARATOR = re.compile(r"(?<=\])(?:\s*;\s*|\s+)(?=\w)")


class InputSpecs(NamedTuple):
    """Plain values, and a `TensorType` wherever a tensor is to be made."""

    args: list[object]
    kwargs: dict[str, object]


def parse_inputs(texts: Sequence[str]) -> InputSpecs:
    specs = InputSpecs([], {})
    for text in texts:
        try:
            call = ast.parse(
                f"f({_SEPARATOR.sub(', ', _SCALAR.sub('[()]', text))})", mode="eval"
            ).body
            if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
                raise ValueError("its brackets do not match")
            specs.args.extend(map(_value, call.args))
            specs.kwargs.update({str(each.arg): _value(each.value) for each in call.keywords})
        except (SyntaxError, RecursionError):
            raise _bad_input(text, "a bracket or a comma is out of place") from None
        except (ValueError, TypeError) as error:
            raise _bad_input(text, str(error)) from None
    if specs.args and not specs.kwargs and all(map(_is_only_numbers, specs.args)):
        raise _bad_input(", ".join(texts), "a shape needs a dtype in front")
    return specs


def _is_only_numbers(value: object) -> bool:
    return (
        all(type(each) is int for each in value)
        if isinstance(value, list | tuple)
        else type(value) is int
    )


def _value(node: ast.expr) -> object:
    if isinstance(node, ast.Subscript):
        return _tensor(ast.unparse(node.value), node.slice)
    if isinstance(node, ast.List | ast.Tuple):
        items = [_value(item) for item in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)
    if isinstance(node, ast.Dict):
        return {
            key and _value(key): _value(item)
            for key, item in zip(node.keys, node.values, strict=True)
        }
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"{ast.unparse(node)} is neither a tensor nor a plain value") from None


def _tensor(spelling: str, sizes: ast.expr) -> TensorType:
    dtype = find_dtype(spelling)
    if dtype is None:
        raise ValueError(f"{spelling} is not a dtype such as f32, bf16, i64 or bool")
    printed = [
        ast.unparse(size) for size in (sizes.elts if isinstance(sizes, ast.Tuple) else [sizes])
    ]
    if not all(size.isdigit() for size in printed):
        raise ValueError("each size must be a whole number")
    return TensorType(dtype.name, tuple(map(int, printed)))


def _bad_input(text: str, reason: str) -> Failure:
    return Failure(
        "bad-input",
        f"Cannot read the input {text!r}: {reason}. "
        "Write it like f32[8,3,224,224], or by keyword like input_ids=i64[2,128].",
    )
