"""Writes voxels on a scan's own grid, in the format that the file's name asks for."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from kmeans_studio.arrays import Array, Bytes
from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import writing
from kmeans_studio.files.images.write import encode
from kmeans_studio.files.scans.recognise import LABEL_SUFFIXES, NIFTI_SUFFIXES, TIFF_SUFFIXES
from kmeans_studio.files.scans.scan import Scan


def natural_suffix(scan: Scan) -> str:
    """The format that keeps all that is known of the scan's grid."""
    if scan.format in ("nifti", "dicom"):
        return ".nii.gz"
    return ".tif" if scan.shape[0] > 1 or scan.geometry.measured else ".png"


def check_format(target: Path, scan: Scan) -> None:
    name = target.name.lower()
    if not name.endswith(LABEL_SUFFIXES):
        raise InputError(f"Can't write {target.name}: end its name with .png, .tif or .nii.gz.")
    if name.endswith(".png") and scan.shape[0] > 1 and not scan.mosaic:
        raise InputError(
            f"Can't write {target.name}: a PNG holds one slice, and this scan has "
            f"{scan.shape[0]}. End the name with .nii.gz or .tif."
        )


def write_voxels(
    target: Path, voxels: Array, scan: Scan, inputs: Iterable[Path], palette: Bytes | None = None
) -> None:
    """(slices, rows, columns) labels with their palette, or values, which may be colours."""
    check_format(target, scan)
    name = target.name.lower()
    with writing(target, inputs) as scratch:
        if name.endswith(NIFTI_SUFFIXES):
            from kmeans_studio.files.scans.nifti import write_nifti

            write_nifti(scratch, voxels, scan.geometry, labels=palette is not None)
        elif name.endswith(TIFF_SUFFIXES):
            from kmeans_studio.files.scans.tiff import write_tiff

            write_tiff(scratch, voxels, scan.geometry, labels=palette is not None)
        elif palette is not None:
            scratch.write_bytes(encode(_sheet(voxels, scan.mosaic), palette))
        else:
            from PIL import Image

            Image.fromarray(_sheet(voxels, scan.mosaic) if scan.mosaic else voxels[0]).save(
                scratch, "PNG", compress_level=3
            )


def _sheet(labels: Array, side: int) -> Array:
    """The one picture that the source file holds: a mosaic's slices go back into their tiles."""
    side = side or 1
    slices, rows, columns = labels.shape
    tiles = np.pad(labels, ((0, side * side - slices), (0, 0), (0, 0)))
    return tiles.reshape(side, side, rows, columns).swapaxes(1, 2).reshape(side * rows, -1)
