import shutil

import pytest

from tests.support import showcase
from tests.support.console import at_console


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
    with at_console(folder) as logged_in:
        yield logged_in


@pytest.fixture
def newcomer(tmp_path):
    """An operator whose installation is empty."""
    with at_console(tmp_path) as logged_in:
        yield logged_in
