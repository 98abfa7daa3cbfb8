import csv
import gzip
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import kmeans_studio as ks
from kmeans_studio.jobs.work.reopen import reopen
from tests.scan_files import (
    OBLIQUE,
    SECRETS,
    balls,
    head,
    load_nifti,
    save_nifti,
    save_series,
    tissues,
)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_nifti("a.nii", tissues())


def answers(done):
    assert done.exit_code == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def nearest(values, answer):
    return np.abs(values[..., None] - np.ravel(answer["centers"])).argmin(axis=-1) + 1


@pytest.mark.parametrize("name", ["anatomical.nii", "example4d.nii.gz"])
def test_a_label_volume_lies_on_its_source(cli, data, name):
    source = nibabel.load(data / "mri/nifti" / name)
    (answer,) = answers(cli("segment", source.get_filename(), "-o", "out.nii.gz", "--json"))
    labels = nibabel.load("out.nii.gz")
    values = source.get_fdata().reshape(*labels.shape, -1)[..., 0]
    assert labels.shape == source.shape[:3]
    assert np.array_equal(labels.affine, source.affine)
    assert np.array_equal(labels.get_fdata(), nearest(values, answer))
    assert answer["sizes"] == np.bincount(nearest(values, answer).ravel())[1:].tolist()


def test_four_segments_add_up_to_the_slice(cli, data):
    source = data / "mri/png/BrainT1Slice.png"
    done = cli("segment", source, "-o", "b.png", "--segments", "--masks", "--overlay", "--json")
    grey, labels = np.array(Image.open(source).convert("L")), Image.open("b.png")
    assert labels.mode == "P"
    assert np.array_equal(labels, nearest(grey, answers(done)[0]))
    for number in range(1, 5):
        inside = np.array(labels) == number
        assert np.array_equal(Image.open(f"b-segment-{number}.png"), grey * inside)
        assert np.array_equal(Image.open(f"b-mask-{number}.png"), inside)
    assert Image.open("b-overlay.png").size == labels.size


def test_a_mosaic_goes_back_into_its_tiles_as_png(cli, data):
    import pydicom

    source = data / "mri/dicom/siemens_mosaic_jpeg_lossless.dcm"
    (answer,) = answers(cli("segment", source, "-o", "b.png", "--json"))
    assert np.array_equal(Image.open("b.png"), nearest(pydicom.dcmread(source).pixel_array, answer))


def test_labels_from_dicom_overlay_in_ras_and_name_no_patient(cli, tmp_path):
    save_series(tmp_path / "QUILLFEATHER_Z", tissues(), OBLIQUE, (0.96, -1.28, 1.2))
    extras = ("--masks", "--segments", "--overlay", "--stats", "out/t.csv")
    done = cli("segment", "QUILLFEATHER_Z", "-o", "out", *extras, "--json")
    labels = nibabel.load("out/scan-1-labels.nii.gz")
    assert np.array_equal(labels.get_fdata().T, nearest(tissues(), answers(done)[0]))
    expected = [[-0.6, 0.18, -0.96, 10], [-0.45, -0.24, 1.28, -20], [0, 0.4, 1.2, 5], [0, 0, 0, 1]]
    assert labels.get_sform() == pytest.approx(np.array(expected), abs=1e-5)
    assert labels.get_qform() == pytest.approx(np.array(expected), abs=1e-5)
    said = done.output + cli("segment", "QUILLFEATHER_Z", "--save", "out/w.kmeans").output
    for path in (tmp_path / "out").iterdir():
        raw = path.read_bytes()
        said += path.name + (gzip.decompress(raw) if path.suffix == ".gz" else raw).decode("latin1")
    assert (tmp_path / "out/w.kmeans").exists()
    assert not [secret for secret in SECRETS if secret.lower() in said.lower()]


def test_saved_work_finds_a_patients_folder_without_naming_it(cli, tmp_path):
    save_series(tmp_path / "Other_Person/t1", tissues(seed=1))
    save_series(tmp_path / f"{SECRETS[2]}/t1", tissues())
    assert cli("segment", f"{SECRETS[2]}/t1", "--save", "w.kmeans").exit_code == 0
    assert SECRETS[2] not in (tmp_path / "w.kmeans").read_text()
    found = reopen(tmp_path / "w.kmeans")
    assert np.array_equal(found.work.source.stored[..., 0], tissues())
    assert not found.notes


def test_a_batch_finishes_the_others_and_shares_one_table(cli, tmp_path):
    (tmp_path / "twin").mkdir()
    save_nifti("twin/a.nii", tissues(seed=1))
    (tmp_path / "bad.nii").write_text("no")
    Image.fromarray(tissues(dtype="u1")[0]).save("=sum.png")
    inputs = ("a.nii", "bad.nii", "twin/a.nii", "=sum.png", "gone.dcm")
    done = cli("segment", *inputs, "-k", 2, "-o", "out", "--stats", "t.csv", "--json")
    assert (done.exit_code, len(done.stdout.splitlines())) == (1, 3)
    assert "bad.nii" in done.stderr
    assert "gone.dcm" in done.stderr
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"a-labels.nii.gz", "a-2-labels.nii.gz", "=sum-labels.png"}
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row["file"].replace("\\", "/") for row in rows[::2]] == [
        "a.nii",
        "twin/a.nii",
        "'=sum.png",
    ]
    own = tissues()[load_nifti("out/a-labels.nii.gz") == 2]
    found = [float(rows[1][key]) for key in ("count", "volume_mm3", "mean", "deviation", "max")]
    assert found == pytest.approx([len(own), 6 * len(own), own.mean(), own.std(), own.max()])


def test_several_series_need_a_choice(cli, tmp_path):
    save_series(tmp_path / "study", tissues(), SeriesDescription=SECRETS[0])
    save_series(tmp_path / "study", tissues((2, 8, 8)), SeriesInstanceUID="1.9", SeriesNumber=5)
    done = cli("segment", "study")
    assert done.exit_code == 1
    assert "2: MR no. 5, 2 slices" in done.stderr
    assert SECRETS[0] not in done.stderr
    assert sum(answers(cli("segment", "study", "--series", 2, "--json"))[0]["sizes"]) == 128


def test_options_reach_the_result(cli):
    volumes = np.stack([tissues(), tissues(seed=3)])
    save_nifti("four.nii", volumes)
    save_nifti("mask.nii", (tissues(seed=5) > 0).astype("u1"))
    options = ("--volume", 2, "--mask", "mask.nii", "--threshold", 100, "--init", "210;110")
    (answer,) = answers(
        cli("segment", "four.nii", *options, "--max-iter", 0, "-o", "b.tif", "--json")
    )
    assert answer["centers"] == [[210], [110]]
    keep = (tissues(seed=5) > 0) & (volumes[1] >= 100)
    assert np.array_equal(tifffile.imread("b.tif"), nearest(volumes[1], answer) * keep)


def test_outputs_never_replace_inputs_and_others_need_force(cli, tmp_path):
    member = save_series(tmp_path / "series", tissues())[0].rename(tmp_path / "series/1.nii")
    save_nifti("mask.nii", np.ones((6, 10, 12), "u1"))
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.nii")}
    for words in (
        ("a.nii", "-o", "a.nii"),
        ("series", "-o", member),
        ("a.nii", "--mask", "mask.nii", "-o", "mask.nii"),
    ):
        assert "is an input" in cli("segment", *words, "--force").stderr
    assert "--force" in cli("segment", "a.nii", "-o", "mask.nii").stderr
    assert "one slice" in cli("segment", "a.nii", "-o", "b.png").stderr
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.nii")}
    assert cli("segment", "a.nii", "-o", "mask.nii", "--force").exit_code == 0


@pytest.mark.parametrize(
    "words",
    ["-k 256", "-o b.jpg", "a.nii -o b.nii", "--smooth nan", "--masks", "a.nii --save w.kmeans"],
)
def test_wrong_usage(cli, words):
    assert cli("segment", "a.nii", *words.split()).exit_code == 2


def test_apply_labels_another_scan_with_the_saved_centres(cli):
    save_nifti("b.nii", tissues(seed=4) * 2)
    (saved,) = answers(
        cli("segment", "a.nii", "--ignore-background", "--save", "w.kmeans", "--json")
    )
    (applied,) = answers(cli("apply", "w.kmeans", "b.nii", "-o", "out.nii", "--json"))
    assert applied["centers"] == saved["centers"]
    values = tissues(seed=4) * 2
    assert np.array_equal(load_nifti("out.nii"), nearest(values, saved) * (values > 0))


def test_saved_channels_go_with_their_own_scan_alone(cli):
    save_nifti("b.nii", tissues(seed=4))
    (saved,) = answers(
        cli("segment", "a.nii", "b.nii", "--channels", "--save", "w.kmeans", "--json")
    )
    assert len(saved["centers"][0]) == 2
    assert answers(cli("apply", "w.kmeans", "a.nii", "--json"))[0]["sizes"] == saved["sizes"]
    assert "another scan" in cli("apply", "w.kmeans", "b.nii").stderr


TWO = np.where(np.random.default_rng(0).random((30, 40)) < 0.25, 1000, 3000)
BANDS = np.stack([TWO + band for band in range(5)]).astype("u2")


@pytest.mark.parametrize(
    ("values", "how", "centers"),
    [
        ((TWO // 1000 - 2).astype("i1"), {}, [[-1], [1]]),
        (TWO.astype("f2"), {}, [[1000], [3000]]),
        (TWO.astype("u2"), {"compression": "jpeg2000"}, [[1000], [3000]]),
        (TWO.astype("u2"), {"photometric": "miniswhite"}, [[3000], [1000]]),
        (
            np.vstack([TWO, TWO * 0 - 9999]).astype("f4"),
            {"extratags": [(42113, "s", 0, "-9999")]},
            [[1000], [3000]],
        ),
        (
            BANDS[:3],
            {"photometric": "rgb", "planarconfig": "separate"},
            np.add.outer([1000, 3000], range(3)),
        ),
        (
            BANDS,
            {"photometric": "minisblack", "planarconfig": "separate"},
            np.add.outer([1000, 3000], range(5)),
        ),
        (
            np.dstack(BANDS[:2]),
            {"photometric": "minisblack", "planarconfig": "contig"},
            np.add.outer([1000, 3000], range(2)),
        ),
    ],
)
def test_an_instruments_tiff_gives_its_true_values(cli, tmp_path, values, how, centers):
    tifffile.imwrite(tmp_path / "a.tif", values, **how)
    done = cli("segment", tmp_path / "a.tif", "-k", 2, "--json")
    np.testing.assert_allclose(json.loads(done.stdout)["centers"], centers)


@pytest.mark.parametrize("values", [TWO, np.stack([TWO] * 6)])
def test_an_array_is_segmented(cli, tmp_path, values):
    np.save(tmp_path / "a.npy", values)
    done = cli("segment", tmp_path / "a.npy", "-k", 2, "--json")
    assert json.loads(done.stdout)["centers"] == [[1000], [3000]]


def test_corrections_match_python_and_apply_repeats_them(cli):
    values, other = (head(noise=8, shading=0.4 * sign)[0] for sign in (1, -1))
    save_nifti("t1.nii", values)
    flags = ("-k", 3, "--correct-shading", "--denoise", "--ignore-background", "--merge", "2,3")
    answers(
        cli(
            "segment",
            "t1.nii",
            *flags,
            "-o",
            "l.nii",
            "--field",
            "f.tif",
            "--save",
            "w.kmeans",
            "--json",
        )
    )
    found = ks.segment("t1.nii", 3, True, True, ignore_background=True, merge=[(2, 3)])
    assert np.array_equal(load_nifti("l.nii"), found.labels)
    assert np.array_equal(tifffile.imread("f.tif"), found.field)
    answers(cli("apply", "w.kmeans", "t1.nii", "-o", "again.nii", "--json"))
    assert np.array_equal(load_nifti("again.nii"), found.labels)
    answers(cli("apply", "w.kmeans", save_nifti("other.nii", other), "-o", "o.nii", "--json"))
    assert (load_nifti("o.nii") == np.minimum(head()[1], 2)).mean() > 0.99


def test_objects_for_one_picture_a_batch_and_apply(cli, tmp_path):
    truth = balls((60, 90), [(20, 20), (20, 40), (42, 70)], 11)
    for name, count in (("three.png", 3), ("two.png", 2)):
        Image.fromarray(np.where((truth > 0) & (truth <= count), 200, 30).astype("u1")).save(name)
    outputs = ("--object-map", "map.png", "--cut-out", "cut.png", "--stats", "s.csv")
    done = cli(
        "segment", "three.png", *outputs, "--pixel-size", "2", "--save", "w.kmeans", "--json"
    )
    assert [answers(done)[0][field] for field in ("k", "objects")] == [2, 3]
    assert (np.array(Image.open("map.png")) != truth).sum() < 12
    assert np.array_equal(np.array(Image.open("cut.png"))[..., 3], 255 * (truth > 0))

    def rows(name):
        return list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))

    pixels, bright = np.count_nonzero(truth), rows("s.csv")[1]
    assert [float(bright[name]) for name in ("count", "area_mm2", "objects")] == [
        pixels,
        4 * pixels,
        3,
    ]
    answers(cli("segment", "three.png", "two.png", "--objects", "all.csv", "--json"))
    assert [row["object"] for row in rows("all.csv")] == list("12312")
    answers(cli("apply", "w.kmeans", "two.png", "-o", "out/", "--json"))
    assert len(rows("out/two-objects.csv")) == np.max(Image.open("out/two-object-map.tif")) == 2


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        (("-k", 2, "--objects-in", 3), "no cluster 3"),
        (("--merge", "1,9"), "from 1 to 4"),
        (("--merge", "one"), "such as 2,3"),
        (("--pixel-size", "big"), "such as 0.5 mm"),
    ],
)
def test_bad_choices_write_nothing(cli, tmp_path, flags, why):
    done = cli("segment", "a.nii", "-o", "out.nii", *flags)
    assert done.exit_code
    assert why in done.stderr
    assert not (tmp_path / "out.nii").exists()


def test_version_1_work_keeps_the_darkest_value_rule(cli):
    values = load_nifti(save_nifti("noisy.nii", head((12, 20, 20), noise=6)[0]))
    saved = Path(__file__).parents[1] / "jobs/saved/v1-segment-background.kmeans"
    answers(cli("apply", saved, "noisy.nii", "-o", "old.nii", "--json"))
    assert np.array_equal(load_nifti("old.nii") > 0, values > values.min())
