"""The signatures of ATen ops, from a table that is generated from torch."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from torchloupe.ir.graph import Node
from torchloupe.ir.types import ContainerType, TensorType, Type

_SCHEMA = re.compile(r"(?P<op>[\w:]+)(?:\.(?P<overload>\w+))?\((?P<parameters>.*?)\) ->")
_PARAMETER = re.compile(
    r"(?:^|, )(?:(?P<star>\*)(?=,)"
    r"|(?P<type>[\w?\[\]]+)(?:\([^()]*\))?(?P<more>[\w?\[\]]*) (?P<name>\w+))"
)
_NUMBERS = ("int", "float", "bool", "complex", "Scalar", "SymInt", "SymFloat", "SymBool")
_ENUMERATIONS = ("ScalarType", "Layout", "MemoryFormat", "DeviceIndex")


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    type: str
    is_keyword_only: bool


@dataclass(frozen=True, slots=True)
class Schema:
    text: str
    overload: str
    parameters: tuple[Parameter, ...]


@cache
def _lines_by_op() -> dict[str, list[str]]:
    table: dict[str, list[str]] = {}
    for line in Path(__file__).with_name("aten_schemas.txt").read_text("utf-8").splitlines()[1:]:
        table.setdefault(line.partition("(")[0].partition(".")[0], []).append(line)
    return table


@cache
def _overloads(op: str) -> tuple[Schema, ...]:
    return tuple(
        Schema(line, match["overload"] or "default", _parameters(match["parameters"]))
        for line in _lines_by_op()[op]
        if (match := _SCHEMA.match(line))
    )


def _parameters(text: str) -> tuple[Parameter, ...]:
    parameters, is_keyword_only = [], False
    for match in _PARAMETER.finditer(text):
        if match["star"]:
            is_keyword_only = True
        else:
            parameters.append(
                Parameter(match["name"], match["type"] + match["more"], is_keyword_only)
            )
    return tuple(parameters)


def schemas_of(node: Node) -> list[Schema]:
    """The overloads that the node can be. None for an op whose signature has since changed."""
    op, _, overload = (node.schema or "").partition(".")
    if op not in _lines_by_op():
        return []
    named = [each for each in _overloads(op) if overload in ("", each.overload)]
    if node.arguments is not None:
        count = len(node.arguments)
        return [s for s in named if sum(not p.is_keyword_only for p in s.parameters) >= count]
    types = [use.value.type if use.value else None for use in node.inputs]
    fitting = [
        each
        for each in named
        if len(each.parameters) == len(types) and all(map(_accepts, each.parameters, types))
    ]
    exact = [s for s in fitting if all(map(_is_exactly, s.parameters, types))]
    return exact or fitting


def parameters_of(node: Node) -> list[Parameter | None]:
    """For each argument, its parameter, where all the overloads that fit agree on its name."""
    columns = zip(*(schema.parameters for schema in schemas_of(node)), strict=False)
    return [each[0] if len({p.name for p in each}) == 1 else None for each in columns]


def _printed(type: Type) -> str:
    """In the spelling of schemas."""
    if isinstance(type, TensorType):
        return "Tensor"
    if isinstance(type, ContainerType) and type.kind != "tuple":
        return _printed(type.items[0]) + ("[]" if type.kind == "list" else "?")
    return str(type).removeprefix("!torch.").replace("list<int>", "int[]")


def _accepts(parameter: Parameter, type: Type | None) -> bool:
    given, wanted = "?" if type is None else _printed(type), parameter.type
    if given in ("None", "NoneType", "none"):
        return wanted.endswith("?")
    given, wanted = given.rstrip("?"), wanted.rstrip("?")
    if given.endswith("]"):
        return "[" in wanted and (
            wanted[0] == "t" or given.startswith("Tensor") == wanted.startswith("Tensor")
        )
    if given == "Tensor":
        # A traced graph passes a number as a tensor of no dimensions.
        return wanted in ("Tensor", "t", "Scalar", "Any")
    if given in _NUMBERS:
        return wanted in (*_NUMBERS, *_ENUMERATIONS, "t", "Any")
    return True


def _is_exactly(parameter: Parameter, type: Type | None) -> bool:
    given = "" if type is None else _printed(type)
    wanted = parameter.type.rstrip("?").replace("SymInt", "int")
    return given == wanted if given in ("Tensor", *_NUMBERS) else True
