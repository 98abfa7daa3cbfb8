"""Delimited text, from a file or the clipboard."""

import codecs
import csv
import io
import locale
import re
from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import Any

from kmeans_studio import progress
from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.lines import LineCells
from kmeans_studio.files.tables.options import DetectedLayout, ReadOptions
from kmeans_studio.files.tables.spelling import number
from kmeans_studio.files.tables.table import check_size
from kmeans_studio.limits import MAX_LINE_BYTES

Opener = Callable[[], Any]
HEAD_LINES = 20_000

_BLOCK = 1 << 16
_UNICODE = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_LEGACY = ("cp1252", "cp1254", "cp1251", "gb18030", "cp949", "cp932", "big5", locale.getencoding())
_DELIMITERS = "\t;|,"
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n?', re.IGNORECASE)
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"(?![^\s,;|])|["\']')
_NUMERIC = re.compile(r"(?<![^\s,;|])\W?\d[\d.]*(?![^\s,;|])")
_DOCUMENT = re.compile(r'\s*(<!doctype|<html|<\?xml|<table|%pdf|\[?\s*\{\s*")', re.IGNORECASE)
_MARGIN = 1000
"""Lines of titles and notes that may come on top of the most rows."""


def read_text(
    opener: Opener, reading: ReadOptions, *, whole: bool = True
) -> tuple[LineCells, DetectedLayout]:
    """Unless `whole`, reading stops soon after `HEAD_LINES`."""
    sample, lines = _scan(opener, whole)
    forced = None if reading.tentative or reading.legacy else reading.encoding
    encoding = forced or encoding_of(sample, reading.encoding)
    try:
        with opener() as raw, io.TextIOWrapper(raw, encoding, newline="") as stream:
            head = stream.readlines(_BLOCK) + list(islice(stream, 12))
            check_size(1, max(map("".join(head[:1]).count, _DELIMITERS)))
            found = _dialect(head, encoding, reading)
            stream.seek(0)
            stream.read(len(found.preamble))
            return LineCells(stream, found.separator, lines, None if whole else HEAD_LINES), found
    except UnicodeError:
        raise InputError(f"it is not all in {encoding}. Set the encoding, or use UTF-8.") from None
    except LookupError:
        raise InputError(f"“{encoding}” is no known encoding. Try utf-8 or cp1252.") from None


def encoding_of(sample: bytes, chosen: str | None = None) -> str:
    """Unicode, or else a guess. An encoding `chosen` for another file is the only legacy one."""
    from chardet import detect

    among = _UNICODE + ((chosen,) if chosen and "utf" not in chosen.lower() else _LEGACY)
    found = detect(sample, max_bytes=4096, include_encodings=among, no_match_encoding="utf-8")
    if not found["encoding"]:
        raise InputError("it is not text. Save it as plain text, such as CSV.")
    return codecs.lookup(found["encoding"]).name


def _scan(opener: Opener, whole: bool) -> tuple[bytes, int]:
    """The first lines that are not plain ASCII, if any, and about how many lines there are."""
    sample, lines, unbroken, rate = b"", 0, 0, 0.0
    with opener() as stream:
        while (whole or lines < 2 * HEAD_LINES) and (block := stream.read(_BLOCK)):
            progress.report("Reading")
            if not sample and (b"\0" in block[:4] or not block.isascii()):
                block += stream.readline(_BLOCK)
                # Plain lines would drown the evidence, except in UTF-16.
                wordy = (line for line in block.splitlines(True) if not line.isascii())
                sample = block if b"\0" in block[:4] else b"".join(wordy)
            rate = rate or max(1, *map(block.count, _DELIMITERS.encode())) / len(block)
            breaks = block.count(b"\n") or block.count(b"\r")
            lines, unbroken = lines + breaks, 0 if breaks else unbroken + len(block)
            if unbroken > MAX_LINE_BYTES:
                raise InputError(f"a line is over {MAX_LINE_BYTES:,} bytes long. Is it a table?")
            # Counted at the sample's rate, so that a huge file is refused before it is unpacked.
            width = int(stream.tell() * rate / lines) if lines > _MARGIN else 1
            check_size(lines - _MARGIN, width)
    return sample, lines


def _dialect(head: list[str], encoding: str, reading: ReadOptions) -> DetectedLayout:
    separator = None if reading.tentative else reading.separator
    preamble = "\ufeff" if head and head[0].startswith("\ufeff") else ""
    head = [line.removeprefix("\ufeff") for line in head]
    if head and (declared := _DECLARED.fullmatch(head[0])):
        preamble += head.pop(0)
        separator = separator or declared[1]
    start = "".join(head)
    if _DOCUMENT.match(start):
        raise InputError("it is a web page, JSON or the like. Save the table as CSV or xlsx.")
    newline = (head and head[0][len(head[0].rstrip("\r\n")) :]) or "\n"
    separator = separator or _separator(start, reading.separator or "")
    return DetectedLayout("text", (), None, encoding, separator, newline, preamble)


def _separator(start: str, hint: str) -> str:
    """Sniffed from the rows of the usual shape: titles and notes would mislead the sniffer."""
    lines = [re.sub(" +", " ", line).strip(" ") for line in _QUOTED.sub("q", start).splitlines()]
    sniffer = csv.Sniffer()
    sniffer.preferred = marks = [*hint, *_DELIMITERS, " "]
    lines = [line for line in lines if line.strip("".join(marks))][:200]
    # The comma of a lone 1,5 separates nothing, unless the header has one too.
    worded = "".join(line for line in lines if number(line) is None) or marks
    offered = "".join(mark for mark in marks if mark in worded) or "\t"
    counts = [tuple(map(line.count, offered.strip(" "))) for line in lines]
    shapes = [(*c, 0 if any(c) else line.count(" ")) for c, line in zip(counts, lines, strict=True)]
    numbered = [shape for shape, line in zip(shapes, lines, strict=True) if _NUMERIC.search(line)]
    uses = Counter(reversed(numbered or shapes))
    usual = max(uses, key=lambda shape: (uses[shape], any(shape[:-1])), default=())
    rows = [at for at, shape in enumerate(shapes) if shape == usual][:9]
    # A mark inside every row's cells, as in 1,5 or red|blue, is absent from the header.
    above = [at - 1 for at in rows[:1] if at]
    rows += [at for at in above if any(0 < a == b for a, b in zip(shapes[at], usual, strict=True))]
    try:
        return sniffer.sniff("\n".join(lines[at] for at in rows), offered).delimiter
    except csv.Error:
        return ";" if any("," in line for line in lines) else ","
