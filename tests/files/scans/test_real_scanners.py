import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from pydicom import Dataset

import kmeans_studio as ks
from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.read import read_scan, read_scan_or_picture
from kmeans_studio.jobs.segment.drawing import first_window, outlines
from kmeans_studio.jobs.segment.problem import prepare
from kmeans_studio.jobs.segment.settings import Settings
from tests.scan_files import AXIAL, balls, dicom, save_dicom, save_series, tissues

CT = {"Modality": "CT", "RescaleIntercept": -1024, "RescaleSlope": 1}


@pytest.mark.parametrize(
    ("name", "k", "centres"),
    [
        ("imagej_lut.tif", 3, [20, 110, 230]),
        ("imagej_signed.tif", 3, [-1000, 40, 700]),
        ("ct_undeclared_padding", 4, [-1000, -100, 40, 900]),
        ("ct_two_spacings", 4, [-1000, -100, 40, 900]),
    ],
)
def test_the_true_values_are_clustered(data, name, k, centres):
    assert ks.segment(data / "cases" / name, k).centers.ravel() == pytest.approx(centres, abs=1)


def test_uncalibrated_settings_read_what_is_stored(data):
    def points(name):
        source = read_scan_or_picture(data / "cases" / name)
        return prepare(source, Settings(calibrated=False)).dataset.points

    assert points("imagej_lut.tif").shape[1] == 3
    assert points("imagej_signed.tif").min() == 31768
    assert points("ct_undeclared_padding").min() == -3024


def test_fill_at_airs_value_is_padding_only_outside_a_round_field(tmp_path):
    view, body = (balls((64, 64), [(31.5, 31.5)], radius) > 0 for radius in (32, 15))
    air = np.random.default_rng(0).integers(0, 40, view.shape)
    stored = np.where(body, 1060, air * view).astype(np.int16)
    valid = read_scan([save_dicom(tmp_path / "a", stored, **CT)]).valid[0]
    assert valid[balls((64, 64), [(31.5, 31.5)], 30) > 0].all()
    assert not valid[~view].any()
    assert read_scan([save_dicom(tmp_path / "b", stored * body, **CT)]).valid is None


@pytest.mark.parametrize("suffix", [".nii", ".tif", ".npy"])
@pytest.mark.parametrize("slices", [1, 6])
def test_a_converted_cts_fill_is_padding_too(tmp_path, suffix, slices):
    view, body = (balls((64, 64), [(31.5, 31.5)], radius) > 0 for radius in (32, 15))
    noise = np.random.default_rng(0).integers(-20, 20, (slices, 64, 64))
    values = np.where(view, np.where(body, 40, -1000) + noise, -3024).astype(np.int16).squeeze()
    path = tmp_path / f"ct{suffix}"
    if suffix == ".nii":
        nibabel.save(nibabel.Nifti1Image(values.T, np.eye(4)), path)
    else:
        (np.save if suffix == ".npy" else tifffile.imwrite)(path, values)
    for given in (path, values):
        assert (ks.segment(given, 2).labels == view * (1 + body)).all()
    as_saved_earlier = prepare(read_scan_or_picture(path), Settings(calibrated=False))
    assert as_saved_earlier.dataset.points.min() == -3024
    assert ks.segment(values * 3, 3).labels.all()


def test_two_spacings_keep_volumes_and_places(tmp_path):
    heights, voxels = [0, 2, 4, 6, 8, 13, 18, 23, 28], tissues((9, 10, 12))
    save_series(
        tmp_path / "ct", voxels, each=lambda at: {"ImagePositionPatient": [0, 0, heights[at]]}
    )
    found = ks.segment(tmp_path / "ct", 4)
    thickness = np.array([2, 2, 2, 2, 3.5, 5, 5, 5, 5])
    for number, row in enumerate(found.measurements, 1):
        areas = (found.labels == number).sum(axis=(1, 2)) * 0.375
        assert row["volume_mm3"] == pytest.approx(areas @ thickness)
    found.export("labels", tmp_path / "labels.nii")
    image = SimpleITK.ReadImage(tmp_path / "labels.nii")
    for labels, height in zip(found.labels, heights, strict=True):
        at = image.TransformPhysicalPointToContinuousIndex((0, 0, height))[2]
        assert at == pytest.approx(round(at))
        assert np.array_equal(SimpleITK.GetArrayFromImage(image)[round(at)], labels)
    ks.segment(tmp_path / "ct", 3, threshold=1).export("labels", tmp_path / "mask.nii")
    masked = prepare(read_scan([tmp_path / "ct"]), Settings(mask_path=str(tmp_path / "mask.nii")))
    assert np.array_equal(masked.voxels.keep, voxels > 0)


def test_itk_opens_the_labels_of_a_tilted_gantry(tmp_path):
    save_series(tmp_path / "ct", tissues(), (1, 0, 0, 0, 0.96, -0.28), (0, 0, 2))
    found = ks.segment(tmp_path / "ct", 4)
    found.export("labels", tmp_path / "labels.nii.gz")
    image = SimpleITK.ReadImage(tmp_path / "labels.nii.gz")
    assert np.array_equal(SimpleITK.GetArrayFromImage(image), found.labels)
    assert image.GetSpacing() == pytest.approx((0.75, 0.5, 1.92))
    assert image.GetDirection()[2::3] == pytest.approx((0, 0.28, 0.96), abs=1e-6)
    header = nibabel.load(tmp_path / "labels.nii.gz").header
    assert header["qform_code"] == 1
    assert header.get_sform()[:3, 2] == pytest.approx([0, 0, 2])


def test_enhanced_frames_go_by_their_dimensions(tmp_path):
    def frame(time, at):
        group, place, content = Dataset(), Dataset(), Dataset()
        place.ImagePositionPatient = [0, 0, 3 * at]
        content.DimensionIndexValues = [1, at + 1, time + 1]
        group.PlanePositionSequence, group.FrameContentSequence = [place], [content]
        return group

    times = np.array([tissues((3, 8, 8), seed=seed) for seed in range(2)])
    order = [(1, 0), (0, 0), (0, 1), (1, 1), (1, 2), (0, 2)]
    path = save_dicom(
        tmp_path / "a",
        np.array([times[pair] for pair in order]),
        ImageOrientationPatient=list(AXIAL),
        PerFrameFunctionalGroupsSequence=[frame(*pair) for pair in order],
    )
    for time, voxels in enumerate(times, 1):
        assert np.array_equal(read_scan([path], volume=time).stored[..., 0], voxels)


def test_a_dose_is_in_grays(tmp_path):
    voxels = tissues().astype(np.uint16)
    path = save_dicom(tmp_path / "a", voxels, Modality="RTDOSE", DoseGridScaling=0.01)
    assert read_scan([path]).values(())[..., 0] == pytest.approx(voxels / 100)


def test_a_united_imaging_mosaic_is_refused(tmp_path):
    dataset = dicom(tissues()[0], Manufacturer="UIH")
    dataset.private_block(0x0065, "Image Private Header", create=True).add_new(0x50, "DS", 4)
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    with pytest.raises(InputError, match="United Imaging mosaic"):
        read_scan([tmp_path / "a.dcm"])


def test_a_ct_opens_in_its_own_window(tmp_path):
    path = save_dicom(
        tmp_path / "a", tissues()[0], WindowCenter=[40, 600], WindowWidth=[80, 2000], **CT
    )
    assert first_window(read_scan([path])) == (0, 80)


def test_a_dark_island_is_outlined_in_its_own_colour():
    labels = np.full((9, 9), 2, np.uint8)
    labels[2:7, 2:7] = 1
    assert outlines(labels)[4].tolist() == [0, 2, 1, 0, 0, 0, 1, 2, 0]
