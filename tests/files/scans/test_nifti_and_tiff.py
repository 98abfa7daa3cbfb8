import gzip

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.read import as_scan, read_scan, read_scan_or_picture
from kmeans_studio.files.scans.write import write_voxels
from tests.scan_files import save_nifti, tissues

PALETTE = np.zeros((256, 3), np.uint8)


def opened(path, volume=1):
    return as_scan(read_scan_or_picture(path), volume=volume)


def test_real_nifti_files_match_nibabel(data):
    for name, volume in (("anatomical.nii", 1), ("example4d.nii.gz", 2)):
        image = nibabel.load(data / "mri/nifti" / name)
        scan = opened(data / "mri/nifti" / name, volume)
        expected = image.get_fdata().reshape(*image.shape[:3], -1)[..., volume - 1]
        assert np.array_equal(scan.values(())[..., 0].T, expected)
        assert np.array_equal(scan.geometry.affine, image.affine)


@pytest.mark.parametrize("slope", [0.5, -2.0])
def test_nifti_rescale_and_units(tmp_path, slope):
    image = nibabel.Nifti1Image(tissues().T, np.diag([100, 200, 500, 1]))
    image.header.set_slope_inter(slope, 7)
    image.header.set_xyzt_units("micron")
    nibabel.save(image, tmp_path / "a.nii")
    scan = opened(tmp_path / "a.nii")
    assert np.array_equal(scan.values(())[..., 0], tissues() * slope + 7)
    assert scan.voxel_size() == (pytest.approx(0.01), "mm³")


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("shape", [(5, 4), (5, 4, 3), (5, 1, 3), (5, 4, 3, 1), (5, 4, 3, 2)])
def test_a_label_map_repeats_the_grid_and_no_text(tmp_path, kind, shape):
    sform = np.array([[0, 1.1, 0.3, 5], [-2, 0, 0, 1 / 3], [0, 0.1, 3, -9], [0, 0, 0, 1]])
    image = kind(tissues(shape), sform)
    image.set_qform(np.diag([-2, 1, 3, 1]), "scanner")
    for field in ("descrip", "aux_file", "intent_name"):
        image.header[field] = b"Quillfeather"
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"Quillfeather"))
    nibabel.save(image, tmp_path / "in.nii")
    scan, source = opened(tmp_path / "in.nii"), nibabel.load(tmp_path / "in.nii")
    write_voxels(tmp_path / "out.nii.gz", scan.stored[..., 0].astype("u1"), scan, (), PALETTE)
    written = nibabel.load(tmp_path / "out.nii.gz")
    assert written.shape == (shape[:3] if shape[3:] == (2,) else shape)
    assert np.array_equal(written.affine, source.affine)
    assert np.array_equal(written.get_qform(), source.get_qform())
    first = source.get_fdata().reshape(*written.shape, -1)[..., 0]
    assert np.array_equal(written.get_fdata(), first)
    assert b"Quill" not in gzip.decompress((tmp_path / "out.nii.gz").read_bytes())


@pytest.mark.parametrize(
    ("made", "named"), [("a.nii", "b.nii.gz"), ("a.nii.gz", "b.nii"), ("a.nii", "b")]
)
def test_misnamed_nifti_opens(tmp_path, made, named):
    path = save_nifti(tmp_path / made, tissues()).rename(tmp_path / named)
    assert np.array_equal(opened(path).stored[..., 0], tissues())


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize("kept", [0, 30, 400, -5])
def test_truncated_nifti(tmp_path, name, kept):
    path = save_nifti(tmp_path / name, tissues())
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=f"Can't open {name}"):
        opened(path)


def test_the_limit_is_checked_from_the_header(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((3000, 3000, 3000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock)
    with pytest.raises(InputError, match="limit"):
        read_scan([tmp_path / "a.nii"])


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4", "f8"])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_a_tiff_stack_keeps_its_values(tmp_path, dtype, compression):
    voxels = tissues(dtype=dtype)
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for page in voxels:
            writer.write(page, compression=compression)
    assert np.array_equal(opened(tmp_path / "a.tif").stored[..., 0], voxels)


@pytest.mark.parametrize("layout", [{}, {"truncate": True, "byteorder": ">"}])
def test_an_imagej_hyperstack_has_volumes_channels_and_spacing(tmp_path, layout):
    voxels = tissues((3, 5, 2, 10, 12), np.uint16)
    metadata = {"axes": "TZCYX", "unit": "um", "spacing": 4}
    tifffile.imwrite(
        tmp_path / "a.tif", voxels, imagej=True, resolution=(2, 1), metadata=metadata, **layout
    )
    scan = opened(tmp_path / "a.tif", 2)
    assert np.array_equal(scan.stored, np.moveaxis(voxels[1], 1, -1))
    assert scan.geometry.spacing == pytest.approx([0.004, 0.001, 0.0005])
    labels = scan.stored[..., 0].astype("u1")
    write_voxels(tmp_path / "out.tif", labels, scan, (), PALETTE)
    assert np.array_equal(tifffile.imread(tmp_path / "out.tif"), labels)
    assert opened(tmp_path / "out.tif").geometry.spacing == pytest.approx(scan.geometry.spacing)


def test_a_scripts_imagej_stack_is_slices_not_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", tissues((9, 5, 5), np.uint16), imagej=True)
    assert opened(tmp_path / "a.tif").stored.shape == (9, 5, 5, 1)


def test_ome_spacing_counts_and_print_resolution_does_not(tmp_path):
    sizes = {"axes": "ZYX", "PhysicalSizeX": 2, "PhysicalSizeY": 3, "PhysicalSizeZ": 5}
    tifffile.imwrite(tmp_path / "a.ome.tif", tissues(dtype="u2"), metadata=sizes)
    assert opened(tmp_path / "a.ome.tif").voxel_size() == (pytest.approx(30e-9), "mm³")
    Image.fromarray(tissues(dtype="u1")[0]).save(tmp_path / "b.tif", dpi=(300, 300))
    assert opened(tmp_path / "b.tif").voxel_size() is None


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"compression": "zlib"}])
@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_a_truncated_stack_is_not_read_as_a_shorter_one(tmp_path, share, options, dtype):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, tissues((8, 40, 40), dtype), **options)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=r"Can't open a\.tif"):
        opened(path)
