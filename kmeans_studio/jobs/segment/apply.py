"""Saved centres on another scan, with no refit."""

from dataclasses import replace

import numpy as np

from kmeans_studio.engine.snapshot import Snapshot
from kmeans_studio.errors import InputError
from kmeans_studio.files.images.picture import Picture
from kmeans_studio.files.scans.read import as_scan, read_scan_or_picture
from kmeans_studio.files.scans.scan import Scan
from kmeans_studio.jobs.description import Applied, ApplyRequest
from kmeans_studio.jobs.recipe import Run
from kmeans_studio.jobs.segment import report
from kmeans_studio.jobs.segment.problem import SegmentProblem, fingerprint, prepare
from kmeans_studio.jobs.segment.result import Segmentation
from kmeans_studio.jobs.segment.settings import Model, Settings
from kmeans_studio.jobs.segment.writers import LabelFiles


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


def carry_over(request: ApplyRequest) -> tuple[SegmentProblem, Run, Snapshot]:
    assert isinstance(request.model, Model)
    assert isinstance(request.settings, Settings)
    problem = apply_to(request.model, request.settings, read_scan_or_picture(request.path)).problem
    return problem, request.held, problem.hold(request.centers)


def apply(request: ApplyRequest) -> Applied:
    model, settings, presentation = request.model, request.settings, request.presentation
    assert isinstance(model, Model)
    assert isinstance(settings, Settings)
    result = apply_to(model, settings, read_scan_or_picture(request.path))
    problem, inertia = result.problem, result.inertia()
    fields, notes = report.fields(result, inertia), list(problem.notes)
    if request.output:
        files = LabelFiles(request.output, objects=settings.objects, force=request.force)
        written, said = files.write(result, presentation)
        fields["output"] = str(written[0])
        notes += said
    if settings.mask_path or settings.mask_steps:
        notes.append("The saved work's mask was used.")
    name = problem.scan.origin.public_name()
    return Applied(
        fields, report.lines(result, inertia, presentation, name), notes, problem.baselines
    )


def check_series_chosen(scan: Scan, series: int | None, how: str) -> None:
    """Nobody is there to see which series a command picked, so it picks none."""
    if series is None and len(scan.all_series) > 1:
        listed = "".join(f"\n  {at}: {one.summary}" for at, one in enumerate(scan.all_series, 1))
        raise InputError(f"{scan.origin.name} holds {len(scan.all_series)} series. {how}:{listed}")
