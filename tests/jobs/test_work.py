"""The .kmeans file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.work.links import follow, link_to
from kmeans_studio.jobs.work.reopen import MissingSourceError, reopen

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def work(tmp_path, cli):
    (tmp_path / "data").mkdir()
    rows = "".join(f"secret{n},{n % 3 * 10 + n / 100},{n % 3 * 5 + n % 7 / 9}\n" for n in range(30))
    (tmp_path / "data/t.csv").write_text("who,a,b\n" + rows)
    done = cli("cluster", tmp_path / "data/t.csv", "-k", 3, "--save", tmp_path / "w.kmeans")
    assert done.exit_code == 0
    return tmp_path / "w.kmeans"


def edited(work, **changes):
    work.write_text(json.dumps(json.loads(work.read_text()) | changes))
    return work


def test_it_holds_no_rows_and_no_absolute_path(work):
    text = work.read_text()
    assert json.loads(text)["source"]["files"] == ["data/t.csv"]
    assert "secret" not in text
    assert str(work.parent) not in text


def test_a_link_never_spells_out_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home/someone")
    source = tmp_path / "home/someone/tables/t.csv"
    for folder in (tmp_path / "stick", tmp_path / "home/someone/work"):
        link = link_to(source, folder, Origin(source.name))
        assert "someone" not in link
        assert follow(link, folder) == source


def test_a_source_moved_beside_the_work_is_found(work):
    shutil.move(work.parent / "data/t.csv", work.parent)
    found = reopen(work)
    assert "has moved" in found.notes[0]
    assert found.marks.snapshot.sizes.tolist() == [10, 10, 10]


def test_a_lost_source_is_named(work):
    shutil.rmtree(work.parent / "data")
    with pytest.raises(MissingSourceError, match=r"t\.csv"):
        reopen(work)


def test_a_changed_source_is_noticed(work):
    with (work.parent / "data/t.csv").open("a") as stream:
        stream.write("new,1.5,1.5\n")
    found = reopen(work)
    assert "has changed" in found.notes[0]
    assert found.marks.snapshot.stop is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 2, "run": "reshaped"}, "newer k-means Studio"),
        ({"format": "other"}, "not saved work"),
        ({"run": {"k": "three"}}, "damaged"),
        ({"run": {"k": 0}}, "out of range"),
        ({"source": {"name": "t", "files": ["//server/share/t.csv"]}}, "not a relative path"),
        ({"source": {"name": "nothing"}}, "names no source"),
    ],
)
def test_a_bad_file_gets_its_cause(work, changes, cause):
    with pytest.raises(InputError, match=rf"w\.kmeans.*{cause}"):
        reopen(edited(work, **changes))


def test_apply_spares_the_work_and_its_source(work, cli):
    other = shutil.copy(work.parent / "data/t.csv", work.parent / "next.csv")
    done = cli("apply", work, other, "-o", work.parent / "data/t.csv", "--force")
    assert (done.exit_code, "is an input" in done.stderr) == (1, True)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.kmeans")), ids=lambda path: path.stem)
def test_version_1_files_open_whole(path):
    saved, found = json.loads(path.read_text()), reopen(path)
    assert saved["version"] == 1
    assert found.notes == ()
    assert list(found.marks.presentation().names) == saved["result"]["names"]
    assert any(saved["result"]["names"]) or saved["mode"] == "compress"
    centers = found.problem.to_original(found.marks.snapshot.centers)
    assert centers == pytest.approx(np.array(saved["result"]["centers"]), abs=1e-3)


def test_a_grid_that_was_segmented_reopens_as_a_picture(tmp_path, cli):
    np.save(tmp_path / "a.npy", np.arange(48.0).reshape(6, 8))
    cli("segment", tmp_path / "a.npy", "-k", 2, "--save", tmp_path / "w.kmeans")
    assert reopen(tmp_path / "w.kmeans").marks.snapshot.sizes.tolist() == [24, 24]
