import json

import pytest

from tests.support.dumps import EXAMPLE_DUMPS
from tests.support.requirements import EXAMPLES, shared, shared_text
from tests.support.shell import torchloupe, write_model

STEPS = "corpus/lazy/torch-xla-2.9-training-steps.log"


def step(op, batch=4, hash=""):
    data, call = f"%0 = f32[{batch}] xla::device_data()", f"%1 = f32[{batch}] aten::{op}(%0)"
    return f"IR {{\n  {data}\n  {call}, ROOT=0\n}}\n" + (hash and f"\nGraph Hash: {hash}\n")


def diff(*arguments):
    result = torchloupe("diff", *arguments, "--json")
    return result.returncode, json.loads(result.stdout)["comparisons"]


def names(comparison):
    return [(cause["left"], cause["right"]) for cause in comparison["causes"]]


@pytest.fixture
def write(tmp_path):
    def write(*texts):
        paths = [tmp_path / f"{name}.txt" for name in "ab"[: len(texts)]]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, "utf-8")
        return paths

    return write


def test_the_xla_sample_has_one_cause_and_a_cut():
    status, [found] = diff(shared("samples/rnn-xla-ir-gist.txt"))
    assert (status, names(found), found["cut_off"]) == (1, [("%0", "%0")], True)
    assert "cut off after 849 statements" in found["notes"][0]


def test_the_training_log_recompiles_for_its_last_batch():
    status, found = diff(shared(STEPS))
    assert (status, len(found), names(found[2])) == (1, 4, [])
    assert names(found[3]) == [("%6", "%6"), ("%15", "%15")]
    printed = torchloupe("diff", shared(STEPS)).stdout
    assert "graph 4: same as graph 3: no recompilation" in printed
    assert "%6 and %15 (usually the batch) went from 4 to 3" in printed


def test_graphs_can_be_chosen():
    assert diff(shared(STEPS), "--graphs", 3, 4)[0] == 0
    assert names(diff(shared(STEPS), "--graphs", 3, 5)[1][0]) == [("%6", "%6"), ("%15", "%15")]
    assert "has 5 graphs" in torchloupe("diff", shared(STEPS), "--graphs", 3, 6).stderr


def test_a_file_saved_on_windows_is_the_same(tmp_path):
    (tmp_path / "b.log").write_text(shared_text(STEPS), "utf-16", newline="\r\n")
    status, found = diff(shared(STEPS), tmp_path / "b.log")
    assert (status, list(map(names, found))) == (0, [[]] * 5)


def test_a_graph_that_comes_back_is_not_recompiled(write):
    _, found = diff(*write(step("relu") + step("tanh") + step("relu") + step("tanh", 3)))
    assert [each["same_as"] for each in found] == [None, "graph 1", None]
    assert [each["recompiled"] for each in found] == [True, False, True]
    assert (found[2]["nearer"]["left"], names(found[2]["nearer"])) == ("graph 2", [("%0", "%0")])


def test_a_new_hash_over_the_same_text_is_told(write):
    status, [found] = diff(*write(step("relu", hash="aa") + step("relu", hash="bb")))
    assert (status, found["recompiled"], found["causes"]) == (0, True, [])
    assert "does not print" in found["notes"][0]


def test_a_graph_without_a_counterpart_is_a_difference(write):
    result = torchloupe("diff", *write(step("relu"), step("relu") + step("tanh")))
    assert result.returncode == 1
    assert "graph 2 has no counterpart" in result.stdout


@pytest.mark.parametrize("name", EXAMPLE_DUMPS)
def test_a_dump_is_the_same_as_its_saved_graph(tmp_path, name):
    torchloupe("render", EXAMPLES / "dumps" / name, "-o", tmp_path / "saved.json")
    assert diff(EXAMPLES / "dumps" / name, tmp_path / "saved.json")[0] == 0


def test_two_renders_show_what_an_edit_did(tmp_path):
    for name, layers in ("a", "nn.ReLU()"), ("b", "nn.ReLU(), nn.Tanh()"):
        source = f"model = nn.Sequential(nn.Linear(3, 3), {layers}, nn.Linear(3, 2))"
        model = write_model(tmp_path, source)
        torchloupe("render", model, "--input", "f32[2,3]", "-o", tmp_path / f"{name}.json")
    status, [found] = diff(tmp_path / "a.json", tmp_path / "b.json")
    assert (status, [cause["what"] for cause in found["causes"]]) == (
        1,
        ["added TanhBackward0 f32[2, 3]"],
    )


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        ((step("relu"),), "Give another file"),
        ((step("relu"), "hello"), "holds no graph"),
        ((step("relu"), '{"version": 1, "graphs": ['), "not whole JSON"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_the_next_step(write, texts, words):
    result = torchloupe("diff", *write(*texts))
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
