"""The last two graphs of each model that was rendered, to compare or to colour."""

from collections import deque
from typing import NamedTuple

from torchloupe.ir.graph import Graph

_MOST_MODELS = 4


class Captured(NamedTuple):
    graph: Graph
    caption: str


class Captures:
    def __init__(self) -> None:
        self._by_model: dict[tuple[str, str], deque[Captured]] = {}

    def add(self, path: str, captured: Captured) -> None:
        key = (path, captured.graph.name)
        self._by_model[key] = self._by_model.pop(key, deque(maxlen=2))
        self._by_model[key].append(captured)
        if len(self._by_model) > _MOST_MODELS:
            del self._by_model[next(iter(self._by_model))]

    def latest(self) -> list[Captured]:
        """Those of the model that was rendered last, the older first."""
        return list(next(reversed(self._by_model.values()), ()))
