"""What the Export menu offers for a segmentation."""

from functools import partial
from pathlib import Path

from kmeans_studio.errors import InputError
from kmeans_studio.files.scans.write import natural_suffix
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment import export, report
from kmeans_studio.jobs.segment.drawing import Look
from kmeans_studio.jobs.segment.outputs import Outputs, label_stem
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.ui.widgets.workspace import Export

_FILTERS = {
    ".png": "PNG (*.png)",
    ".tif": "TIFF (*.tif *.tiff)",
    ".nii.gz": "NIfTI (*.nii.gz *.nii)",
}
_TABLES = ("CSV (*.csv)", "Excel workbook (*.xlsx)")


def offer(result: Segmentation, presentation: Presentation, look: Look) -> list[Export]:
    scan = result.problem.scan
    stem, natural = export.public_stem(scan), natural_suffix(scan)
    suffixes = [natural, *(suffix for suffix in _FILTERS if suffix != natural)]
    filters = tuple(_FILTERS[each] for each in suffixes if each != ".png" or scan.shape[0] == 1)

    def labels(target: Path, *, masks: bool = False, segments: bool = False) -> str | None:
        outputs = Outputs(target.parent, target.name, "", masks, segments, force=True)
        # Only agreeing to replace a label map is agreeing to replace the files that came with it.
        beside = outputs.companions(result, label_stem(target.name))
        if not target.exists() and (taken := next(filter(Path.exists, beside), None)):
            raise InputError(f"That would replace {taken.name}. Choose another name or folder.")
        outputs.write(result, presentation)
        return (
            f"{len(beside)} {'masks' if masks else 'segments'} are beside it." if beside else None
        )

    def table(target: Path) -> str:
        rows = report.records(result, presentation, export.public_name(scan))
        return " ".join(report.write_table(target, rows, result.problem.inputs))

    def overlay(target: Path) -> None:
        export.write_overlay(target, result, presentation, look)

    name = f"{stem}-labels{natural}"
    return [
        Export("Label map and segments", name, filters, partial(labels, segments=True)),
        Export("Label map and masks", name, filters, partial(labels, masks=True)),
        Export("Label map alone", name, filters, labels),
        Export("Measurements", f"{stem}-measurements.csv", _TABLES, table),
        Export("Overlay picture", f"{stem}-overlay.png", (_FILTERS[".png"],), overlay),
    ]
