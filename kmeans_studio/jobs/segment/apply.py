"""Saved centres on another scan, with no refit."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.scans.read import as_scan, read_scan_or_picture
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.labels import Presentation
from kmeans_studio.jobs.segment import export, report
from kmeans_studio.jobs.segment.outputs import Outputs, check_series_chosen
from kmeans_studio.jobs.segment.problem import fingerprint, prepare
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.settings import Model, Settings


def apply_to(model: Model, settings: Settings, source: Scan | Picture) -> Segmentation:
    scan = as_scan(source)
    check_series_chosen(scan, settings.series, "Apply the work to a folder with just one of them")
    settings = replace(settings, series=settings.series if len(scan.all_series) > 1 else None)
    if as_scan(source, settings.series).volumes == 1:
        settings = replace(settings, volume=1)
    problem = prepare(source, settings, model)
    if settings.channel_paths and fingerprint(problem.scan) != model.fingerprint:
        raise InputError(
            f"The saved work's other channels belong with another scan than {scan.origin.name}. "
            "Segment it with its own channels, starting from the saved centres."
        )
    return Segmentation(problem, problem.from_original(np.array(model.centers)))


def apply(
    model: Model,
    settings: Settings,
    presentation: Presentation,
    path: Path,
    output: Path | None,
    force: bool,
) -> tuple[dict[str, object], list[str], list[str]]:
    result = apply_to(model, settings, read_scan_or_picture(path))
    problem, inertia = result.problem, result.inertia()
    fields = report.fields(result, inertia)
    if output is not None:
        into = output.is_dir() or not output.suffix
        folder, name = (output, "") if into else (output.parent, output.name)
        fields["output"] = str(Outputs(folder, name, force=force).write(result, presentation)[0])
    notes = list(problem.notes)
    if settings.mask_path:
        notes.append("The saved work's mask was used.")
    return (
        fields,
        report.lines(result, inertia, presentation, export.public_name(problem.scan)),
        notes,
    )
