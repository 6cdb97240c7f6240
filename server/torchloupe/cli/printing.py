"""Text from a file, printed so that it cannot steer a terminal."""

import re
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(_CONTROL.sub("?", line))
