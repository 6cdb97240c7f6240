"""Ways in which people save and paste a dump."""

import html
import json
import re


def each_line(template):
    return lambda text: "".join(
        template.format(line=line, n=n) + "\n" for n, line in enumerate(text.splitlines(), 1)
    )


WRAPPINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "non-breaking spaces": lambda text: text.replace(" ", "\xa0"),
    "tabs": lambda text: text.replace("\n  ", "\n\t"),
    "no indentation": lambda text: re.sub(r"\n[ \t]+", "\n", text),
    "blank lines": each_line("{line}\n"),
    "trailing spaces": each_line("{line}  "),
    "colours": lambda text: re.sub(r"(\w+)", "\x1b[1;32m\\1\x1b[0m", text),
    "web page": lambda text: f"Sign in\nIt's \"odd, 100% sure\n{text}\nComments (2)\n",
    "fence": lambda text: f"See:\n\n```text\n{text}```\n",
    "quote": each_line("> > {line}"),
    "table cells": each_line("| {line} | |"),
    "line numbers": each_line("{n:>4}\t{line}"),
    "grep -n": each_line("{n}:{line}"),
    "column of numbers": lambda text: each_line("{n}")(text) + text,
    "timestamp": each_line("2026-03-01T10:00:00.123Z {line}"),
    "logging": each_line("2026-03-01 10:00:00,123 - train - INFO - {line}"),
    "root logger": each_line("INFO:root:{line}"),
    "rank and glog": each_line("[rank3]:I0301 10:00:00.123456 42 graph.py:7] {line}"),
    "jit log": each_line("[DUMP profiling.cpp:636] {line}"),
    "entities": html.escape,
    "repr": repr,
    "json": lambda text: json.dumps({"step": 1, "graph": text}),
}
