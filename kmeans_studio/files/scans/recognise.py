"""Tells scans from other files by their first bytes, with no decoder loaded."""

import gzip
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import islice
from pathlib import Path

from kmeans_studio import progress

NIFTI_SUFFIXES = (".nii", ".nii.gz")
DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
SUFFIXES = NIFTI_SUFFIXES + DICOM_SUFFIXES
TIFF_SUFFIXES = (".tif", ".tiff")
LABEL_SUFFIXES = (".png", *TIFF_SUFFIXES, *NIFTI_SUFFIXES)

_FILES_TRIED = 300


def is_scan(path: Path) -> bool:
    """Whether `read_scan` is the reader for this file or folder. Never raises."""
    try:
        if path.is_dir():
            return any(map(is_dicom, islice(files_under(path), _FILES_TRIED)))
        return path.name.lower().endswith(SUFFIXES) or is_dicom(path) or is_nifti(path)
    except (OSError, EOFError, zlib.error):
        return False


def is_dicom(path: Path) -> bool:
    with path.open("rb") as stream:
        head = stream.read(132)
    # Old scanners write no preamble, and start at the identifying group.
    bare = head[:2] == b"\x08\x00" and head[2:4] in (b"\0\0", b"\x05\0", b"\x08\0", b"\x16\0")
    return bare or head[128:] == b"DICM"


def is_nifti(path: Path) -> bool:
    with open_unzipped(path) as stream:
        return nifti_version(stream.read(348)) is not None


def is_tiff(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def nifti_version(head: bytes) -> int | None:
    return 1 if head[344:348] == b"n+1\0" else 2 if head[4:8] == b"n+2\0" else None


def open_unzipped(path: Path) -> BufferedIOBase:
    """By content, since browsers unzip a download and keep its name."""
    with path.open("rb") as stream:
        zipped = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if zipped else path.open("rb")


def files_under(folder: Path) -> Iterator[Path]:
    """At any depth, as on a scanner's disc. Hidden files are the desktop's, not the scanner's."""
    for path in folder.rglob("[!.]*"):
        progress.report()
        if path.is_file():
            yield path
