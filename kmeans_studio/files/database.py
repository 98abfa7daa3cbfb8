"""DuckDB, kept off the network and the disk."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait

import duckdb

from kmeans_studio import progress
from kmeans_studio.arrays import Array


def connect() -> duckdb.DuckDBPyConnection:
    # Left to itself, DuckDB downloads extensions and spills into the working folder.
    offline = dict.fromkeys(("autoinstall_known_extensions", "autoload_known_extensions"), False)
    connection = duckdb.connect(config={**offline, "temp_directory": ""})
    return connection.execute("SET enable_progress_bar = false")


def fetch(
    connection: duckdb.DuckDBPyConnection, query: str, parameters: Mapping[str, object], doing: str
) -> Mapping[str, Array]:
    """The result's columns, masked where NULL. It runs on another thread, so as to be cancelled."""
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(lambda: connection.execute(query, parameters).fetchnumpy())
        try:
            while not wait([job], 0.05).done:
                progress.report(doing)
        finally:
            connection.interrupt()
        return job.result()
