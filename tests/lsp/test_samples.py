"""Every name in the samples, through the real server. The answers come from plain searches."""

import re

import pytest

from tests.support.requirements import shared_text


def spelled(dtype, sizes):
    return f"{dtype}[{', '.join(re.findall(r'[0-9]+', sizes))}]"


def check_names(document, graph_starts, definitions, names):
    """`definitions` maps an offset to the type printed there, or to None."""
    checked = 0
    for start, end in zip(graph_starts, [*graph_starts[1:], len(document.text)], strict=True):
        mentions = list(names.finditer(document.text, start, end))
        defined = {match[0]: match for match in mentions if match.start() in definitions}
        for mention in mentions:
            definition = defined[mention[0]]
            if mention is not definition:
                assert document.definition(mention.start()) == document.range(*definition.span())
            if expected := definitions[definition.start()]:
                assert document.type_at(mention.end()) == expected
                checked += 1
    return checked


def test_bert_on_one_line(client):
    text = shared_text("samples/bert-jit-one-line.txt")
    dtypes = {"Float": "f32", "Long": "i64"}
    definitions = {
        match.start(): spelled(dtypes[match[1]], match[2]) if match[1] else None
        for match in re.finditer(r"%[\w.]+ : (?:(Float|Long)\(([^)]*)\))?", text)
    }
    assert sum(map(bool, definitions.values())) == 879 - 734
    document = client.open(text)
    starts = [match.start() for match in re.finditer(r"graph\(", text)]
    assert check_names(document, starts, definitions, re.compile(r"%[\w.]+")) > 300
    assert "not contiguous" in document.hover(text.index("%34 :"))
    assert document.diagnostics() == []


def test_lazy_ir_in_table_cells(client):
    text = shared_text("samples/rnn-xla-ir-gist.txt")
    definitions = {
        match.start(): spelled(match[1].replace("s", "i").replace("pred", "bool"), match[2])
        for match in re.finditer(r"%\d+ = (\w+)\[([\d,]*)\]", text)
    }
    assert len(definitions) == 912 + 849
    document = client.open(text)
    starts = [text.index("inputIR"), text.index("otherIR")]
    assert check_names(document, starts, definitions, re.compile(r"%\d+")) > 4000
    (cut,) = document.diagnostics()
    assert "cut off" in cut["message"]


@pytest.mark.parametrize(
    ("name", "node", "kind"),
    [
        ("lstm-attention.gv", "128888751673712", "output"),
        ("gat-pasted-from-github.txt", "2748921078880", "unnamed parameter"),
        ("gat-pasted-from-github.txt", "2748921054208", "saved tensor"),
    ],
)
def test_torchviz(client, name, node, kind):
    text = shared_text(f"samples/{name}")
    definitions = {
        match.start(): spelled("?", match[1]) if match[1] else None
        for match in re.finditer(r'\d{12,} \[label=(?:"[^"(]*\(([^)]*)\))?', text)
    }
    document = client.open(text)
    assert check_names(document, [0], definitions, re.compile(r"\d{12,}")) > 40
    assert kind in document.hover(text.index(node))
    assert document.diagnostics() == []
