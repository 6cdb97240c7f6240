"""`torchloupe check` and `torchloupe format`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torchloupe.cli.reporting import report
from torchloupe.dialects import DIALECTS, read_dump
from torchloupe.ide.formatting import format_dump, strip_wrapping
from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import Dump
from torchloupe.text.decoding import UnreadableError, read_text
from torchloupe.text.source import Source


def load(path: Path, text: str) -> tuple[Source, Dump]:
    source = Source(text)
    dump = read_dump(source.text)
    if not dump.graphs:
        formats = ", ".join(dialect.title for dialect in DIALECTS.values())
        raise Failure("usage", f"{path} holds no graph. Give a text dump in one of: {formats}.")
    return source, dump


def problems(path: Path, source: Source, dump: Dump) -> list[dict[str, Any]]:
    return [
        {
            "file": str(path),
            "line": start.line + 1,
            "column": start.column + 1,
            "severity": problem.severity,
            "message": problem.message,
        }
        for problem in dump.problems
        for start in source.range(problem.span)[:1]
    ]


def as_line(problem: dict[str, Any]) -> str:
    return "{file}:{line}:{column}: {severity}: {message}".format(**problem)


def check(files: Sequence[Path], *, as_json: bool) -> int:
    """Goes on after a file that cannot be read."""
    found: list[dict[str, Any]] = []
    status = 0
    for path in files:
        try:
            found += problems(path, *load(path, read_text(path)))
        except (Failure, UnreadableError) as error:
            status = report(Failure("usage", str(error)))
    if as_json:
        print(json.dumps({"problems": found}))
    else:
        sys.stdout.writelines(f"{as_line(problem)}\n" for problem in found)
    return status or any(problem["severity"] == "error" for problem in found)


def format_file(path: Path, *, strip: bool) -> int:
    source, dump = load(path, read_text(path))
    text = strip_wrapping(dump) if strip else format_dump(source, dump)
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return 0
