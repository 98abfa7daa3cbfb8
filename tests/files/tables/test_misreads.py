"""Files that invite a wrong guess."""

import json

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from kmeans_studio.files.tables.labelled import Added, write_labelled
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_like, read_table, table_from_text
from kmeans_studio.jobs.work.migrate import migrated

BODY = "S4,5.7,13.5\nS5,0.4,0.8\nS6,7.3,45.6\nS7,5.5,36.5\nS8,4.9,46.8\n"
LEGACY = ReadOptions(legacy=True)


def values(table):
    return {c.name: c.numbers.tolist() for c in table.columns if c.numbers is not None}


@pytest.mark.parametrize(
    ("name", "names", "rows"),
    [
        ("below_detection.csv", ("sample", "lead", "zinc"), 40),
        ("first_row_like_years.csv", ("jan", "feb", "mar"), 40),
        ("refunds.csv", ("age", "spend"), 40),
        ("flags.tsv", ("freq,unit,geo\\TIME_PERIOD", *map(str, range(2017, 2023))), 30),
    ],
)
def test_no_row_or_number_is_lost(data, name, names, rows):
    table = read_table(data / "cases" / name)
    assert (table.names, table.row_count) == (names, rows)
    assert len(values(table)) >= len(names) - 1
    assert np.isfinite(list(values(table).values())).all()


def test_the_other_real_cases(data):
    def read(name, **options):
        return read_table(data / "cases" / name, ReadOptions(**options))

    codes, levels = read("region_na.csv").categories(2)
    assert (levels, (codes >= 0).sum()) == (("APAC", "EU", "NA"), 150)
    weights = pd.read_parquet(data / "cases" / "decimal.parquet").weight.astype(float)
    assert values(read("decimal.parquet"))["weight"] == weights.tolist()
    assert values(read("percent.xlsx"))["spend"][4] == values(read("percent.csv"))["spend"][4] == 70
    assert "encoding was guessed to be cp125" in read("czech.csv").notes[0]
    czech = read("czech.csv", encoding="cp1250")
    assert (czech.names[0], czech.notes) == ("věk", ())
    assert read("survey_export.csv").names[-6:] == ("Q1", "Q2", "Q3", "Q4", "Q5", "Q6")
    assert (read("stray_cell.xlsx").names, read("stray_cell.xlsx").row_count) == (("a", "b"), 29)
    feb = read_like(data / "cases" / "feb-point.csv", ReadOptions(decimal=","), bool)
    assert values(feb) == values(read("jan-comma.csv", decimal=","))


@pytest.mark.parametrize(
    "first", ["S1,<0.1,<0.5", "S1,pending,pending", "S1,BDL,3", "S1,lost,lost\nS2,late,late"]
)
def test_first_rows_with_words_for_numbers_are_data(first):
    table = table_from_text(f"sample,lead,zinc\n{first}\n{BODY}")
    assert (table.names, table.row_count) == (("sample", "lead", "zinc"), 6 + first.count("\n"))


def test_a_guess_at_the_header_says_so():
    units = table_from_text(f"sample,lead,zinc\ncode,mg,mg\n{BODY}")
    assert units.names[1] == "lead mg"
    assert "2 rows are taken as the header" in units.notes[0]
    assert "Skipped 1 row" in table_from_text(f"Metals\nsample,lead,zinc\n{BODY}").notes[0]
    assert "row of numbers" in table_from_text(f"site,2019,2020\n{BODY}").notes[0]


def test_flags_and_limits_keep_their_numbers_but_bands_are_text():
    text = "a\tb\tband\n5.0 e\t<0.1\t<18\n: c\t2\t18-60\n3.5 ep\t4\t>60\n"
    table = table_from_text(text)
    np.testing.assert_equal(values(table), {"a": [5, np.nan, 3.5], "b": [0.1, 2, 4]})
    assert "“5.0 e” count as their numbers (3)" in table.notes[-1]


@pytest.mark.parametrize(
    ("words", "kept"),
    [
        ("EU APAC", True),
        ("DE FR", True),
        ("Europe Asia", True),
        ("male female", False),
        ("YES NO", False),
        ("MALE FEMALE", False),
        ("M F", False),
    ],
)
def test_na_is_a_value_among_codes(words, kept):
    text = "n,word\n" + "".join(f"{at},{word}\n" for at, word in enumerate([*words.split(), "NA"]))
    assert ("NA" in table_from_text(text).categories(1)[1]) == kept
    for options in (ReadOptions(missing=("NA",)), LEGACY):
        assert "NA" not in table_from_text(text, options).categories(1)[1]


def test_a_round_number_is_a_stand_in_only_all_over_the_table():
    rows = [f"{at * 7 % 50},{at * 3 % 40}" for at in range(30)]
    refunds = "\n".join(["a,b", *rows, "3,-100", "4,-100"])
    assert values(table_from_text(refunds))["b"][-1] == -100
    assert table_from_text(refunds, LEGACY).columns[1].stand_ins == (-100,)
    sensors = table_from_text("\n".join(["a,b", *rows, *["-200,-200"] * 5]))
    assert [column.stand_ins for column in sensors.columns] == [(-200,), (-200,)]


def test_typed_columns_are_never_guessed_at(tmp_path):
    query = "SELECT (1 + range * 0.137)::DECIMAL(9, 3) AS w, range || ',5' AS tags FROM range(3)"
    duckdb.sql(query).write_parquet(str(tmp_path / "t.parquet"))
    assert values(read_table(tmp_path / "t.parquet")) == {"w": [1, 1.137, 1.274]}
    told = read_table(tmp_path / "t.parquet", ReadOptions(decimal=","))
    assert values(told) == {"w": [1, 1.137, 1.274], "tags": [0.5, 1.5, 2.5]}


@pytest.fixture
def percentages(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["whole", "fine", "quoted"])
    for row, share in enumerate((0.7, 0.07, 0.01234), 2):
        book.active.append([share] * 3)
        for cell, code in zip(book.active[row], ["0%", "0.0%", '0"%"'], strict=True):
            cell.number_format = code
    book.save(tmp_path / "shares.xlsx")
    return tmp_path / "shares.xlsx"


def test_a_sheets_percentages_read_as_shown_and_are_written_back(percentages, tmp_path):
    table, fractions = read_table(percentages), [0.7, 0.07, 0.01234]
    assert values(table) == {"whole": [70, 7, 1.234], "fine": [70, 7, 1.234], "quoted": fractions}
    assert values(read_table(percentages, LEGACY))["whole"] == fractions
    write_labelled(tmp_path / "out.xlsx", table, Added(["c"], [[1]], np.zeros(3, int)), [])
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.number_format[-1]) == (0.7, "%")


def test_version_1_work_keeps_its_fractions(percentages, tmp_path, cli):
    centers = [[0.7], [0.04]]
    work = {"format": "kmeans-studio", "version": 1, "mode": "points", "run": {"k": 2}}
    work["source"], work["settings"] = {"name": "old.xlsx", "files": ["old.xlsx"]}, {}
    work["model"] = {"features": [{"name": "whole"}], "centers": centers}
    work["result"] = {"columns": ["whole"], "centers": centers, "iteration": 1, "stop": "converged"}
    work["result"] |= {"names": ["", ""], "colours": ["#000000"] * 2}
    (tmp_path / "w.kmeans").write_text(json.dumps(work))
    done = cli("apply", tmp_path / "w.kmeans", percentages, "--json")
    assert json.loads(done.stdout)["sizes"] == [1, 2]


def test_a_blank_first_line_leaves_the_export_readable(tmp_path):
    table = table_from_text(f"\nsample,lead,zinc\n{BODY}\n")
    write_labelled(tmp_path / "out.csv", table, Added(["c"], [[1]], np.zeros(5, int)), [])
    frame = pd.read_csv(tmp_path / "out.csv")
    assert (list(frame), len(frame)) == (["sample", "lead", "zinc", "c"], 5)


@pytest.mark.parametrize(
    ("content", "saved", "first"),
    [
        ("a,b\n1.234,2.5\n3.456,4\n", {"decimal": ",", "separator": ";"}, {"a": [1.234, 3.456]}),
        ("a\tb\n1.234\t2\n3.456\t4\n", {"decimal": ","}, {"a": [1234, 3456]}),
        ("a:b\n1:2\n3:5\n", {"separator": ":"}, {"a": [1, 3]}),
        ("věk,b\n1,2\n3,5\n".encode("cp1250"), {"encoding": "cp1250"}, {"věk": [1, 3]}),
        ("věk,b\n1,2\n3,5\n", {"encoding": "cp1250"}, {"věk": [1, 3]}),
        ("a,b\n1,2\n3,5\n7,7\n", {"skip_rows": 1, "sheet": "Jan"}, {"a": [1, 3, 7]}),
        ("10,20\n1,2\n3,5\n", {"header_rows": 1}, {"10": [1, 3]}),
    ],
)
def test_what_was_saved_only_settles_doubts(tmp_path, content, saved, first):
    path, [name] = tmp_path / "new.csv", first
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    table = read_like(path, ReadOptions(**saved), lambda table: name in table.names)
    assert values(table)[name] == first[name]


def test_years_under_a_complete_header_still_join_it_where_the_label_is_blank():
    table = table_from_text("land,Pop,GDP,Debt\n,2019,2020,2021\nA,1.5,2,3\nB,3,4,9\nC,5,6,1\n")
    assert (table.names[1], table.row_count) == ("Pop 2019", 3)


def test_version_1_work_keeps_names_that_it_read_as_western(tmp_path):
    (tmp_path / "t.csv").write_bytes("věk;měsíční útrata\n1;2\n3;5\n9;9\n".encode("cp1250"))
    old = {"version": 1, "mode": "points", "source": {}, "run": {}}
    old["settings"] = {"columns": ["vìk"]}
    reading = migrated(old)["modes"]["points"]["recipe"]["settings"]["reading"]
    assert read_table(tmp_path / "t.csv", ReadOptions(**reading)).names[0] == "vìk"
    (tmp_path / "t.csv").write_text("vìk;b\n1;2\n3;5\n", "utf-8")
    assert read_table(tmp_path / "t.csv", ReadOptions(**reading)).names[0] == "vìk"
