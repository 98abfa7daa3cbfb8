import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csc_array

from kmeans_studio.errors import InputError
from kmeans_studio.files.arrays import read_array
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.tables.options import ReadOptions
from kmeans_studio.files.tables.read import read_table
from kmeans_studio.files.tables.table import table_from_array

POINTS = np.arange(12.0).reshape(6, 2)


def test_a_mat_file_opens_at_x_or_else_its_largest_array(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"title": "words", "big": np.ones((9, 9)), "X": POINTS, "y": np.arange(6)})
    stored = read_array(path)
    assert (stored.variable, stored.variables) == ("X", ("big", "X", "y"))
    np.testing.assert_array_equal(stored.array, POINTS)
    assert read_table(path, ReadOptions("y")).row_count == 6
    with pytest.raises(InputError, match=r"no variable Z\. Choose from: big, X, y"):
        read_array(path, "Z")
    savemat(path, {"k": 3, "sparse": csc_array(POINTS)})
    np.testing.assert_array_equal(read_array(path).array, POINTS)


@pytest.mark.parametrize(
    "array", [POINTS.astype(">f4"), np.asfortranarray(POINTS), np.ones((4, 5, 3), "u1")]
)
def test_npy_of_any_shape_and_byte_order(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    found = read_array(tmp_path / "a.npy").array
    assert found.dtype.isnative
    np.testing.assert_array_equal(found, array)


def test_named_fields_become_columns(tmp_path):
    np.save(tmp_path / "a.npy", np.array([(1, 2.5), (3, 4.5)], [("age", int), ("mass", float)]))
    table = read_table(tmp_path / "a.npy")
    assert (table.names, table.cells([1])) == (("age", "mass"), [("3", "4.5")])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}], object), "pickled"),
        (np.array([1j]), "complex"),
        (np.array(["a"]), "no numbers"),
        (np.ones((2, 2, 2, 2)), "2 x 2 x 2 x 2"),
        (np.ones((0, 2)), "empty"),
    ],
)
def test_arrays_that_are_not_points(tmp_path, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=rf"a\.npy.*{cause}"):
        read_table(tmp_path / "a.npy")


def test_damaged_newer_and_huge_files(tmp_path):
    np.save(tmp_path / "cut.npy", POINTS)
    savemat(tmp_path / "cut.mat", {"X": POINTS})
    for path in (tmp_path / "cut.npy", tmp_path / "cut.mat"):
        path.write_bytes(path.read_bytes()[:-40])
        with pytest.raises(InputError, match=f"{path.name}: it is damaged"):
            read_array(path)
    (tmp_path / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(600))
    with pytest.raises(InputError, match="'-v7'"):
        read_array(tmp_path / "new.mat")
    savemat(tmp_path / "huge.mat", {"X": csc_array((10**6, 1000))})
    with pytest.raises(InputError, match="more than 200,000,000"):
        read_array(tmp_path / "huge.mat")


def test_a_table_of_no_points():
    table = table_from_array(np.empty((0, 2)), Origin("Blank"))
    assert (table.names, table.row_count, table.cells([])) == (("x", "y"), 0, [])
