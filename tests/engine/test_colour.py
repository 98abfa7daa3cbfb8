import cv2
import numpy as np
import pytest

from kmeans_studio.engine.colour import CIELAB, LOOKS, OKLAB, RGB
from kmeans_studio.engine.palette.points import to_colours, to_planes, to_points

COLOURS = np.random.default_rng(0).integers(0, 256, (2000, 4), np.uint8)


def test_oklab_matches_the_published_primaries():
    expected = [[0.62796, 0.22486, 0.12585], [0.45201, -0.03246, -0.31153], [1, 0, 0]]
    found = OKLAB.from_srgb([[255, 0, 0], [0, 0, 255], [255, 255, 255]])
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_cielab_matches_opencv():
    expected = cv2.cvtColor(COLOURS[None, :, :3] / np.float32(255), cv2.COLOR_RGB2Lab)[0]
    np.testing.assert_allclose(CIELAB.from_srgb(COLOURS[:, :3]), expected, atol=0.6)


@pytest.mark.parametrize("space", [RGB, OKLAB, CIELAB, LOOKS])
def test_visible_colours_come_back(space):
    colours = COLOURS[COLOURS[:, 3] > 0]
    np.testing.assert_allclose(to_colours(space, to_points(space, colours)), colours, atol=1e-6)


@pytest.mark.parametrize("space", [RGB, LOOKS])
def test_the_quick_conversion_agrees_with_the_exact_one(space):
    np.testing.assert_allclose(
        to_planes(space, COLOURS[None])[0].T, to_points(space, COLOURS), atol=0.05
    )
