"""Where a source came from."""

import re
from dataclasses import dataclass, field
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
    private: frozenset[str] = field(default=frozenset(), repr=False)
    """The patient's names and numbers, in lower case, kept only so that they can be withheld."""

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

    def gives_away(self, text: str) -> bool:
        """Whether a name or path repeats a private word. A short one must stand alone in it."""
        folded = text.casefold()
        alone = re.findall(r"[^\W\d_]+|\d+", folded) + re.findall(r"[^\W_]+", folded)
        return any(word in (folded if len(word) > 4 else alone) for word in self.private)
