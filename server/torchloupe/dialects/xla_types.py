"""Shapes as XLA and PyTorch's lazy tensors print them: `f32[2,3]{1,0}`, `Float[2,3]`, tuples."""

import re
from functools import lru_cache

from torchloupe.dialects.scanning import list_items
from torchloupe.ir.dtypes import dtype_name
from torchloupe.ir.types import UNKNOWN, ContainerType, OpaqueType, TensorType, Type, parse_size

_ARRAY = re.compile(r"(?P<dtype>[A-Za-z]\w*)\[(?P<sizes>[\d\s,<=?]*)\](?:\{[^{}]*\})?")
_INDEX_COMMENT = re.compile(r"/\*index=\d+\*/")
_NOT_ARRAYS = ("token", "opaque", "tuple")
_DEEPEST_TUPLE = 32


@lru_cache(maxsize=4096)
def parse_xla_type(text: str) -> Type:
    """What is not a whole type, as at a cut, is unknown."""
    return _parse(_INDEX_COMMENT.sub("", text).strip(), _DEEPEST_TUPLE)


def _parse(text: str, depth_left: int) -> Type:
    if array := _ARRAY.fullmatch(text):
        if array["dtype"] in _NOT_ARRAYS:
            return OpaqueType(array["dtype"])
        shape = tuple(map(parse_size, list_items(array["sizes"])))
        return TensorType(dtype_name(array["dtype"]), shape)
    if depth_left and text[:1] + text[-1:] in ("()", "[]"):
        items = tuple(_parse(item, depth_left - 1) for item in list_items(text[1:-1]))
        # Lazy tensors list a node's outputs in square brackets, even when there is one.
        return items[0] if text[0] == "[" and len(items) == 1 else ContainerType("tuple", items)
    return UNKNOWN
