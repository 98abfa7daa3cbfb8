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

    @classmethod
    def of(cls, *paths: Path) -> Self:
        paths = tuple(path.absolute() for path in paths)
        size = sum(path.stat().st_size for path in paths if not path.is_dir())
        return cls(" + ".join(path.name for path in paths), "file", paths, size)

    @property
    def stem(self) -> str:
        """The name without its extensions, for naming outputs."""
        if not self.paths:
            return self.name
        return Path(self.paths[0].name.removesuffix(".gz")).stem
