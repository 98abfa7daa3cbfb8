"""Which pictures a batch takes, and where each one goes."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kmeans_studio import progress
from kmeans_studio.files.images import SUFFIXES

_OUTPUT_STEM = re.compile(r"(.+)-k(\d+)(-\d+)?")


@dataclass(frozen=True)
class Target:
    source: Path
    folder: Path
    copy: int = 1
    """Above 1 where earlier pictures of the same name go to the same folder."""
    name: str = ""
    """The file's name, if the user chose it."""

    def path(self, k: int, kind: str) -> Path:
        copy = f"-{self.copy}" if self.copy > 1 else ""
        return self.folder / (self.name or f"{self.source.stem}-k{k}{copy}.{kind}")


def find_pictures(paths: Iterable[Path], output: Path | None = None) -> list[Path]:
    """Files as named, and the pictures in folders at any depth, each once.

    A folder with none is kept, to fail in its turn.
    """
    found: dict[str, Path] = {}
    for path in paths:
        # Walking anything but a folder finds nothing.
        for picture in list(_walk(path, output)) or [path]:
            found.setdefault(os.path.realpath(picture), picture)
    return list(found.values())


def name_targets(pictures: Sequence[Path], folder: Path | None) -> list[Target]:
    """In `folder`, or else beside each picture."""
    seen: Counter[tuple[str, str]] = Counter()
    targets = []
    for picture in pictures:
        home = folder or picture.parent
        # Windows and macOS take names that differ in case for one file.
        key = (os.path.realpath(home), picture.stem.casefold())
        seen[key] += 1
        targets.append(Target(picture, home, seen[key]))
    return targets


def _walk(top: Path, output: Path | None) -> Iterator[Path]:
    """Leaves out hidden files, and what an earlier batch wrote."""
    skipped = output and os.path.realpath(output)
    pictures: list[Path] = []
    for parent, folders, names in os.walk(top):
        progress.report("Looking for pictures")
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and os.path.realpath(Path(parent, name)) != skipped
        )
        here = [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        pictures += [path for path in here if path.suffix.lower() in SUFFIXES]
    stems = {path.stem for path in pictures}
    for path in pictures:
        made = _OUTPUT_STEM.fullmatch(path.stem)
        if not (made and made[1] in stems and _is_result(path, int(made[2]))):
            yield path


def _is_result(path: Path, k: int) -> bool:
    """Whether it holds what its name says. `peak-k2.jpg` may well be a photo of a mountain."""
    from PIL import Image

    try:
        with Image.open(path, formats=("PNG", "GIF", "WEBP")) as image:
            if image.format == "WEBP":
                return image.getcolors(k + 1) is not None
            # A GIF's palette is padded to a power of two, and an animation's has a spare entry.
            return image.mode in ("P", "L") and 0 < len(image.getpalette() or ()) <= 3 * max(
                4, 2 * k
            )
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False
