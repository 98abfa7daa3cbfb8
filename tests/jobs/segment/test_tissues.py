import nibabel
import numpy as np
import pytest
from scipy import ndimage
from skimage import data as pictures

import kmeans_studio as ks
from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.pixels import picture_from_array
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.segment import filters, masks
from kmeans_studio.jobs.segment.problem import prepare
from kmeans_studio.jobs.segment.settings import MaskStep, Part, Settings
from tests.scan_files import balls, head

BOTH = {"correct_shading": True, "denoise": True}


def wrong(found, truth):
    return (found.labels != truth).sum() / np.count_nonzero(truth)


def kept(values, **settings):
    return prepare(Scan.of_array(values, Origin("a")), Settings(**settings)).voxels.keep


def test_both_corrections_recover_the_tissues_and_the_field():
    values, truth, field = head(noise=12, shading=0.5)
    inside = truth > 0
    found = ks.segment(values, 3, mask=inside, **BOTH)
    assert wrong(ks.segment(values, 3, mask=inside), truth) > 0.1
    assert wrong(found, truth) < 0.02
    assert np.log(found.field / field)[inside].std() < 0.015
    with_air = ks.segment(values, 4, correct_shading=True)
    assert np.log(with_air.field / field)[inside].std() < 0.02
    turned = ks.segment(values.T, 3, mask=inside.T, **BOTH)
    assert (found.labels != turned.labels.T).mean() < 1e-4


def test_a_scan_with_no_shading_is_left_alone(data):
    path = data / "mri/nifti/mni_icbm152_t1_tal_nlin_sym_09a_converted.nii.gz"
    values = np.asarray(nibabel.load(path).dataobj)[::2, ::2, ::2]
    found = ks.segment(values, 3, correct_shading=True, mask=values > 0)
    assert np.array_equal(found.labels, ks.segment(values, 3, mask=values > 0).labels)
    assert "No shading" in found.notes[-1]


@pytest.mark.parametrize("colour", [False, True])
def test_a_page_with_a_dark_side_is_evened(colour):
    page = np.dstack([pictures.page() * at for at in (1, 0.9, 0.7)]) if colour else pictures.page()
    margin = np.s_[140:160, 2:60]
    assert (ks.segment(page, 2).labels[margin] == 2).mean() < 0.1
    assert (ks.segment(page, 2, correct_shading=True).labels[margin] == 2).mean() > 0.95


@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_denoising_keeps_borders_and_thin_lines(scale):
    truth = np.where(np.indices((96, 96)).sum(axis=0) // 24 % 2, 2, 1)
    truth[10:12] = 2
    values = (truth * 100 + np.random.default_rng(0).normal(0, 22, truth.shape)) * scale
    found = ks.segment(values, 2, denoise=True)
    assert wrong(found, truth) < wrong(ks.segment(values, 2), truth) / 3
    assert (found.labels[10:12] == 2).mean() > 0.95


def test_lines_one_pixel_wide_survive_heavy_noise():
    lines = np.zeros((120, 120), bool)
    lines[10:60:10] = lines[:60, 10::20] = True
    truth = lines | (np.arange(120) > 70)[:, None]
    values = 100 * truth + np.random.default_rng(0).normal(100, 25, truth.shape)
    found = ks.segment(values, 2, denoise=True).labels == 2
    assert found[lines].mean() > 0.92
    assert (found != truth)[~lines].mean() < 0.005


def test_denoising_is_seamless_and_ignores_what_is_left_out(monkeypatch):
    values, truth, _ = head(noise=10)
    geometry, keep = Scan.of_array(values, Origin("")).geometry, truth > 0
    slabs, whole = np.empty((2, *values.shape), np.float32)
    filters.denoise(values, geometry, keep, slabs)
    monkeypatch.setattr(filters, "map_chunks", lambda work, count, _: work(0, count))
    filters.denoise(np.where(keep, values, np.nan).astype("f4"), geometry, keep, whole)
    assert slabs[keep] == pytest.approx(whole[keep], abs=1e-3)
    assert filters.noise_level(values, keep) == pytest.approx(10, rel=0.5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 2, 2), (3, 20, 20), (20, 1, 20)])
@pytest.mark.parametrize("kind", ["flat", "noise", "negative"])
def test_odd_pictures_take_every_setting(shape, kind):
    noise = np.random.default_rng(0).random(shape) * 1000
    values = {"flat": np.full(shape, 700.0), "noise": noise, "negative": -noise}[kind]
    found = ks.segment(values, 1 if kind == "flat" or values.size == 1 else 2, **BOTH)
    assert found.labels.min() == 1
    assert len(found.objects) == found.object_map.max()


def test_the_corrections_can_be_cancelled():
    def cancel(doing, _):
        if doing == "Denoising":
            raise progress.Cancelled

    with progress.listening(cancel), pytest.raises(progress.Cancelled):
        ks.segment(head(noise=5)[0], 3, **BOTH)


@pytest.mark.parametrize("margin", [0, 6])
def test_noisy_air_is_found_even_inside_a_fill(margin):
    values, truth, _ = head(noise=7, shading=0.3)
    values, truth = np.pad(values, margin), np.pad(truth, margin)
    keep = kept(values, ignore_background=True)
    assert keep[truth == 0].mean() < 0.002
    assert keep[truth > 0].mean() > 0.99
    assert np.array_equal(kept(values, ignore_background=True, find_background=False), values > 0)


@pytest.mark.parametrize("noise", [0, 8])
@pytest.mark.parametrize("blur", [0, 1])
def test_a_background_of_one_value_is_all_that_goes(noise, blur):
    values, truth, _ = head(noise=noise)
    values = ndimage.gaussian_filter(values * (truth > 0), blur)
    assert np.array_equal(kept(values, ignore_background=True), values > 0)


def test_real_scans_keep_their_tissue(data):
    for name, share in (
        ("png/BrainT1Slice.png", 0.71),
        ("dicom/MR2_J2KI.dcm", 0.58),
        ("nifti/head_t1.nii.gz", 0.556),
        ("dicom/MR_small.dcm", 1),
    ):
        found = ks.segment(data / "mri" / name, 3, ignore_background=True)
        assert (found.labels > 0).mean() == pytest.approx(share, abs=0.02)
    assert "Hardly any background" in found.notes[-1]


def test_the_ink_of_a_page_on_a_dark_desk_is_not_background():
    page = np.full((80, 80), 200)
    page[10:70:8, 10:70] = page[11:70:8, 10:70] = 30
    values = np.pad(page, 20, constant_values=30) + np.random.default_rng(0).normal(
        0, 3, (120, 120)
    )
    labels = ks.segment(values, 2, ignore_background=True).labels
    assert np.array_equal(labels, np.pad(np.where(page == 30, 1, 2), 20))


def test_a_mask_is_made_from_a_result_in_python():
    values = np.zeros((40, 60))
    values[5:25, 5:25], values[30:36, 40:50], values[10:14, 10:14] = 200, 200, 0
    mask = ks.segment(values, 2).mask(2, largest_piece=True, fill_holes=True)
    inside = ks.segment(values, 2, mask=mask)
    assert np.bincount(inside.labels.ravel()).tolist() == [2000, 16, 384]
    assert inside.notes == ()


def test_mask_steps_in_turn():
    values = np.zeros((40, 60), np.uint8)
    values[5:25, 5:25], values[30:36, 40:50], values[10:14, 10:14] = 200, 200, 0
    bright = Part(centers=((0.0,), (200.0,)), clusters=(2,))
    steps = [MaskStep("keep", bright), MaskStep("largest piece"), MaskStep("fill holes")]
    steps.append(MaskStep("drop", Part(outline=((0, 0), (0, 59), (9, 59), (9, 0)))))
    sizes = [kept(values, mask_steps=tuple(steps[:at])).sum() for at in range(1, 5)]
    assert sizes == [444, 384, 400, 300]
    piece = Part(centers=bright.centers, clusters=(2,), voxel=(0, 31, 41))
    assert kept(values, mask_steps=(MaskStep("keep", piece),)).sum() == 60
    with pytest.raises(InputError, match="not in that place"):
        kept(values[:20], mask_steps=(MaskStep("keep", piece),))
    with pytest.raises(InputError, match="leaves nothing"):
        kept(values, mask_steps=(steps[0], MaskStep("drop", bright)))


def test_the_largest_piece_sheds_a_shell_on_a_thin_link():
    core, inner, outer = (balls((60,) * 3, [(30,) * 3], radius) > 0 for radius in (18, 24, 27))
    joined = core | (outer & ~inner)
    joined[30, 30, 4:56] = True
    piece = masks.largest_piece(joined, np.ones(3))
    assert piece[core].all()
    assert not piece[~inner].any()


def test_a_ct_has_no_shading():
    values = head(noise=5, shading=0.5)[0] * 8 - 1000
    assert (ks.segment(values, 4, correct_shading=True).field == 1).all()


@pytest.mark.parametrize("space", ["lab", "oklab"])
def test_corrected_colours_may_pass_white(space):
    page = np.dstack([pictures.page(), pictures.page(), pictures.page() // 2])
    picture = picture_from_array(page, Origin("page"))
    problem = prepare(picture, Settings(colour_space=space, **BOTH))
    assert np.isfinite(problem.dataset.points).all()
