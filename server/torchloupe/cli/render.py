"""`torchloupe render`."""

import asyncio
import itertools
import json
import re
import sys
from pathlib import Path

from torchloupe.cli.dumps import as_line, infer_shapes, load, problems
from torchloupe.dialects import DIALECTS
from torchloupe.export.files import check_destination, write
from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import Graph
from torchloupe.ir.saved import from_json
from torchloupe.runner.planning import Order
from torchloupe.runner.process import Listener
from torchloupe.runner.tasks import capture
from torchloupe.text.decoding import read_text

_MODEL = re.compile(r"(?P<path>.*?\.py)(?::(?P<name>\w+)(?:\((?P<arguments>.*)\))?)?", re.DOTALL)
_MOST_PROBLEMS = 20
_SAVED_GRAPH = re.compile(r'\s*\{\s*"(?:version|graphs)"\s*:')


def render(target: str, output: str | None, device: str, inputs: list[str], python: str) -> int:
    model = _MODEL.fullmatch(target)
    path = Path(model["path"] if model else target)
    destination = Path(output) if output else _unused_page_name(path.stem)
    check_destination(destination)
    text = read_text(path)
    if destination.exists() and destination.samefile(path):
        raise Failure("usage", f"Writing {destination} would overwrite the input. Change -o.")

    failure = None
    if model:
        order = Order(str(path.absolute()), text, model["name"], model["arguments"], inputs, device)
        listener = Listener(_announce, lambda printed: print(printed, end="", file=sys.stderr))
        result = asyncio.run(capture(python, order, None, listener))
        graphs, caption, failure = result.graphs, result.caption, result.failure
    else:
        graphs, caption = _read_graphs(path, text, inputs)
    if graphs:
        write(destination, graphs[0].name if model else path.name, caption, graphs)
        print(f"Wrote {destination}{' with the graph up to the failure' if failure else ''}")
    if failure:
        raise failure
    return 0


def _announce(stage: str) -> None:
    print(f"{stage}…", file=sys.stderr)


def _unused_page_name(stem: str) -> Path:
    names = (f"{stem}.html" if n == 1 else f"{stem}-{n}.html" for n in itertools.count(1))
    return next(path for path in map(Path, names) if not path.exists())


def _read_graphs(path: Path, text: str, inputs: list[str]) -> tuple[list[Graph], str]:
    if _SAVED_GRAPH.match(text):
        try:
            saved = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Failure("usage", f"{path} is not whole JSON: {error}. Save it again.") from error
        if "graphs" in saved and (graphs := from_json(saved)):
            return graphs, "saved graph"

    source, dump = load(path, text)
    infer_shapes(dump, inputs)
    for problem in problems(path, source, dump)[:_MOST_PROBLEMS]:
        print(as_line(problem), file=sys.stderr)
    return list(dump.graphs), DIALECTS[dump.graphs[0].dialect].title
