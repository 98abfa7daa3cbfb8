"""kmeans-studio segment."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmeans_studio.cli import console, options
from kmeans_studio.jobs.exports import Export
from kmeans_studio.jobs.segment.exports import EXPORTS, FIELD, LABELS, OBJECT_MAP, SegmentOutcome
from kmeans_studio.limits import MAX_SEGMENTS, MAX_SIGMA

if TYPE_CHECKING:
    from kmeans_studio.jobs.recipe import Run
    from kmeans_studio.jobs.segment.report import Record
    from kmeans_studio.jobs.segment.settings import ColourSpace, Settings
    from kmeans_studio.jobs.segment.writers import LabelFiles


@dataclass(frozen=True)
class _Flags:
    images: tuple[Path, ...]
    k: int | None
    output: str | None
    kind: str | None
    stats: Path | None
    masks: bool
    segments: bool
    overlay: bool
    ignore_background: bool
    threshold: float | None
    mask: Path | None
    correct_shading: bool
    denoise: bool
    smooth: float
    pixel_size: str
    merge: tuple[str, ...]
    objects: Path | None
    objects_in: int | None
    colour_space: ColourSpace
    channels: bool
    series: int | None
    volume: int
    exports: dict[Export[SegmentOutcome], Path]
    shared: options.Shared

    @property
    def batch(self) -> tuple[Path, ...]:
        return self.images[:1] if self.channels else self.images

    @property
    def finds_objects(self) -> bool:
        return bool(self.objects or self.objects_in or OBJECT_MAP in self.exports)


@click.command()
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-k",
    type=click.IntRange(1, MAX_SEGMENTS),
    metavar="N",
    help="Clusters (default 4, or 2 for objects).",
)
@click.option(
    "-o", "--output", metavar="FILE|FOLDER", help="The label map: .png, .tif, .nii or .nii.gz."
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["png", "tif", "nii", "nii.gz"], case_sensitive=False),
    help="For label maps in a folder (default: what suits each scan).",
)
@click.option("--stats", type=options.PATH, metavar="TABLE.csv", help="One table for all inputs.")
@click.option("--masks", is_flag=True, help="Beside the label map, a mask for each cluster.")
@click.option("--segments", is_flag=True, help="Likewise, each cluster's own values.")
@click.option("--overlay", is_flag=True, help="Likewise, a picture of the middle slice.")
@click.option("--ignore-background", is_flag=True, help="Find it, and leave it out.")
@click.option(
    "--threshold", type=float, metavar="VALUE", help="Leave out what is darker than this."
)
@click.option("--mask", type=options.PATH, metavar="FILE", help="Cluster only where it is not 0.")
@click.option("--correct-shading", is_flag=True, help="Even out a smooth change of brightness.")
@click.option("--denoise", is_flag=True, help="Remove noise, and keep borders sharp.")
@click.option(
    "--smooth",
    type=click.FloatRange(0, MAX_SIGMA),
    default=0.0,
    metavar="SIGMA",
    help="Gaussian smoothing first, in voxels.",
)
@click.option(
    "--colour-space",
    "--color-space",
    type=click.Choice(["rgb", "lab", "oklab"], case_sensitive=False),
    default="rgb",
    help="For colour pictures (default rgb).",
)
@click.option("--channels", is_flag=True, help="The inputs are channels of one scan, not a batch.")
@click.option("--series", type=click.IntRange(1), metavar="N", help="Of a DICOM folder, from 1.")
@click.option(
    "--volume", type=click.IntRange(1), default=1, metavar="N", help="Of a 4D scan, from 1."
)
@click.option("--pixel-size", default="", metavar="SIZE", help="Such as 0.5mm, 0.65um or 1x1x3mm.")
@click.option("--merge", multiple=True, metavar="N,N", help="Label these clusters as one.")
@click.option("--objects", type=options.PATH, metavar="TABLE.csv", help="A row for each object.")
@click.option(
    "--objects-in",
    type=click.IntRange(1),
    metavar="N",
    help="Their cluster (default: the brightest).",
)
@options.exports(EXPORTS)
@options.shared
def segment(**given: Any) -> None:
    """Split pictures, NIfTI files or DICOM files and folders into K clusters.

    Not a medical device.
    """
    from kmeans_studio.files.tables.write import is_workbook
    from kmeans_studio.jobs.segment.settings import DEFAULT_RUN

    flags = _Flags(**given)
    _refuse_conflicts(flags)
    # Objects stand out from a background, which makes two clusters.
    two = flags.finds_objects and (flags.objects_in or 0) <= 2 and not flags.merge
    run = flags.shared.run(replace(DEFAULT_RUN, k=2) if two else DEFAULT_RUN, flags.k)
    outputs = _outputs(flags)
    with console.attempt():
        settings = _settings(flags, run.k)
        for table in filter(None, (flags.stats, flags.objects)):
            is_workbook(table)
        named = outputs.destination.path("") if outputs and outputs.destination.name else None
        # The writer refuses a whole set at once, so that it can name each file of it.
        named = None if flags.masks or flags.segments or flags.overlay else named
        options.check_outputs(
            [flags.stats, flags.objects, flags.shared.save, named, *flags.exports.values()],
            _inputs(flags),
            force=flags.shared.force,
        )
        _Batch(flags, run, settings, outputs).finish()


def _refuse_conflicts(flags: _Flags) -> None:
    if not (math.isfinite(flags.smooth) and math.isfinite(flags.threshold or 0)):
        raise click.UsageError("--smooth and --threshold take ordinary numbers.")
    if not flags.output and (flags.masks or flags.segments or flags.overlay or flags.kind):
        raise click.UsageError("--masks, --segments, --overlay and --format need -o.")
    single = ["--save"] * bool(flags.shared.save) + [each.flags[0] for each in flags.exports]
    if single and len(flags.batch) > 1:
        raise click.UsageError(f"{single[0]} is for one scan. Give one, or add --channels.")


def _inputs(flags: _Flags) -> list[Path]:
    return [*flags.images, *filter(None, [flags.mask])]


def _outputs(flags: _Flags) -> LabelFiles | None:
    if not flags.output:
        return None
    from kmeans_studio.jobs.segment.writers import LabelFiles

    where = options.destination(flags.output, LABELS.suffixes, several=len(flags.batch) > 1)
    suffix = f".{flags.kind}" if flags.kind else ""
    extras = (flags.masks, flags.segments, flags.overlay)
    return LabelFiles(where, suffix, *extras, force=flags.shared.force, spared=_inputs(flags))


def _settings(flags: _Flags, k: int) -> Settings:
    from kmeans_studio.jobs.segment.settings import Settings, read_pixel_size

    settings = Settings(
        series=flags.series,
        volume=flags.volume,
        ignore_background=flags.ignore_background or flags.threshold is not None,
        threshold=flags.threshold,
        mask_path=str(flags.mask.absolute()) if flags.mask else "",
        correct_shading=flags.correct_shading or FIELD in flags.exports,
        denoise=flags.denoise,
        smooth=flags.smooth,
        colour_space=flags.colour_space,
        channel_paths=tuple(str(path.absolute()) for path in flags.images[len(flags.batch) :]),
        pixel_size=read_pixel_size(flags.pixel_size),
        objects=flags.finds_objects,
        objects_in=flags.objects_in,
    )
    for group in (text.replace(",", " ").split() for text in flags.merge):
        if len(group) < 2 or not all(map(str.isdecimal, group)):
            raise click.BadParameter("give clusters' numbers, such as 2,3.", param_hint="--merge")
        settings = settings.merging(list(map(int, group)), k)
    return settings


@dataclass
class _Batch:
    flags: _Flags
    run: Run
    settings: Settings
    outputs: LabelFiles | None
    rows: list[Record] = field(default_factory=list)
    objects: list[Record] = field(default_factory=list)
    done: int = 0

    def finish(self) -> None:
        from kmeans_studio.jobs.segment.report import write_objects, write_table

        read = _inputs(self.flags)
        for number, path in enumerate(self.flags.batch, 1):
            with console.attempt():
                self._segment(path, f"scan-{number}", read)
        if self.flags.stats and self.done:
            console.note(*write_table(self.flags.stats, self.rows, read))
        if self.flags.objects and self.done:
            console.note(*write_objects(self.flags.objects, self.objects, read))

    def _segment(self, path: Path, anonymous: str, read: list[Path]) -> None:
        from kmeans_studio.engine.run import solve
        from kmeans_studio.files.scans.read import as_scan, read_scan_or_picture
        from kmeans_studio.jobs.labels import Presentation
        from kmeans_studio.jobs.segment import report
        from kmeans_studio.jobs.segment.apply import check_series_chosen
        from kmeans_studio.jobs.segment.problem import prepare
        from kmeans_studio.jobs.segment.result import Segmentation

        flags = self.flags
        source = read_scan_or_picture(path, flags.series, flags.volume)
        scan = as_scan(source, flags.series, flags.volume)
        check_series_chosen(scan, flags.series, "Choose one with --series")
        problem = prepare(source, self.settings)
        read += problem.inputs
        snapshot = solve(problem.dataset, problem.plan(self.run))
        result = Segmentation(problem, snapshot.centers)
        plain = Presentation.plain(result.k)
        twin = sum(other.name == path.name for other in flags.batch) > 1
        name = str(path) if twin else scan.origin.name
        name = anonymous if scan.origin.gives_away(name) else name
        # This also refuses a cluster that is not there, before any file is written.
        doubts = result.doubts_on_objects() if flags.finds_objects else ()
        console.note(*(f"{name}: {note}" for note in (*problem.notes, *snapshot.notes, *doubts)))
        fields = {"input": name, **report.fields(result, snapshot.inertia)}
        if self.outputs:
            others = [flags.shared.save, flags.stats, flags.objects, *flags.exports.values()]
            options.check_apart(others, self.outputs.paths(result, anonymous))
            written, notes = self.outputs.write(result, plain, anonymous)
            console.note(*notes)
            fields["output"] = str(written[0])
        for export, target in flags.exports.items():
            console.note(*export.write(SegmentOutcome(result, plain), target))
        if flags.stats:
            self.rows += report.records(result, plain, name)
        if flags.objects:
            self.objects += report.object_records(result, name)
        self.done += 1
        flags.shared.save_work(problem, self.run, snapshot)
        lines = report.lines(result, snapshot.inertia, plain, name)
        console.result(fields, lines, as_json=flags.shared.as_json)
