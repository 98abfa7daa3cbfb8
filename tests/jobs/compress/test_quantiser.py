import gc
import json
import weakref
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from kmeans_studio import progress
from kmeans_studio.engine.colour import LOOKS
from kmeans_studio.engine.run import snapshots
from kmeans_studio.errors import InputError
from kmeans_studio.jobs.compress.batch import shared_palette
from kmeans_studio.jobs.compress.fit import fit_size
from kmeans_studio.jobs.compress.problem import prepare
from kmeans_studio.jobs.compress.result import compress, finish, preview
from kmeans_studio.jobs.compress.settings import DEFAULT_RUN, Settings
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.samples.pictures import balloons
from tests.jobs.compress.helpers import picture_of, problem_of, quantized

PHOTO = balloons(160)
RAMP = np.tile(np.linspace(40, 200, 480).astype(np.uint8)[None, :, None], (300, 1, 3))
GREYS = ("#202020", "#606060", "#a0a0a0", "#e0e0e0")


def drift(result):
    """Error as seen from afar, in each pixel."""
    return np.abs(gaussian_filter(result.pixels() - result.original.astype(float), (3, 3, 0)))


def test_without_dithering_each_pixel_gets_its_nearest_entry():
    result = quantized(PHOTO, dither="none")
    gaps = LOOKS.from_srgb(PHOTO)[:, :, None] - LOOKS.from_srgb(result.palette)
    distances = np.linalg.norm(gaps, axis=3)
    chosen = np.take_along_axis(distances, result.indices[..., None], 2)[..., 0]
    np.testing.assert_allclose(chosen, distances.min(2), atol=0.05)
    np.testing.assert_array_equal(quantized(PHOTO, strength=0).indices, result.indices)


@pytest.mark.parametrize("dither", ["diffusion", "ordered"])
def test_stronger_dithering_hides_more_banding(dither):
    none, half, full = (
        drift(quantized(RAMP, palette=GREYS, dither=dither, strength=strength)).mean()
        for strength in (0, 0.5, 1)
    )
    assert none > half > full
    assert full < none / 5


def test_a_large_palette_of_one_lightness_is_searched_whole():
    angles = np.linspace(0, 2 * np.pi, 600)
    ring = np.stack([np.full(600, 130), 35 * np.cos(angles), 50 * np.sin(angles)], 1)
    pixels = np.tile(np.rint(LOOKS.to_srgb(ring).clip(0, 255)).astype(np.uint8), (40, 1, 1))
    assert quantized(pixels, 200).error_map().max() <= 8


def test_a_fading_shadow_is_dithered():
    shadow = np.dstack([RAMP * 0, RAMP[..., 0]])
    plain, dithered = (drift(quantized(shadow, 5, strength=s))[..., 3].mean() for s in (0, 0.8))
    assert dithered < plain / 1.5


def test_strips_leave_no_seam():
    by_row = drift(quantized(RAMP, palette=GREYS)).mean((1, 2))[20:-20]
    assert by_row.max() < 1.25 * np.median(by_row)


def test_thrift_saves_bytes():
    none, usual, much = (len(quantized(PHOTO, 64, thrift=thrift).encode()) for thrift in (0, 1, 4))
    assert much < usual < 0.8 * none


@pytest.mark.parametrize("settings", [{}, {"dither": "ordered"}, {"textbook": True}])
def test_kept_colours_survive_exactly(settings):
    pixels = PHOTO.copy()
    pixels[::17, ::13] = (120, 90, 170)
    result = quantized(pixels, 8, keep=("#785AAA", "0f0", "#785aaa"), **settings)
    assert len(result.palette) == 8
    assert {"#785aaa", "#00ff00"} <= set(result.hex_palette)
    assert (result.pixels()[::17, ::13] == (120, 90, 170)).all()


def test_a_fixed_palette_keeps_its_order_and_unused_entries():
    palette = ("#ffffff", "#00ff00", "#102030", "#102030", "#ff000080")
    assert quantized(RAMP, palette=palette).hex_palette == palette


@pytest.mark.parametrize("palette", [GREYS, tuple(f"#{v:02x}{v:02x}{v:02x}" for v in range(256))])
def test_a_fixed_palette_gains_transparency_where_the_picture_has_it(palette):
    pixels = np.dstack([RAMP, np.where(RAMP[..., 0] < 99, 0, 255).astype(np.uint8)])
    np.testing.assert_array_equal(
        quantized(pixels, palette=palette).pixels()[..., 3], pixels[..., 3]
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"keep": ("pink",)}, "not a colour"),
        ({"keep": GREYS}, "Raise K"),
        ({"palette": ("#000000",) * 257}, "at most 256"),
        ({"max_side": 0}, "at least 1"),
        ({"thrift": -1}, "Thrift"),
    ],
)
def test_bad_settings_name_the_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        quantized(PHOTO, 3, **settings)


def test_resizing_keeps_the_shape_and_never_enlarges():
    assert quantized(PHOTO, max_side=60).indices.shape == (40, 60)
    assert quantized(PHOTO, max_side=999).indices.shape == (160, 240)
    assert quantized(PHOTO[:1], max_side=10).indices.shape == (1, 10)


@pytest.mark.parametrize("alpha", [False, True])
def test_saved_centres_give_the_same_picture(alpha):
    pixels = np.dstack([PHOTO, PHOTO[..., 2] // 64 * 85]) if alpha else PHOTO
    problem = problem_of(pixels, keep=("#e60078",))
    snapshot, result = compress(problem, DEFAULT_RUN)
    placed = tuple(map(tuple, problem.to_original(snapshot.centers)))
    assert compress(problem, Run(16, placed=placed, max_iter=0))[1].encode() == result.encode()
    assert problem.sizes(snapshot).sum() == 160 * 240


def test_previews_improve_as_iterations_arrive():
    problem = problem_of(PHOTO)
    steps = list(snapshots(problem.dataset, problem.plan(Run(16, "random"))))
    first, last = (preview(problem, steps[at], longest=100) for at in (0, -1))
    assert last.indices.shape == (54, 80)
    assert last.psnr > first.psnr


def test_every_step_of_the_search_for_a_full_palette_can_be_previewed():
    problem = problem_of(balloons(64))
    steps = snapshots(problem.dataset, problem.plan(replace(DEFAULT_RUN, k=256)))
    crowded = next(step for step in steps if len(step.centers) > 256)
    assert preview(problem, crowded).psnr > 30


def test_a_change_of_dither_reuses_the_points_and_nothing_outlives_the_picture():
    picture = picture_of(PHOTO)
    dataset = weakref.ref(prepare(picture, Settings()).dataset)
    assert prepare(picture, Settings(dither="none", keep=GREYS)).dataset is dataset()
    del picture
    gc.collect()
    assert dataset() is None


def test_dithering_can_be_cancelled():
    problem = problem_of(RAMP)
    snapshot, _ = compress(problem, DEFAULT_RUN)

    def cancel(doing, fraction):
        if fraction is not None:
            raise progress.Cancelled

    with progress.listening(cancel), pytest.raises(progress.Cancelled):
        finish(problem, snapshot)


@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
def test_a_fit_uses_its_room_and_its_recipe_repeats_it(kind):
    limits = (3000, 6000, 12000)
    fits = [fit_size(problem_of(PHOTO), DEFAULT_RUN, limit, kind) for limit in limits]
    for limit, fit in zip(limits, fits, strict=True):
        assert 0.8 * limit < len(fit.result.encode(kind)) <= limit
        assert compress(fit.problem, fit.run)[1].encode(kind) == fit.result.encode(kind)
    assert fits[0].result.psnr < fits[1].result.psnr < fits[2].result.psnr


def test_a_fit_keeps_a_fixed_palette_and_says_when_nothing_fits():
    problem = problem_of(PHOTO, palette=GREYS)
    limit = len(compress(problem, DEFAULT_RUN)[1].encode()) * 4 // 5
    assert fit_size(problem, DEFAULT_RUN, limit).result.hex_palette == GREYS
    with pytest.raises(InputError, match="Nothing fits"):
        fit_size(problem_of(PHOTO, dither="none"), DEFAULT_RUN, 100)


def test_a_palette_is_shared_by_opaque_and_translucent_pictures():
    glass = np.dstack([PHOTO[:20, :30], np.full((20, 30), 128, np.uint8)])
    palette = shared_palette(map(picture_of, (glass, PHOTO)), Settings(), DEFAULT_RUN)
    assert {len(colour) for colour in palette} == {len("#rrggbb"), len("#rrggbbaa")}


def test_a_shared_palette_serves_every_picture_without_holding_them():
    seen = []

    def pictures():
        for channel in (0, 1, 2, 0):
            assert sum(picture() is not None for picture in seen) <= 2
            picture = picture_of(RAMP * (np.arange(3) == channel).astype(np.uint8))
            seen.append(weakref.ref(picture))
            yield picture

    palette = shared_palette(pictures(), Settings(), replace(DEFAULT_RUN, k=24))
    assert len(palette) == 24
    for channel in np.eye(3, dtype=np.uint8):
        assert quantized(RAMP * channel, palette=palette, dither="none").psnr > 32


def test_a_saved_palette_applies_to_another_file(tmp_path, cli):
    picture, work, palette = (tmp_path / name for name in ("in.png", "w.kmeans", "greys.hex"))
    Image.fromarray(PHOTO).save(picture)
    Image.fromarray(PHOTO[:20]).save(tmp_path / "first.png")
    palette.write_text("\n".join(GREYS))
    cli("compress", tmp_path / "first.png", "--palette", palette, "--save", work)
    fields = json.loads(cli("apply", work, picture, "--json").stdout)
    assert fields["palette"] == list(GREYS)
    assert fields["bytes"] == (tmp_path / "in-k4.png").stat().st_size
    assert "already exists" in cli("apply", work, picture).stderr
    assert "is an input" in cli("apply", work, picture, "-o", picture, "--force").stderr


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (3, 40_000)])
@pytest.mark.parametrize("thrift", [0, 1])
def test_any_shape_is_dithered_true_to_its_tone(shape, thrift):
    pixels = np.random.default_rng(0).integers(100, 140, (*shape, 1), np.uint8).repeat(3, 2)
    shown = quantized(pixels, palette=GREYS, thrift=thrift).pixels()
    assert set(np.unique(shown)) <= {0x60, 0xA0}
    assert pixels.size < 9 or abs(shown.mean() - pixels.mean()) < 8
