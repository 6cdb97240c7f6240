import random

import pytest

from tests.support.client import position
from tests.support.wrappings import WRAPPINGS
from torchloupe.text import pages
from torchloupe.text.pages import Change, find_change
from torchloupe.text.positions import Position
from torchloupe.text.source import Source
from torchloupe.text.span import Span

TEXT = "".join(f"  %{n} = f32[] add(é, 😀)\n" for n in range(40))
KEYS = ["", "x", "\n", "\r\n", "\r", "😀", "\n> a\n> b\n", "\xa0", "\nINFO:root:", "&gt;"]


def place(text, offset, encoding):
    return Position(*position(text, offset, encoding).values())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", [TEXT, WRAPPINGS["crlf"](TEXT), WRAPPINGS["jit log"](TEXT)])
def test_an_edited_source_is_a_fresh_one(monkeypatch, text, encoding):
    monkeypatch.setattr(pages, "PAGE_SIZE", 60)
    monkeypatch.setattr(pages, "LOOK_AHEAD", 5)
    rng = random.Random(0)
    for _ in range(60):
        current, source = text, Source(text, encoding)
        for _ in range(4):
            assert source.text  # What is known of it must carry over.
            offsets = [at for at in range(len(current)) if current[at - 1 : at + 1] != "\r\n"]
            ends = sorted(rng.sample(offsets, 2 * rng.choice([1, 1, 3])), reverse=True)
            edits = []
            for end, start in zip(ends[::2], ends[1::2], strict=True):
                end, new = rng.choice([start, end if end - start < 90 else start]), rng.choice(KEYS)
                edits.append((place(current, start, encoding), place(current, end, encoding), new))
                current = current[:start] + new + current[end:]
            source, fresh = source.edited(edits), Source(current, encoding)
            assert (source.original, source.text) == (current, fresh.text)
            spans = [Span(at, at + 3) for at in range(0, len(fresh.text) - 3, 17)]
            assert list(source.pieces(spans)) == [
                (number, *first, last.column - first.column)
                for number, span in enumerate(spans)
                for first, last in fresh.line_ranges(span)
            ]


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [("abcd", "abXYd", (2, 3, 4)), ("aaa", "aaaa", (3, 3, 4)), ("ab", "", (0, 2, 0))],
)
def test_a_change_is_the_stretch_that_differs(old, new, change):
    assert find_change(old, new) == Change(*change)
