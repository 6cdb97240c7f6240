import html
import json
import re

import pytest

from tests.support.dumps import EXAMPLE_DUMPS, essence, read
from torchloupe.dialects import read_dump
from torchloupe.text.source import Source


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


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("name", EXAMPLE_DUMPS)
def test_a_wrapped_dump_reads_like_the_clean_one(name, wrapping):
    clean = read(EXAMPLE_DUMPS[name])
    source = Source(WRAPPINGS[wrapping](EXAMPLE_DUMPS[name]))
    dump = read_dump(source.text)
    assert essence(dump) == essence(clean) != []
    assert dump.problems == []

    lines = re.split("\r\n|\r|\n", source.original)
    for mention in (mention for graph in dump.graphs for mention in graph.mentions):
        start, end = source.range(mention.span)
        written = re.sub("\x1b[^m]*m", "", lines[start.line][start.column : end.column])
        assert written == source.text[slice(*mention.span)]
        assert source.offset(start) == mention.span.start


@pytest.mark.parametrize(
    "text",
    [
        "digraph {\n1 -> 2\n2 -> 3\n3 -> 4\n4 [label=a]\n}",
        "digraph {\n1\n2\n3\n4\n}",
        "digraph {\na [label=<\n<b>&lt;x&gt;</b>\n>]\n}",
        'digraph { a [label="one\\n two"] }',
        *EXAMPLE_DUMPS.values(),
    ],
    ids=lambda text: text[:20],
)
def test_a_clean_dump_is_left_alone(text):
    assert Source(text).text == text
