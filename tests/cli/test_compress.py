import colorsys
import json
import os

import numpy as np
import pytest
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

import kmeans_studio as ks
from kmeans_studio.files.images.read import read_picture
from kmeans_studio.files.palette import read_palette
from kmeans_studio.jobs.samples.pictures import balloons

PIXELS = balloons(96)


def put(path, pixels=PIXELS, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def rgb(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def colours(path):
    return {"#" + row.tobytes().hex() for row in np.unique(rgb(path).reshape(-1, 3), axis=0)}


def reports(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def photo(tmp_path):
    return put(tmp_path / "dusk.png")


@pytest.mark.parametrize("textbook", [False, True])
def test_writes_beside_the_input_what_python_gives(cli, photo, textbook):
    (report,) = reports(cli("compress", photo, "--json", *["--textbook"] * textbook))
    output = photo.with_name("dusk-k16.png")
    expected = ks.quantize(PIXELS, 16, textbook=textbook)
    assert np.array_equal(rgb(output), expected.palette[expected.indices])
    assert report["output"] == str(output)
    assert (report["bytes"], report["source_bytes"]) == (
        output.stat().st_size,
        photo.stat().st_size,
    )
    assert set(report["palette"]) == colours(output)
    error = ((rgb(output) - PIXELS.astype(float)) ** 2).mean()
    assert report["psnr"] == pytest.approx(10 * np.log10(255**2 / error), abs=0.01)


def test_replaces_only_with_force_and_never_an_input(cli, photo):
    before, output = photo.read_bytes(), photo.with_name("dusk-k16.png")
    output.write_text("mine")
    refused = cli("compress", photo)
    assert (refused.exit_code, output.read_text()) == (1, "mine")
    assert "--force" in refused.stderr
    assert cli("compress", photo, "--force").exit_code == 0
    assert cli("compress", photo, "-o", photo, "--force").exit_code == 1
    assert photo.read_bytes() == before


def test_a_batch_survives_bad_files_and_equal_names(cli, tmp_path):
    put(tmp_path / "in/a.png")
    put(tmp_path / "in/A.JPG", PIXELS[:50])
    put(tmp_path / "in/deeper/a.png", PIXELS[:20])
    (tmp_path / "in/0 bad.png").write_text("no picture")
    (tmp_path / "in/._a.png").write_text("left by macOS")
    (tmp_path / "in/notes.txt").write_text("no picture either")
    result = cli("compress", tmp_path / "in", "-o", tmp_path / "out", "--json")
    assert (result.exit_code, result.stderr.count("Error")) == (1, 1)
    assert "0 bad.png" in result.stderr
    assert "3 of 4 done" in result.stderr
    assert sorted(len(rgb(path)) for path in (tmp_path / "out").iterdir()) == [20, 50, 96]


@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
def test_a_folder_can_be_done_again(cli, photo, kind):
    for _ in range(2):
        result = cli("compress", photo.parent, "--force", "--format", kind)
        assert result.exit_code == 0
    assert f"earlier batch: dusk-k16.{kind}" in result.stderr
    assert sorted(path.name for path in photo.parent.iterdir()) == [f"dusk-k16.{kind}", "dusk.png"]


@pytest.mark.parametrize("name", ["peak-k2.jpg", "peak-k2.png", "peak-k2.gif", "peak-k2.webp"])
def test_a_photo_that_is_only_named_like_a_result_is_compressed(cli, tmp_path, name):
    put(tmp_path / "peak.jpg")
    put(tmp_path / name)
    assert cli("compress", tmp_path).exit_code == 0
    assert len(colours(tmp_path / "peak-k2-k16.png")) == 16


def test_a_forced_batch_looks_at_each_file_a_few_times(cli, tmp_path, monkeypatch):
    for number in range(60):
        put(tmp_path / f"{number}.png", PIXELS[:4, :4])
    cli("compress", tmp_path)
    looks, stat = [], os.stat
    monkeypatch.setattr(
        os, "stat", lambda path, **more: (looks.append(path), stat(path, **more))[1]
    )
    assert cli("compress", tmp_path, "--force").exit_code == 0
    assert 0 < sum(str(path) == str(tmp_path / "0.png") for path in looks) < 20


def test_a_batch_never_replaces_an_input_under_another_name(cli, photo, tmp_path):
    other = put(tmp_path / "other.png", PIXELS[:9])
    (tmp_path / "dusk-k16.png").symlink_to(other)
    assert "is an input" in cli("compress", photo, other, "--force").stderr
    assert np.array_equal(rgb(other), PIXELS[:9])


def test_an_empty_folder_says_so(cli, tmp_path):
    result = cli("compress", tmp_path)
    assert result.exit_code == 1
    assert "no pictures" in result.stderr


def test_shared_palette_is_exported_and_reused(cli, photo, tmp_path):
    other, gpl = put(tmp_path / "other.png", 255 - PIXELS), tmp_path / "both.gpl"
    words = ("-k", 8, "--shared-palette", "--export-palette", gpl, "--json")
    first, second = reports(cli("compress", photo, other, *words))
    assert first["palette"] == second["palette"] == list(read_palette(gpl))
    cli("compress", other, "--palette", gpl, "-o", tmp_path / "again.png")
    assert np.array_equal(rgb(tmp_path / "again.png"), rgb(second["output"]))


def test_keep_and_resize(cli, photo, tmp_path):
    marked = PIXELS.copy()
    marked[:12, :12] = (230, 0, 120)
    output = tmp_path / "new/small.png"
    words = ("-k", 4, "--keep", "#E60078", "--max-side", 72, "-o", output)
    cli("compress", put(tmp_path / "marked.png", marked), *words)
    assert rgb(output).shape == (48, 72, 3)
    assert rgb(output)[2, 2].tolist() == [230, 0, 120]


@pytest.mark.parametrize("kind", ["gif", "webp"])
def test_other_formats_hold_the_same_pixels(cli, photo, kind):
    cli("compress", photo)
    cli("compress", photo, "--format", kind)
    with Image.open(photo.with_name(f"dusk-k16.{kind}")) as image:
        assert image.format == kind.upper()
        assert np.array_equal(image.convert("RGB"), rgb(photo.with_name("dusk-k16.png")))


def test_max_size(cli, photo):
    (report,) = reports(cli("compress", photo, "--max-size", "2,5 kB", "--json"))
    assert 1800 < report["bytes"] <= 2500
    hopeless = cli("compress", photo, "--max-size", "50", "-o", photo.with_name("tiny.png"))
    assert hopeless.exit_code == 1
    assert not photo.with_name("tiny.png").exists()


def test_an_array_is_a_picture(cli, photo, tmp_path):
    np.save(tmp_path / "array.npy", PIXELS / 255)
    assert cli("compress", photo, tmp_path / "array.npy").exit_code == 0
    assert np.array_equal(rgb(tmp_path / "array-k16.png"), rgb(tmp_path / "dusk-k16.png"))


def test_given_centres(cli, photo):
    words = ("--textbook", "--init", "250,250,250;9,9,9", "--max-iter", 0, "--json")
    assert reports(cli("compress", photo, *words))[0]["palette"] == ["#fafafa", "#090909"]


def test_growth_is_said_and_metadata_left_behind(cli, tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "Secret camera"
    source = put(tmp_path / "a.jpg", exif=exif, quality=10)
    assert "larger than the source" in cli("compress", source, "-k", 256).stderr
    assert b"Secret" not in (tmp_path / "a-k256.png").read_bytes()


def test_saved_work_applies_to_another_picture(cli, photo, tmp_path):
    (report,) = reports(cli("compress", photo, "-k", 5, "--save", tmp_path / "w.kmeans", "--json"))
    other = put(tmp_path / "other.png", PIXELS[::-1])
    assert cli("apply", tmp_path / "w.kmeans", other, "-o", tmp_path / "o.png").exit_code == 0
    assert colours(tmp_path / "o.png") == set(report["palette"])


@pytest.mark.parametrize(
    "words",
    [
        ["-k", 257],
        ["--dither", 2],
        ["--quality", 101],
        ["--quality", 70, "--max-size", "9KB"],
        ["--accents", "--textbook"],
        ["--keep", "pinkish"],
        ["--max-size", "small"],
        ["-o", "out.jpg"],
        ["-o", "out.png", "--save", "out.png"],
        ["--textbook", "--dither", 1],
        ["second.png", "-o", "out.png"],
    ],
)
def test_wrong_usage(cli, photo, words):
    assert cli("compress", photo, *words).exit_code == 2


def test_every_real_picture(cli, data, tmp_path):
    sources = [path for path in (data / "images").rglob("*") if path.is_file()]
    result = cli("compress", data / "images", "-o", tmp_path, "-k", 64, "--json")
    assert result.exit_code == 0, result.stderr
    assert len(reports(result)) == len(list(tmp_path.iterdir())) == len(sources)
    for report in reports(result):
        with Image.open(report["output"]) as image:
            assert image.mode == "P"
        assert report["psnr"] is None or report["psnr"] > 20, report["input"]
    turned = read_picture(tmp_path / "Landscape_6-k64.png")
    assert turned.pixels.shape[:2] == (1200, 1800)


@pytest.mark.parametrize("words", [[], ["--pattern", "none"], ["--format", "webp"]])
@pytest.mark.parametrize("quality", [40, 70])
def test_a_quality_is_reached(cli, photo, quality, words):
    (report,) = reports(cli("compress", photo, "--quality", quality, "--json", *words))
    score = compute_ssimulacra2(photo, report["output"])
    assert quality - 3 <= score <= quality + 6
    assert report["quality"] == pytest.approx(score, abs=0.1)


def test_no_plain_k_reaches_a_quality_in_fewer_bytes(cli, photo):
    (aimed,) = reports(cli("compress", photo, "--quality", 70, "--json"))
    plain = [ks.quantize(PIXELS, k) for k in (16, 24, 32, 48, 64, 128, 256)]
    assert aimed["bytes"] <= min(len(each.encode()) for each in plain if each.score >= 70)


def test_a_quality_out_of_reach_writes_nothing(cli, photo):
    result = cli("compress", photo, "--quality", 90, "-k", 4)
    assert result.exit_code == 1
    assert "allow more colours" in result.stderr
    assert list(photo.parent.iterdir()) == [photo]


def test_a_gifs_quality_counts_its_hard_edges(cli, tmp_path):
    fading = np.dstack([PIXELS * 0, np.tile(np.linspace(0, 255, 144).astype(np.uint8), (96, 1))])
    source = put(tmp_path / "fading.png", fading)
    assert cli("compress", source, "--quality", 50).exit_code == 0
    assert "the best scores" in cli("compress", source, "--quality", 50, "--format", "gif").stderr


@pytest.mark.parametrize("suffix", [".css", ".json", ".png"])
def test_the_palette_as_the_product(cli, photo, suffix):
    target = photo.with_name(f"palette{suffix}")
    (report,) = reports(cli("compress", photo, "-k", 10, "--export-palette", target, "--json"))
    if suffix == ".png":
        tiles = rgb(target)[60::150, 60::120].reshape(-1, 3)[:10]
        assert ["#" + tile.tobytes().hex() for tile in tiles] == report["palette"]
    else:
        assert list(read_palette(target)) == report["palette"]
    ks.quantize(photo, 10).export("palette", again := photo.with_name(f"again{suffix}"))
    assert again.read_bytes() == target.read_bytes()


def test_python_never_replaces_the_file_that_it_read(photo):
    with pytest.raises(ValueError, match="is an input"):
        ks.quantize(photo).save(photo)


def test_each_of_five_hats_gets_a_swatch(cli, data, tmp_path):
    source = data / "kodak/kodim03.png"
    (report,) = reports(cli("compress", source, "-k", 6, "--accents", "-o", tmp_path, "--json"))
    hats = [(190, 130), (390, 210), (500, 265), (595, 305), (680, 345)]
    hsv = np.array([colorsys.rgb_to_hsv(*bytes.fromhex(each[1:])) for each in report["palette"]])
    # The nearest two hats are 25 degrees apart, so no swatch can serve both.
    for x, y in hats:
        hue = colorsys.rgb_to_hsv(*rgb(source)[y - 9 : y + 9, x - 9 : x + 9].mean((0, 1)))[0]
        assert (abs((hsv[hsv[:, 1] > 0.4, 0] - hue + 0.5) % 1 - 0.5) < 12 / 360).any(), (x, y)


@pytest.mark.parametrize("zoom", [1, 6])
def test_pixel_art_is_shrunk_without_new_colours(cli, tmp_path, zoom):
    art = (balloons(40) // 128 * 200).repeat(zoom, 0).repeat(zoom, 1)
    cli("compress", put(tmp_path / "art.png", art), "--max-side", 45, "-k", 256)
    assert colours(tmp_path / "art-k256.png") <= colours(tmp_path / "art.png")


def test_a_dithered_photo_is_still_averaged(cli, tmp_path):
    Image.fromarray(PIXELS).convert("1").save(tmp_path / "dots.png")
    cli("compress", tmp_path / "dots.png", "--max-side", 45)
    assert len(colours(tmp_path / "dots-k16.png")) == 16
