"""What the benchmarks share: the data folder, timers and table printing."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

DATA = Path(os.environ.get("KMEANS_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))

# A child's peak memory starts at its parent's, so a small process stands in between.
_WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """Seconds of the fastest of `repeats` calls, after one call to warm up."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def whole_process(command: Sequence[object]) -> tuple[float, float]:
    """Seconds and peak megabytes of a command. Needs a Unix."""
    report = subprocess.check_output([sys.executable, "-S", "-c", _WATCHER, *map(str, command)])
    seconds, kilobytes = map(float, report.split())
    return seconds, kilobytes * 1024 / 1e6


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, row by row as they are measured."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
