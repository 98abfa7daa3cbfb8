"""What the user can overrule in the reading of a table, and what the reader settled on."""

from dataclasses import dataclass
from typing import Literal

Decimal = Literal[".", ","]
Format = Literal["text", "sheet", "parquet", "array"]

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None leaves a choice to the reader."""

    sheet: str | None = None
    """A workbook's sheet, or a .mat file's variable."""
    skip_rows: int | None = None
    """Title rows above the header."""
    header_rows: int | None = None
    separator: str | None = None
    """One character. A space means any run of blanks."""
    decimal: Decimal | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    """Marks for a missing value, besides the usual ones."""
    stand_ins: bool = True
    """Whether a number such as -999, repeated far outside the others, counts as missing."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February."""
    tentative: bool = False
    """Chosen for another file: the separator, decimal mark, encoding and order of day and month
    then only settle what this one leaves open."""
    legacy: bool = False
    """Read cells as version 1 work did: 15% in a sheet is 0.15, and `NA` and `<5` are missing."""


@dataclass(frozen=True)
class DetectedLayout:
    format: Format
    sheets: tuple[str, ...] = ()
    """Every sheet or variable that could be chosen."""
    sheet: str | None = None
    encoding: str = "utf-8"
    separator: str = ","
    newline: str = "\n"
    preamble: str = ""
    """A byte order mark and a `sep=;` line, which an export repeats."""
    decimal: Decimal = "."
    skip_rows: int = 0
    header_rows: int = 0
    missing: tuple[str, ...] = ()
    """The marks for a missing value that were met among numbers."""
