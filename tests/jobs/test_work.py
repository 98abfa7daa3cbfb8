"""The .kmeans file."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from kmeans_studio.engine.run import solve
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.samples.pictures import balloons
from kmeans_studio.jobs.work.links import follow, link_to
from kmeans_studio.jobs.work.model import Work
from kmeans_studio.jobs.work.reopen import MissingSourceError, reopen
from kmeans_studio.jobs.work.save import save_work
from tests.scan_files import save_series, tissues

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def work(tmp_path, cli):
    (tmp_path / "data").mkdir()
    rows = "".join(f"secret{n},{n % 3 * 10 + n / 100},{n % 3 * 5 + n % 7 / 9}\n" for n in range(30))
    (tmp_path / "data/t.csv").write_text("who,a,b\n" + rows)
    done = cli("cluster", tmp_path / "data/t.csv", "-k", 3, "--save", tmp_path / "w.kmeans")
    assert done.exit_code == 0
    return tmp_path / "w.kmeans"


def result(found):
    return found.work.modes[found.work.mode].result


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
    assert result(found).snapshot.sizes.tolist() == [10, 10, 10]


def test_a_mask_moved_beside_the_work_is_found(tmp_path, cli):
    (tmp_path / "masks").mkdir()
    np.save(tmp_path / "a.npy", np.arange(48.0).reshape(6, 8))
    Image.fromarray(np.eye(6, 8, dtype=np.uint8)).save(mask := tmp_path / "masks" / "m.png")
    cli("segment", tmp_path / "a.npy", "-k", 2, "--mask", mask, "--save", tmp_path / "w.kmeans")
    mask.rename(tmp_path / "m.png")
    assert result(reopen(tmp_path / "w.kmeans")).sizes == (3, 3)


def test_a_lost_source_is_named(work):
    shutil.rmtree(work.parent / "data")
    with pytest.raises(MissingSourceError, match=r"t\.csv"):
        reopen(work)


def test_a_changed_source_is_noticed(work):
    with (work.parent / "data/t.csv").open("a") as stream:
        stream.write("new,1.5,1.5\n")
    found = reopen(work)
    assert "has changed" in found.notes[0]
    assert result(found).snapshot.stop is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"version": 3, "run": "reshaped"}, "newer k-means Studio"),
        ({"format": "other"}, "not saved work"),
        ({"modes": {"points": {"recipe": {"run": {"k": "3"}, "settings": {}}}}}, "damaged"),
        ({"modes": {}}, "damaged"),
        ({"version": 1}, "damaged"),
        ({"modes": {"points": {"recipe": {"run": {"k": 0}, "settings": {}}}}}, "out of range"),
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


@pytest.mark.parametrize("path", sorted(SAVED.glob("v1-*.kmeans")), ids=lambda path: path.stem)
def test_version_1_files_open_whole(path):
    saved, found = json.loads(path.read_text()), reopen(path)
    assert saved["version"] == 1
    assert found.notes == ()
    assert list(found.work.modes[found.work.mode].presentation().names) == saved["result"]["names"]
    assert found.work.modes[found.work.mode].presentation().colours == (
        *saved["result"]["colours"],
    )
    assert list(result(found).problem.columns) == saved["result"]["columns"]
    centers = result(found).problem.to_original(result(found).snapshot.centers)
    assert centers == pytest.approx(np.array(saved["result"]["centers"]), abs=1e-3)


@pytest.mark.parametrize("path", sorted(SAVED.glob("v2-*.kmeans")), ids=lambda path: path.stem)
def test_version_2_files_open_whole(path):
    (saved,) = (part["result"] for part in json.loads(path.read_text())["modes"].values())
    found = reopen(path)
    assert (found.notes, bool(result(found).sweep)) == ((), bool(saved["sweep"]))
    centers = result(found).problem.to_original(result(found).snapshot.centers)
    assert centers == pytest.approx(np.array(saved["centers"]), abs=1e-3)
    assert list(result(found).sizes) == saved["sizes"]


def test_a_grid_that_was_segmented_reopens_as_a_picture(tmp_path, cli):
    np.save(tmp_path / "a.npy", np.arange(48.0).reshape(6, 8))
    cli("segment", tmp_path / "a.npy", "-k", 2, "--save", tmp_path / "w.kmeans")
    assert result(reopen(tmp_path / "w.kmeans")).snapshot.sizes.tolist() == [24, 24]


def clusters(path):
    with path.open(newline="") as stream:
        return {row["who"]: row["cluster"] for row in csv.DictReader(stream)}


def leave_out(work, *rows):
    found = reopen(work)
    part = found.work.modes[Mode.POINTS]
    settings = replace(part.recipe.settings, left_out=rows)
    problem = Mode.POINTS.description.prepare(found.work.source, settings)
    snapshot = solve(problem.dataset, problem.plan(part.recipe.run))
    save_work(work, Work.of(problem, part.recipe.run, snapshot, ("x", "y", "z")))


def test_apply_on_its_own_source_leaves_the_same_people_out(work, cli):
    source, out = work.parent / "data/t.csv", work.parent / "out.csv"
    leave_out(work, 4, 9)
    header, rows = source.read_text().split("\n", 1)
    for text in (f"{header}\n{rows}", f"{header}\nnew,1.5,1.5\n{rows}"):
        source.write_text(text)
        done = cli("apply", work, source, "-o", out, "--force")
        assert [who for who, label in clusters(out).items() if not label] == ["secret4", "secret9"]
        assert "missing" not in done.stderr
    assert "secret" not in work.read_text()


def test_apply_understands_the_decimal_mark_afresh(tmp_path, cli):
    rows = [(f"p{n}", n % 3 * 10 + n / 1000, n % 3 * 2 + n % 7 / 8) for n in range(1, 31)]
    point = "who;a;b\n" + "".join(f"{who};{a:.3f};{b:.2f}\n" for who, a, b in rows)
    (tmp_path / "feb.csv").write_text(point)
    (tmp_path / "jan.csv").write_text(point.replace(".", ","))
    saving = ("-o", tmp_path / "a.csv", "--save", tmp_path / "w.kmeans")
    cli("cluster", tmp_path / "jan.csv", "--decimal", ",", *saving)
    cli("apply", tmp_path / "w.kmeans", tmp_path / "feb.csv", "-o", tmp_path / "b.csv")
    first, second = ((tmp_path / name).read_text().replace(",", ".") for name in ("a.csv", "b.csv"))
    assert first == second


@pytest.mark.parametrize(
    "command",
    [
        "compress -k 7",
        "compress -k 16 --textbook",
        "compress -k 9 --keep #e60078 --max-side 60 --pattern ordered",
        "segment -k 3",
        "segment -k 5 --colour-space oklab --smooth 1 --init random",
    ],
)
@pytest.mark.parametrize("alpha", [False, True])
def test_apply_on_its_own_picture_gives_its_export(tmp_path, cli, command, alpha):
    pixels = balloons(120)
    if alpha:
        ramp = np.broadcast_to(np.linspace(0, 400, pixels.shape[1]).clip(0, 255), pixels.shape[:2])
        pixels = np.dstack([pixels, ramp.astype(np.uint8)])
    picture, work = tmp_path / "p.png", tmp_path / "w.kmeans"
    Image.fromarray(pixels).save(picture)
    assert cli(*command.split(), picture, "-o", tmp_path / "a.png", "--save", work).exit_code == 0
    cli("apply", work, picture, "-o", tmp_path / "b.png")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


@pytest.mark.parametrize(
    ("command", "source", "output"),
    [
        ("segment", "cases/monochrome1.dcm", "o.nii"),
        ("segment", "cases/ct_undeclared_padding", "o.nii"),
        ("segment", "mri/dicom/emri_small.dcm", "o.nii"),
        ("segment --volume 2", "mri/nifti/example4d.nii.gz", "o.nii"),
        ("segment", "images/formats/multipage.tiff", "o.tif"),
        ("segment", "images/formats/16bit.s.tif", "o.tif"),
        ("segment", "course/bird_small.mat", "o.png"),
        ("compress", "course/bird_small.mat", "o.png"),
        ("compress", "images/formats/transparent.webp", "o.png"),
        ("cluster", "course/ex7data2.mat", "o.csv"),
        ("cluster", "tables/clean/datasets.xlsx", "o.csv"),
        ("cluster --fill-median", "tables/clean/penguins.csv", "o.csv"),
        ("cluster", "tables/messy/car_data_gbk.csv", "o.csv"),
        ("cluster", "cases/decimal.parquet", "o.csv"),
    ],
)
def test_every_kind_of_source_comes_back(data, tmp_path, cli, command, source, output):
    work, first, second = (tmp_path / name for name in ("w.kmeans", output, f"again-{output}"))
    done = cli(*command.split(), data / source, "-k", 2, "-o", first, "--save", work)
    assert done.exit_code == 0, done.stderr
    found = reopen(work)
    assert (found.notes, len(result(found).snapshot.centers)) == ((), 2)
    cli("apply", work, data / source, "-o", second)
    assert first.read_bytes() == second.read_bytes()


def test_work_kept_in_its_own_dicom_folder_finds_the_scan_unchanged(tmp_path, cli):
    save_series(tmp_path / "scan", tissues())
    cli("segment", tmp_path / "scan", "--save", tmp_path / "scan/w.kmeans")
    assert reopen(tmp_path / "scan/w.kmeans").notes == ()


@pytest.mark.parametrize("output", ["out/", "p-labels.png"])
def test_every_file_that_would_be_replaced_is_named(tmp_path, cli, output):
    Image.fromarray(balloons(32)).save(tmp_path / "p.png")
    command = ("segment", tmp_path / "p.png", "-o", f"{tmp_path}/{output}", "--segments", "-k")
    cli(*command, 4)
    refusal = cli(*command, 3).stderr
    assert all(name in refusal for name in ("p-labels", "segment-1", "segment-2", "segment-3"))
    assert "-segment-4.png" in cli(*command, 3, "--force").stderr
