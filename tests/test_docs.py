"""The docs' commands and code run, their links lead somewhere, and they leave nothing out."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.requirements import EXAMPLES, ROOT, program
from tests.support.shell import torchloupe

PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
ALL = "\n".join(PAGES.values())
MANIFEST = json.loads((ROOT / "package.json").read_text("utf-8"))


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", ALL)


COMMANDS = sorted(
    {
        line
        for block in blocks("sh")
        for line in block.splitlines()
        if line.startswith("torchloupe ")
    }
)


@pytest.mark.parametrize("line", COMMANDS)
def test_command(tmp_path, line):
    if re.search(r"\.(svg|png|pdf)\b", line):
        program("dot")
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    arguments = shlex.split(line, comments=True)[1:]
    result = torchloupe(*arguments, cwd=tmp_path)
    assert result.returncode == (arguments[0] == "diff"), result.stderr


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code[:30])
def test_code(tmp_path, code):
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_links_and_pictures():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            linked = (page.parent / target).resolve() if target else page
            assert linked.exists(), (page.name, target)
            headings = re.findall(r"(?m)^#+ (.*)", PAGES.get(linked, ""))
            assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings]
    for step in MANIFEST["contributes"]["walkthroughs"][0]["steps"]:
        assert (ROOT / step["media"]["image"]).is_file()


def test_every_script_command_setting_and_flag_is_in_the_docs():
    offered = MANIFEST["contributes"]
    names = [each["command"] for each in offered["commands"]]
    names += [name.rpartition(".")[2] for name in offered["configuration"]["properties"]]
    for command in re.findall(r"(?m)^    (\w+) ", torchloupe("--help").stdout):
        names += re.findall(r"(?m)^  (--[\w-]+)", torchloupe(command, "--help").stdout)
    assert [name for name in names if name not in ALL] == []
    assert set(re.findall(r"npm run (\w+)", ALL)) <= set(MANIFEST["scripts"])
