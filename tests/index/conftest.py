import pytest

from tests.support.indexing import shrink


@pytest.fixture(autouse=True)
def small_pages(monkeypatch):
    shrink(monkeypatch)
