"""Arrays saved by MATLAB, Octave and NumPy. Nothing in them is ever run."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from kmeans_studio.arrays import Array
from kmeans_studio.errors import InputError
from kmeans_studio.files.origin import Origin
from kmeans_studio.files.reading import reading
from kmeans_studio.files.tables.table import check_size
from kmeans_studio.limits import MAX_PIXELS

_NUMERIC = ("double", "single", "int", "uint", "logical", "sparse")


@dataclass(frozen=True, eq=False)
class StoredArray:
    origin: Origin
    array: Array
    """Real numbers, of any shape."""
    variable: str | None = None
    variables: tuple[str, ...] = ()
    """Every array of numbers in a .mat file."""
    names: tuple[str, ...] | None = None
    """The columns of a NumPy array with named fields."""


def read_array(path: Path, variable: str | None = None) -> StoredArray:
    """A .npy file, or a variable of a .mat file: by default `X`, or else the largest."""
    is_mat = path.suffix.lower() == ".mat"
    with reading(path, "a MATLAB file" if is_mat else "a NumPy array"):
        stored = _read_mat(path, variable) if is_mat else _read_npy(path)
        if stored.array.dtype.kind not in "biuf":
            what = "complex numbers" if stored.array.dtype.kind == "c" else "no numbers"
            raise InputError(f"its array holds {what}. Save an array of real numbers.")
        if not stored.array.size:
            raise InputError("its array is empty. Check that it is the right file.")
        return stored


def _check_size(shape: tuple[int, ...]) -> None:
    if len(shape) in (1, 2):
        check_size(shape[0])
    channels = shape[2] if len(shape) == 3 and shape[2] <= 4 else 1
    if math.prod(shape) > MAX_PIXELS * channels:
        raise InputError(
            f"its array of {' x '.join(f'{side:,}' for side in shape)} has more than "
            f"{MAX_PIXELS:,} values. Save a part of it."
        )


def _read_npy(path: Path) -> StoredArray:
    with path.open("rb") as stream:
        first = npy.read_magic(stream) == (1, 0)
        shape, _, kind = (npy.read_array_header_1_0 if first else npy.read_array_header_2_0)(stream)
    if kind.hasobject:
        raise InputError(
            "it holds pickled Python objects, which could run code. "
            "Save it with array.astype(float)."
        )
    _check_size(shape)
    mapped = npy.open_memmap(path, "r")
    fields = mapped.dtype.names or ()
    names = tuple(name for name in fields if mapped.dtype[name].kind in "biuf")
    if names and mapped.ndim == 1:
        array = np.column_stack([mapped[name] for name in names])
        return StoredArray(Origin.of(path), array, names=names)
    return StoredArray(Origin.of(path), np.array(mapped, mapped.dtype.newbyteorder("=")))


def _read_mat(path: Path, variable: str | None) -> StoredArray:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as stream:
        if stream.read(16).startswith((b"MATLAB 7.3", b"\x89HDF", b"# Created by Oct")):
            raise InputError(
                "it is in MATLAB's v7.3 format or one of Octave's own. "
                "Save it again with save('name.mat', '-v7')."
            )
        shapes = {name: shape for name, shape, kind in whosmat(stream) if kind.startswith(_NUMERIC)}
        if not shapes:
            raise InputError(
                "it has no array of numbers. Save a matrix, not a table, struct or cell array."
            )
        if variable is None:
            variable = max(shapes, key=lambda name: (name == "X", math.prod(shapes[name])))
        if variable not in shapes:
            raise InputError(f"it has no variable {variable}. Choose from: {', '.join(shapes)}.")
        _check_size(shapes[variable])
        value = loadmat(stream, variable_names=[variable])[variable]
    array = value if isinstance(value, np.ndarray) else value.toarray()
    # MATLAB has no vectors, and a single row of many values is hardly one point.
    if array.ndim == 2 and len(array) == 1:
        array = array.T
    return StoredArray(Origin.of(path), array, variable, tuple(shapes))
