"""Runs benchmarks and prints a Markdown table for each. Exits with 1 if a target is missed.

A benchmark is a module of this folder. The first line of its docstring is its title, and its
`measure()` yields a `Row` for each figure.
"""

import argparse
import importlib
import os
import pkgutil
import platform
import sys
from pathlib import Path

from benchmarks.support.results import HEADING


def main() -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    known = [each.name for each in modules if not (each.ispkg or each.name.startswith("_"))]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; by default all")
    names = parser.parse_args().names or known
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no benchmark {unknown[0]}. Choose from {', '.join(known)}.")

    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
    has_missed = False
    for name in names:
        module = importlib.import_module(f"benchmarks.{name}")
        title = (module.__doc__ or name).splitlines()[0].rstrip(".")
        print(f"\n### {title}\n\n{HEADING}", flush=True)
        for row in module.measure():
            print(row, flush=True)
            has_missed |= not row.is_met
    return has_missed


if __name__ == "__main__":
    sys.exit(main())
