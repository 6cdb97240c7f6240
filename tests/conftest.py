import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tests.support.client import Client
from tests.support.requirements import program

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def client():
    """The real server, over stdio."""
    with Client() as started:
        yield started


@pytest.fixture(scope="session")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)
