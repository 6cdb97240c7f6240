import json
import subprocess
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.dumps import EXAMPLE_DUMPS, essence, read
from tests.support.requirements import program, shared
from torchloupe.dialects import MARKER
from torchloupe.export.dot import to_dot
from torchloupe.export.picture import picture
from torchloupe.ide.hover import hover
from torchloupe.ide.tokens import tokens
from torchloupe.ir.saved import from_json, to_json
from torchloupe.text.span import Span

NOT_DUMPS = [
    "The graph (see figure 2) grew 5% = a lot. Call graph(x) or graph() {here}.",
    "A digraph is a directed graph {with arrows}.",
    "def graph(self):\n    return '%s : %d = %f' % (a, b, c)",
    "define i32 @f(i32 %0) {\n  %1 = add i32 %0, 1\n  ret i32 %1\n}",
    "step 1: loss = 0.5, acc : 93% = good",
    "",
]


@pytest.mark.parametrize("text", NOT_DUMPS)
def test_ordinary_text_holds_no_graph(text):
    assert read(text).graphs == ()


def test_javascript_finds_the_marker_in_dumps_and_nowhere_else():
    script = """
        const [marker, texts] = JSON.parse(require("fs").readFileSync(0, "utf8"));
        console.log(JSON.stringify(texts.map((text) => new RegExp(marker).test(text))));
    """
    data = json.dumps([MARKER, [*EXAMPLE_DUMPS.values(), *NOT_DUMPS]])
    found = subprocess.check_output([program("node"), "-e", script], input=data, text=True)
    assert json.loads(found) == [True] * len(EXAMPLE_DUMPS) + [False] * len(NOT_DUMPS)


def test_several_dialects_in_one_log():
    together = read("\nepoch 1 done\n".join(EXAMPLE_DUMPS.values()))
    assert essence(together) == [g for text in EXAMPLE_DUMPS.values() for g in essence(read(text))]


@pytest.mark.parametrize("folder", ["dot", "jit", "lazy"])
def test_real_dumps_have_no_problem(folder):
    for path in shared(f"corpus/{folder}").iterdir():
        dump = read(path.read_text("utf-8"))
        assert dump.graphs, path.name
        assert dump.problems == [], path.name


@st.composite
def mangled_dumps(draw):
    def piece():
        text = draw(st.sampled_from(list(EXAMPLE_DUMPS.values())))
        start = draw(st.sampled_from([0, draw(st.integers(0, len(text)))]))
        return text[start : start + draw(st.integers(0, 2500))]

    return "".join(piece() + draw(st.text('%(){}[]<>"=:,\n\\', max_size=3)) for _ in range(3))


@settings(max_examples=400)
@given(mangled_dumps())
def test_no_prefix_deletion_or_splice_breaks_a_reader_or_a_feature(text):
    dump = read(text)
    spans = [token.span for token in tokens(dump, Span(0, len(dump.text)))]
    assert all(a.end <= b.start for a, b in pairwise(spans))
    for graph, saved in zip(dump.graphs, from_json(to_json(dump.graphs)), strict=True):
        assert len(picture(saved).edges) == len(picture(graph).edges)
        assert to_dot([picture(graph)]).startswith("digraph")
        for mention in graph.mentions:
            assert hover(dump, mention.span.start).span == mention.span
