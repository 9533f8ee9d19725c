import shutil

import pytest
from playwright.sync_api import expect

from tests.support import showcase
from tests.support.browser import chromium, logged_in
from tests.support.console import at_console

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def open_page(browser):
    """Pages must end with no script error and nothing that the security policy blocked."""
    pages, errors = [], []

    def opened(operator, **options):
        pages.append(page := logged_in(browser, operator.served.url, **options))
        page.on("pageerror", errors.append)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        return page

    yield opened
    for page in pages:
        page.context.close()
    # Chromium also logs the status of the login page.
    assert [each for each in errors if "status of 401" not in str(each)] == []


@pytest.fixture(scope="session")
def _showcase(tmp_path_factory):
    folder = tmp_path_factory.mktemp("showcase")
    showcase.fill(folder)
    return folder


@pytest.fixture
def folder(_showcase, tmp_path):
    """A data folder of the test's own, filled with the showcase."""
    return shutil.copytree(_showcase, tmp_path / "data")


@pytest.fixture
def operator(folder):
    with at_console(folder) as operator:
        yield operator


@pytest.fixture
def newcomer(tmp_path):
    """An operator whose installation is empty."""
    with at_console(tmp_path) as operator:
        yield operator
