"""How a table becomes points, and what applying the result to another table needs."""

from dataclasses import dataclass, field
from math import inf

from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.jobs.points.prepare.derivation import Derivation
from kmeans_studio.jobs.recipe import Centers, Run

DEFAULT_RUN = Run(k=3)


@dataclass(frozen=True)
class Feature:
    """One clustered column. Its coordinates are (capped value, or its log, - offset) / spread."""

    name: str
    offset: float = 0.0
    spread: float = 1.0
    log_unit: float | None = None
    """If set, x = value - log_origin is replaced by sign(x) log(1 + |x| / log_unit)."""
    levels: tuple[str, ...] = ()
    """A category's values, each of which is a coordinate of 0 or 1."""
    fill: float | None = None
    """What replaces a missing value; for a category, an index into `levels`."""
    stand_ins: tuple[float, ...] = ()
    log_origin: float = 0.0
    low: float | None = None
    high: float | None = None
    """Caps in original units, on each side that had outliers."""
    yes_no: bool = False
    """Whether it is 1 for yes and 0 for no, which a file may give in words."""

    @property
    def coordinates(self) -> tuple[str, ...]:
        return tuple(f"{self.name}={level}" for level in self.levels) or (self.name,)

    @property
    def caps(self) -> tuple[float, float]:
        return -inf if self.low is None else self.low, inf if self.high is None else self.high

    @property
    def capped(self) -> bool:
        return self.low is not None or self.high is not None


@dataclass(frozen=True)
class Settings:
    reading: ReadOptions = field(default_factory=ReadOptions)
    columns: tuple[str, ...] | None = None
    """The ticked columns; None ticks those that hold measurements."""
    scale: bool | None = None
    """Whether to standardise; None does for tables, and not for arrays and samples."""
    log: tuple[str, ...] = ()
    """Columns to take the plain logarithm of. Naming any turns the automatic steps off."""
    fill_median: bool = False
    """Fill gaps with the median (a category's commonest value) instead of leaving the row out."""
    left_out: tuple[int, ...] = ()
    """Rows that the user left out, counted from 0."""
    raw: bool = False
    """Take the columns as they are: no automatic log, cap, or choice of columns by their values."""
    also_log: tuple[str, ...] = ()
    never_log: tuple[str, ...] = ()
    never_cap: tuple[str, ...] = ()
    """These three overrule the automatic steps, column by column."""
    derivation: Derivation = field(default_factory=Derivation)
    features: tuple[Feature, ...] = ()
    """Those of saved work that was applied, which are used as they are instead of being fitted."""


@dataclass(frozen=True)
class Model:
    features: tuple[Feature, ...]
    centers: Centers
    """In original units."""
    derivation: Derivation = field(default_factory=lambda: Derivation(automatic=False))
    """As it was carried out, for the next file."""

    def can_scale(self, width: int) -> bool:
        """Whether it is fit for centres of `width` coordinates."""
        sound = all(each.spread > 0 and (each.log_unit or 1) > 0 for each in self.features)
        return sound and sum(len(each.coordinates) for each in self.features) == width
