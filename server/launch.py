"""Starts the server from the VSIX. Run it with `-I -S`, so that it imports only what is bundled."""

import runpy
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent

sys.path += [str(HERE), str(HERE.parent / "dist" / "libs")]
runpy.run_module("torchloupe", run_name="__main__")
