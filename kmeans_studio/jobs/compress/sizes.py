"""File sizes and scores, as people type and read them."""

import re
from dataclasses import dataclass

from kmeans_studio.errors import InputError

_SIZE = re.compile(r"(\d*\.?\d+)\s*(?:([kmg])(i?))?(?:b|bytes)?")
_GRADES = ((90, "Looks the same"), (80, "Very high"), (70, "High"), (50, "Medium"), (30, "Low"))


def parse_size(text: str) -> int:
    """Bytes from "500KB", "1.5 MB" or "20000". A KB is 1,000 bytes, and a KiB 1,024."""
    ungrouped = re.sub(r"(?<=\d)[, ](?=\d{3}(?!\d))", "", text.strip().lower())
    if match := _SIZE.fullmatch(ungrouped.replace(",", ".")):
        number, prefix, binary = match.groups()
        power = " kmg".index(prefix or " ")
        if size := round(float(number) * (1024 if binary else 1000) ** power):
            return int(size)
    raise InputError(f"{text!r} is not a size. Write it as 500KB or 1.5MB.")


def size_text(size: int) -> str:
    if size < 1000:
        return f"{size} bytes"
    return f"{size / 1e3:,.1f} KB" if size < 999_950 else f"{size / 1e6:,.2f} MB"


def score_words(score: float) -> str:
    """An SSIMULACRA2 score, by the grades that its author gives."""
    return next((words for least, words in _GRADES if round(score) >= least), "Very low")


def change_text(size: int, source_size: int) -> str:
    """How `size` compares, such as "62% smaller"."""
    ratio = size / source_size
    if ratio == 1:
        return "the same size"
    if ratio >= 2:
        return f"{ratio:,.1f} times larger"
    share = min(abs(ratio - 1), 0.99)
    amount = f"{share:.0%}" if share >= 0.01 else "under 1%"
    return f"{amount} {'smaller' if ratio < 1 else 'larger'}"


def growth_note(size: int, source_size: int) -> str:
    """Plain words where compressing made a file grow, and otherwise nothing."""
    if not 0 < source_size < size:
        return ""
    return (
        "The result is larger than the source, as is usual for a JPEG or a file that is already "
        "well packed. Use fewer colours, less dithering or a smaller size, or keep the source."
    )


@dataclass
class Total:
    """A batch so far."""

    pictures: int
    done: int = 0
    size: int = 0
    source_size: int = 0

    def add(self, size: int, source_size: int) -> None:
        self.done += 1
        self.size += size
        self.source_size += source_size

    def __str__(self) -> str:
        done = f"{self.done:,} of {self.pictures:,} done"
        if not self.done:
            return done
        change = change_text(self.size, self.source_size)
        return (
            f"{done}: {size_text(self.size)} from {size_text(self.source_size)} in total ({change})"
        )
