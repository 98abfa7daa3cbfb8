from itertools import combinations, pairwise

import nibabel
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from sklearn.cluster import KMeans

from kmeans_studio.engine.run import solve
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.scans.read import read_scan_or_picture
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.segment import drawing
from kmeans_studio.jobs.segment.planes import Plane
from kmeans_studio.jobs.segment.problem import prepare
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.settings import Settings
from kmeans_studio.jobs.segment.values import Bands
from tests.scan_files import load_nifti, save_dicom, save_nifti, save_series, tissues


def fit(source, k=3, placed=(), **settings):
    is_array = isinstance(source, np.ndarray)
    source = Scan.of_array(source, Origin("test")) if is_array else read_scan_or_picture(source)
    problem = prepare(source, Settings(**settings))
    return Segmentation(
        problem, solve(problem.dataset, problem.plan(Run(k, placed=placed))).centers
    )


def centres(result):
    return result.problem.to_original(result.centers)


def nearest(values, centers):
    return np.abs(values[..., None] - np.ravel(centers)).argmin(axis=-1) + 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("BrainT1Slice.png", [6.616, 45.625, 97.256, 135.738]),
        ("BrainProtonDensitySlice.png", [9.719, 80.766, 168.041, 204.851]),
    ],
)
def test_the_optimum_of_real_slices(data, name, expected):
    assert centres(fit(data / "mri/png" / name, 4)).ravel() == pytest.approx(expected, abs=5e-4)


def test_the_atlas_splits_into_its_tissues(data):
    def atlas(kind):
        return data / f"mri/nifti/mni_icbm152_{kind}_tal_nlin_sym_09a_converted.nii.gz"

    result = fit(atlas("t1"), ignore_background=True)
    assert centres(result).ravel() == pytest.approx([111.126, 167.933, 211.350], abs=5e-4)
    for kind, number, least in (("gm", 2, 0.90), ("wm", 3, 0.92)):
        found, truth = result.volume() == number, load_nifti(atlas(kind)) >= 128
        assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) >= least


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", ">u2", "i4", "u8", "f2", "f4", "f8"])
def test_every_type_gets_the_best_of_all_cuts(dtype):
    values = (tissues((3, 4, 5), float) / 2).astype(dtype)
    ordered = np.sort(values, None).astype(float)
    cheapest = min(
        sum(ordered[a:b].var() * (b - a) for a, b in pairwise((0, *cuts, len(ordered))))
        for cuts in combinations(range(1, len(ordered)), 2)
    )
    result = fit(values)
    assert result.inertia() == pytest.approx(cheapest)
    assert np.array_equal(result.volume(), nearest(values.astype(float), centres(result)))


def test_millions_of_floats_end_at_the_means_of_their_labels():
    values = tissues((30, 256, 256), np.float64) + 1e6
    values[0, 0, :3] = np.nan, np.inf, 3e6
    result = fit(values, 5)
    labels = result.volume()
    assert result.problem.levels.pooled
    assert labels[0, 0, :3].tolist() == [0, 0, 5]
    assert result.sizes() == np.bincount(labels.ravel())[1:].tolist()
    means = [values[labels == number].mean() for number in range(1, 6)]
    assert centres(result).ravel() == pytest.approx(means, abs=1e-3)
    assert result.measurements.deviations[1, 0] == pytest.approx(values[labels == 2].std())


@pytest.mark.parametrize("k", [5, 40])
def test_ties_and_unsorted_centres_label_as_argmin_does(k):
    centers, values = np.random.default_rng(k).integers(0, 30, k) * 2.0, np.arange(-3.0, 64)
    assert np.array_equal(Bands.around(centers).of(values), nearest(values, centers))


@pytest.mark.parametrize("smooth", [0, 1.5])
def test_measurements_are_of_the_true_values(smooth):
    values = tissues()
    result = fit(values, smooth=smooth, ignore_background=True, threshold=55)
    labels, measured = result.volume(), result.measurements
    assert np.array_equal(labels > 0, values >= 55)
    for at in range(3):
        own = values[labels == at + 1]
        found = [each[at, 0] for each in list(vars(measured).values())[2:]]
        assert found == pytest.approx([own.mean(), own.std(), own.min(), own.max()])
        assert measured.counts[at] == result.sizes()[at] == len(own)


def test_smoothing_is_round_in_space_and_ignores_what_is_left_out(tmp_path):
    values = tissues((9, 20, 22), np.float32)
    values[4, 5, 6] = np.nan
    result = fit(save_nifti(tmp_path / "a.nii", values), smooth=2, ignore_background=True)
    keep, sigmas = values > 0, (2 / 3, 1, 2)
    expected = gaussian_filter(np.where(keep, values, 0), sigmas) / gaussian_filter(
        keep * 1.0, sigmas
    )
    assert result.problem.voxels.clustered[0].stored[keep, 0] == pytest.approx(expected[keep], 1e-4)


def test_monochrome1_keeps_its_values_and_runs_dark_to_bright(tmp_path):
    pixels = 255 - tissues()[0]
    result = fit(save_dicom(tmp_path / "a.dcm", pixels, "MONOCHROME1"), ignore_background=True)
    assert centres(result).ravel() == pytest.approx([195, 135, 55], abs=5)
    assert np.array_equal(result.volume()[0] == 0, pixels == 255)
    scan = result.problem.scan
    assert drawing.shade(scan, Plane.through(scan), None)[pixels == 255].max() == 0


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_channels_are_standardised(tmp_path, dtype):
    first, second = tissues(dtype=dtype), (tissues(seed=1) // 10).astype(dtype)
    other = str(save_nifti(tmp_path / "b.nii", second))
    start = ((0, 0), (100, 20), (200, 5))
    result = fit(save_nifti(tmp_path / "a.nii", first), placed=start, channel_paths=(other,))
    points = np.column_stack([first.ravel(), second.ravel()]).astype(float)
    peer = KMeans(3, init=start / points.std(0), n_init=1, tol=0).fit(points / points.std(0))
    assert centres(result) == pytest.approx(peer.cluster_centers_ * points.std(0))
    assert np.array_equal(result.volume().ravel(), peer.labels_ + 1)


def test_a_mask_stored_another_way_round_is_turned_and_a_moved_one_refused(tmp_path):
    save_series(tmp_path / "scan", tissues())
    inside = tissues(seed=2) > 100
    affine = np.array([[-0.75, 0, 0, 10], [0, -0.5, 0, -20], [0, 0, 2.5, 5], [0, 0, 0, 1]])
    mask = nibabel.Nifti1Image(inside.T.astype("u1"), affine)
    nibabel.save(mask.as_reoriented([[2, -1], [0, 1], [1, -1]]), tmp_path / "turned.nii")
    result = fit(tmp_path / "scan", mask_path=str(tmp_path / "turned.nii"))
    assert np.array_equal(result.volume() > 0, inside)
    assert tmp_path / "turned.nii" in result.problem.inputs
    affine[0, 3] += 1.5
    for voxels, why in ((inside, "elsewhere in space"), (inside[1:], "12 × 10 × 5, not")):
        moved = save_nifti(tmp_path / "moved.nii", voxels.astype("u1"), affine)
        with pytest.raises(InputError, match=f"moved.nii is not on the grid of scan.*{why}"):
            fit(tmp_path / "scan", mask_path=str(moved))


@pytest.mark.parametrize("space", ["rgb", "lab", "oklab"])
def test_colours_come_back_in_rgb_and_clear_pixels_are_left_out(tmp_path, space):
    colours = np.array([[9, 9, 9, 0], [0, 0, 200, 255], [180, 0, 0, 255], [0, 220, 0, 255]], "u1")
    labels = np.random.default_rng(0).integers(0, 4, (12, 9))
    Image.fromarray(colours[labels]).save(tmp_path / "a.png")
    result = fit(tmp_path / "a.png", colour_space=space)
    assert centres(result) == pytest.approx(colours[1:, :3], abs=1e-6)
    assert np.array_equal(result.volume()[0], labels)
    lit = fit(tmp_path / "a.png", 2, colour_space=space, ignore_background=True)
    assert np.array_equal(lit.volume()[0] > 0, labels > 1)


@pytest.mark.parametrize("mode", ["RGB", "P", "I;16"])
def test_grey_is_grey_however_it_is_stored(tmp_path, mode):
    pixels = tissues(dtype="u1")[0]
    deep = pixels.astype("u2") * 251 if mode == "I;16" else pixels
    Image.fromarray(deep).convert(mode).save(tmp_path / "a.png")
    assert centres(fit(tmp_path / "a.png")) == pytest.approx(centres(fit(deep)))


def test_nothing_left_to_cluster_says_why():
    with pytest.raises(InputError, match="no values"):
        fit(np.full((3, 3), np.nan))
    with pytest.raises(InputError, match="background"):
        fit(np.ones((3, 3)), ignore_background=True)


@pytest.mark.parametrize("turn", [[[0, 1], [1, 1], [2, 1]], [[2, -1], [0, 1], [1, -1]]])
def test_slices_look_the_same_however_the_file_stores_them(tmp_path, turn):
    ras = tissues((5, 7, 9))
    image = nibabel.Nifti1Image(ras, np.diag([1, 2, 4, 1])).as_reoriented(turn)
    nibabel.save(image, tmp_path / "a.nii")
    scan = read_scan_or_picture(tmp_path / "a.nii")
    expected = {
        "Axial": (ras[::-1, ::-1, 4].T, "RLAP", 2),
        "Coronal": (ras[::-1, 3, ::-1].T, "RLSI", 4),
        "Sagittal": (ras[2, ::-1, ::-1].T, "APSI", 2),
    }
    for axis in range(3):
        plane = Plane.through(scan, axis)
        pixels, *rest = expected.pop(plane.name)
        assert np.array_equal(plane.upright(scan.values(plane.where()))[..., 0], pixels)
        assert [plane.letters, plane.aspect] == rest
        assert scan.values(plane.voxel(1, 2)) == pixels[1, 2]
