"""Picks the reader for a scan."""

from collections.abc import Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from kmeans_studio.errors import InputError
from kmeans_studio.files.arrays import StoredArray, read_array
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.reading import reading
from kmeans_studio.files.scans.ct import without_fill_if_ct
from kmeans_studio.files.scans.recognise import is_dicom, is_nifti, is_scan, is_tiff
from kmeans_studio.files.scans.scan import Scan, check_choice
from kmeans_studio.files.tables import ARRAY_SUFFIXES

_stacks: WeakKeyDictionary[Picture, Scan] = WeakKeyDictionary()


def read_scan(paths: Sequence[Path], series: int | None = None, volume: int = 1) -> Scan:
    """A NIfTI file, or DICOM files and folders. `series` and `volume` count from 1.

    With no `series`, the largest one that forms a volume is read.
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

        return without_fill_if_ct(read_nifti(paths[0], volume))


def read_scan_or_picture(path: Path, series: int | None = None, volume: int = 1) -> Scan | Picture:
    """For segmenting, so a grid of numbers in a .mat or .npy file is a grey picture."""
    with reading(path, "a scan"):
        if path.suffix.lower() in ARRAY_SUFFIXES:
            return image_from_stored(read_array(path))
        if is_scan(path) or path.is_dir():
            return read_scan([path], series, volume)
        if is_tiff(path):
            from kmeans_studio.files.scans.tiff import check_stack_size

            check_stack_size(path)
    from kmeans_studio.files.images.read import read_picture

    return read_picture(path)


def image_from_stored(stored: StoredArray) -> Scan | Picture:
    from kmeans_studio.files.images.pixels import is_picture, picture_from_array

    if is_picture(stored.array):
        return picture_from_array(stored.array, stored.origin)
    return without_fill_if_ct(Scan.of_array(stored.array, stored.origin))


def as_scan(source: Scan | Picture, series: int | None = None, volume: int = 1) -> Scan:
    """The chosen series and volume of a source, which is read again only if it holds another."""
    if isinstance(source, Scan):
        if (series or source.default_series, volume) == (source.series, source.volume):
            return source
        if source.format in ("nifti", "dicom"):
            return read_scan(source.origin.paths, series, volume)
    elif _is_tiff_file(source):
        from kmeans_studio.files.scans.tiff import read_tiff

        # Every change of a setting comes here, and a stack takes seconds to read.
        if source not in _stacks or _stacks[source].volume != volume:
            _stacks[source] = without_fill_if_ct(read_tiff(source, volume))
        return _stacks[source]
    check_choice("volume", volume, 1)
    return source if isinstance(source, Scan) else without_fill_if_ct(Scan.of_picture(source))


def _is_tiff_file(picture: Picture) -> bool:
    if picture in _stacks:
        return True
    # A picture that is on screen stays usable when its file has gone.
    return any(path.is_file() and is_tiff(path) for path in picture.origin.paths)
