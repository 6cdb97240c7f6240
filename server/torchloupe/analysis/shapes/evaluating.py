"""One op's result, from what is known of its operands."""

from typing import Any

from torchloupe.analysis.schemas import overloads
from torchloupe.analysis.shapes import python_ops
from torchloupe.analysis.shapes.binding import CHANGE_SHAPE_IN_PLACE, apply_rule, find_rule
from torchloupe.analysis.shapes.facts import Fact, Items, Tensor, join, refine
from torchloupe.analysis.shapes.lists import Journal
from torchloupe.analysis.shapes.python_ops import attempt
from torchloupe.analysis.shapes.sizes import ANYTHING, NotKnownError
from torchloupe.ir.calls import Call, Operand
from torchloupe.ir.graph import Node


class NoRuleError(NotKnownError):
    """Nothing is known about the op."""


def call_of(node: Node, operands: list[Fact]) -> Call | None:
    """The node's call, with facts for its arguments."""
    if node.call is not None:
        call = node.call()
        return call and Call(
            call.op,
            [_filled(each, operands) for each in call.args],
            {key: _filled(each, operands) for key, each in call.kwargs.items()},
        )
    namespace, _, op = node.label.partition("::")
    if op == "ConstantChunk":
        attributes = dict(each.strip().partition("=")[::2] for each in node.attributes.split(","))
        numbers = [
            int(text)
            for key in ("chunks", "dim")
            if (text := attributes.get(key, "")).lstrip("-").isdecimal()
        ]
        return Call("chunk", [*operands, *numbers], {}) if len(numbers) == 2 else None
    # Before 2019, some arguments were attributes, which no schema describes.
    is_known = namespace == "prim" or (namespace == "aten" and not node.attributes)
    return Call(op, operands, {}) if is_known else None


def _filled(argument: Any, operands: list[Fact]) -> Fact:
    if isinstance(argument, Operand):
        return operands[argument.position]
    if isinstance(argument, slice):
        return slice(*_filled((argument.start, argument.stop, argument.step), operands))
    return (
        tuple(_filled(each, operands) for each in argument)
        if isinstance(argument, tuple)
        else argument
    )


def evaluate(call: Call, lists: Journal) -> Fact:
    """Raises `NoRuleError`, `NotKnownError` or `MismatchError`."""
    op, args, kwargs = call.op.partition(".")[0], call.args, call.kwargs
    if op in python_ops.ON_ANYTHING:
        return attempt(python_ops.ON_ANYTHING[op], *args)
    if op == "AutogradAdd" and len(args) == 2:  # Gradients of one value; either may be None.
        return args[0] if args[1] is None else args[1] if args[0] is None else refine(*args)
    if op in python_ops.CHANGES and args and isinstance(args[0], Items):
        return _change(args[0], op, args[1:], lists)
    if not any(isinstance(each, Tensor) or each is ANYTHING for each in args):
        has_list = any(isinstance(each, Items | tuple) for each in args)
        if function := (python_ops.ON_LISTS if has_list else python_ops.ARITHMETIC).get(op):
            return attempt(function, *args)
    rule = find_rule(op)
    try:
        if rule is None:
            raise NoRuleError
        return python_ops.with_number(apply_rule(rule, call.op, args, kwargs), op, args, kwargs)
    finally:
        if op in CHANGE_SHAPE_IN_PLACE and args and isinstance(args[0], Tensor):
            # The old value has one shape before this op and another after it.
            args[0].shape = None


def may_change_lists(call: Call | None) -> bool:
    schemas = overloads(call.op.partition(".")[0]) if call else ()
    return not schemas or any("!" in schema.text for schema in schemas)


def _change(target: Items, op: str, args: list[Fact], lists: Journal) -> Items:
    try:
        items = attempt(python_ops.CHANGES[op], python_ops.items_of(target), *args)
        lists.set(target, items if len(items) <= python_ops.LONGEST_LIST else None)
    except NotKnownError:
        added = args[-1] if args else target.summary()
        is_a_list = op in ("extend", "add_")
        each = (
            added.summary()
            if is_a_list and isinstance(added, Items)
            else ANYTHING
            if is_a_list
            else added
        )
        lists.set(target, None, join(target.summary(), each))
    return target
