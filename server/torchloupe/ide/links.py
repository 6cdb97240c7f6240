"""The source locations in a dump, as files of this machine."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

from torchloupe.ir.graph import Dump, SourceLine
from torchloupe.text.span import NOWHERE, Span


@dataclass(frozen=True, slots=True)
class Places:
    folders: tuple[Path, ...] = ()
    """Where a relative path is looked for, in order."""
    mappings: Mapping[str, str] = field(default_factory=dict)
    """From a path prefix on another machine to one on this."""


def source_spans(dump: Dump) -> Iterator[tuple[Span, SourceLine]]:
    previous = NOWHERE
    for node in (node for graph in dump.graphs for node in graph.nodes):
        if node.source and node.source_span not in (previous, NOWHERE):
            previous = node.source_span
            yield node.source_span, node.source


def locate(file: str, places: Places) -> Path | None:
    """The file that exists, else where it would be. None for what is no path, like `<string>`."""
    written = file.replace("\\", "/")
    # Merely looking at a network path would connect to a host that the dump chose.
    if written.startswith(("<", "//")) or not written.isprintable():
        return None
    for prefix in sorted(places.mappings, key=len, reverse=True):
        folder = prefix.replace("\\", "/").rstrip("/")
        if written.startswith(f"{folder}/"):
            written = f"{places.mappings[prefix] or '.'}{written[len(folder) :]}"
            break
    if Path(written).is_absolute():
        return Path(written)
    if PurePosixPath(written).is_absolute() or PureWindowsPath(written).is_absolute():
        return None
    candidates = [Path(os.path.normpath(folder / written)) for folder in places.folders]
    return next(filter(exists, candidates), candidates[0] if candidates else None)


def exists(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False
