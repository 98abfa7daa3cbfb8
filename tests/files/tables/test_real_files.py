"""Published tables, against pandas told exactly how each is laid out."""

import numpy as np
import pandas as pd
import pytest

from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_table

GERMAN = {"sep": ";", "decimal": ","}
FILES = {
    "messy/car_data_gbk.csv": ((31, 4), range(1, 5), {"encoding": "gbk"}),
    "messy/subwayfee.csv": ((598, 5), [2, *range(4, 8)], {"encoding": "cp949"}),
    "messy/subwaytime.csv": ((598, 49), [2, *range(4, 52)], {"encoding": "cp949", "skiprows": 1}),
    "messy/destatis_63111-0001.csv": (
        (19, 72),
        range(1, 73),
        {**GERMAN, "encoding": "latin-1", "skiprows": 9, "nrows": 19, "na_values": ["-", "."]},
    ),
    "messy/AirQualityUCI.csv": ((9357, 13), range(2, 15), {**GERMAN, "nrows": 9357}),
    "clean/penguins_raw.csv": ((344, 7), [1, 9, 10, 11, 12, 14, 15], {}),
    "clean/Wholesale customers data.csv": ((440, 8), range(8), {"encoding": "latin-1"}),
}


@pytest.mark.parametrize("name", FILES)
def test_the_numbers_are_those_that_pandas_reads(data, name):
    shape, places, layout = FILES[name]
    frame = pd.read_csv(data / "tables" / name, usecols=list(places), **layout)
    expected = frame.replace(-200, np.nan).to_numpy(float)
    table = read_table(data / "tables" / name)
    found = np.column_stack([c.numbers for c in table.columns if c.numbers is not None])
    assert found.shape == shape
    np.testing.assert_allclose(found, expected, rtol=1e-14)


def test_headers_in_other_scripts_and_of_several_rows(data):
    messy = data / "tables" / "messy"
    assert read_table(messy / "car_data_gbk.csv").names[:2] == ("地区", "人均GDP")
    assert read_table(messy / "subwaytime.csv").names[3:6] == (
        "지하철역",
        "04:00:00~04:59:59 승차",
        "04:00:00~04:59:59 하차",
    )
    destatis = read_table(messy / "destatis_63111-0001.csv")
    assert (destatis.understood.skip_rows, destatis.understood.header_rows) == (6, 4)
    assert destatis.names[3].endswith("Gebrauchsgüter Personenkraftwagen Prozent")


@pytest.mark.parametrize("sheet", ["arts", "other"])
def test_a_sheet_with_notes_all_round(data, sheet):
    path = data / "tables" / "clean" / "deaths.xlsx"
    frame = pd.read_excel(path, sheet, skiprows=4, nrows=10, engine="openpyxl")
    table = read_table(path, ReadOptions(sheet))
    assert table.names == tuple(frame.columns)
    assert table.columns[2].numbers.tolist() == frame["Age"].tolist()


def test_compressed_columns_of_numbers(data):
    path = data / "clusters" / "s1.data.gz"
    assert [c.numbers.tolist() for c in read_table(path).columns] == np.loadtxt(path).T.tolist()
