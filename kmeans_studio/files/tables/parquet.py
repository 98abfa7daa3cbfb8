"""Parquet, through DuckDB."""

import glob
from pathlib import Path

import numpy as np

from kmeans_studio import progress
from kmeans_studio.arrays import Array
from kmeans_studio.files.database import connect
from kmeans_studio.files.tables.cells import TEXT, Cells, ColumnCells, chunks
from kmeans_studio.files.tables.table import check_size

_SIZES = ("tinyint", "smallint", "integer", "bigint")
_NUMERIC = {"float", "double", *_SIZES, *(f"u{size}" for size in _SIZES)}


def read_parquet(path: Path, legacy: bool) -> tuple[Cells, list[str]]:
    """The cells, and the names of the columns."""
    with connect() as connection:
        # DuckDB reads a path as a pattern, and a folder such as year=2024 as a column.
        source = connection.read_parquet(glob.escape(str(path.absolute())), hive_partitioning=False)
        [(height,)] = source.count("*").fetchall()
        check_size(height, len(source.types))
        columns: list[Array] = []
        # Columns are asked for by position, so that no name enters a query.
        for place, kind in enumerate(source.types):
            progress.report("Reading", place / len(source.types))
            # A DECIMAL with no fraction may be an identifier, too long for a double.
            fraction = kind.id == "decimal" and dict(kind.children)["scale"]
            if kind.id in _NUMERIC or (fraction and not legacy):
                columns.append(np.asanyarray(source.select(f"#{place + 1} AS v").fetchnumpy()["v"]))
                continue
            texts = source.select(f"coalesce(#{place + 1}::VARCHAR, '')").sql_query()
            columns.append(np.empty(height, TEXT))
            with connection.cursor() as cursor:
                cursor.execute(texts)
                for part in chunks(height):
                    rows = cursor.fetchmany(part.stop - part.start)
                    columns[-1][part] = [text for (text,) in rows]
        return ColumnCells(columns, height), source.columns
