"""Writes graphs to a file, in the format that its suffix names."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from torchloupe.export.dot import to_dot, to_image
from torchloupe.export.page import to_page
from torchloupe.export.picture import pictures, scene
from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import Graph
from torchloupe.ir.saved import to_json

SUFFIXES = (".html", ".svg", ".png", ".pdf", ".gv", ".json")


def check_destination(path: Path) -> None:
    """Call this before slow work, so that a typo does not waste a run."""
    if path.suffix.lower() not in SUFFIXES:
        raise Failure("usage", f"Cannot write {path}: end its name in {', '.join(SUFFIXES)}.")
    if not path.parent.is_dir():
        raise Failure("usage", f"Cannot write {path}: create the folder {path.parent} first.")


def write(path: Path, title: str, caption: str, graphs: Sequence[Graph]) -> None:
    format = path.suffix.lower()[1:]
    content: str | bytes
    if format == "json":
        content = json.dumps(to_json(graphs)) + "\n"
    elif format == "html":
        content = to_page(scene(title, caption, graphs))
    else:
        drawn = pictures(graphs)
        content = to_dot(drawn) if format == "gv" else to_image(drawn, format)
    _replace(path, content if isinstance(content, bytes) else content.encode(errors="replace"))


def _replace(path: Path, content: bytes) -> None:
    """An earlier file stays whole until the new one is."""
    target = path.resolve()
    draft = target.with_name(f".torchloupe-{os.getpid()}.tmp")
    try:
        draft.write_bytes(content)
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise Failure(
            "usage", f"Cannot write {path}: {error.strerror}. Choose another file with -o."
        ) from error
    finally:
        draft.unlink(missing_ok=True)
