"""How a table becomes points, and what applying the result to another table needs."""

from dataclasses import dataclass, field

from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.jobs.recipe import Centers, Run

DEFAULT_RUN = Run(k=3)


@dataclass(frozen=True)
class Settings:
    reading: ReadOptions = field(default_factory=ReadOptions)
    columns: tuple[str, ...] | None = None
    """The ticked columns; None ticks those that hold measurements."""
    scale: bool | None = None
    """Whether to standardise; None does for tables, and not for arrays and samples."""
    log: tuple[str, ...] = ()
    fill_median: bool = False
    """Fill gaps with the median (a category's commonest value) instead of leaving the row out."""
    left_out: tuple[int, ...] = ()
    """Rows that the user left out, counted from 0."""


@dataclass(frozen=True)
class Feature:
    """One clustered column. Its coordinates are (value, or its log, - offset) / spread."""

    name: str
    offset: float = 0.0
    spread: float = 1.0
    log_unit: float | None = None
    """If set, a value x is first replaced by sign(x) log(1 + |x| / log_unit)."""
    levels: tuple[str, ...] = ()
    """A category's values, each of which is a coordinate of 0 or 1."""
    fill: float | None = None
    """What replaces a missing value; for a category, an index into `levels`."""
    stand_ins: tuple[float, ...] = ()

    @property
    def coordinates(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={level}" for level in self.levels) or (self.name,)


@dataclass(frozen=True)
class Model:
    features: tuple[Feature, ...]
    centers: Centers
    """In original units."""

    def can_scale(self, width: int) -> bool:
        """Whether it is fit for centres of `width` coordinates."""
        sound = all(each.spread > 0 and (each.log_unit or 1) > 0 for each in self.features)
        return sound and sum(len(each.coordinates) for each in self.features) == width
