"""Delimited text, from a file or the clipboard."""

import codecs
import csv
import io
import locale
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.options import DetectedLayout, ReadOptions
from kmeans_studio.files.tables.spelling import number
from kmeans_studio.files.tables.table import check_size
from kmeans_studio.limits import MAX_LINE_BYTES

Opener = Callable[[], IO[bytes]]

HEAD_LINES = 20_000

_BLOCK = 1 << 16
_UNICODE = ("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32")
_LEGACY = ("cp1252", "cp1251", "gb18030", "cp949", "cp932", "big5")
_DELIMITERS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"(?![^\s,;|])|["\']')
_NUMERIC_CELL = re.compile(r"(?<![^\s,;|])\W?\d[\d.]*(?![^\s,;|])")
_CONTROL = re.compile(r"\0+|[\x01-\x08\x0e-\x1a]")
_DOCUMENT = re.compile(r'\s*(<!doctype|<html|<\?xml|<table|%pdf|\[?\s*\{\s*")', re.IGNORECASE)
_MARGIN = 1000
"""Lines of titles and notes that may come on top of the most rows."""


def read_text(
    opener: Opener, reading: ReadOptions, *, whole: bool = True
) -> tuple[LineCells, DetectedLayout]:
    """Unless `whole`, reading stops soon after `HEAD_LINES`."""
    sample, lines = _scan(opener, whole)
    forced = None if reading.tentative else reading.encoding
    encoding = forced or _encoding(sample, reading.encoding)
    with _decoded(opener, encoding) as stream:
        head = stream.readlines(_BLOCK) + list(islice(stream, 12))
        check_size(1, max(map("".join(head[:1]).count, _DELIMITERS)))
        found = _dialect(head, encoding, reading)
        stream.seek(0)
        stream.read(len(found.preamble))
        return LineCells(stream, found.separator, lines, None if whole else HEAD_LINES), found


def _scan(opener: Opener, whole: bool) -> tuple[bytes, int]:
    """The first block that is not plain ASCII, or else the first; and about how many lines."""
    sample, lines, unbroken, marks = b"", 0, 0, 0
    with opener() as stream:
        while (whole or lines < 2 * HEAD_LINES) and (block := stream.read(_BLOCK)):
            progress.report("Reading")
            if not sample or (sample.isascii() and not block.isascii()):
                # End on a whole character.
                while block[-1] > 127 and len(block) < 2 * _BLOCK and (more := stream.read(4)):
                    block += more
                sample, marks = block, max(map(block.count, _DELIMITERS.encode()))
            breaks = block.count(b"\n") or block.count(b"\r")
            lines, unbroken = lines + breaks, 0 if breaks else unbroken + len(block)
            if unbroken > MAX_LINE_BYTES:
                raise InputError(f"a line is over {MAX_LINE_BYTES:,} bytes long. Is it a table?")
            # Counted at the sample's rate, so that a huge file is refused before it is unpacked.
            cells = stream.tell() * marks // len(sample)
            check_size(lines - _MARGIN, cells // lines if lines > _MARGIN else 1)
    return sample, lines


def _encoding(sample: bytes, hint: str | None) -> str:
    from charset_normalizer import CharsetMatch, from_bytes

    # No detector tells one legacy encoding from another as well as the user did.
    legacy = (hint,) if hint and "utf" not in hint.lower() else (locale.getencoding(), *_LEGACY)
    order = [codecs.lookup(name).name for name in (*_UNICODE, *legacy)]

    def doubt(match: CharsetMatch) -> tuple[float, ...]:
        """Ties go to the commoner encoding: the library's own ranking takes £1 for Japanese."""
        sound = match.encoding == "utf_8" and "\0" not in str(match)[:4]
        rank = [*order, name := codecs.lookup(match.encoding).name].index(name)
        return not sound, round(match.chaos, 2), -round(match.coherence, 1), rank

    match = min(from_bytes(sample, cp_isolation=order, threshold=9), key=doubt, default=None)
    if match is None:
        raise InputError("it is not text in a known encoding. Save it as CSV in UTF-8.")
    # Naming the byte order keeps the mark in the text, so that an export can repeat it.
    end = "-be" if sample.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
    return codecs.lookup(match.encoding + end * (match.encoding in ("utf_16", "utf_32"))).name


@contextmanager
def _decoded(opener: Opener, encoding: str) -> Iterator[IO[str]]:
    try:
        with opener() as raw:
            yield io.TextIOWrapper(raw, encoding, newline="")
    except UnicodeError:
        advice = "Set the encoding, or save it in UTF-8."
        raise InputError(f"its text is not all in {encoding}. {advice}") from None
    except LookupError:
        raise InputError(f"“{encoding}” is no known encoding. Try utf-8 or cp1252.") from None


def _dialect(head: list[str], encoding: str, reading: ReadOptions) -> DetectedLayout:
    separator = None if reading.tentative else reading.separator
    preamble = "\ufeff" if head and head[0].startswith("\ufeff") else ""
    head = [line.removeprefix("\ufeff") for line in head]
    if head and (declared := _DECLARED.fullmatch(head[0])):
        preamble += head.pop(0)
        separator = separator or declared[1]
    start = "".join(head)
    if len(_CONTROL.findall(start)) > 4 + len(start) / 50:
        raise InputError("it is not text. If it is a table, save it as CSV or xlsx.")
    if _DOCUMENT.match(start):
        raise InputError("it is a web page, JSON or the like. Save the table as CSV or xlsx.")
    newline = (head and head[0][len(head[0].rstrip("\r\n")) :]) or "\n"
    separator = separator or _separator(start, reading.separator or "")
    return DetectedLayout("text", (), None, encoding, separator, newline, preamble)


def _separator(start: str, hint: str) -> str:
    marks = hint + _DELIMITERS + " "
    lines = [re.sub(" +", " ", line).strip(" ") for line in _QUOTED.sub("q", start).splitlines()]
    lines = [line for line in lines if line.strip(marks)][:200]
    # The comma of a lone 1,5 separates nothing, unless the header has one too.
    worded = "".join(line for line in lines if number(line) is None) or marks
    offered = "".join(mark for mark in marks if mark in worded) or "\t"
    sniffer = csv.Sniffer()
    sniffer.preferred = list(marks)
    try:
        return sniffer.sniff("\n".join(_typical(lines, offered.strip(" "))), offered).delimiter
    except csv.Error:
        return ";" if any("," in line for line in lines) else ","


def _typical(lines: list[str], marks: str) -> list[str]:
    """Rows of the usual shape, and their header. Titles and notes would mislead the sniffer."""
    counts = [tuple(map(line.count, marks)) for line in lines]
    shapes = [(*c, 0 if any(c) else line.count(" ")) for c, line in zip(counts, lines, strict=True)]
    numbered = [at for at, line in enumerate(lines) if _NUMERIC_CELL.search(line)]
    uses = Counter(shapes[at] for at in reversed(numbered or range(len(lines))))
    usual = max(uses, key=lambda shape: (uses[shape], any(shape[:-1])), default=())
    rows = [at for at, shape in enumerate(shapes) if shape == usual][:9]
    # A mark inside every row's cells, as in 1,5 or red|blue, is absent from the header.
    above = shapes[rows[0] - 1] if rows and rows[0] else ()
    if any(0 < count == other for count, other in zip(above, usual, strict=False)):
        rows.append(rows[0] - 1)
    return [lines[at] for at in rows]
