import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from kmeans_studio.cli.main import studio

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of real test files, which is no part of the project."""
    if not DATA.is_dir():
        pytest.skip("the real test files (../shared/data) are absent")
    return DATA


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Where recovery copies go, in place of the user's own."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder


@pytest.fixture
def cli():
    """Runs a command. The result has `exit_code`, `stdout` and `stderr`; a traceback fails."""
    return lambda *words: CliRunner().invoke(studio, list(map(str, words)), catch_exceptions=False)
