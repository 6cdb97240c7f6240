"""The arguments of `torchloupe render`."""

import argparse
import sys
from functools import partial
from typing import get_args

from torchloupe.ir.job import DEFAULT_TIMEOUT, IrKind


def add_render_options(render: argparse.ArgumentParser) -> None:
    render.usage = "%(prog)s TARGET [options] [-- SCRIPT ARGUMENTS]"
    render.add_argument(
        "target",
        metavar="TARGET",
        help="a dump, a saved .json graph, a script, model.py:Name or 'model.py:Name(args)'",
    )
    render.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        help="ends in .html, .svg, .png, .pdf, .gv or .json (default: a new .html file here)",
    )
    render.add_argument(
        "--depth", type=int, metavar="N", help="in an image, how many levels of groups to open"
    )
    model = render.add_argument_group("for a model")
    option = model.add_argument
    option("--device", default="cpu", metavar="D", help="cpu (default), meta, cuda, …")
    option("--python", default=sys.executable, metavar="EXE", help="its interpreter")
    option("--cwd", metavar="FOLDER", help="its working folder")
    repeatable = partial(option, action="append", default=[])
    repeatable("--env", type=_variable, metavar="NAME=VALUE", help="a variable to set for it")
    repeatable("--import-path", metavar="FOLDER", help="a folder to look for its imports in")
    option("--mode", choices=("train", "eval"), help="default: the one that it is in")
    option("--autocast", metavar="DTYPE", help="bf16 or f16")
    option("--backward", action="store_true", help="also measure a real backward pass")
    option(
        "--stop-at",
        choices=("backward", "forward"),
        help="run a script to its first backward call, or to its first call of the model",
    )
    option("--ir", choices=get_args(IrKind), help="print this IR in place of a picture")
    option(
        "--timeout",
        type=float,
        default=DEFAULT_TIMEOUT,
        metavar="SECONDS",
        help="stop it after this long (default: %(default)s; 0: never)",
    )


def split_off_script_arguments(argv: list[str]) -> tuple[list[str], list[str] | None]:
    """argparse would take what follows `--` for arguments of its own."""
    end = argv.index("--") if "--" in argv else 0
    if argv[:1] == ["render"] and any(".py" in word for word in argv[:end]):
        return argv[:end], argv[end + 1 :]
    return argv, None


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not like NAME=VALUE")
    return name, value
