"""What a compressed picture can be written as."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from kmeans_studio.jobs.exports import Export

if TYPE_CHECKING:
    from kmeans_studio.files.images.picture import Format
    from kmeans_studio.files.origin import Origin
    from kmeans_studio.jobs.compress.result import Quantized


@dataclass(frozen=True, eq=False)
class CompressOutcome:
    origin: Origin
    k: int
    picture: Callable[[], Quantized]
    """Finishes the picture if that has not been done, so only a writer calls it."""
    kind: Format = "png"

    def stem(self) -> str:
        return f"{self.origin.stem}-k{self.k}"


def _write_picture(outcome: CompressOutcome, target: Path) -> list[str]:
    from kmeans_studio.files.images.write import format_of
    from kmeans_studio.jobs.compress.batch import format_note
    from kmeans_studio.jobs.compress.sizes import growth_note, size_text

    picture, origin = outcome.picture(), outcome.origin
    size = picture.save(target, origin.paths)
    notes = growth_note(size, origin.size), format_note(picture, format_of(target))
    return [f"It takes {size_text(size)}.", *filter(None, notes)]


def _write_palette(outcome: CompressOutcome, target: Path) -> list[str]:
    from kmeans_studio.files.palette import write_palette

    write_palette(target, outcome.picture().hex_palette, outcome.origin.paths)
    return []


PICTURE: Export[CompressOutcome] = Export(
    "picture",
    "Compressed picture",
    (),
    (".png", ".gif", ".webp"),
    CompressOutcome.stem,
    _write_picture,
    suited=lambda outcome: sorted(PICTURE.suffixes, key=f".{outcome.kind}".__ne__),
)
EXPORTS: tuple[Export[CompressOutcome], ...] = (
    PICTURE,
    Export(
        "palette",
        "Palette",
        ("--export-palette",),
        (".gpl", ".css", ".json", ".png", ".hex", ".txt"),
        CompressOutcome.stem,
        _write_palette,
    ),
)
