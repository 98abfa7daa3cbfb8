"""What a single cell means: a number however it is written, a date, a formula or nothing."""

import math
import re
from functools import lru_cache

from kmeans_studio.files.tables.options import Decimal

_BLANK = re.compile(
    r"[-–—.…?,;*/_\s]*|n/?a|n\.a\.?|nan|null|<na>|\\n|\(blank\)|#n/a|#[a-z/0]+[!?]", re.IGNORECASE
)
# Among text these may be real values: "None" is a fine answer to "Allergies".
_NO_NUMBER = re.compile(
    r"none|nil|missing|unknown|not available|no data|tb[dac]|n[./]?d\.?|k\.? ?a\.?|x|#nv|#+"
    r"|:( [a-z]{1,3})?|[-+]?inf(inity)?|[$€£]\s*-|-\s*[$€£]",
    re.IGNORECASE,
)
# Eurostat's flags, as in "5.0 e" for an estimate; and a limit of detection, as in "<0.1".
_QUALIFIED = re.compile(r"(?P<flagged>[-\d.,]+) [bcdefmnprsuz]{1,3}|[<>≤≥]=? ?(?P<bound>[-\d.,]+)")
_MONTH = r"(jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_TIME = r"\d{1,2}([:.]\d\d[:.]|:)\d\d([.,]\d+)?\s*([ap]m)?\s*(z|utc|[-+]\d\d(:?\d\d)?)?"
_DAY = (
    rf"\d{{4}}[-/]\d\d?|\d\d?/\d{{4}}|\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d{{4}}[- ]?q[1-4]"
    rf"|\d{{1,4}}[-. ]+{_MONTH}([-, ]+\d{{2,4}})?|{_MONTH}[- ]+\d{{1,4}}(,? \d{{4}})?"
)
_DATE = re.compile(rf"({_DAY})([t, ]+{_TIME})?|{_TIME}", re.IGNORECASE)
# Ј is what £ becomes where the encoding was guessed to be Cyrillic.
_UNIT = (
    r"(?:[A-Z]{0,2}[$¢£Ј¥\u20a0-\u20bf￥￡%％‰]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK"
    r"|DKK|PLN|CZK|HUF|BRL|MXN|RUB|KRW|ZAR|TRY|TL|AED|SAR|ILS|SGD|HKD|THB|IDR|UAH|RON"
    r"|lei|Rp|RM|грн|[Kk]r\.?|zł|Kč|Ft|Fr\.|Rs\.?|руб\.?|元|円|원)"
)


def _number_pattern(decimal: str, group: str) -> re.Pattern[str]:
    gap = rf"[{group}'’ \u00a0\u202f\u2009]"
    whole = rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+"
    return re.compile(
        rf"(?P<before>'?(?:{_UNIT}\s*)?[-+−–(]?\s*(?:{_UNIT}\s*)?)"
        rf"(?=[{decimal}]?\d)(?P<whole>{whole})?(?:[{decimal}](?:[-–—]{{1,2}}|(?P<part>\d*)))?"
        rf"(?P<power>[eE][-+]?\d+)?(?P<after>\s*{_UNIT}?[-)]?(?:\s*{_UNIT})?)"
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
# Full-width forms, Arabic marks, and the unseen signs that set the direction of writing.
_PLAIN = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {
    0x66A: ord("%"),
    0x66B: ord("."),
    0x66C: ord("'"),
    **dict.fromkeys((0x61C, 0x200B, 0x200E, 0x200F, 0x202A, 0x202B, 0x202C)),
}
_BARE = re.compile(r" *[-+]?\d{1,30}(?:\.\d*)?(?:[eE][-+]?\d\d?)? *", re.ASCII)
_CONTENT = re.compile(r"[^\s,;]")
_NOT_DIGIT = re.compile(r"\D")
_MINUS = re.compile(r"[-−–(]")


class Percent(str):
    """A sheet's number that is shown as a percentage, spelled as it is in a CSV file: 12.5%."""

    @property
    def points(self) -> float:
        return float(self[:-1])


def is_filled(text: str) -> bool:
    """Saving a file twice with different separators leaves cells of bare commas."""
    return _CONTENT.search(text) is not None


def is_blank(text: str) -> bool:
    """Empty, or a mark that means missing in any column."""
    return _BLANK.fullmatch(text.strip()) is not None


def is_missing_number(text: str) -> bool:
    return is_blank(text) or _NO_NUMBER.fullmatch(text.strip()) is not None


def qualified_number(text: str, decimal: Decimal = ".") -> float | None:
    """As `number`, but also that of a cell such as `5.0 e` or `<0.1`."""
    match = _QUALIFIED.fullmatch(text.strip())
    return number(match["flagged"] or match["bound"] if match else text, decimal)


def is_text(text: str) -> bool:
    return number(text) is None and qualified_number(text) is None


def is_date(text: str) -> bool:
    """A date, a time of day, or both."""
    return _DATE.fullmatch(text.strip()) is not None


def number_with(text: str, decimal: Decimal) -> float | None:
    """The value of `text` if it is a number with this decimal mark. 15% is 15, and (3) is -3."""
    if decimal == "." and _BARE.fullmatch(text):
        return float(text)
    match = _NUMBER[decimal].fullmatch((text if text.isascii() else text.translate(_PLAIN)).strip())
    if match is None:
        return None
    before, whole, part, power, after = match.groups("")
    if ("(" in before) != (")" in after):
        return None
    value = float(f"{_NOT_DIGIT.sub('', whole)}.{part}{power}")
    if not math.isfinite(value):
        return None
    return -value if _MINUS.search(before + after) else value


@lru_cache(maxsize=1 << 14)
def number(text: str, decimal: Decimal = ".") -> float | None:
    """`decimal` only settles what could be read both ways, such as 1,234."""
    value = number_with(text, decimal)
    return number_with(text, "," if decimal == "." else ".") if value is None else value


def number_text(value: float) -> str:
    """The shortest text that reads back as `value`."""
    return repr(value).removesuffix(".0")


# Spreadsheets show a lone dash, the usual mark for a missing value, as it is.
_FORMULA = re.compile(r"\s*(?!-+\s*\Z|\+\s*\Z)[-+=@]")


def is_formula(text: str) -> bool:
    return _FORMULA.match(text) is not None and number(text) is None
