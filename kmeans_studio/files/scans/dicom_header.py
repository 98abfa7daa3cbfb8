"""What a DICOM file's header says about each of its slices."""

import math
import re
import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.uid import ImplicitVRLittleEndian

from kmeans_studio.arrays import Floats
from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.scan import check_size

# pydicom's warnings quote the values that they are about, and these can be patient fields.
warnings.filterwarnings("ignore", module="pydicom")
pydicom.config.logger.disabled = True

_ORDER = ("EchoNumbers", "TemporalPositionIdentifier", "AcquisitionNumber", "InstanceNumber")
_NOBODY = {"anon", "anonymous", "anonymized", "patient", "phantom", "subject", "test", "unknown"}
_DEFER_ABOVE = 1024
_SLICES_IN_GRID, _GRID_FRAMES = (0x0065, 0x1050), (0x0065, 0x1051)
_GRID_REFUSAL = (
    "it is a United Imaging mosaic, with a volume tiled into each picture. "
    "Convert it to NIfTI first, as dcm2niix does."
)


@dataclass(frozen=True, eq=False)
class Slice:
    path: Path
    frame: int
    instance: str
    order: tuple[float, ...]
    """Echo, time, acquisition, instance and dimension numbers, to sort slices at one position."""
    shape: tuple[int, int]
    position: Floats | None
    """(3,) centre of the first pixel, in LPS millimetres."""
    axes: Floats | None
    """(2, 3) directions in which the column and the row number grow."""
    spacing: Floats | None
    """(2,) between columns, then between rows."""
    thickness: float | None
    slope: float
    intercept: float
    mosaic: int = 0
    tile: int = 0


@dataclass(frozen=True)
class Header:
    series: tuple[str, bool]
    """The series' identifier, and whether this is a scout view filed in it."""
    number: int
    modality: str
    description: str
    inverted: bool
    slices: list[Slice]
    window: tuple[float, float] | None
    dose_scaling: float
    refusal: str
    """Why its series can't be opened, if it can't."""
    patient_words: frozenset[str] = field(repr=False)


def open_dataset(path: Path) -> pydicom.Dataset:
    """Long values, the pixels above all, are read only when they are asked for."""
    dataset = pydicom.dcmread(path, defer_size=_DEFER_ABOVE, force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        syntax = ImplicitVRLittleEndian if implicit else pydicom.uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    return dataset


def read_header(path: Path) -> Header | None:
    """None for a file that is no image, such as a report or a disc's index."""
    dataset = open_dataset(path)
    if not any(f"{kind}PixelData" in dataset for kind in ("", "Float", "DoubleFloat")):
        stored_as = dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID")
        if stored_as is None or "Image Storage" in stored_as.name:
            raise InputError("it ends before its image. Copy or export it again.")
        return None
    frames = int(_number(dataset.get("NumberOfFrames")) or 1)
    check_size((dataset.Rows, dataset.Columns))
    kinds = dataset.get("ImageType") or ()
    if frames > path.stat().st_size:
        check_size((frames, dataset.Rows, dataset.Columns))
        raise InputError("it ends before its last frame. Copy or export it again.")
    slices = [_slice(path, dataset, frame, frames) for frame in range(frames)]
    return Header(
        (str(dataset.get("SeriesInstanceUID")), "LOCALIZER" in kinds),
        int(_number(dataset.get("SeriesNumber")) or 0),
        re.sub("[^A-Z]", "", str(dataset.get("Modality") or ""))[:8],
        str(dataset.get("SeriesDescription") or ""),
        dataset.get("PhotometricInterpretation") == "MONOCHROME1",
        _tiles(dataset, slices[0]) if "MOSAIC" in kinds and frames == 1 else slices,
        _window(dataset),
        _number(dataset.get("DoseGridScaling")) or 1.0,
        _GRID_REFUSAL if _is_united_imaging_grid(dataset) else "",
        _patient_words(dataset),
    )


def _is_united_imaging_grid(dataset: pydicom.Dataset) -> bool:
    maker = str(dataset.get("Manufacturer")).upper()
    count = dataset.get(_SLICES_IN_GRID)
    tiled = (_number(count.value) or 0) > 1 if count else _GRID_FRAMES in dataset
    marked = {"VFRAME", "MOSAIC"} & set(dataset.get("ImageType") or ())
    return maker.startswith(("UIH", "UNITED IMAGING")) and bool(tiled or marked)


def _window(dataset: pydicom.Dataset) -> tuple[float, float] | None:
    """The first of the windows that the file offers."""
    holder = _holder(dataset, 0, "FrameVOILUTSequence")
    level, width = (
        _number(np.ravel(holder.get(f"Window{key}"))[:1]) for key in ("Center", "Width")
    )
    return (
        (level - width / 2, level + width / 2)
        if level is not None and width and width > 0
        else None
    )


def _patient_words(dataset: pydicom.Dataset) -> frozenset[str]:
    names = re.findall(r"[^\W\d_]{3,}", str(dataset.get("PatientName") or ""))
    numbers = [str(dataset.get(key) or "") for key in ("PatientID", "PatientBirthDate")]
    words = names + [text for text in numbers if len(text) > 3]
    return frozenset(map(str.casefold, words)) - _NOBODY


def _holder(dataset: pydicom.Dataset, frame: int, sequence: str) -> Any:
    """Enhanced files keep a field with the frame, or shared by all frames; others at the top."""
    own = (dataset.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1]
    groups = [*own, *(dataset.get("SharedFunctionalGroupsSequence") or [])]
    return next((group.get(sequence)[0] for group in groups if group.get(sequence)), dataset)


def _slice(path: Path, dataset: pydicom.Dataset, frame: int, frames: int) -> Slice:
    holder = partial(_holder, dataset, frame)
    dimensions = holder("FrameContentSequence").get("DimensionIndexValues") or ()
    measures, rescale = holder("PixelMeasuresSequence"), holder("PixelValueTransformationSequence")
    placement = holder("PlanePositionSequence")
    position = _numbers(placement.get("ImagePositionPatient"), 3)
    axes = _numbers(holder("PlaneOrientationSequence").get("ImageOrientationPatient"), 6)
    if axes is not None:
        axes = axes.reshape(2, 3) if np.linalg.norm(np.cross(axes[:3], axes[3:])) > 0.5 else None
    spacing = _numbers(measures.get("PixelSpacing") or dataset.get("ImagerPixelSpacing"), 2)
    step = _number(measures.get("SpacingBetweenSlices")) or _number(measures.get("SliceThickness"))
    if frames > 1 and placement is dataset:
        offsets = _numbers(dataset.get("GridFrameOffsetVector"), frames)
        if position is None or axes is None or (offsets is None and not step):
            position = None
        else:
            offset = frame * (step or 0) if offsets is None else offsets[frame] - offsets[0]
            position = position + np.cross(*axes) * offset
    return Slice(
        path,
        frame,
        str(dataset.get("SOPInstanceUID") or path),
        (*(_number(dataset.get(key)) or 0 for key in _ORDER), *np.ravel(dimensions).tolist()),
        (dataset.Rows, dataset.Columns),
        position,
        axes,
        spacing[::-1] if spacing is not None and spacing.min() > 0 else None,
        abs(step) if step else None,
        _number(rescale.get("RescaleSlope")) or 1.0,
        _number(rescale.get("RescaleIntercept")) or 0.0,
    )


def _tiles(dataset: pydicom.Dataset, sheet: Slice) -> list[Slice]:
    """A Siemens mosaic: a volume tiled into one picture, whose position is that of the sheet."""
    with warnings.catch_warnings(action="ignore"):
        from nibabel.nicom import csareader

    # Anonymisers often strip this private header, which leaves an ordinary picture.
    private = csareader.get_csa_header(dataset)
    count = private and csareader.get_n_mosaic(private)
    if not count or sheet.position is None or sheet.axes is None or sheet.spacing is None:
        return [sheet]
    side = math.ceil(math.sqrt(count))
    rows, columns = sheet.shape[0] // side, sheet.shape[1] // side
    margin = np.array([sheet.shape[1] - columns, sheet.shape[0] - rows]) / 2
    first = sheet.position + (margin * sheet.spacing) @ sheet.axes
    normal = csareader.get_slice_normal(private)
    step = (np.cross(*sheet.axes) if normal is None else normal) * (sheet.thickness or 1)
    return [
        replace(sheet, shape=(rows, columns), position=first + tile * step, mosaic=side, tile=tile)
        for tile in range(count)
    ]


def _numbers(value: Any, count: int) -> Floats | None:
    try:
        numbers = np.array(value, float).reshape(count)
    except (TypeError, ValueError):
        return None
    return numbers if np.isfinite(numbers).all() else None


def _number(value: Any) -> float | None:
    numbers = _numbers(value, 1)
    return None if numbers is None else float(numbers[0])
