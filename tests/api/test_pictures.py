import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import kmeans_studio as ks
from kmeans_studio.jobs.samples.pictures import balloons


def test_a_photo_exports_with_exactly_its_sixteen_colours(data, tmp_path):
    pixels = np.asarray(Image.open(data / "course" / "bird_small.png").convert("RGB"))
    picture = ks.quantize(pixels, 16)
    picture.save(str(tmp_path / "bird.png"))
    with Image.open(tmp_path / "bird.png") as saved:
        assert (saved.mode, saved.size, len(saved.getpalette())) == ("P", (128, 128), 48)
        assert len(saved.convert("RGB").getcolors()) == 16
        np.testing.assert_array_equal(saved.convert("RGB"), picture.palette[picture.indices])


@pytest.mark.parametrize("seed", [0, 5])
def test_textbook_is_ten_plain_lloyd_steps(seed):
    pixels = balloons(96)
    points = pixels.reshape(-1, 3)
    centers = next(ks.iterate(points, 16, init="random", seed=seed)).centers

    def nearest():
        return ((points[:, None] - centers) ** 2).sum(2).argmin(1)

    for _ in range(10):
        labels = nearest()
        centers = np.array([points[labels == j].mean(0) for j in range(16)])
    picture = ks.quantize(pixels, 16, textbook=True, seed=seed)
    np.testing.assert_array_equal(picture.pixels().reshape(-1, 3), np.rint(centers)[nearest()])


def test_the_same_call_gives_the_same_picture_numbered_dark_to_bright():
    first, second = (ks.quantize(balloons(300)[..., [1, 1, 1]], 8) for _ in range(2))
    assert first.encode() == second.encode()
    assert (np.diff(first.palette[:, 0].astype(int)) > 0).all()
    assert (first.palette == first.palette[:, :1]).all()


def test_psnr_shares_and_error_map_match_numpy():
    pixels = balloons(96)
    picture = ks.quantize(pixels, 12)
    squares = (picture.pixels() - pixels.astype(float)) ** 2
    assert picture.psnr == pytest.approx(10 * np.log10(255**2 / squares.mean()))
    np.testing.assert_array_equal(picture.error_map(), np.ceil(np.sqrt(squares.mean(2))))
    np.testing.assert_allclose(picture.shares * 96 * 144, np.bincount(picture.indices.ravel()))


@given(
    st.integers(1, 20),
    st.integers(1, 20),
    st.sampled_from([3, 4]),
    st.sampled_from([1, 2, 7, 256]),
    st.sampled_from([None, 0, 0.01, 1]),
    st.booleans(),
)
def test_any_shape_gives_valid_indices(height, width, channels, k, dither, textbook):
    pixels = np.random.default_rng(k).integers(0, 256, (width, height, channels), np.uint8)
    picture = ks.quantize(pixels.transpose(1, 0, 2) | 1, k, dither, textbook)
    assert picture.indices.shape == (height, width)
    assert picture.indices.max() < len(picture.palette) <= k
    assert picture.palette.shape[1] == channels


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"pixels": np.zeros((4, 4, 3))}, "uint8"),
        ({"pixels": np.zeros((4, 4), np.uint8)}, "shape"),
        ({"pixels": np.zeros((0, 4, 3), np.uint8)}, "shape"),
        ({"k": 0}, "1 to 256"),
        ({"k": 257}, "1 to 256"),
        ({"k": 2.5}, "whole number"),
        ({"dither": 2}, "0 to 1"),
        ({"dither": float("nan")}, "0 to 1"),
        ({"dither": "yes"}, "0 to 1"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_arguments_name_the_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        ks.quantize(**{"pixels": balloons(16), "k": 4, **changes})


def test_a_seed_gives_a_picture_the_start_that_it_gave_in_version_1(data):
    pixels = np.asarray(Image.open(data / "course" / "bird_small.png").convert("RGB"))
    assert ks.quantize(pixels, 16, textbook=True).psnr == pytest.approx(25.37, abs=0.01)
    for init, inertia in (("random", 1.60952e7), ("k-means++", 1.51225e7)):
        result = ks.fit(pixels.reshape(-1, 3), 8, init=init, max_iter=10)
        assert result.inertia == pytest.approx(inertia, rel=1e-5)
