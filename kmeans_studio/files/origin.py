"""Where a source came from."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from kmeans_studio.files.targets import stem_of

Kind = Literal["file", "pasted", "generated", "frame"]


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
        return stem_of(self.paths[0].name) if self.paths else self.name

    @property
    def names_patient(self) -> bool:
        """Whether the file's or folder's own name repeats the patient's name or number."""
        return self.gives_away(f"{self.name} {self.stem}")

    def public_name(self, instead: str = "scan") -> str:
        """The name, for an output to show, unless it gives the patient away."""
        return instead if self.names_patient else self.name

    def public_stem(self, instead: str = "scan") -> str:
        return instead if self.names_patient else self.stem

    def gives_away(self, text: str) -> bool:
        """Whether a name or path repeats a private word. A short one must stand alone in it."""
        folded = text.casefold()
        alone = re.findall(r"[^\W\d_]+|\d+", folded) + re.findall(r"[^\W_]+", folded)
        return any(word in (folded if len(word) > 4 else alone) for word in self.private)
