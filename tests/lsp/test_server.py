import re
import sys
import zipfile

import pytest

from tests.support.client import Client
from tests.support.requirements import built, oldest_python

TEXT = """😀 é\u2028\f graph(%größe : Float(2, 3)):\r
  %y : Long(4) = aten::😀(%größe) # m.py:1:0\r
  %z : Long(5) = aten::neg(%y)\r
  return (%z)""".replace("aten::😀(", 'aten::f[name="😀"](')


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8"])
def test_positions_follow_the_negotiated_encoding(encoding):
    with Client(encoding=encoding) as client:
        assert client.capabilities["positionEncoding"] == encoding
        document = client.open(TEXT)
        first, use = TEXT.index("%größe"), TEXT.rindex("%größe")
        assert document.definition(use + len("%größe")) == document.range(first, first + 6)
        assert document.ask("hover", use)["range"] == document.range(use, use + 6)


def test_answers_follow_edits(client):
    document = client.open(TEXT)
    assert document.diagnostics() == []
    document.edit(TEXT.index("2, 3"), TEXT.index("2, 3") + 1, "77")
    document.edit(document.text.rindex("%y"), document.text.rindex("%y") + 2, "%gone")
    assert document.type_at(document.text.rindex("%größe")) == "f32[77, 3]"
    assert [each["message"] for each in document.diagnostics()] == [
        "%gone is not defined in this scope."
    ]


def test_ordinary_and_closed_documents_get_no_answers(client):
    plain = client.open("Milk, 3% fat")
    assert (plain.hover(7), plain.diagnostics()) == (None, [])
    assert plain.ask("semanticTokens/full") == {"data": []}
    closed = client.open(TEXT)
    client.notify("textDocument/didClose", textDocument={"uri": closed.uri})
    assert closed.hover(TEXT.index("%y")) is None


def colours(document, method="full", **params):
    kinds = document.client.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    data = document.ask(f"semanticTokens/{method}", **params)["data"]
    lines, line, column, found = re.split("\r?\n", document.text), 0, 0, []
    for down, right, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, right if down else column + right
        found.append((lines[line][column : column + length], kinds[kind]))
    return found


def test_semantic_tokens_reach_the_end_of_a_long_line(client):
    body = " ".join(f"%{n} : Float(2) = aten::neg(%x) # m.py:1:0" for n in range(2000))
    document = client.open(f"graph(%x : Float(2)): {body} return (%1999)")
    last = [
        ("%1999", "variable"),
        ("Float", "type"),
        ("2", "number"),
        ("aten::neg", "function"),
        ("%x", "parameter"),
        ("# m.py:1:0", "comment"),
        ("return", "keyword"),
        ("%1999", "variable"),
    ]
    assert colours(document)[-8:] == last
    tail = document.range(document.text.index("%1999"), len(document.text))
    assert colours(document, "range", range=tail) == last


def test_a_label_of_two_lines_gives_a_token_on_each_without_the_wrapping(client):
    document = client.open('> digraph {\r\n> 1 [label="w\r\n>  (3)"]\r\n> }')
    assert colours(document) == [
        ("digraph", "keyword"),
        ("1", "variable"),
        ("label", "property"),
        ('"w', "string"),
        (' (3)"', "string"),
    ]


@pytest.mark.parametrize("oldest", [False, True], ids=["this Python", "Python 3.10"])
def test_the_vsix_server_needs_only_a_python_and_imports_nothing_from_the_folder(tmp_path, oldest):
    zipfile.ZipFile(built("dist/torchloupe.vsix")).extractall(tmp_path)
    (tmp_path / "pygls.py").write_text("raise SystemExit")
    python = oldest_python() if oldest else sys.executable
    command = [python, "-I", "-S", tmp_path / "extension/server/launch.py", "lsp", "--stdio"]
    with Client(command, cwd=tmp_path) as client:
        assert client.open(TEXT).type_at(TEXT.index("%y")) == "i64[4]"
