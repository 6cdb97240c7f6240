"""The rows of a benchmark's table."""

import math
from collections.abc import Sequence
from typing import NamedTuple

HEADING = "| What | Measured | Target |\n|---|---|---|"


class Row(NamedTuple):
    what: str
    measured: str
    target: str = ""
    is_met: bool = True

    def __str__(self) -> str:
        verdict = "" if self.is_met else ", **missed**"
        return f"| {self.what} | {self.measured} | {self.target}{verdict} |"


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{int(seconds < 0.01)}f} ms"


def megabytes(count: float) -> str:
    return f"{count / 1e6:.{int(count < 1e7)}f} MB"


def time_row(what: str, seconds: float, most: float) -> Row:
    return Row(what, duration(seconds), duration(most).replace(".0 ", " "), seconds <= most)


def ratio_row(what: str, measured: str, ratio: float, most: float) -> Row:
    return Row(what, f"{measured}, {ratio:.2f} ×", f"{most:g} ×", ratio <= most)


def percentile_95(samples: Sequence[float]) -> float:
    return sorted(samples)[math.ceil(0.95 * len(samples)) - 1]
