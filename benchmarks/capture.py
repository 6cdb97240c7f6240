"""Capturing a model's graph."""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

import torch
import transformers

import torchloupe
from benchmarks.support.inputs import ROOT
from benchmarks.support.results import Row, duration, ratio_row
from benchmarks.support.server import Server, timed

_RUNS = 9
_SECONDS_FOR_A_SPARE_TO_START = 8


def measure() -> Iterator[Row]:
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))
    ids = torch.randint(1000, (1, 128))
    pairs = [
        (timed(lambda: model(ids)), timed(lambda: torchloupe.capture(model, ids)))
        for _ in range(_RUNS)
    ]
    plain, captured = map(statistics.median, zip(*pairs, strict=True))
    yield Row("GPT-2 on 128 tokens, a plain forward pass", duration(plain))
    yield ratio_row("The same with `capture`", duration(captured), captured / plain, 1.3)

    command = [sys.executable, "-c", "import torch"]
    importing = statistics.median(timed(lambda: subprocess.check_call(command)) for _ in range(3))
    again = statistics.median(_later_renders())
    yield Row('`python -c "import torch"`', duration(importing))
    yield ratio_row("A later render of `examples/cnn.py`", duration(again), again / importing, 0.33)


def _later_renders() -> Iterator[float]:
    path = ROOT / "examples" / "cnn.py"
    order = {"run": "", "python": sys.executable, "path": str(path), "text": path.read_text()}
    options = {"device": "cpu", "keepSpare": True, "shapeHints": True}
    with Server() as server:

        def render() -> None:
            assert server.request("torchloupe/capture", **order, **options)["scene"]

        render()
        for _ in range(3):
            time.sleep(_SECONDS_FOR_A_SPARE_TO_START)
            yield timed(render)
