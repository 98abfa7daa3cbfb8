"""Which reader opens a path."""

from collections.abc import Sequence
from pathlib import Path

from kmeans_studio.errors import InputError
from kmeans_studio.files import images, scans, tables
from kmeans_studio.files.reading import reading
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.jobs.problem import Source

_AUTOMATIC = ReadOptions()
_PICTURE_SIGNATURES = (
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF87a",
    b"GIF89a",
    b"RIFF",
    b"II*\0",
    b"MM\0*",
)


def open_source(
    paths: Sequence[Path],
    options: ReadOptions = _AUTOMATIC,
    *,
    grid_is_picture: bool = False,
    whole: bool = True,
) -> Source:
    """One file, or the files or folder of a scan. A 2D array is a table by default."""
    path = paths[0]
    with reading(path, "a table, a picture or a scan"):
        if path.suffix.lower() in tables.ARRAY_SUFFIXES:
            return _open_array(path, options, grid_is_picture)
        if scans.is_scan(path):
            from kmeans_studio.files.scans.read import read_scan

            return read_scan(paths)
        if path.is_dir():
            raise InputError("the folder holds no pictures and no DICOM. Open a file instead.")
        if _holds_picture(path):
            from kmeans_studio.files.images.read import read_picture

            return read_picture(path)
        from kmeans_studio.files.tables.read import read_table

        return read_table(path, options, whole=whole)


def _holds_picture(path: Path) -> bool:
    if path.suffix.lower() in images.SUFFIXES:
        return True
    with path.open("rb") as stream:
        return stream.read(8).startswith(_PICTURE_SIGNATURES)


def _open_array(path: Path, options: ReadOptions, grid_is_picture: bool) -> Source:
    from kmeans_studio.files.arrays import read_array
    from kmeans_studio.files.scans.read import image_from_stored
    from kmeans_studio.files.tables.read import table_from_stored

    stored = read_array(path, options.sheet)
    if stored.array.ndim == 3 or grid_is_picture:
        return image_from_stored(stored)
    return table_from_stored(stored, options)
