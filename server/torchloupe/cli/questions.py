"""The arguments of `torchloupe profile` and `torchloupe diff`: what is slow, and what changed."""

import argparse
from pathlib import Path


def add_questions(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    profile = commands.add_parser("profile", help="add up a profile by op")
    profile.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="rows of `time, op`, a profiler's table, or a Chrome trace (.json or .json.gz)",
    )
    profile.add_argument("--json", action="store_true", help="print every op as JSON")
    profile.add_argument("--sort", metavar="COLUMN", help="self, total, calls, mean, max, …")
    profile.add_argument("--top", type=count, metavar="N", help="list N ops (default: 50)")
    profile.set_defaults(run=_profile)

    diff = commands.add_parser("diff", help="say where graphs part")
    diff.add_argument("left", type=Path, metavar="A", help="a dump, or a saved .json graph")
    diff.add_argument(
        "right",
        type=Path,
        nargs="?",
        metavar="B",
        help="another; without it, each graph in A is compared with the one before",
    )
    diff.add_argument("--json", action="store_true", help="print every cause as JSON")
    diff.add_argument(
        "--graphs",
        type=count,
        nargs=2,
        metavar=("M", "N"),
        help="compare only graph M of A with graph N of B, or of A; they count from 1",
    )
    diff.add_argument("--top", type=count, metavar="N", help="list N causes a pair (default: 20)")
    diff.set_defaults(run=_diff)


def count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is no count. Give a whole number, 1 or more.")
    return int(text)


def _profile(arguments: argparse.Namespace) -> int:
    from torchloupe.cli.profile import show_profile

    return show_profile(
        arguments.file, as_json=arguments.json, sort=arguments.sort, top=arguments.top
    )


def _diff(arguments: argparse.Namespace) -> int:
    from torchloupe.cli.diff import diff

    return diff(
        arguments.left, arguments.right, arguments.graphs, as_json=arguments.json, top=arguments.top
    )
