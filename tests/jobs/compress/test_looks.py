"""Faults that a score forgives and eyes don't, all under the default settings."""

import io
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter, uniform_filter

import kmeans_studio as ks
from kmeans_studio.engine.palette.ssimulacra2 import ssimulacra2
from kmeans_studio.jobs.samples.pictures import balloons

BORDER, GRID = (213, 217, 226), (231, 231, 231)


def read(source, mode="RGB"):
    return np.asarray(Image.open(source).convert(mode))


def pngquant(path, k):
    if not shutil.which("pngquant"):
        pytest.skip("pngquant is not installed")
    return subprocess.check_output(["pngquant", str(k), "-"], input=path.read_bytes())


def streaks(original, result):
    """About 1 for even grain, and more where the error of smooth parts lines up in rows."""
    grey, error = original.mean(2), result - original.astype(float)
    smooth = uniform_filter(grey**2, 9) - uniform_filter(grey, 9) ** 2 < 16
    error -= uniform_filter(error, 9, axes=(0, 1))
    along, down = (uniform_filter(error, 15, axes=axis)[smooth].std() for axis in (1, 0))
    return along / down


def page(paper, line):
    """Ruled paper with a photo and smoothed grey text on it."""
    pixels = np.full((300, 480, 3), paper, np.uint8)
    pixels[10::48], pixels[:, 7::96] = line, line
    pixels[20:140, 280:460] = balloons(120)
    for y in range(40, 300, 48):
        cv2.putText(pixels, "Grey words, 0123", (16, y), 0, 0.6, (90, 90, 90), 1, cv2.LINE_AA)
    return pixels


@pytest.mark.parametrize("k", [16, 64])
def test_a_gradient_gets_no_scan_lines(k):
    y, x = np.mgrid[:200, :400]
    sky = np.dstack([90 + y * 0.4, 150 + y * 0.25 + x * 0.02, 230 - x * 0.03])
    sky += np.random.default_rng(0).normal(0, 0.7, sky.shape)
    pixels = np.vstack([sky.astype(np.uint8), balloons(267)[167:]])
    assert streaks(pixels, ks.quantize(pixels, k).pixels()) < 1.25


@pytest.mark.parametrize("k", [64, 256])
def test_a_real_sky_gets_no_scan_lines(data, k):
    path = data / "cases" / "sky.png"
    pixels, theirs = read(path), read(io.BytesIO(pngquant(path, k)))
    allowed = 1.25 * max(1, streaks(pixels, theirs))
    assert streaks(pixels, ks.quantize(pixels, k).pixels()) < allowed


def test_skin_keeps_its_hue(data):
    path = data / "kodak" / "kodim04.png"
    pixels = read(path)

    def patchiness(result):
        before, after = (
            cv2.cvtColor(p / np.float32(255), cv2.COLOR_RGB2Lab) for p in (pixels, result)
        )
        return gaussian_filter((after - before)[280:520, 140:400, 1], 2).std()

    theirs = read(io.BytesIO(pngquant(path, 256)))
    assert patchiness(ks.quantize(pixels, 256).pixels()) < 0.85 * patchiness(theirs)


@pytest.mark.parametrize(
    ("name", "k"), [("kodak/kodim08", 256), ("kodak/kodim22", 16), ("screens/graph", 64)]
)
def test_no_worse_than_pngquant_in_a_smaller_file(data, name, k):
    path = data / f"{name}.png"
    pixels, theirs = read(path), pngquant(path, k)
    ours = ks.quantize(pixels, k)
    assert ssimulacra2(pixels, ours.pixels()) > ssimulacra2(pixels, read(io.BytesIO(theirs))) - 1
    assert len(ours.encode()) < len(theirs)


@pytest.mark.parametrize(("paper", "line"), [(255, BORDER), (255, GRID), (30, (52, 52, 52))])
def test_faint_lines_stay_whole(paper, line):
    pixels = page(paper, line)
    shown = np.unique(ks.quantize(pixels, 16).pixels()[(pixels == line).all(2)], axis=0)
    assert len(shown) == 1
    assert np.abs(shown[0].astype(int) - line).max() <= 6


@pytest.mark.parametrize("k", [8, 64])
def test_black_lines_stay_black(k):
    pixels = page(255, 0)
    assert not ks.quantize(pixels, k).pixels()[10::48, :8].any()


def test_grey_text_stays_grey():
    pixels = page(255, GRID)
    text = ks.quantize(pixels, 16).pixels()[:, :270]
    assert np.ptp(text[pixels[:, :270, 0] < 220], axis=1).mean() < 4


def test_a_little_text_beside_a_large_photo_keeps_its_colour():
    ink, pixels = (31, 36, 50), np.full((360, 480, 3), 245, np.uint8)
    pixels[:320] = balloons(320)
    cv2.putText(pixels, "A caption of few words", (8, 346), 0, 0.6, ink, 2, cv2.LINE_AA)
    shown = ks.quantize(pixels, 16).pixels()[(pixels == ink).all(2)]
    assert np.abs(np.median(shown, 0) - ink).max() <= 10


def test_a_real_screenshot_keeps_its_borders_and_a_chart_its_grid(data):
    for name, line in (("ui", BORDER), ("chart", GRID)):
        pixels = read(data / "cases" / f"{name}.png")
        shown = ks.quantize(pixels, 16).pixels()[(pixels == line).all(2)]
        assert len(shown) > 1000
        assert np.abs(shown.astype(int) - line).max() <= 6


def test_a_soft_shadow_gets_no_rings():
    icon = np.zeros((200, 200, 4), np.uint8)
    icon[50:150, 50:150, 3] = 130
    icon[..., 3] = gaussian_filter(icon[..., 3], 14)
    icon[55:145, 55:145] = np.dstack([balloons(90)[:, :90], np.full((90, 90), 255)])
    error = ks.quantize(icon, 16).pixels()[..., 3] - icon[..., 3].astype(float)
    # Along a ring, the error does not cancel.
    sides = error[80:120, 20:52].mean(0), error[20:52, 80:120].mean(1)
    assert max(side.std() for side in sides) < 2.5
