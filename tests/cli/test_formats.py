import json
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.networks import tower
from tests.support.requirements import EXAMPLES, program
from tests.support.shell import torchloupe
from torchloupe.ir.saved import to_json

DUMP = EXAMPLES / "dumps/encoder-torchscript.txt"


@pytest.mark.parametrize(
    ("suffix", "start"),
    [
        ("html", b"<!DOCTYPE html>"),
        ("svg", b"<?xml"),
        ("png", b"\x89PNG"),
        ("pdf", b"%PDF"),
        ("gv", b"digraph"),
        ("json", b'{"version": 1, "graphs"'),
    ],
)
def test_each_format(tmp_path, suffix, start):
    if suffix in ("svg", "png", "pdf"):
        program("dot")
    assert torchloupe("render", DUMP, "-o", tmp_path / f"graph.{suffix}").returncode == 0
    assert (tmp_path / f"graph.{suffix}").read_bytes().startswith(start)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_saved_graph_draws_like_its_dump(tmp_path):
    torchloupe("render", DUMP, "-o", "saved.json", cwd=tmp_path)
    torchloupe("render", DUMP, "-o", "direct.gv", cwd=tmp_path)
    torchloupe("render", "saved.json", "-o", "again.gv", cwd=tmp_path)
    assert (tmp_path / "again.gv").read_text() == (tmp_path / "direct.gv").read_text()


def test_with_no_output_named_no_file_is_overwritten(tmp_path):
    (tmp_path / "encoder-torchscript.html").write_text("mine")
    assert torchloupe("render", DUMP, cwd=tmp_path).stdout == "Wrote encoder-torchscript-2.html\n"
    assert (tmp_path / "encoder-torchscript.html").read_text() == "mine"


@pytest.mark.parametrize("label", ['"]; x [image="a', "<b>x</b>", "\\N \\", "a &amp b", '\\"'])
def test_a_label_stays_text_in_dot(tmp_path, label):
    written = label.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"')
    (tmp_path / "in.gv").write_text(f'digraph {{ 1 [label="{written}"] }}')
    torchloupe("render", "in.gv", "-o", "out.gv", cwd=tmp_path)
    svg = subprocess.check_output([program("dot"), "-Tsvg", tmp_path / "out.gv"])
    assert [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")] == [label]


def test_an_image_of_a_large_graph_is_grouped_and_depth_opens_it(tmp_path):
    program("dot")
    (tmp_path / "saved.json").write_text(json.dumps(to_json([tower(80)])))

    def texts(*options):
        torchloupe("render", "saved.json", "-o", "graph.svg", *options, cwd=tmp_path)
        return [
            text.text for text in ElementTree.parse(tmp_path / "graph.svg").findall(".//{*}text")
        ]

    closed = texts("--depth", "0")
    assert "layers.0\N{EN DASH}79 ×80" in closed and "GeluBackward0" not in closed
    assert texts().count("GeluBackward0") == 1
    torchloupe("render", "saved.json", "-o", "graph.gv", cwd=tmp_path)
    assert (tmp_path / "graph.gv").read_text().count("GeluBackward0") == 80
