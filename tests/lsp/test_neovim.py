"""Neovim, set up with the lines in the docs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.requirements import ROOT, program

DUMP = "é😀 graph(%x : Float(2, 3)):\n  %y : Float(2, 3) = aten::relu(%x)\n  return (%y)\n"
ASK = """
assert(vim.wait(60000, function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end))
local client = vim.lsp.get_clients({ bufnr = 0 })[1]
vim.fn.search("%x)")
local function ask(method)
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  return client:request_sync("textDocument/" .. method, params, 60000, 0).result
end
local hover = ask("hover").contents.value
vim.lsp.util.show_document(ask("definition"), client.offset_encoding)
local from_cursor = vim.fn.getline("."):sub(vim.fn.col("."))
vim.fn.writefile({ vim.json.encode({ hover, from_cursor }) }, "answers.json")
"""


def test_hover_and_definition(tmp_path):
    (setup,) = re.findall(r"(?s)```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text())
    for name, text in (("init.lua", setup), ("ask.lua", ASK), ("graph.txt", DUMP)):
        (tmp_path / name).write_text(text, "utf-8")
    homes = {f"XDG_{kind}_HOME": str(tmp_path) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [program("nvim"), "--headless", "-u", "init.lua", "graph.txt", "+luafile ask.lua"]
    environment = {**os.environ, **homes, "PATH": path}
    subprocess.run([*command, "+qa!"], cwd=tmp_path, env=environment, check=True, timeout=180)
    hover, from_cursor = json.loads((tmp_path / "answers.json").read_text("utf-8"))
    assert "f32[2, 3]" in hover
    assert from_cursor == "%x : Float(2, 3)):"
