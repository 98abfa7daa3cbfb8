"""Picks the reader for a scan."""

from collections.abc import Sequence
from pathlib import Path

from kmeans_studio.errors import InputError
from kmeans_studio.files.reading import reading
from kmeans_studio.files.scans.recognise import is_dicom, is_nifti
from kmeans_studio.files.scans.scan import Scan


def read_scan(paths: Sequence[Path], series: int | None = None, volume: int = 1) -> Scan:
    """A NIfTI file, or DICOM files and folders. `series` and `volume` count from 1.

    With no `series`, the one with the most slices is read.
    """
    with reading(paths[0], "a scan"):
        if paths[0].is_dir() or is_dicom(paths[0]):
            from kmeans_studio.files.scans.dicom import read_dicom

            return read_dicom(paths, series, volume)
        if not is_nifti(paths[0]):
            raise InputError(
                "it is neither DICOM nor NIfTI, or its header is cut short. "
                "Export or download it again."
            )
        if len(paths) > 1:
            raise InputError("NIfTI files open one at a time. Add the others as channels.")
        from kmeans_studio.files.scans.nifti import read_nifti

        return read_nifti(paths[0], volume)
