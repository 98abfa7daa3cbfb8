"""The doors, in processes of their own."""

import subprocess
import sys

import pytest


def loaded_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    return set(
        subprocess.run(
            [sys.executable, "-c", script], capture_output=True, text=True
        ).stderr.split()
    )


def test_help_loads_nothing_heavy():
    loaded = loaded_by("sys.argv[1:] = ['--help']; import kmeans_studio.__main__ as m; m.main()")
    assert "kmeans_studio.cli.segment" in loaded
    assert not loaded & {"numpy", "numba", "PySide6"}


def test_the_window_needs_no_engine_or_decoder_to_appear():
    loaded = loaded_by("from kmeans_studio.ui.app import launch; launch()")
    assert "kmeans_studio.ui.welcome" in loaded
    assert not loaded & {"pyqtgraph", "numba", "duckdb", "cv2", "scipy", "pydicom", "nibabel"}


@pytest.mark.parametrize("words", [["clustr"], ["--nonsense"], ["cluster"]])
def test_wrong_usage_exits_with_2(words):
    done = subprocess.run(
        [sys.executable, "-m", "kmeans_studio", *words], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "Usage: kmeans-studio" in done.stderr
