"""Finds the models in Python source, without running any of it."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

MARKER = (
    r"\b(?:import|from)\s+(?:torch|pytorch_|lightning|transformers|timm)"
    r"|\bnn\.Module\b|def forward\("
)
"""Matches a file that may hold a model. The editor tests it before it starts the server."""

_MODEL_BASES = ("Module", "Sequential", "LightningModule", "PreTrainedModel", "ScriptModule")
_NOT_MODELS = ("Function", "Parameter", "Buffer", "Loss", "List", "Dict")
_MODEL_LIBRARIES = ("torch.nn.", "torchvision.models.", "timm.create_model")
_WRAPPERS = ("torch.compile", "torch.jit.script", "torch.jit.trace")
_CHAINED = ("to", "cuda", "cpu", "eval", "train", "half", "float", "double", "bfloat16")
_LOSSES = ("Loss", "Criterion")
_HARMLESS_BUILTINS = {
    "print",
    "range",
    "len",
    "sum",
    "list",
    "tuple",
    "dict",
    "int",
    "float",
    "enumerate",
    "zip",
}
_TORCH_WITH_EFFECTS = (
    "torch.utils.tensorboard",
    "torch.hub",
    "torch.distributed",
    "torch.onnx",
    "torch.jit.save",
)
_CONDITIONAL = (ast.If, ast.With, ast.Try)


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    line: int
    last_line: int
    is_instance: bool
    made_of: frozenset[str]
    """Every name in its definition."""
    is_loss: bool = False
    class_name: str | None = None
    """For an instance of a class in the same file."""


@dataclass(frozen=True, slots=True)
class Survey:
    models: list[Model]
    main_block: list[int]
    """The first lines of the `if __name__ == "__main__"` statements that may run a model."""
    is_harmless: bool = False
    """Whether those only build and call models, and so cannot touch a file or a service."""

    @property
    def own_classes(self) -> list[str]:
        return [model.name for model in self.models if not (model.is_instance or model.is_loss)]

    @property
    def candidates(self) -> list[Model]:
        """The models that the file is about: those that are no loss and no part of another."""
        models = [model for model in self.models if not model.is_loss] or self.models
        outermost = [
            model
            for model in models
            if not any(model.name in other.made_of for other in models if other is not model)
        ]
        own = [m for m in outermost if m.is_instance and m.made_of.intersection(self.own_classes)]
        return own or outermost or models


def survey(text: str, path: str) -> Survey:
    """Raises what `ast.parse` raises."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text, path)
    finder = _Finder()
    for statement in _module_level(tree.body):
        finder.visit(statement)
    guards = [node for node in tree.body if _is_main_guard(node) and finder.may_run_a_model(node)]
    return Survey(
        list(finder.models.values()),
        [guard.lineno for guard in guards],
        all(map(finder.is_harmless, guards)),
    )


def _module_level(statements: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for statement in statements:
        if isinstance(statement, _CONDITIONAL):
            yield from _module_level(ast.iter_child_nodes(statement))
        else:
            yield statement


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) in (
        "__name__ == '__main__'",
        "'__main__' == __name__",
    )


def _names(node: ast.AST) -> frozenset[str]:
    return frozenset(child.id for child in ast.walk(node) if isinstance(child, ast.Name))


class _Finder:
    def __init__(self) -> None:
        self.models: dict[str, Model] = {}
        self._functions: dict[str, ast.FunctionDef] = {}
        self._imports: dict[str, str] = {}

    def visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            self._imports |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                self._imports[alias.asname or alias.name] = f"{node.module}.{alias.name}"
        elif isinstance(node, ast.FunctionDef):
            self._functions[node.name] = node
        elif isinstance(node, ast.ClassDef) and self._is_model_class(node):
            self._add(node.name, node, is_instance=False)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            is_new = isinstance(target, ast.Name) and target.id not in self.models
            if is_new and self._makes_a_model(node.value):
                self._add(ast.unparse(target), node, is_instance=True)

    def may_run_a_model(self, guard: ast.stmt) -> bool:
        """Whether the block, or a function that it reaches, names a model or calls one."""
        reached = self._reached(guard)
        called_results = any(self._calls_what_it_built(node) for node in reached)
        return called_results or any(self.models.keys() & _names(node) for node in reached)

    def is_harmless(self, guard: ast.stmt) -> bool:
        inside = [node for part in self._reached(guard) for node in ast.walk(part)]
        made = {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        known = made | self.models.keys() | self._functions.keys() | _HARMLESS_BUILTINS
        callees = (self._full_name(n.func) for n in inside if isinstance(n, ast.Call))
        return all(
            (name.startswith("torch.") and not name.startswith(_TORCH_WITH_EFFECTS))
            or name.partition(".")[0].partition("(")[0] in known
            for name in callees
        )

    def _reached(self, start: ast.AST) -> list[ast.AST]:
        reached = [start]
        for node in reached:
            functions = (self._functions[name] for name in _names(node) & self._functions.keys())
            reached += [function for function in functions if function not in reached]
        return reached

    @staticmethod
    def _calls_what_it_built(node: ast.AST) -> bool:
        """As `model = build(); model(x)` does, with a model from another file."""
        inside = list(ast.walk(node))
        built = {n.id for n in inside if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        called = {ast.unparse(n.func) for n in inside if isinstance(n, ast.Call)}
        return bool(built & called)

    def _add(self, name: str, node: ast.stmt, *, is_instance: bool) -> None:
        made_of = frozenset().union(*map(_names, self._reached(node)))
        classes = [m for m in self.models.values() if m.name in _names(node) and not m.is_instance]
        made_by = classes[0] if is_instance and len(classes) == 1 else None
        self.models[name] = Model(
            name,
            node.lineno,
            node.end_lineno or 0,
            is_instance,
            made_of,
            made_by.is_loss if made_by else name.endswith(_LOSSES),
            made_by.name if made_by and f"= {made_by.name}(" in ast.unparse(node) else None,
        )

    def _full_name(self, node: ast.expr) -> str:
        first, dot, rest = ast.unparse(node).partition(".")
        return self._imports.get(first, first) + dot + rest

    def _is_model_class(self, node: ast.ClassDef) -> bool:
        bases = [self._full_name(base) for base in node.bases]
        if not bases or any(base.endswith("Function") for base in bases):
            return False
        return any(
            base in self.models or base.startswith("torch.nn.") or base.endswith(_MODEL_BASES)
            for base in bases
        ) or any(isinstance(each, ast.FunctionDef) and each.name == "forward" for each in node.body)

    def _makes_a_model(self, node: ast.expr | None, *, may_follow_calls: bool = True) -> bool:
        if not isinstance(node, ast.Call):
            return False
        if isinstance(node.func, ast.Attribute) and node.func.attr in _CHAINED:
            return self._makes_a_model(node.func.value, may_follow_calls=may_follow_calls)
        name = self._full_name(node.func)
        last = name.rpartition(".")[2]
        if name in self.models:
            return not self.models[name].is_instance
        if name in self._functions:
            return may_follow_calls and self._is_factory(self._functions[name])
        if name.startswith("torch.nn."):
            return last[0].isupper() and not last.endswith(_NOT_MODELS)
        if name.startswith("transformers."):
            return ("Model" in name or "For" in name) and "Output" not in name
        return name.startswith(_MODEL_LIBRARIES) or name in _WRAPPERS

    def _is_factory(self, function: ast.FunctionDef) -> bool:
        inside = list(ast.walk(function))
        built = {
            ast.unparse(node.targets[0])
            for node in inside
            if isinstance(node, ast.Assign)
            and self._makes_a_model(node.value, may_follow_calls=False)
        }
        return any(
            ast.unparse(node.value) in built
            or self._makes_a_model(node.value, may_follow_calls=False)
            for node in inside
            if isinstance(node, ast.Return) and node.value
        )
