import shutil

import pytest

from tests.support.editor import Editor, code_server
from tests.support.requirements import EXAMPLES, ROOT


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with code_server(tmp_path_factory.mktemp("code")) as started:
        yield started


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("__*"))


@pytest.fixture
def editor(request, browser, server, folder):
    opened = Editor(browser, server, folder)
    yield opened
    opened.page.screenshot(path=ROOT / "build" / "screenshots" / f"{request.node.name}.png")
    opened.page.close()
