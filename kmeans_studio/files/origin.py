"""Where a source came from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

Kind = Literal["file", "pasted", "generated"]


@dataclass(frozen=True)
class Origin:
    name: str
    kind: Kind = "generated"
    paths: tuple[Path, ...] = ()
    """The files or folders that were opened, absolute."""
    size: int = 0
    """Bytes on disk; 0 for a folder or what has no file."""
    modified: int = 0
    """The latest change to `paths` when they were opened, in nanoseconds."""

    @classmethod
    def of(cls, *paths: Path) -> Self:
        paths = tuple(path.absolute() for path in paths)
        size = sum(path.stat().st_size for path in paths if not path.is_dir())
        name = paths[0].name + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
        return cls(name, "file", paths, size, max(path.stat().st_mtime_ns for path in paths))

    @property
    def stem(self) -> str:
        """The name without its extensions, for naming outputs."""
        if not self.paths:
            return self.name
        return Path(self.paths[0].name.removesuffix(".gz")).stem
