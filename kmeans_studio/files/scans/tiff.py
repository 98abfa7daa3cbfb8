"""TIFF stacks in and out, with the spacing and axes that ImageJ and OME files give."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from kmeans_studio import progress
from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.reading import reading
from kmeans_studio.files.scans.geometry import Geometry
from kmeans_studio.files.scans.scan import (
    Scan,
    check_choice,
    check_size,
    drop_equal_channels,
    volume_note,
)

_GREYS = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.MINISWHITE)
_NO_DATA = "GDAL_NODATA"
_MOST_IMAGEJ_CHANNELS = 7
_STRAIGHT_LINE = 0
_IMAGEJ_TYPES = "BHhf"
_MILLIMETRES = {
    **dict.fromkeys(("µm", "μm", "um", "micron", "microns", "\\u00B5m"), 1e-3),
    "nm": 1e-6,
    "mm": 1.0,
    "cm": 10.0,
    "m": 1e3,
}


def read_tiff(picture: Picture, volume: int) -> Scan:
    """The whole of the file whose first page is `picture`."""
    path = picture.origin.paths[0]
    with reading(path, "a TIFF stack"), _open(path) as file:
        _check_whole(file)
        if len(file.pages) == 1 and not file.series[0].is_truncated and _is_as_shown(file):
            check_choice("volume", volume, 1)
            scan = plain = replace(Scan.of_picture(picture), geometry=_geometry(file))
            if file.is_imagej and file.pages.first.photometric == tifffile.PHOTOMETRIC.PALETTE:
                scan = _read_pages(file, picture, volume)
        else:
            scan = plain = _read_pages(file, picture, volume)
        scan = _calibrated(scan, file.imagej_metadata or {})
        return scan if scan is plain else replace(scan, uncalibrated=plain)


def _calibrated(scan: Scan, imagej: dict[str, Any]) -> Scan:
    """ImageJ stores signed values as unsigned, with a straight line that leads back."""
    if "cf" not in imagej or scan.colour:
        return scan
    slope, intercept = float(imagej.get("c1", 1)), float(imagej.get("c0", 0))
    if imagej["cf"] != _STRAIGHT_LINE or not (slope and math.isfinite(slope + intercept)):
        note = "Its ImageJ calibration is no straight line, so the stored values are used."
        return replace(scan, notes=(*scan.notes, note))
    stored = scan.stored if slope > 0 else np.negative(scan.stored, dtype=np.float32)
    return replace(scan, stored=stored, slope=abs(slope), intercept=intercept)


def _read_pages(file: tifffile.TiffFile, picture: Picture, volume: int) -> Scan:
    series = file.series[0]
    first = series.keyframe
    pages, misfiled = _layout(series)
    check_choice("volume", volume, len(pages))
    stored = _decode(series, pages[volume - 1])
    notes = volume_note(volume, len(pages))
    if misfiled:
        notes += (f"Its {pages.shape[1]} pages are filed as channels, and are taken as slices.",)
    if len(file.series) > 1:
        notes += ("Pages that differ from the first in size or kind are left out.",)
    return Scan(
        picture.origin,
        stored,
        valid=(stored != first.nodata).any(3) if _NO_DATA in first.tags else None,
        colour=stored.shape[3] == 3 and first.photometric not in _GREYS,
        inverted=first.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
        geometry=_geometry(file),
        format="stack",
        volume=volume,
        volumes=len(pages),
        notes=notes,
    )


def check_stack_size(path: Path) -> None:
    """From the header, before the first page is decoded as a picture."""
    with _open(path) as file:
        _check_whole(file)
        _layout(file.series[0])


def _is_as_shown(file: tifffile.TiffFile) -> bool:
    """Whether a picture of the first page has all of its values, and only those."""
    page = file.pages.first
    bands = page.photometric in _GREYS and page.samplesperpixel > 1 + any(page.extrasamples)
    inverted = page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and page.bitspersample >= 8
    return not (bands or inverted or _NO_DATA in page.tags)


def _layout(series: Any) -> tuple[Array, bool]:
    """The numbers of the pages, and whether they are slices that were filed as channels."""
    first = series.keyframe
    axes, extent = series.axes[: -first.ndim], series.shape[: -first.ndim]
    # Scripts that write a stack for ImageJ and name no axes get its slices filed as channels.
    misfiled = series.kind == "imagej" and axes == "C" and extent[0] > _MOST_IMAGEJ_CHANNELS
    pages = _page_numbers("Z" if misfiled else axes, extent)
    check_size((pages[0].size, first.imagelength, first.imagewidth))
    return pages, misfiled


def _open(path: Path) -> tifffile.TiffFile:
    # An OME file may name others, which opening this one must not read.
    with tifffile.TiffFile(path, _multifile=False) as file:
        # Pages that a script appended one by one each claim to be a whole array.
        one_array = file.is_shaped and len(file.series) == 1
    return tifffile.TiffFile(path, _multifile=False, is_shaped=one_array)


def _check_whole(file: tifffile.TiffFile) -> None:
    """Decoders end a stack quietly at the first page that is not there."""
    last_link = file.pages.next_page_offset or 0
    file.filehandle.seek(last_link)
    if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
        raise InputError("it ends before its last page. Copy or download it again.")


def _page_numbers(axes: str, extent: tuple[int, ...]) -> Array:
    """(volumes, slices, channels). Without a depth axis, time or page order stands in for it."""
    numbers = np.arange(math.prod(extent)).reshape(extent)
    depth = "Z" if "Z" in axes else axes.replace("C", "")[-1:]
    for axis in (depth, "C"):
        at = axes.rfind(axis) if axis else -1
        numbers = numbers[..., None] if at < 0 else np.moveaxis(numbers, at, -1)
        axes = axes if at < 0 else axes[:at] + axes[at + 1 :]
    return numbers.reshape(-1, *numbers.shape[-2:])


def _decode(series: Any, pages: Array) -> Array:
    stored: Array | None = None
    for index, numbers in enumerate(pages.tolist()):
        progress.report("Reading the stack", index / len(pages))
        plane = np.dstack([_page(series, number) for number in numbers])
        if stored is None:
            stored = np.empty((len(pages), *plane.shape), _held_as(plane))
        stored[index] = plane
    assert stored is not None
    return drop_equal_channels(stored)


def _held_as(plane: Array) -> np.dtype[Any]:
    return np.dtype({"b1": "u1", "f2": "f4"}.get(plane.dtype.str[1:], plane.dtype.str[1:]))


def _page(series: Any, number: int) -> Array:
    if series.is_truncated:
        # A very large ImageJ file lists only its first page. The others follow it end to end.
        first, file = series.keyframe, series.parent
        start, kind = series.dataoffset + number * first.nbytes, file.byteorder + first.dtype.char
        return np.atleast_3d(
            file.filehandle.read_array(kind, first.size, start).reshape(first.shape)
        )
    page = series[number]
    if page is None:
        raise InputError("some of its pages are missing. Save it again as one whole file.")
    pixels: Array = page.asarray()
    if series.keyframe.photometric == tifffile.PHOTOMETRIC.PALETTE and series.kind != "imagej":
        # ImageJ's palette is only a way to show values. Elsewhere it holds the pixels' colours.
        colours = page.aspage().colormap.T
        pixels = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8).take(pixels, 0)
    pixels = np.moveaxis(pixels, 0, -1) if series.keyframe.axes == "SYX" else np.atleast_3d(pixels)
    has_alpha = pixels.shape[2] in (2, 4) and any(series.keyframe.extrasamples)
    return pixels[..., :-1] if has_alpha else pixels


def _geometry(file: tifffile.TiffFile) -> Geometry:
    """A bare resolution tag says how large to print, so only a stated calibration counts."""
    sizes = [0.0, 0.0, 0.0]
    if imagej := file.imagej_metadata:
        across, down = file.pages.first.resolution
        unit = _MILLIMETRES.get(imagej.get("unit", ""), 0)
        if across > 0 and down > 0:
            sizes = [unit / across, unit / down, unit * abs(imagej.get("spacing", 1))]
    elif file.ome_metadata:
        images = tifffile.xml2dict(file.ome_metadata)["OME"].get("Image", {})
        pixels = (images[0] if isinstance(images, list) else images).get("Pixels", {})
        sizes = [
            pixels.get(f"PhysicalSize{axis}", 0)
            * _MILLIMETRES.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
            for axis in "XYZ"
        ]
    return Geometry.spaced(*sizes) if sizes[0] > 0 and sizes[1] > 0 else Geometry()


def write_tiff(path: Path, voxels: Array, geometry: Geometry, *, labels: bool) -> None:
    """(slices, rows, columns) values, or with a last axis of colour, as ImageJ reads them."""
    between, row, column = geometry.spacing.tolist()
    metadata: dict[str, object] = {"axes": "ZYXS"[: voxels.ndim]}
    if geometry.measured:
        metadata |= {"unit": "mm"} | ({"spacing": between} if geometry.heights is None else {})
    if labels:
        metadata |= {"min": 0, "max": int(voxels.max())}
    imagej = voxels.dtype.char in (_IMAGEJ_TYPES if voxels.ndim == 3 else "B")

    def pages() -> Any:
        for index, plane in enumerate(voxels):
            progress.report("Writing the stack", index / len(voxels))
            yield plane

    tifffile.imwrite(
        path,
        pages(),
        shape=voxels.shape,
        dtype=voxels.dtype,
        imagej=imagej,
        photometric="minisblack" if voxels.ndim == 3 else "rgb",
        compression="zlib",
        compressionargs={"level": 1},
        resolution=(1 / column, 1 / row) if geometry.measured else None,
        metadata=metadata,
    )
