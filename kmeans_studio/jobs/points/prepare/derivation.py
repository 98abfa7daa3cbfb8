"""The saved steps that turn a file's table into the table that is clustered."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

Total = Literal["sum", "mean", "count", "distinct", "commonest"]
Unit = Literal["days", "years"]
Recoding = tuple[tuple[str, str], ...]
"""Values, and what each becomes: a number, other text, or "" for missing."""
BLANK, ANY_OTHER = "", "*"
"""In a recoding, these stand for every blank cell and for every value that is not listed."""

RFM = ("recency", "frequency", "monetary")


@dataclass(frozen=True)
class Orders:
    """The columns by which order lines become one row for each customer."""

    customer: str
    date: str
    amount: tuple[str, ...]
    """One column, or several to multiply."""
    order: str | None = None
    """With none, each line is an order."""
    extras: tuple[tuple[str, Total], ...] = ()


@dataclass(frozen=True)
class Derivation:
    """Columns go by the names that they have before these steps, or after `orders`."""

    orders: Orders | None = None
    as_of: date | None = None
    """The reference date; None is the day after the table's last."""
    recodes: tuple[tuple[str, Recoding], ...] = ()
    dates: tuple[tuple[str, Unit], ...] = ()
    """Dates to count back from `as_of`, besides those that are ticked."""
    names: tuple[tuple[str, str], ...] = ()
    automatic: bool = True
    """Whether scales, tick boxes, births and ticked dates are turned into numbers unasked."""
    period: tuple[date, date] | None = None
    """Set in the record of what was done: the first and last date. `as_of` then goes with them."""
    day_first: bool | None = None
    """Set in the record, where the table's dates showed it."""

    def reference(self, period: tuple[date, date]) -> date:
        """The date from which a table that spans `period` is looked back on."""
        if self.as_of and self.period in (None, period):
            return self.as_of
        return date.fromordinal(min(period[1].toordinal() + 1, date.max.toordinal()))
