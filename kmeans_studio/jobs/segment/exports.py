"""What a segmentation can be written as."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kmeans_studio.files.targets import Destination
from kmeans_studio.jobs.exports import Export

if TYPE_CHECKING:
    from kmeans_studio.arrays import Bools
    from kmeans_studio.jobs.labels import Presentation
    from kmeans_studio.jobs.segment.drawing import Look
    from kmeans_studio.jobs.segment.result import Segmentation
    from kmeans_studio.jobs.segment.writers import LabelFiles

_LABEL_SUFFIXES = (".nii.gz", ".nii", ".tif", ".tiff", ".png")
_TABLE_SUFFIXES = (".csv", ".xlsx", ".tsv")


@dataclass(frozen=True, eq=False)
class SegmentOutcome:
    result: Segmentation
    presentation: Presentation
    look: Look | None = None
    """The slice that a picture shows, and how; the middle one if None."""
    selected: Bools | int | None = None
    """The voxels to cut out, or their cluster."""

    @property
    def name(self) -> str:
        return self.result.problem.scan.origin.public_name()

    def stem(self, ending: str) -> str:
        return f"{self.result.problem.scan.origin.public_stem()}-{ending}"


def _label_suffixes(outcome: SegmentOutcome) -> list[str]:
    from kmeans_studio.files.scans.write import natural_suffix

    scan = outcome.result.problem.scan
    able = _LABEL_SUFFIXES if scan.shape[0] == 1 else _LABEL_SUFFIXES[:-1]
    return sorted(able, key=natural_suffix(scan).__ne__)


def _label_map(
    name: str, title: str, *, masks: bool = False, segments: bool = False
) -> Export[SegmentOutcome]:
    def files(target: Path) -> LabelFiles:
        from kmeans_studio.jobs.segment.writers import LabelFiles

        return LabelFiles(Destination(target.parent, target.name), "", masks, segments, force=True)

    def write(outcome: SegmentOutcome, target: Path) -> list[str]:
        (_, *beside), notes = files(target).write(outcome.result, outcome.presentation)
        count = f"{len(beside)} {'masks' if masks else 'segments'} are beside it."
        return [count] * bool(beside) + notes

    return Export(
        name,
        title,
        (),
        _LABEL_SUFFIXES,
        lambda outcome: outcome.stem("labels"),
        write,
        suited=_label_suffixes,
        beside=lambda outcome, target: files(target).paths(outcome.result)[1:],
    )


def _write_measurements(outcome: SegmentOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.segment import report

    rows = report.records(outcome.result, outcome.presentation, outcome.name)
    return report.write_table(target, rows, outcome.result.problem.inputs)


def _write_objects(outcome: SegmentOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.segment import report

    rows = report.object_records(outcome.result, outcome.name)
    return report.write_objects(target, rows, outcome.result.problem.inputs)


def _write_object_map(outcome: SegmentOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.segment.writers import write_object_map

    write_object_map(target, outcome.result)
    return []


def _write_field(outcome: SegmentOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.segment.writers import write_field

    write_field(target, outcome.result)
    return []


def _field_suffixes(outcome: SegmentOutcome) -> list[str]:
    able = _label_suffixes(outcome) if outcome.result.problem.voxels.field else []
    nifti = outcome.result.problem.scan.format in ("nifti", "dicom")
    return sorted(
        (each for each in able if each != ".png"), key=lambda each: ("nii" in each) != nifti
    )


def _write_cut_out(outcome: SegmentOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.segment.writers import write_cut_out

    write_cut_out(target, outcome.result, outcome.selected, outcome.look)
    return []


def _write_overlay(outcome: SegmentOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.segment.writers import write_overlay

    write_overlay(target, outcome.result, outcome.presentation, outcome.look)
    return []


LABELS = _label_map("labels", "Label map alone")
OBJECT_MAP = Export[SegmentOutcome](
    "object_map",
    "Object map",
    ("--object-map",),
    _LABEL_SUFFIXES,
    lambda outcome: outcome.stem("object-map"),
    _write_object_map,
    suited=lambda outcome: _label_suffixes(outcome) * outcome.result.problem.settings.objects,
)
FIELD = Export[SegmentOutcome](
    "field",
    "Shading field",
    ("--field",),
    _LABEL_SUFFIXES[:-1],
    lambda outcome: outcome.stem("field"),
    _write_field,
    suited=_field_suffixes,
)
EXPORTS: tuple[Export[SegmentOutcome], ...] = (
    _label_map("segments", "Label map and segments", segments=True),
    _label_map("masks", "Label map and masks", masks=True),
    LABELS,
    Export(
        "measurements",
        "Measurements",
        (),
        _TABLE_SUFFIXES,
        lambda outcome: outcome.stem("measurements"),
        _write_measurements,
    ),
    Export(
        "overlay",
        "Overlay picture",
        (),
        (".png",),
        lambda outcome: outcome.stem("overlay"),
        _write_overlay,
    ),
    Export(
        "cut_out",
        "Cut-out with transparency",
        ("--cut-out",),
        (".png",),
        lambda outcome: outcome.stem("cut-out"),
        _write_cut_out,
    ),
    Export(
        "objects",
        "Table of objects",
        (),
        _TABLE_SUFFIXES,
        lambda outcome: outcome.stem("objects"),
        _write_objects,
        suited=lambda outcome: _TABLE_SUFFIXES * outcome.result.problem.settings.objects,
    ),
    OBJECT_MAP,
    FIELD,
)
