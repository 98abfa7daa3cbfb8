"""Worded scales, tick boxes, recodes, dates and short names."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from kmeans_studio.errors import InputError
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_table, table_from_text
from kmeans_studio.jobs.points.prepare.dates import moments
from kmeans_studio.jobs.points.prepare.derivation import Derivation
from kmeans_studio.jobs.points.prepare.derive import derivation_of, derive, replay
from kmeans_studio.jobs.points.problem import prepare
from kmeans_studio.jobs.points.settings import Settings

NAN = np.nan


def table_of(**columns):
    rows = zip(*columns.values(), strict=True)
    lines = ("\t".join([str(at * 1.5), *map(str, row)]) for at, row in enumerate(rows))
    return table_from_text(
        "\n".join(["\t".join(["n", *columns]), *lines]), ReadOptions(header_rows=1, skip_rows=0)
    )


def derived(table, columns=None, **steps):
    made = derive(table, Settings(table.reading, columns, derivation=Derivation(**steps)))
    return {c.name: c.numbers if c.numbers is None else c.numbers.tolist() for c in made.columns}


@pytest.mark.parametrize(
    "scale",
    [
        "Strongly disagree|Disagree|Neither agree nor disagree|Agree|STRONGLY AGREE",
        "Strongly disagree|Disagree|Somewhat disagree|Neutral|Somewhat agree|Agree|Strongly agree",
        "Disagree strongly|Tend to disagree|Tend to agree|Agree strongly",
        "Very dissatisfied|Dissatisfied|Neutral|Satisfied|Very satisfied",
        "Not at all satisfied|Slightly satisfied|Moderately satisfied|Very satisfied",
        "Extremely unlikely|Unlikely|Neutral|Likely|Extremely likely",
        "Not at all likely|Not very likely|Somewhat likely|Very likely|Extremely likely",
        "Definitely not|Probably not|Might or might not|Probably|Definitely",
        "Very unfavourable|Somewhat unfavourable|Somewhat favourable|Very favourable",
        "Strongly oppose|Oppose|Neutral|Favor|Strongly favor",
        "Poor|Fair|Good|Very good|Excellent",
        "Never|Rarely|Sometimes|Often|Always",
        "Never|Less than once a month|Monthly|2-3 times a month|Weekly|A few times a week|Daily",
        "Never|Once a year|Every three months|Once a month|Once a week|More than once a week",
        "1 - Very poor|2|3|4|5 (Excellent)",
        "1 = Never|2 = Sometimes|3 = Always",
    ],
)
def test_a_worded_scale_counts_from_one(scale):
    levels = scale.split("|")[::-1]
    found = derived(table_of(q=[*levels, "Don't know", "", *levels]))["q"]
    points = list(range(len(levels), 0, -1))
    np.testing.assert_equal(found, [*points, NAN, NAN, *points])


@pytest.mark.parametrize(
    "words",
    ["Yes|No|Neutral", "Store 1|Store 2|Store 3", "1 - North|2 - South", "Good|Ideal|Premium"],
)
def test_other_words_stay_categories(words):
    assert derived(table_of(q=words.split("|") * 3))["q"] is None


def test_levels_that_nobody_chose_keep_their_places(tmp_path):
    table = table_of(a=["Agree", "Strongly agree"] * 2, b=["Neutral", "Disagree", "Agree", "Agree"])
    assert (derived(table)["a"], derived(table)["b"]) == ([4, 5, 4, 5], [3, 2, 4, 4])
    saved = derivation_of(derive(table, Settings(table.reading)))
    (tmp_path / "next.csv").write_text("n,a,b\n1,strongly disagree,Agree\n2,Agree,Agree\n")
    again = replay(tmp_path / "next.csv", saved, ReadOptions(), ["a", "b"])
    assert [column.numbers.tolist() for column in again.columns[1:]] == [[1, 4], [4, 4]]


def test_tick_boxes_are_yes_or_no_and_their_words_are_not_saved():
    table = table_of(a=["Web", "", "Web"], b=["", "x", ""], c=[1, "", 1], d=["UK"] * 3)
    found = derived(table)
    assert [found[name] for name in "abcd"] == [[1, 0, 1], [0, 1, 0], [1, 0, 1], None]
    assert "web" not in repr(derivation_of(derive(table, Settings(table.reading)))).lower()
    assert derived(table, automatic=False)["a"] is None


def test_any_value_can_be_recoded_or_marked_missing():
    table = table_of(
        size=["S", "l", "M", "L"], age=[30, "99.0", 41, 99], pet=["cat", "Tom", "?!", "dog"]
    )
    recodes = (
        ("size", (("S", "1"), ("M", "2"), ("L", "3"))),
        ("age", (("99", ""),)),
        ("pet", (("Tom", "cat"), ("?!", ""))),
    )
    settings = Settings(
        table.reading, derivation=Derivation(recodes=recodes, names=(("age", "A"),))
    )
    made = derive(table, settings)
    np.testing.assert_equal(
        [c.numbers for c in made.columns[1:3]], [[1, 3, 2, 3], [30, NAN, 41, NAN]]
    )
    np.testing.assert_equal(made.categories(3), ([0, 0, -1, 1], ("cat", "dog")))
    assert (made.names[2], made.cells([1], [2])) == ("A", [("99.0",)])
    assert derive(made, settings) is made


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S+05:00", "%Y/%m/%d %H:%M", "%d/%m/%Y", "%m/%d/%y %I:%M %p"),
        *("%d.%m.%Y %H:%M:%S", "%d-%b-%y", "%B %d, %Y", "%d %b %Y %H:%M", "%Y%m%d", "%s"),
    ],
)
def test_a_ticked_date_is_days_before_the_day_after_the_last(spelling):
    days = pd.to_datetime(["2024-02-01 13:05", "2023-12-25 00:30", "2024-03-10 12:00"])
    spelled = days.as_unit("s").astype(int) if spelling == "%s" else days.strftime(spelling)
    table = table_of(joined=spelled)
    assert derived(table, ("joined",))["Days since joined"] == [39, 77, 1]
    timed = "%M" in spelling or spelling == "%s"
    assert (moments(table, table.columns[1]) == (days if timed else days.normalize())).all()


def test_dates_in_doubt_or_at_odds_are_refused():
    doubtful = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match="--day-first"):
        derived(table_of(a=doubtful), ("a",))
    with pytest.raises(InputError, match=r"“13/02/2024”.*“03/14/2024”"):
        derived(table_of(a=["13/02/2024", "03/14/2024"]), ("a",))
    settled = derived(table_of(a=doubtful, b=["04/03/2024", "03/14/2024"]), ("a",))
    assert settled["Days since a"] == [93, 31]


def test_a_birth_is_an_age_that_starts_unticked():
    table = table_of(Year_Birth=[1957, 1980, 2000], dob=["2000-03-02", "2000-03-01", "1960-02-29"])
    found = derived(table, as_of=date(2021, 3, 1))
    assert (found["Age from Year_Birth"], found["Age from dob"]) == ([64, 41, 21], [20, 21, 61])
    assert prepare(table, Settings(table.reading)).columns == ("n",)
    assert prepare(table, Settings(table.reading, ("dob",))).columns == ("Age from dob",)


def test_words_give_exactly_the_result_of_numbers(data, cli):
    words, numbers = (
        json.loads(cli("cluster", data / "cases" / f"likert_{kind}.csv", "--json").stdout)
        for kind in ("words", "numbers")
    )
    assert words == numbers


def test_the_real_surveys_need_no_editing(data):
    folder = data / "tables" / "business"
    burgers = prepare(read_table(folder / "mcdonalds.csv"), Settings())
    like = pd.read_csv(folder / "mcdonalds.csv").Like.str.extract(r"([-+]?\d)")[0].astype(int)
    assert burgers.values[:, burgers.columns.index("Like")].tolist() == like.tolist()
    assert {"yummy", "VisitFrequency"} < {*burgers.columns}
    assert not any("not numbers" in note for note in burgers.notes)
    films = derive(read_table(folder / "star_wars.csv"), Settings()).columns
    assert (films[3].numbers.sum(), len(films[3].numbers)) == (673, 1186)
    assert [(films[15].numbers == point).sum() for point in range(1, 6)] == [1, 8, 44, 151, 610]


def test_a_slip_or_a_remark_does_not_cost_a_question():
    words = ["Disagree", "Neutral", "Agree"] * 20 + ["Agre", "see my email"]
    table = derive(table_from_text("\n".join(["q,n", *(f"{w},1" for w in words)])), Settings())
    np.testing.assert_equal(table.columns[0].numbers, [1, 2, 3] * 20 + [np.nan] * 2)
    assert "2 cells are not numbers" in table.notes[-1]
