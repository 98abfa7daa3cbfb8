"""Kinds of fault that have been reported against other quantisers."""

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from kmeans_studio.files.images.read import read_picture
from kmeans_studio.jobs.samples.pictures import balloons
from tests.jobs.compress.helpers import quantized

every_dither = pytest.mark.parametrize("dither", ["diffusion", "ordered", "none"])


def soft_disc(colours):
    y, x = np.mgrid[: colours.shape[0], : colours.shape[1]]
    alpha = np.clip((44 - np.hypot(y - 48, x - 72)) * 12, 0, 255).astype(np.uint8)
    return np.dstack([colours, alpha])


def assert_alpha_extremes_stay(pixels, result):
    before, after = pixels[..., 3], result.pixels()[..., 3]
    assert (after[before == 0] == 0).all()
    assert (after[before == 255] == 255).all()


@pytest.mark.parametrize("k", [2, 3, 16, 256])
@pytest.mark.parametrize(
    "settings", [{}, {"dither": "ordered"}, {"dither": "none"}, {"textbook": True}, {"thrift": 99}]
)
def test_transparent_and_opaque_pixels_stay_so(k, settings):
    pixels = soft_disc(balloons(96))
    assert_alpha_extremes_stay(pixels, quantized(pixels, k, **settings))


def test_an_opaque_patch_in_dark_glass_gets_no_bright_entry():
    pixels = np.full((64, 64, 4), (230, 40, 40, 255), np.uint8)
    pixels[:32] = (90, 10, 10, 235)
    pixels[8:24, 8:24, 3] = 255
    assert quantized(pixels, 2).pixels()[16, 16, 0] < 110


@pytest.mark.parametrize("k", [2, 5, 64])
def test_they_stay_so_in_real_files(data, k):
    for path in sorted((data / "images" / "rgba").iterdir()):
        pixels = read_picture(path).pixels
        if pixels.shape[2] == 4:
            assert_alpha_extremes_stay(pixels, quantized(pixels, k))


def test_hidden_colours_take_no_entries():
    plain = soft_disc(balloons(96))
    noisy, hidden = plain.copy(), plain[..., 3] == 0
    plain[hidden] = 0
    noisy[hidden, :3] = np.random.default_rng(0).integers(0, 256, (hidden.sum(), 3))
    first, second = quantized(plain), quantized(noisy)
    assert (second.palette[:, 3] == 0).sum() == 1
    seen = first.pixels()[..., 3] > 0
    np.testing.assert_array_equal(first.pixels()[seen], second.pixels()[seen])


@pytest.mark.parametrize("max_side", [None, 60])
def test_soft_edges_get_no_dark_fringe(max_side):
    pixels = soft_disc(np.full((96, 144, 3), (250, 220, 120), np.uint8))
    pixels[pixels[..., 3] == 0] = 0
    shown = quantized(pixels, 6, max_side=max_side).pixels()
    assert np.abs(shown[shown[..., 3] > 0, :3] - (250, 220, 120)).max() <= 4


@every_dither
@pytest.mark.parametrize(("count", "k"), [(1, 16), (2, 2), (16, 16), (200, 256), (256, 256)])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("levels", [7, 256])
def test_a_picture_with_k_colours_or_fewer_is_identical(dither, count, k, channels, levels):
    random = np.random.default_rng(count)
    colours = random.integers(0, levels, (count, channels), np.uint8)
    colours[:, 3:] |= 1
    colours[0, 3:] = 0
    pixels = colours[random.integers(0, count, (50, 60))]
    np.testing.assert_array_equal(quantized(pixels, k, dither=dither).pixels(), pixels)


@every_dither
@pytest.mark.parametrize("k", [4, 32])
def test_flat_areas_stay_flat(dither, k):
    pixels = balloons(200)
    areas = [np.s_[y : y + 21, x : x + 23] for y in (9, 115) for x in range(5, 270, 31)]
    for area, colour in zip(areas, np.random.default_rng(1).integers(0, 256, (18, 3)), strict=True):
        pixels[area] = colour
    indices = quantized(pixels, k, dither=dither, strength=1.0).indices
    assert [len(np.unique(indices[area])) for area in areas] == [1] * 18


@every_dither
@pytest.mark.parametrize("k", [2, 8, 64])
@pytest.mark.parametrize("level", [0, 255])
def test_pure_backgrounds_stay_pure(dither, k, level):
    disc = soft_disc(balloons(96))
    cover = disc[..., 3:] / 255
    pixels = np.rint(disc[..., :3] * cover + level * (1 - cover)).astype(np.uint8)
    assert (quantized(pixels, k, dither=dither).pixels()[disc[..., 3] == 0] == level).all()


@pytest.mark.parametrize("noise", [0, 4])
@pytest.mark.parametrize(
    ("name", "colour"),
    [("05", (230, 0, 120)), ("23", (255, 0, 255)), ("14", (0, 255, 255)), ("03", (20, 40, 230))],
)
def test_a_small_vivid_mark_survives(data, name, colour, noise):
    pixels = read_picture(data / "kodak" / f"kodim{name}.png").pixels.copy()
    mark = np.s_[201:215, 301:315]
    pixels[mark] = np.clip(np.random.default_rng(0).normal(colour, noise, (14, 14, 3)), 0, 255)
    assert np.abs(quantized(pixels, 32).pixels()[mark].astype(int) - colour).max() <= 8


@pytest.mark.parametrize("source", ["in.jpg", "in.png"])
@pytest.mark.parametrize("output", ["out.png", "out.gif", "out.webp"])
def test_no_metadata_reaches_the_output(cli, tmp_path, source, output):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010F] = "SECRET camera"
    exif.get_ifd(0x8825)[0x1B] = b"SECRET place"
    text.add_text("Author", "SECRET name")
    Image.fromarray(balloons(32)).save(tmp_path / source, exif=exif, pnginfo=text, comment="SECRET")
    assert b"SECRET place" in (tmp_path / source).read_bytes()
    assert cli("compress", tmp_path / source, "-o", tmp_path / output).exit_code == 0
    assert b"SECRET" not in (tmp_path / output).read_bytes()
    with Image.open(tmp_path / output) as saved:
        assert not {"exif", "xmp", "comment", "icc_profile"} & set(saved.info)
