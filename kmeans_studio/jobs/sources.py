"""Which reader opens a path, and which mode its contents start in."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kmeans_studio.errors import InputError
from kmeans_studio.files import images, scans, tables
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.reading import reading
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.table import Table
from kmeans_studio.jobs.mode import Mode
from kmeans_studio.jobs.problem import Source

_PICTURE_SIGNATURES = (
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF87a",
    b"GIF89a",
    b"RIFF",
    b"II*\0",
    b"MM\0*",
)


def open_source(paths: Sequence[Path], settings: Any = None) -> Source:
    """One file, or the files or folder of a scan. Saved `settings` say how to read it."""
    path = paths[0]
    table_reading: ReadOptions = getattr(settings, "reading", ReadOptions())
    with reading(path, "a table, a picture or a scan"):
        if path.suffix.lower() in tables.ARRAY_SUFFIXES:
            return _open_array(path, table_reading, settings)
        if scans.is_scan(path):
            from kmeans_studio.files.scans.read import read_scan

            return read_scan(paths)
        if path.is_dir():
            raise InputError("the folder holds no pictures and no DICOM. Open a file instead.")
        if _holds_picture(path):
            from kmeans_studio.files.images.read import read_picture

            return read_picture(path)
        from kmeans_studio.files.tables.read import read_table

        return read_table(path, table_reading)


def modes_for(source: Source) -> tuple[Mode, ...]:
    """The modes that can take `source`, the one that it opens in first."""
    if isinstance(source, Table):
        return (Mode.POINTS,)
    if isinstance(source, Picture):
        return (Mode.SEGMENT, Mode.COMPRESS) if source.grey else (Mode.COMPRESS, Mode.SEGMENT)
    return (Mode.SEGMENT,)


def _holds_picture(path: Path) -> bool:
    if path.suffix.lower() in images.SUFFIXES:
        return True
    with path.open("rb") as stream:
        return stream.read(8).startswith(_PICTURE_SIGNATURES)


def _open_array(path: Path, table_reading: ReadOptions, settings: Any) -> Source:
    from kmeans_studio.files.arrays import read_array
    from kmeans_studio.files.scans.read import image_from_stored
    from kmeans_studio.files.tables.read import table_from_stored

    stored = read_array(path, table_reading.sheet)
    if stored.array.ndim == 3 or (settings is not None and Mode.of(settings) is Mode.SEGMENT):
        return image_from_stored(stored)
    return table_from_stored(stored, table_reading)
