"""Reads DICOM files and folders into a volume."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.pixels.decoders.base import DecodeRunner, get_decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import iter_pixels

from kmeans_studio import progress
from kmeans_studio.arrays import Array, Bools
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.reading import reading
from kmeans_studio.files.scans import dicom_stack
from kmeans_studio.files.scans.ct import without_fill
from kmeans_studio.files.scans.dicom_header import Header, Slice, open_dataset, read_header
from kmeans_studio.files.scans.recognise import DICOM_SUFFIXES, files_under, is_dicom
from kmeans_studio.files.scans.scan import (
    Scan,
    Series,
    check_choice,
    check_size,
    drop_equal_channels,
    volume_note,
)

_PLUGIN = "imagecodecs"
_SYNTAXES = (
    *uid.JPEGTransferSyntaxes,
    *uid.JPEGLSTransferSyntaxes,
    *(uid.JPEG2000Lossless, uid.JPEG2000, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K),
)


def read_dicom(paths: Sequence[Path], series: int | None, volume: int) -> Scan:
    members = _members(paths)
    groups = _series(members)
    sizes = [sum(len(header.slices) for header in group) for group in groups]
    default, passed_over = _default_series(groups, sizes)
    series = series or default
    check_choice("series", series, len(groups))
    headers = groups[series - 1]
    volumes = _volumes(headers)
    check_choice("volume", volume, len(volumes))
    slices = volumes[volume - 1]
    check_size((len(slices), *slices[0].shape))
    geometry = dicom_stack.geometry(slices)
    shared = len({(one.slope, one.intercept) for one in slices}) == 1 and slices[0].slope > 0
    stored, valid = _decode(slices, rescale=not shared)
    notes = volume_note(volume, len(volumes))
    if len(groups) > 1:
        notes += (f"This is series {series} of {len(groups)}.", *passed_over)
    if len(headers) > 1 and not geometry.oriented:
        notes += ("The slices give no positions, so they are in the order of their numbers.",)
    if geometry.heights is not None:
        notes += ("The slices are unevenly spaced. Volumes count each at its own thickness.",)
    origin = replace(Origin.of(*paths), private=headers[0].patient_words)
    if len(paths) > 1:
        origin = replace(origin, name=origin.paths[0].parent.name)
    scan = Scan(
        origin,
        stored,
        slices[0].slope if shared else 1.0,
        slices[0].intercept if shared else 0.0,
        valid,
        colour=stored.shape[3] == 3,
        inverted=headers[0].inverted,
        geometry=geometry,
        format="dicom",
        mosaic=slices[0].mosaic if len({one.path for one in slices}) == 1 else 0,
        series=series,
        default_series=default,
        all_series=tuple(map(_describe, groups, sizes)),
        volume=volume,
        volumes=len(volumes),
        members=tuple(members),
        notes=notes,
    )
    if headers[0].modality == "CT":
        return without_fill(replace(scan, window=headers[len(headers) // 2].window))
    if (scaling := headers[0].dose_scaling) > 0 and scaling != 1:
        slope, intercept = scan.slope * scaling, scan.intercept * scaling
        return replace(scan, slope=slope, intercept=intercept, uncalibrated=scan)
    return scan


def _members(paths: Sequence[Path]) -> list[Path]:
    members = []
    for path in map(Path.absolute, paths):
        folder = path.parent if path.name.upper() == "DICOMDIR" else path
        if not folder.is_dir():
            members.append(path)
            continue
        # A damaged slice must be reported: at either end of the stack, nothing would miss it.
        members += sorted(
            file
            for file in files_under(folder)
            if file.suffix.lower() in DICOM_SUFFIXES or is_dicom(file)
        )
    return members


def _series(members: Sequence[Path]) -> list[list[Header]]:
    groups = defaultdict(list)
    for done, path in enumerate(members):
        progress.report("Reading the headers", done / len(members))
        with reading(path, "DICOM"):
            if header := read_header(path):
                groups[header.series].append(header)
    if not groups:
        raise InputError("it holds no DICOM image. Choose a series of slices, or its folder.")
    return sorted(groups.values(), key=lambda group: (group[0].number, group[0].series))


def _volumes(group: Sequence[Header]) -> list[list[Slice]]:
    if group[0].refusal:
        raise InputError(group[0].refusal)
    return dicom_stack.stack([one for header in group for one in header.slices])


def _default_series(groups: Sequence[list[Header]], sizes: list[int]) -> tuple[int, list[str]]:
    """The largest that is a volume, so that one odd series bars no other; and why not a larger."""
    ranked = sorted(range(len(groups)), key=lambda at: -sizes[at])
    reasons: list[str] = []
    for at in ranked if len(groups) > 1 else ():
        try:
            dicom_stack.geometry(_volumes(groups[at])[0])
            return at + 1, reasons
        except InputError as error:
            reasons.append(f"Series {at + 1} can't be opened, as {error}")
    return ranked[0] + 1, []


def _describe(group: Sequence[Header], slices: int) -> Series:
    first = group[0]
    rows, columns = first.slices[0].shape
    count = f"{slices} slices" if slices > 1 else "1 slice"
    summary = f"{first.modality} no. {first.number}, {count} of {columns} × {rows}"
    return Series(summary.strip(), first.description)


def _decode(slices: Sequence[Slice], *, rescale: bool) -> tuple[Array, Bools | None]:
    stored: Array | None = None
    valid: Bools | None = None
    for done, (index, pixels, padding) in enumerate(_planes(slices)):
        progress.report("Reading the slices", done / len(slices))
        if rescale:
            pixels = (pixels * slices[index].slope + slices[index].intercept).astype(np.float32)
        if stored is None:
            stored = np.empty((len(slices), *pixels.shape), pixels.dtype.newbyteorder("="))
        if pixels.shape != stored.shape[1:]:
            raise InputError("it mixes grey and colour slices. Open one kind at a time.")
        stored = stored.astype(np.promote_types(stored.dtype, pixels.dtype), copy=False)
        stored[index] = pixels
        if padding is not None and padding.any():
            valid = np.ones(stored.shape[:3], bool) if valid is None else valid
            valid[index] = ~padding
    assert stored is not None
    return drop_equal_channels(stored), valid


def _planes(slices: Sequence[Slice]) -> Iterator[tuple[int, Array, Bools | None]]:
    """Each slice's place in the volume, (rows, columns, channels) pixels and padding."""
    wanted: defaultdict[Path, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, one in enumerate(slices):
        wanted[one.path][one.frame].append(index)
    for path, frames in wanted.items():
        with reading(path, "DICOM"):
            dataset = open_dataset(path)
            numbers = sorted(frames)
            for frame, sheet in zip(numbers, _frames(dataset, numbers), strict=True):
                for index in frames[frame]:
                    pixels = _tile(sheet, slices[index])
                    yield index, _look_up(pixels, dataset), _padding(pixels, dataset)


def _frames(dataset: pydicom.Dataset, numbers: list[int]) -> Iterator[Array]:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in _SYNTAXES:
        return iter_pixels(dataset, indices=numbers, decoding_plugin=_PLUGIN)
    if syntax == uid.RLELossless:
        return iter_pixels(dataset, indices=numbers, decoding_plugin="pydicom")
    if syntax not in uid.UncompressedTransferSyntaxes:
        raise InputError(f"its encoding ({syntax.name}) can't be read. Export it uncompressed.")
    return iter_pixels(dataset, indices=numbers)


def _tile(sheet: Array, one: Slice) -> Array:
    if not one.mosaic:
        return sheet
    (rows, columns), (down, across) = one.shape, divmod(one.tile, one.mosaic)
    return sheet[down * rows : (down + 1) * rows, across * columns : (across + 1) * columns]


def _look_up(pixels: Array, dataset: pydicom.Dataset) -> Array:
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(pixels, dataset)[..., :3]
    if dataset.get("ModalityLUTSequence"):
        pixels = apply_modality_lut(pixels, dataset)
    return np.atleast_3d(pixels)


def _padding(pixels: Array, dataset: pydicom.Dataset) -> Bools | None:
    value, limit = dataset.get("PixelPaddingValue"), dataset.get("PixelPaddingRangeLimit")
    if not isinstance(value, int) or pixels.ndim > 2:
        return None
    # Signed padding is often written unsigned: 63536 for -2000.
    ends = np.array([value, limit if isinstance(limit, int) else value])
    ends = ends.astype(np.int16 if dataset.PixelRepresentation else np.uint16)
    padding: Bools = (pixels >= ends.min()) & (pixels <= ends.max())
    return padding


# A decoding plugin, whose two functions pydicom finds by name. Pillow lacks lossless JPEG and
# JPEG-LS, and GDCM ends the whole process on some damaged streams.
def is_available(syntax: str) -> bool:
    return syntax in _SYNTAXES


def decode_frame(stream: bytes, runner: DecodeRunner) -> bytes:
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
    if runner.transfer_syntax in uid.JPEGTransferSyntaxes:
        # Channels stay as they are stored: pydicom converts them as the header says.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        pixels = imagecodecs.jpeg8_decode(stream, colorspace=space, outcolorspace=space)
    elif runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        pixels = imagecodecs.jpegls_decode(stream)
    else:
        pixels = imagecodecs.jpeg2k_decode(stream)
    return bytes(pixels.astype(runner.pixel_dtype).tobytes())


for _syntax in _SYNTAXES:
    get_decoder(_syntax).add_plugin(_PLUGIN, (__name__, decode_frame.__name__))
