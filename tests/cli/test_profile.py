import gzip
import json

import pytest

from tests.support.requirements import EXAMPLES, shared
from tests.support.shell import torchloupe

TRACE = EXAMPLES / "profiles" / "cnn.pt.trace.json"


def as_json(*arguments):
    return json.loads(torchloupe("profile", *arguments, "--json").stdout)


def test_the_sample_as_a_table_and_as_json():
    sample = shared("samples/autograd-profile-gist.txt")
    found = as_json(sample)
    totals = [op["total"] for op in found["ops"]]
    assert (found["unit"], len(totals), totals) == (None, 47, sorted(totals, reverse=True))
    assert (found["ops"][0]["name"], found["ops"][0]["calls"]) == ("IndexBackward", 204)
    printed = torchloupe("profile", sample).stdout
    assert printed.splitlines()[3].split()[:4] == ["IndexBackward", "19.8%", "14703.0", "204"]
    assert "unsigned short (the op t)" in printed
    assert "names no unit" in printed


def test_a_compressed_trace_reads_the_same(tmp_path):
    (tmp_path / "trace.json.gz").write_bytes(gzip.compress(TRACE.read_bytes()))
    assert as_json(tmp_path / "trace.json.gz") == as_json(TRACE)
    assert as_json(TRACE)["unit"] == "us"


def test_sorting_and_a_limit():
    calls = [op["calls"] for op in as_json(TRACE, "--sort", "calls", "--top", 3)["ops"]]
    assert calls == sorted((op["calls"] for op in as_json(TRACE)["ops"]), reverse=True)[:3]
    assert "Sort by: share, self" in torchloupe("profile", TRACE, "--sort", "colour").stderr


def test_an_unread_row_is_named_by_its_line(tmp_path):
    (tmp_path / "rows.csv").write_text("1,5;mm\r\noops;mm\r\n2,25;mm\r\n", "utf-16")
    result = torchloupe("profile", tmp_path / "rows.csv", "--json")
    assert (result.returncode, json.loads(result.stdout)["ops"][0]["total"]) == (0, 3.75)
    assert "rows.csv:2:1: warning: This row is left out" in result.stderr


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "holds no timings"),
        (b'{"traceEvents": []}', "holds no timings"),
        (b'{"traceEvents": [' + b"[" * 100_000, "cut off or broken"),
        (gzip.compress(b'{"traceEvents": []}')[:-9], "Cannot unpack"),
        (gzip.compress(b" " * 2**24) * 40, "more than the limit, 512 MB"),
    ],
    ids=["empty", "no events", "deep", "broken gzip", "gzip bomb"],
)
def test_what_is_no_profile_is_refused(tmp_path, data, words):
    (tmp_path / "trace").write_bytes(data)
    result = torchloupe("profile", tmp_path / "trace")
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
