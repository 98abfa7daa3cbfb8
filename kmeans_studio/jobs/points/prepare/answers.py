"""Survey answers as numbers: worded scales, tick boxes, and whatever the user recodes."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from kmeans_studio.files.tables.numbers import stray_note
from kmeans_studio.files.tables.spelling import is_missing_number, is_text, number, number_text
from kmeans_studio.files.tables.table import Column, Table, categorise
from kmeans_studio.jobs.points.prepare.derivation import ANY_OTHER, BLANK, Recoding

_Ranks = dict[str, float]
_MOST_LEVELS = 14
_USUAL_LEVELS = 5
_MOST_SLIPS = 0.05
_LEAST_UNTICKED = 0.05
"""With fewer blanks, a column of one value is a constant with gaps."""

_NO_ANSWER = re.compile(
    r"(i )?(don'?t|do not) know.*|not sure|unsure|no (opinion|answer|response)|not applicable.*"
    r"|does not apply|unfamiliar.*|prefer not to .*|(can'?t|cannot) say|refused|skipped|dk"
)
_NEUTRAL = re.compile(r"neutral.*|neither .*|undecided|indifferent|average|fair|ok(ay)?|so so")
_POLES = {
    "agreement": ("agree", "disagree"),
    "satisfaction": ("satisfied", "(dis|un)satisfied"),
    "likelihood": ("likely", "unlikely"),
    "favour": ("favou?r(abl[ey])?|support", "unfavou?rabl[ey]|opposed?"),
    "importance": ("important", "unimportant"),
    "happiness": ("happy", "unhappy"),
    "quality": ("good", "poor|bad"),
    "intention": ("will|would|yes|", "(will|would) not|won't|not"),
}
_DEGREES = {
    "not at all": -5,
    "not very|not so|not too|not really": -2,
    "not": -3,
    "slightly|a little|mildly": 1,
    "somewhat|tend to|rather|partly|partially": 2,
    "moderately|fairly|mostly|quite|probably": 2.5,
    "": 3,
    "very|strongly|highly|very much": 4,
    "extremely|completely|totally|entirely|fully|definitely|very strongly": 5,
}
_OFTEN = (
    *("never", "almost never|hardly ever|very rarely", "rarely|seldom|infrequently"),
    *("occasionally|once in a while", "sometimes", "about half the time", "often|frequently"),
    *("usually|most of the time", "very (often|frequently)", "(almost|nearly) always"),
    "always|all (of )?the time",
)
_DAYS = {"da": 1, "week": 7, "fortnight": 14, "month": 30, "quarter": 91, "year": 365}
_DAYS |= {"annual": 365}
_COUNTS = {"twice": 2, "two": 2, "other": 2, "three": 3, "few": 3, "four": 4, "several": 4}
_COUNTS |= {"once": 1, "five": 5, "six": 6}
_RATE = re.compile(
    r"(?P<about>more than |less (often )?than |almost |nearly |at least |about )?"
    r"(?P<times>(once|twice|.+ times|once or twice) ?)?(a |per |each |every (?P<gap>.+ )?)?"
    rf"(?P<unit>{'|'.join(_DAYS)})(y|ys|s|ly|ily)?"
)
_POINT = re.compile(r"(?P<a>[-+]?\d\d?)(?: *[-=:.)(–] *| )\D+|\D+?\(?(?P<b>[-+]?\d\d?)\)?")


def answer_key(text: str) -> str:
    """What spellings of one answer have in common: case, spacing and 5.0 for 5 don't count."""
    value = number(text)
    words = " ".join(text.casefold().replace("’", "'").split())
    return words if value is None else number_text(value)


def find_recodings(table: Table, columns: Sequence[Column]) -> dict[Column, Recoding]:
    """For those of the columns that are tick boxes, or scales in common English words."""
    columns = [column for column in columns if _may_be_answers(column)]
    found: dict[Column, Recoding] = {}
    ranked: dict[Column, tuple[str, _Ranks]] = {}
    for column, (codes, texts) in zip(columns, table.texts(columns), strict=True):
        blank = table.blanks(texts[: 4 * _MOST_LEVELS])
        counted = zip(texts[: 4 * _MOST_LEVELS], np.bincount(codes).tolist(), strict=False)
        given = _without_slips((text, count) for text, count in counted if text not in blank)
        answers = sorted(key for key in given if not _NO_ANSWER.fullmatch(key))
        missing = tuple((key, "") for key in sorted(given.difference(answers)))
        if len(given) == 1 and "" in texts:
            if (codes == texts.index("")).mean() >= _LEAST_UNTICKED:
                found[column] = ((BLANK, "0"), (ANY_OTHER, "1"))
        elif 1 < len(answers) <= _MOST_LEVELS:
            if points := _labelled_points(answers):
                found[column] = points + missing
            elif scale := _ranks(answers):
                ranked[column], found[column] = scale, missing
    for column, (family, ranks) in ranked.items():
        kin = [each for other, each in ranked.values() if other == family]
        levels = _whole_scale(family, ranks, kin)
        # Next month's file may have answers that this column lacks.
        known = _spellings(family) | {key: rank for each in kin for key, rank in each.items()}
        points = tuple(
            (key, str(levels.index(rank) + 1)) for key, rank in known.items() if rank in levels
        )
        found[column] = points + found[column]
    return found


def describe_recodings(found: Mapping[Column, Recoding]) -> list[str]:
    """A sentence for each scale, and one for the tick boxes."""
    alike: dict[str, list[str]] = {}
    for column, recoding in found.items():
        points = sorted((float(new), old) for old, new in recoding if new)
        (low, lowest), (high, highest) = points[0], points[-1]
        said = f"a scale, on which “{lowest}” is {low:g} and “{highest}” is {high:g}"
        said = said if len(points) > 1 else f"a scale, on which “{lowest}” is {low:g}"
        said += "".join(f"; “{old}” is missing" for old, new in recoding if not new)
        said = "a tick box, with a blank for no" if (BLANK, "0") in recoding else said
        alike.setdefault(said, []).append(column.name)
    return [
        f"{names[0] if len(names) == 1 else f'Each of {len(names)} columns'} is read as {said}."
        for said, names in alike.items()
    ]


def _may_be_answers(column: Column) -> bool:
    """By its sample, which spares reading every column of text in full."""
    keys = set(column.sample[:300])
    if column.kind == "date" or len(keys) > 3 * _MOST_LEVELS:
        return False
    if column.numbers is not None:
        ticks = len(keys) == 1 and answer_key(*keys) in ("1", "x")
        return (ticks and bool(np.isnan(column.numbers).any())) or not column.plain
    given = _without_slips(Counter(column.sample[:300]).items())
    answers = sorted(key for key in given if not _NO_ANSWER.fullmatch(key))
    return len(answers) < 2 or bool(_ranks(answers) or _labelled_points(answers))


def _without_slips(counted: Iterable[tuple[str, int]]) -> set[str]:
    """The keys of a column's texts, less a few slips or remarks among the words of a scale."""
    counts = Counter[str]()
    for text, count in counted:
        counts[answer_key(text)] += count
    odd = {key for key in counts if not (_is_scale_word(key) or _NO_ANSWER.fullmatch(key))}
    few = sum(counts[key] for key in odd) <= _MOST_SLIPS * counts.total()
    return set(counts) - odd if few and len(counts) - len(odd) > 2 else set(counts)


def _labelled_points(answers: Sequence[str]) -> Recoding:
    """A numbered scale with words on some points: "1 - Poor", "2", ... "I love it!+5"."""
    worded = {key: _POINT.fullmatch(key) for key in answers if number(key) is None}
    points = {key: int(match["a"] or match["b"]) for key, match in worded.items() if match}
    if not points or len(points) < len(worded):
        return ()
    values = [*points.values(), *(number(key) or 0 for key in answers if key not in worded)]
    labels = [re.sub(r"[^a-z']+", " ", key).strip() for key in worded]
    # "Store 1" and "2 - North" are names.
    scale = len(worded) < len(answers) or 2 * sum(map(_is_scale_word, labels)) > len(labels)
    if not scale or len(set(values)) < len(values) or max(values) - min(values) > 10:
        return ()
    return tuple((key, str(point)) for key, point in points.items())


def _is_scale_word(words: str) -> bool:
    return _ranks([words]) is not None


def _ranks(answers: Sequence[str]) -> tuple[str, _Ranks] | None:
    """The family of scales that has all of the answers, and each one's rank in it."""
    for family in (*_POLES, "frequency", "rate"):
        ranks: _Ranks = {}
        for key in answers:
            if (rank := _rank(re.sub(r"[-_,.!]+", " ", key).strip(), family)) is None:
                break
            ranks[key] = rank
        else:
            # Yes, no and neutral are no scale by themselves.
            if family != "intention" or any(abs(rank) == 5 for rank in ranks.values()):
                return family, ranks
    return None


def _rank(words: str, family: str) -> float | None:
    if family == "frequency":
        return next((at for at, each in enumerate(_OFTEN) if re.fullmatch(each, words)), None)
    if family == "rate":
        return _times_a_day(words)
    if _NEUTRAL.fullmatch(words) or (family, words) == ("intention", "might or might not"):
        return 0
    if family == "quality" and words in ("excellent", "terrible"):
        return 5 if words == "excellent" else -5
    for sign, pole in zip((1, -1), _POLES[family], strict=True):
        for degree, size in _DEGREES.items():
            if re.fullmatch(f"({degree}) ?({pole})|({pole}) ({degree})", words):
                return sign * size
    return None


def _times_a_day(words: str) -> float | None:
    def count(text: str | None) -> float:
        parts = re.findall(r"\w+", text or "")
        counts = [int(part) if part.isdecimal() else _COUNTS.get(part, 0) for part in parts]
        return float(np.mean(list(filter(None, counts)) or [1]))

    if (match := _RATE.fullmatch(words)) is None:
        return {"never": 0, "less often": 1e-4, "rarely": 1e-4}.get(words)
    nudge = {"more": 1.2, "less": 0.8, "almo": 0.9, "near": 0.9}.get((match["about"] or "")[:4], 1)
    return nudge * count(match["times"]) / count(match["gap"]) / _DAYS[match["unit"]]


def _whole_scale(family: str, ranks: _Ranks, kin: Sequence[_Ranks]) -> list[float]:
    """A column's levels, lowest first, with those that nobody chose put back."""

    def levels(each: _Ranks) -> set[float]:
        # Poor to excellent is lopsided, and so is "not at all" to "very".
        lopsided = family == "quality" or any(key.startswith("not ") for key in each)
        mirrored = not lopsided and (min(each.values()) < 0 or family == "agreement")
        return {*each.values(), *(-rank for rank in each.values() if mirrored)}

    own, every = levels(ranks), list(map(levels, kin))
    full = sorted((each for each in every if each >= own and len(each) >= _USUAL_LEVELS), key=len)
    return sorted(full[0] if full else own.union(*every))


def _spellings(family: str) -> _Ranks:
    """The usual answers of a two-sided family."""
    poles = {"agreement": "disagree agree", "satisfaction": "dissatisfied satisfied"}
    poles |= {"likelihood": "unlikely likely"}
    degrees = {"strongly " if family == "agreement" else "very ": 4, "somewhat ": 2, "": 3}
    return {
        degree + pole: sign * size
        for sign, pole in zip((-1, 1), poles.get(family, "").split(), strict=False)
        for degree, size in degrees.items()
    }


def new_values(table: Table, texts: Sequence[str], recoding: Recoding) -> list[str | None]:
    """What each of a column's different `texts` becomes; None where it stays."""
    blank, wanted = table.blanks(texts), {answer_key(old): new for old, new in recoding}
    return [
        wanted.get(answer_key(text), wanted.get(BLANK if text in blank else ANY_OTHER))
        for text in texts
    ]


def recoded(table: Table, column: Column, recoding: Recoding) -> Column:
    """A column of numbers if most of its cells then are, and otherwise a category."""
    [(codes, texts)] = table.texts([column])
    news, blank = new_values(table, texts, recoding), table.blanks(texts)
    kept = np.array([new is None for new in news])[codes]
    values = [
        new if new is not None else "" if text in blank else text
        for new, text in zip(news, texts, strict=True)
    ]
    numbers = np.array(list(map(number, values)), float)[codes]
    if column.numbers is not None:
        numbers[kept] = column.numbers[kept]
    words = np.array([is_text(value) and not is_missing_number(value) for value in values])[codes]
    if words.sum() > np.isfinite(numbers).sum():
        sample = tuple(filter(None, (values[code] for code in codes[:: len(codes) // 300 + 1])))
        coded = categorise(codes, values)
        return replace(column, kind="text", numbers=None, coded=coded, sample=sample, notes=())
    notes = [
        stray_note(column.name, words.sum(), values[codes[words.argmax()]])
    ] * words.any().item()
    column = replace(column, kind="number", numbers=numbers, notes=tuple(notes))
    worded = ANY_OTHER not in dict(recoding) and np.isnan(numbers[kept]).all()
    return replace(column, meaning="scale") if worded else column
