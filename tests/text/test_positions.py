import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.client import position
from torchloupe.text.positions import LineIndex, Position


@given(st.text("a\né€😀\f\u2028\r"), st.sampled_from(["utf-8", "utf-16"]))
def test_positions_agree_with_encoding_the_line(text, encoding):
    lines = LineIndex(text, encoding)
    for offset in range(len(text) + 1):
        if text[offset - 1 : offset + 1] != "\r\n":
            expected = Position(*position(text, offset, encoding).values())
            assert lines.position(offset) == expected
            assert lines.offset(expected) == offset


@pytest.mark.parametrize(("asked", "offset"), [((0, 99), 2), ((1, 99), 6), ((9, 0), 6)])
def test_a_position_past_the_end_means_the_end(asked, offset):
    assert LineIndex("ab\r\ncd", "utf-16").offset(Position(*asked)) == offset
