"""kmeans-studio compress."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kmeans_studio.cli import console, options
from kmeans_studio.errors import InputError
from kmeans_studio.jobs.compress.exports import EXPORTS, CompressOutcome
from kmeans_studio.jobs.exports import Export
from kmeans_studio.limits import MAX_PALETTE, MAX_THRIFT

if TYPE_CHECKING:
    from kmeans_studio.files.images.picture import Format
    from kmeans_studio.jobs.compress.batch import BatchOptions, Done
    from kmeans_studio.jobs.compress.settings import Dither
    from kmeans_studio.jobs.compress.targets import Target


@dataclass(frozen=True)
class _Flags:
    images: tuple[Path, ...]
    k: int | None
    output: str | None
    kind: Format | None
    dither: float | None
    pattern: Dither
    thrift: float
    keep: tuple[str, ...]
    accents: bool
    quality: float | None
    max_size: int | None
    max_side: int | None
    palette: Path | None
    exports: dict[Export[CompressOutcome], Path]
    shared_palette: bool
    textbook: bool
    shared: options.Shared


def _size(text: str) -> int:
    from kmeans_studio.jobs.compress.sizes import parse_size

    return parse_size(text)


def _colour(text: str) -> str:
    from kmeans_studio.files.palette import hex_colours, parse_colours

    return hex_colours(parse_colours([text]))[0]


@click.command()
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True, type=options.PATH)
@click.option("-k", type=click.IntRange(1, MAX_PALETTE), metavar="N", help="Colours (default 16).")
@click.option(
    "--quality",
    type=click.FloatRange(0, 100),
    metavar="0..100",
    help="The smallest file that reaches this SSIMULACRA2 score: 70 is high, 90 looks the same.",
)
@click.option(
    "-o", "--output", metavar="FILE|FOLDER", help="Default: NAME-k16.png beside each input."
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["png", "gif", "webp"], case_sensitive=False),
    help="For outputs that -o does not name (default png; an animation keeps its own).",
)
@click.option("--dither", type=click.FloatRange(0, 1), metavar="0..1", help="Dithering strength.")
@click.option(
    "--pattern",
    type=click.Choice(["diffusion", "ordered", "none"], case_sensitive=False),
    default="diffusion",
    help="Kind of dithering (default diffusion).",
)
@click.option(
    "--thrift",
    type=click.FloatRange(0, MAX_THRIFT),
    default=1.0,
    metavar="X",
    help="How much looks are traded for bytes (default 1; 0 is none).",
)
@click.option(
    "--keep", type=_colour, multiple=True, metavar="'#e60078'", help="Keep this colour exactly."
)
@click.option("--accents", is_flag=True, help="Favour distinct, vivid colours in the palette.")
@click.option(
    "--max-size",
    type=_size,
    metavar="500KB",
    help="The best-looking result that fits; -k is then the most colours.",
)
@click.option(
    "--max-side", type=click.IntRange(1), metavar="PIXELS", help="Shrink larger pictures first."
)
@click.option("--palette", type=options.PATH, metavar="FILE", help="Use a .gpl file or hex list.")
@options.exports(EXPORTS)
@click.option("--shared-palette", is_flag=True, help="One palette for all the pictures.")
@click.option("--textbook", is_flag=True, help="RGB, a random start, 10 iterations, no dithering.")
@options.shared
def compress(**given: Any) -> None:
    """Cut pictures and animations, or folders of them, to a palette of K colours."""
    flags = _Flags(**given)
    _refuse_conflicts(flags)
    with console.attempt():
        targets = _targets(flags)
        _run(targets, _batch_options(flags), flags)


def _refuse_conflicts(flags: _Flags) -> None:
    if flags.palette and (flags.k or flags.shared.init):
        raise click.UsageError("--palette fixes the colours, so leave out -k and --init.")
    if flags.textbook and (flags.dither or flags.pattern == "ordered"):
        raise click.UsageError("--textbook never dithers, so leave out --dither and --pattern.")
    if flags.quality is not None and flags.max_size:
        raise click.UsageError("Give --quality or --max-size, not both.")
    if flags.accents and (flags.palette or flags.textbook):
        raise click.UsageError("--accents chooses colours, so leave out --palette and --textbook.")


def _targets(flags: _Flags) -> list[Target]:
    from kmeans_studio.files.images import SUFFIXES
    from kmeans_studio.jobs.compress.targets import find_pictures, name_targets

    output = Path(flags.output) if flags.output else None
    pictures = find_pictures(flags.images, output, console.note)
    several = len(pictures) > 1
    if flags.exports and several and not (flags.shared_palette or flags.palette):
        flag = next(iter(flags.exports)).flags[0]
        raise click.UsageError(f"{flag} takes one picture, or --shared-palette.")
    where = options.destination(flags.output, SUFFIXES, several=several) if flags.output else None
    if where and where.name:
        _check_format(where.name, flags.kind)
    return name_targets(pictures, where)


def _check_format(name: str, asked: Format | None) -> None:
    from kmeans_studio.files.images.write import format_of

    try:
        kind = format_of(Path(name))
    except InputError as error:
        raise click.BadParameter(str(error), param_hint="-o") from None
    if asked not in (None, kind):
        raise click.UsageError(f"--format is {asked}, but -o names a {kind} file.")


def _batch_options(flags: _Flags) -> BatchOptions:
    from kmeans_studio.files.palette import read_palette
    from kmeans_studio.jobs.compress.batch import BatchOptions
    from kmeans_studio.jobs.compress.settings import DEFAULT_RUN, TEXTBOOK_RUN, Settings

    base = TEXTBOOK_RUN if flags.textbook else DEFAULT_RUN
    run = flags.shared.run(base, flags.k)
    settings = Settings(
        dither=flags.pattern,
        thrift=flags.thrift,
        keep=flags.keep,
        palette=read_palette(flags.palette) if flags.palette else (),
        max_side=flags.max_side,
        textbook=flags.textbook,
        accents=flags.accents,
    )
    return BatchOptions(
        run,
        settings if flags.dither is None else replace(settings, strength=flags.dither),
        flags.kind,
        max_bytes=flags.max_size,
        quality=flags.quality,
        most_colours=flags.k or MAX_PALETTE,
        shared=flags.shared_palette,
        force=flags.shared.force,
        spared=(flags.palette,) if flags.palette else (),
    )


def _run(targets: list[Target], batch: BatchOptions, flags: _Flags) -> None:
    from kmeans_studio.jobs.compress.batch import Failed, compress_all
    from kmeans_studio.jobs.compress.sizes import Total

    inputs = [*(target.source for target in targets), *batch.spared]
    named = [each.destination.path("") for each in targets if each.destination.name]
    options.check_outputs(
        [*named, flags.shared.save, *flags.exports.values()], inputs, force=flags.shared.force
    )
    total = Total(len(targets))
    with closing(compress_all(targets, batch)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, Failed):
                console.fail(outcome.message)
                continue
            console.note(*outcome.notes())
            # PSNR and the score take a pass over the pixels, which the plain line has no use for.
            fields = outcome.fields() if flags.shared.as_json else {}
            console.result(fields, [outcome.line()], as_json=flags.shared.as_json)
            if not total.done:
                with console.attempt():
                    _write_extras(outcome, flags, several=len(targets) > 1)
            total.add(outcome.size, outcome.source_size)
    if len(targets) > 1:
        console.note(str(total))


def _write_extras(done: Done, flags: _Flags, *, several: bool) -> None:
    options.check_apart([*flags.exports.values(), flags.shared.save], [done.output])
    outcome = CompressOutcome(
        done.fit.problem.source.origin, done.fit.run.k, lambda: done.fit.result
    )
    for export, target in flags.exports.items():
        console.note(*export.write(outcome, target))
    flags.shared.save_work(done.fit.problem, done.fit.run, done.fit.snapshot)
    if flags.shared.save and several:
        console.note(
            f"{flags.shared.save} holds the work on {done.source.name}, the first picture."
        )
