"""What a segmentation can be written as."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kmeans_studio.files.targets import Destination
from kmeans_studio.jobs.exports import Export

if TYPE_CHECKING:
    from kmeans_studio.jobs.labels import Presentation
    from kmeans_studio.jobs.segment.drawing import Look
    from kmeans_studio.jobs.segment.result import Segmentation
    from kmeans_studio.jobs.segment.writers import LabelFiles

_LABEL_SUFFIXES = (".nii.gz", ".nii", ".tif", ".tiff", ".png")


@dataclass(frozen=True, eq=False)
class SegmentOutcome:
    result: Segmentation
    presentation: Presentation
    look: Look | None = None
    """The slice that a picture shows, and how; the middle one if None."""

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

    problem = outcome.result.problem
    rows = report.records(outcome.result, outcome.presentation, problem.scan.origin.public_name())
    return report.write_table(target, rows, problem.inputs)


def _write_overlay(outcome: SegmentOutcome, target: Path) -> list[str]:
    from kmeans_studio.jobs.segment.writers import write_overlay

    write_overlay(target, outcome.result, outcome.presentation, outcome.look)
    return []


LABELS = _label_map("labels", "Label map alone")
EXPORTS: tuple[Export[SegmentOutcome], ...] = (
    _label_map("segments", "Label map and segments", segments=True),
    _label_map("masks", "Label map and masks", masks=True),
    LABELS,
    Export(
        "measurements",
        "Measurements",
        (),
        (".csv", ".xlsx", ".tsv"),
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
)
