"""The doors, in processes of their own."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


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
    loaded = loaded_by("from kmeans_studio.ui.shell.app import launch; launch()")
    assert "kmeans_studio.ui.shell.welcome" in loaded
    assert not loaded & {"pyqtgraph", "numba", "duckdb", "cv2", "scipy", "pydicom", "nibabel"}


@pytest.mark.parametrize("words", [["clustr"], ["--nonsense"], ["cluster"]])
def test_wrong_usage_exits_with_2(words):
    done = subprocess.run(
        [sys.executable, "-m", "kmeans_studio", *words], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "Usage: kmeans-studio" in done.stderr


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).integers(0, 256, (40, 30), np.uint8)
    Image.fromarray(values).save("p.png")
    np.savetxt("t.csv", values[:, :2], "%d", ",", header="a,b", comments="")


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("command", "status", "kept"),
    [
        ("cluster t.csv -o a.csv --profiles A.csv", 2, None),
        ("segment p.png -o a.png --save a.png", 2, None),
        ("segment p.png --stats a.csv --save a.csv", 2, None),
        ("compress p.png -o a.png --save a.png", 2, None),
        ("segment p.png -o a.png --masks --save a-mask-1.png", 1, None),
        ("compress p.png --save p-k16.png", 1, "p-k16.png"),
    ],
)
def test_one_output_never_replaces_another(cli, command, status, kept):
    assert cli(*command.split(), "--force").exit_code == status
    if kept:
        assert Path(kept).read_bytes().startswith(b"\x89PNG")


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    "command",
    [
        "cluster t.csv -o {}.csv",
        "compress p.png -o {}.png",
        "segment p.png -o {}.png",
        "compress {}.png",
        "segment {}.png",
    ],
)
def test_a_name_that_the_system_refuses(cli, command):
    done = cli(*command.format("x" * 300).split())
    assert (done.exit_code, "x" * 300 in done.stderr) == (1, True)


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("command", "damage"),
    [
        ("cluster t.csv", lambda work: work["result"]["model"]["centers"].pop()),
        ("cluster t.csv", lambda work: work["result"]["model"]["centers"].reverse()),
        ("cluster t.csv", lambda work: work["result"]["model"]["features"].pop()),
        ("cluster t.csv", lambda work: work["result"]["model"]["features"][0].update(spread=0)),
        ("segment p.png", lambda work: work["result"]["model"]["centers"][0].append(1)),
        ("segment p.png", lambda work: work["result"]["model"].update(scales=[0])),
        ("segment p.png", lambda work: work["recipe"]["settings"].update(smooth=1e308)),
    ],
)
def test_work_that_was_damaged_by_hand_is_not_applied(cli, command, damage):
    cli(*command.split(), "--save", "w.kmeans")
    work = json.loads(Path("w.kmeans").read_text())
    damage(*work["modes"].values())
    Path("w.kmeans").write_text(json.dumps(work))
    done = cli("apply", "w.kmeans", command.split()[1])
    assert (done.exit_code, "w.kmeans: it is damaged" in done.stderr) == (1, True)


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    "command",
    [
        "cluster t.csv -o a.csv",
        "cluster t.csv -o a.xlsx",
        "cluster t.csv --report a.html",
        "cluster t.csv --save a.kmeans",
        "compress p.png -o a.gif",
        "segment p.png -o a.tif",
        "segment p.png -o a.nii.gz",
    ],
)
def test_no_room_harms_no_file(cli, command):
    resource = pytest.importorskip("resource")
    assert cli(*command.split()).exit_code == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    soft, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, hard))
    try:
        done = cli(*command.split(), "--force")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
    assert (done.exit_code, f"Can't write {command.split()[-1]}" in done.stderr) == (1, True)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.usefixtures("inputs")
@pytest.mark.parametrize(
    ("command", "name"), [("compress", "p-k16.png"), ("segment", "p-labels.png")]
)
def test_applying_to_the_same_picture_repeats_the_result(cli, command, name):
    cli(command, "p.png", "-o", "first.png", "--save", "w.kmeans")
    assert cli("apply", "w.kmeans", "p.png", "-o", "new/").exit_code == 0
    with Image.open("first.png") as first, Image.open(f"new/{name}") as again:
        assert first.convert("RGB").tobytes() == again.convert("RGB").tobytes()
