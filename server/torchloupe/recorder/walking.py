"""Turns torch's autograd graph into a `Graph`."""

from collections.abc import Iterable
from typing import Any

import torch

from torchloupe.ir.graph import Graph, Kind, Node, Value
from torchloupe.ir.types import UNKNOWN_TENSOR, TensorType
from torchloupe.recorder.internals import output_types, sequence_number, type_of
from torchloupe.recorder.tracing import Trace

LeafNames = dict[int, tuple[Kind, str]]
"""The kind and name of a leaf tensor, by its `id`."""


class Walker:
    def __init__(self, name: str, leaves: LeafNames, trace: Trace) -> None:
        self._graph = Graph(name)
        self._leaf_names = leaves
        self._trace = trace
        self._nodes: dict[Any, Node] = {}
        self._leaves: dict[int, Value] = {}

    def add_functions(self, functions: Iterable[Any]) -> None:
        """Adds each after those that feed it. No recursion: an unrolled RNN is very deep."""
        pending = [(function, False) for function in functions][::-1]
        entered = set()
        while pending:
            function, is_ready = pending.pop()
            if is_ready:
                self._add_function(function)
            elif function not in entered and function not in self._nodes:
                entered.add(function)
                pending.append((function, True))
                pending += [(each, False) for each, _ in function.next_functions[::-1] if each]

    def add_end(self, kind: Kind, label: str, tensors: Iterable[torch.Tensor]) -> Node:
        """Adds a node that takes these tensors, and all that they were made from."""
        node = Node(kind, label)
        for tensor in tensors:
            if tensor.grad_fn:
                self.add_functions([tensor.grad_fn])
                value = self._output(tensor.grad_fn, tensor.output_nr)
                value.type = type_of(tensor)
                node.add_input(value)
            elif tensor.requires_grad:
                node.add_input(self._leaf(tensor))
        self._graph.nodes.append(node)
        return node

    def finish(self) -> Graph:
        # For an output that takes no gradient, autograd holds a placeholder that reads as a
        # scalar. Only a use tells a true scalar from it.
        for node in self._nodes.values():
            for value in node.outputs if len(node.outputs) > 1 else ():
                if isinstance(value.type, TensorType) and value.type.shape == () and not value.uses:
                    value.type = UNKNOWN_TENSOR
        return self._graph

    def _add_function(self, function: Any) -> None:
        node = Node("op", type(function).__name__)
        if isinstance(variable := getattr(function, "variable", None), torch.Tensor):
            leaf = self._leaf(variable)
            node.add_input(leaf)
            node.add_output(leaf.type)
            node.module = leaf.node.module
        else:
            for type_ in output_types(function):
                node.add_output(type_)
            if (number := sequence_number(function)) is not None:
                node.module = self._trace.module_of(number)
                node.source = self._trace.source_of(number)
        for producer, port in function.next_functions:
            if producer:
                node.add_input(self._output(producer, port))
        self._nodes[function] = node
        self._graph.nodes.append(node)

    def _output(self, function: Any, port: int) -> Value:
        node = self._nodes[function]
        while len(node.outputs) <= port:
            node.add_output(UNKNOWN_TENSOR)
        return node.outputs[port]

    def _leaf(self, tensor: torch.Tensor) -> Value:
        if id(tensor) not in self._leaves:
            kind, name = self._leaf_names.get(id(tensor), ("input", "tensor"))
            node = Node(kind, name, module=name.rpartition(".")[0] if kind == "parameter" else None)
            self._graph.nodes.append(node)
            self._leaves[id(tensor)] = node.add_output(type_of(tensor))
        return self._leaves[id(tensor)]
