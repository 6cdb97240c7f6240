"""The tables at the top of a module, which give the source line of a `stack_frame_id`."""

import re
from collections import defaultdict

from torchloupe.dialects.building import GraphBuilder
from torchloupe.dialects.scanning import STRING, Cursor, unquote
from torchloupe.ir.graph import SourceLine

_TITLE = re.compile(r"\s*(?P<title>FileNames|FunctionNames|FileLocations|StackFrames)\b")
_ROW = re.compile(rf"\s*(?P<id>\d+)\s(?P<row>{STRING}|\{{[^{{}}]*\}})")
_FIELD = re.compile(r"(\w+)=(\d{1,9})")


def read_frames(cursor: Cursor, builder: GraphBuilder) -> dict[str, SourceLine]:
    tables: dict[str, dict[str, str]] = defaultdict(dict)
    while title := cursor.take(_TITLE):
        builder.line(title.start("title"), 0, after_blank=True)
        while row := cursor.take(_ROW):
            builder.line(row.start("id"), 0)
            tables[title["title"]][row["id"]] = row["row"]

    frames = {}
    for id, frame in tables["StackFrames"].items():
        location_id = dict(_FIELD.findall(frame)).get("file_location_id", "")
        location = dict(_FIELD.findall(tables["FileLocations"].get(location_id, "")))
        file = tables["FileNames"].get(location.get("file_name_id", ""))
        if file and "line" in location:
            frames[id] = SourceLine(unquote(file), int(location["line"]))
    return frames
