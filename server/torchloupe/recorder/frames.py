"""Which line of which file is to blame."""

import sysconfig
import traceback
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import FrameType

import torch

from torchloupe.ir.failure import Failure
from torchloupe.ir.graph import SourceLine
from torchloupe.ir.wording import shorten

_HIDDEN = (Path(torch.__file__).parent, Path(__file__).parent)
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}

_USER, _LIBRARY, _NEITHER = range(3)


@cache
def _owner(file: str) -> int:
    path = Path(file)
    if file.startswith("<") or any(path.is_relative_to(folder) for folder in _HIDDEN):
        return _NEITHER
    if _PACKAGE_FOLDERS & set(path.parts):
        return _LIBRARY
    return _NEITHER if path.is_relative_to(_STANDARD_LIBRARY) else _USER


def blame(frames: Iterable[tuple[FrameType, int]]) -> SourceLine | None:
    """The innermost frame in the user's code, else the innermost outside torch."""
    fallback = None
    for frame, line in frames:
        file = frame.f_code.co_filename
        if _owner(file) == _USER:
            return SourceLine(file, line)
        if _owner(file) == _LIBRARY and fallback is None:
            fallback = SourceLine(file, line)
    return fallback


def explain(error: BaseException, doing: str) -> Failure:
    """A message for an exception in the user's code, with their line in place of a traceback."""
    frames = list(traceback.walk_tb(error.__traceback__))
    source = blame(reversed(frames))
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        source = SourceLine(error.filename, error.lineno)
    if isinstance(error, SystemExit) and any(
        f.f_globals.get("__name__") == "argparse" for f, _ in frames
    ):
        message = f"{doing} stopped: the script wants command-line arguments. Give them defaults."
        return Failure("model-failed", message, source)
    reason = shorten(f"{type(error).__name__}: {error}".rstrip(":. "), 600)
    advice = (
        " This code needs real values: run it on cpu." if "meta tensor" in reason.lower() else ""
    )
    return Failure("model-failed", f"{doing} failed with {reason}.{advice}", source)
