"""Where outputs go: file or folder, a name that is free, and what would be replaced."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from kmeans_studio.errors import InputError
from kmeans_studio.files.atomic import check_target

_MOST_LISTED = 24


@dataclass(frozen=True)
class Destination:
    folder: Path
    name: str = ""
    """The file's name. Where it is empty, each output in the folder is named after its input."""

    @classmethod
    def of(cls, text: str, suffixes: Sequence[str], *, several: bool = False) -> "Destination":
        """What a user means by `text`, as the place for one output or for `several`."""
        path = Path(text)
        if text.endswith(("/", os.sep)) or os.path.isdir(text):  # noqa: PTH112
            return cls(path)
        known = path.name.lower().endswith(tuple(suffixes))
        if several and (known or os.path.exists(text)):  # noqa: PTH110
            raise InputError(f"{path} is a file's name. Name a folder for several inputs.")
        if not (several or known) and path.suffix:
            raise InputError(
                f"Can't write {path.name}: end it with {', '.join(suffixes)}, or / for a folder."
            )
        return cls(path.parent, path.name) if known else cls(path)

    def path(self, usual: str) -> Path:
        """Where the output goes that would be called `usual` in a folder."""
        return self.folder / (self.name or usual)

    def make_folder(self) -> None:
        # If the folder can't be made, writing to it says why.
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)


def free_name(name: str, taken: Callable[[str], bool], joint: str = "-") -> str:
    """`name`, or else the first of name-2, name-3 and so on that is not `taken`."""
    copies = (f"{name}{joint}{copy}" if copy > 1 else name for copy in count(1))
    return next(copy for copy in copies if not taken(copy))


def stem_of(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem


def path_key(path: Path) -> str:
    """Equal for paths that may be one file: Windows and macOS ignore case."""
    return os.path.realpath(path).casefold()


def listed(paths: Sequence[Path]) -> str:
    """Every name, up to the length at which a message would bury its point."""
    names = ", ".join(path.name for path in paths[:_MOST_LISTED])
    return names + f" and {len(paths) - _MOST_LISTED} more" * (len(paths) > _MOST_LISTED)


def check_targets(targets: Iterable[Path | None], inputs: Iterable[Path], *, force: bool) -> None:
    """Refuse the whole set before any is written, naming each file that it would replace."""
    named, read = [path for path in targets if path], list(inputs)
    for path in named:
        check_target(path, read)
    if not force and (there := [path for path in named if path.exists()]):
        names = " and ".join(filter(None, (", ".join(map(str, there[:-1])), str(there[-1]))))
        verb = "already exists" if len(there) == 1 else "already exist"
        raise InputError(f"{names} {verb}. Choose another name, or add --force.")
