import shutil
import warnings

import gdcm
import numpy as np
import pydicom
import pytest
from pydicom import Dataset
from pydicom.uid import JPEG2000Lossless, JPEGLosslessSV1, JPEGLSLossless, RLELossless

from kmeans_studio.errors import InputError
from kmeans_studio.files.scans import is_scan
from kmeans_studio.files.scans.read import read_scan
from tests.scan_files import AXIAL, OBLIQUE, dicom, save_dicom, save_series, tissues


def grey(scan):
    return scan.values(())[..., 0]


def place(scan, voxel):
    """In DICOM's own coordinates."""
    return (scan.geometry.affine @ (*voxel[::-1], 1))[:3] * (-1, -1, 1)


@pytest.mark.parametrize(
    ("axes", "step"),
    [(AXIAL, (0, 0, 2.5)), (OBLIQUE, (0.96, -1.28, 1.2)), ((1, 0, 0, 0, 0.96, -0.28), (0, 0, 2))],
    ids=["axial", "oblique", "tilted gantry"],
)
def test_a_folder_is_sorted_and_placed_as_the_standard_says(tmp_path, axes, step):
    voxels = tissues()
    paths = save_series(tmp_path / "disc" / "0001", voxels, axes, step)
    (tmp_path / "disc" / "readme.txt").write_text("not a slice")
    assert is_scan(tmp_path / "disc")
    assert is_scan(paths[0])
    scan = read_scan([tmp_path / "disc"])
    assert np.array_equal(grey(scan), voxels)
    corner = np.array(pydicom.dcmread(paths[4]).ImagePositionPatient, float)
    expected = corner + 7 * 0.75 * np.array(axes[:3]) + 3 * 0.5 * np.array(axes[3:])
    assert place(scan, (4, 3, 7)) == pytest.approx(expected)
    assert scan.voxel_size() == (pytest.approx(0.375 * np.cross(axes[:3], axes[3:]) @ step), "mm³")
    assert set(paths) <= set(scan.files)


def test_rescale_shared_or_by_slice(tmp_path):
    voxels = tissues()
    save_series(tmp_path / "ct", voxels, RescaleSlope=2, RescaleIntercept=-1024)
    assert np.array_equal(grey(read_scan([tmp_path / "ct"])), voxels * 2 - 1024)
    save_series(tmp_path / "pet", voxels, each=lambda at: {"RescaleSlope": at + 0.5})
    expected = voxels * (np.arange(6) + 0.5)[:, None, None]
    assert np.array_equal(grey(read_scan([tmp_path / "pet"])), expected)


@pytest.mark.parametrize(("kind", "written"), [("SS", -2000), ("US", 63536)])
def test_padding_is_marked(tmp_path, kind, written):
    pixels = tissues()[0]
    pixels[:2] = -2000
    dataset = dicom(pixels, RescaleSlope=1, RescaleIntercept=-1024)
    dataset.add_new("PixelPaddingValue", kind, written)
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert np.array_equal(read_scan([tmp_path / "a.dcm"]).valid[0], pixels != -2000)


def test_a_copy_of_a_slice_is_ignored(tmp_path):
    paths = save_series(tmp_path, tissues())
    shutil.copy(paths[2], tmp_path / "copy")
    assert np.array_equal(grey(read_scan([tmp_path])), tissues())


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        (None, "uneven"),
        ({"ImageOrientationPatient": list(OBLIQUE)}, "orientation"),
        ({"PixelSpacing": [1, 1]}, "pixel spacing"),
        ({"ImagePositionPatient": [-10, 20, 5]}, "repeated or missing"),
        ({"ImagePositionPatient": [30, 20, 10]}, "sideways"),
    ],
)
def test_slices_that_are_no_volume_say_why(tmp_path, changes, why):
    paths = save_series(tmp_path, tissues(), each=lambda at: changes or {} if at == 2 else {})
    if changes is None:
        paths[2].unlink()
    with pytest.raises(InputError, match=f"don't form one volume: .*{why}"):
        read_scan([tmp_path])


def test_series_and_echoes_are_choices(tmp_path):
    first, second, small = tissues(), tissues(seed=1), tissues((2, 8, 8))
    save_series(tmp_path, small)
    for echo, voxels in enumerate((first, second), 1):
        save_series(tmp_path, voxels, SeriesInstanceUID="1.2.4", SeriesNumber=7, EchoNumbers=echo)
    scan = read_scan([tmp_path])
    assert (scan.series, len(scan.all_series), scan.volumes) == (2, 2, 2)
    assert np.array_equal(grey(scan), first)
    assert np.array_equal(grey(read_scan([tmp_path], volume=2)), second)
    assert np.array_equal(grey(read_scan([tmp_path], series=1)), small)
    with pytest.raises(InputError, match="no series 3"):
        read_scan([tmp_path], series=3)


def test_a_broken_series_does_not_bar_the_others(tmp_path):
    save_series(tmp_path, tissues())[2].unlink()
    save_series(tmp_path, tissues((2, 8, 8)), SeriesInstanceUID="1.2.4", SeriesNumber=7)
    scan = read_scan([tmp_path])
    assert scan.series == 2
    assert "Series 1 can't be opened" in scan.notes[-1]


def test_enhanced_multi_frame(tmp_path):
    def group(**sequences):
        made = Dataset()
        for name, fields in sequences.items():
            item = Dataset()
            item.update(fields)
            setattr(made, f"{name}Sequence", [item])
        return made

    voxels, order = tissues(), [2, 0, 1, 5, 3, 4]
    shared = group(
        PixelMeasures={"PixelSpacing": [0.5, 0.75]},
        PlaneOrientation={"ImageOrientationPatient": list(AXIAL)},
        PixelValueTransformation={"RescaleSlope": 3, "RescaleIntercept": 1},
    )
    frames = [group(PlanePosition={"ImagePositionPatient": [1, 2, 4 * at]}) for at in order]
    groups = {
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": frames,
    }
    scan = read_scan([save_dicom(tmp_path / "a", voxels[order], **groups)])
    assert np.array_equal(grey(scan), voxels * 3 + 1)
    assert place(scan, (5, 2, 4)) == pytest.approx([4, 3, 20])


def test_no_preamble_and_grey_as_rgb(tmp_path):
    pixels = tissues(dtype=np.uint8)[0]
    dataset = dicom(np.dstack([pixels] * 3), "RGB")
    del dataset.file_meta
    dataset.save_as(tmp_path / "bare", implicit_vr=True, little_endian=True)
    assert is_scan(tmp_path / "bare")
    assert np.array_equal(read_scan([tmp_path / "bare"]).stored, pixels[None, ..., None])


def test_every_real_file_has_pydicoms_values(data):
    for path in (data / "mri/dicom").rglob("*"):
        if path.is_file() and "mosaic" not in path.name:
            dataset = pydicom.dcmread(path)
            expected = pydicom.pixels.apply_modality_lut(dataset.pixel_array, dataset)
            scan = read_scan([path])
            assert np.allclose(grey(scan).squeeze(), expected), path.name
            assert scan.inverted == path.name.startswith("RG3")


def test_a_mosaic_matches_nibabel(data):
    with warnings.catch_warnings(action="ignore"):
        from nibabel.nicom.dicomwrappers import wrapper_from_file
    path = data / "mri/dicom/siemens_mosaic_jpeg_lossless.dcm"
    reference, scan = wrapper_from_file(path), read_scan([path])
    assert np.array_equal(grey(scan), reference.get_data().transpose(2, 0, 1))
    assert place(scan, (30, 5, 70)) == pytest.approx((reference.affine @ (5, 70, 30, 1))[:3])


@pytest.mark.parametrize("syntax", [JPEGLosslessSV1, JPEGLSLossless, JPEG2000Lossless, RLELossless])
def test_compressed_signed_slices_decode_and_damaged_ones_are_refused(tmp_path, syntax):
    pixels = tissues((40, 40)) - 100
    path = save_dicom(tmp_path / "a.dcm", pixels)
    reader, change, writer = (
        gdcm.ImageReader(),
        gdcm.ImageChangeTransferSyntax(),
        gdcm.ImageWriter(),
    )
    reader.SetFileName(str(path))
    assert reader.Read()
    change.SetTransferSyntax(
        gdcm.TransferSyntax(gdcm.TransferSyntax.GetTSType(str.__str__(syntax)))
    )
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    dataset = pydicom.dcmread(path)
    assert dataset.file_meta.TransferSyntaxUID == syntax
    assert np.array_equal(grey(read_scan([path]))[0], pixels)
    dataset.PixelData = pydicom.encaps.encapsulate([b"\xff\xd8\xff\xc3" + bytes(60)])
    dataset.save_as(path)
    with pytest.raises(InputError, match="damaged"):
        read_scan([path])


@pytest.mark.parametrize("kept", [0, 100, 140, 400, -300, -10])
def test_a_truncated_slice_is_named(tmp_path, kept):
    last = save_series(tmp_path, tissues())[-1]
    cut = last.rename(tmp_path / "last.dcm")
    cut.write_bytes(cut.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"Can't open last\.dcm"):
        read_scan([tmp_path])


def test_the_limit_is_checked_from_the_header(tmp_path):
    path = save_dicom(tmp_path / "a.dcm", tissues()[0], Rows=60000, Columns=60000)
    with pytest.raises(InputError, match="limit"):
        read_scan([path])
