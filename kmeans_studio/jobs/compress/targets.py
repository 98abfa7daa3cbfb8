"""Which pictures a batch takes, and where each one goes."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kmeans_studio import progress
from kmeans_studio.files.images import SUFFIXES
from kmeans_studio.files.targets import Destination, listed, path_key

_OUTPUT_STEM = re.compile(r"(.+)-k(\d+)(-\d+)?")


@dataclass(frozen=True)
class Target:
    source: Path
    destination: Destination
    copy: int = 1
    """Above 1 where earlier pictures of the same name go to the same folder."""

    def path(self, k: int, kind: str) -> Path:
        copy = f"-{self.copy}" if self.copy > 1 else ""
        return self.destination.path(f"{self.source.stem}-k{k}{copy}.{kind}")


def find_pictures(
    paths: Iterable[Path], output: Path | None = None, tell: Callable[[str], object] | None = None
) -> list[Path]:
    """Files as named, and the pictures in folders at any depth, each once.

    A folder with none is kept, to fail in its turn. What an earlier batch wrote is left out,
    which is told.
    """
    found: dict[str, Path] = {}
    earlier: list[Path] = []
    for path in paths:
        # Walking anything but a folder finds nothing.
        pictures = list(_walk(path, output))
        stems = {picture.stem for picture in pictures}
        for picture in pictures or [path]:
            made = _OUTPUT_STEM.fullmatch(picture.stem)
            if made and made[1] in stems and _is_result(picture, int(made[2])):
                earlier.append(picture)
            else:
                found.setdefault(os.path.realpath(picture), picture)
    if earlier and tell:
        tell(f"Left out, as results of an earlier batch: {listed(earlier)}.")
    return list(found.values())


def name_targets(pictures: Sequence[Path], destination: Destination | None) -> list[Target]:
    """Beside each picture, where there is no `destination`."""
    seen: Counter[str] = Counter()
    targets = []
    for picture in pictures:
        home = destination or Destination(picture.parent)
        seen[key := path_key(home.folder / f"{picture.stem}-k")] += 1
        targets.append(Target(picture, home, seen[key]))
    return targets


def _walk(top: Path, output: Path | None) -> Iterator[Path]:
    """Leaves out hidden files, and the folder that results go to."""
    skipped = output and os.path.realpath(output)
    for parent, folders, names in os.walk(top):
        progress.report("Looking for pictures")
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and os.path.realpath(Path(parent, name)) != skipped
        )
        here = [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        yield from (path for path in here if path.suffix.lower() in SUFFIXES)


def _is_result(path: Path, k: int) -> bool:
    """Whether it holds what its name says. `peak-k2.jpg` may well be a photo of a mountain."""
    from PIL import Image

    try:
        with Image.open(path, formats=("PNG", "GIF", "WEBP")) as image:
            if image.format == "WEBP":
                return image.getcolors(k + 1) is not None
            # A GIF's palette is padded to a power of two, and an animation's has a spare entry.
            entries = len(image.getpalette() or ()) // 3
            return image.mode in ("P", "L") and 0 < entries <= max(4, 2 * k)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return False
