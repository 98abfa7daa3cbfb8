import numpy as np
import pytest
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

from kmeans_studio.engine.palette.ssimulacra2 import ssimulacra2


def scene(height, width):
    rng = np.random.default_rng(height)
    blobs = Image.fromarray(rng.integers(0, 256, (5, 7, 3), np.uint8))
    smooth = np.asarray(blobs.resize((width, height), Image.Resampling.BICUBIC))
    return (smooth + rng.normal(0, 3, smooth.shape)).clip(0, 255).astype(np.uint8)


def posterised(pixels, step):
    return pixels // step * step + step // 2


@pytest.fixture
def reference(tmp_path):
    def score(original, changed):
        Image.fromarray(original).save(tmp_path / "a.png")
        Image.fromarray(changed).save(tmp_path / "b.png")
        return compute_ssimulacra2(tmp_path / "a.png", tmp_path / "b.png")

    return score


@pytest.mark.parametrize("shape", [(8, 8), (33, 70), (131, 17), (259, 301)])
@pytest.mark.parametrize("step", [2, 8, 64])
def test_the_score_is_the_reference_implementations(reference, shape, step):
    original = scene(*shape)
    changed = posterised(original, step)
    assert ssimulacra2(original, changed) == pytest.approx(reference(original, changed), abs=0.05)


def test_an_unchanged_picture_scores_100():
    assert ssimulacra2(scene(40, 50), scene(40, 50)) == 100


def test_transparency_takes_the_worse_of_a_dark_and_a_light_backdrop(reference):
    original = np.dstack([scene(60, 80), np.tile(np.linspace(0, 255, 80).astype("u1"), (60, 1))])
    changed = original.copy()
    changed[..., 3] = posterised(original[..., 3], 32)

    def laid(pixels, grey):
        backdrop = Image.new("RGBA", (80, 60), (grey, grey, grey))
        return np.asarray(Image.alpha_composite(backdrop, Image.fromarray(pixels)))[..., :3]

    worse = min(reference(laid(original, grey), laid(changed, grey)) for grey in (26, 230))
    assert worse < 90
    assert ssimulacra2(original, changed) == pytest.approx(worse, abs=0.1)


def test_damage_shows_in_a_picture_too_small_for_the_method():
    assert ssimulacra2(scene(3, 5), posterised(scene(3, 5), 64)) < 90
