"""Text from a file, printed so that it cannot steer a terminal or break on its encoding."""

import re
import sys
from collections.abc import Iterable

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def print_lines(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        print(_CONTROL.sub("?", line).encode(encoding, "replace").decode(encoding))
