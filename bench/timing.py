"""Timing of functions, and of whole processes."""

import json
import os
import resource
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    peak_mb: float
    cpu_seconds: float


def race(*functions: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each function's best seconds a call. They take turns, so that a busy spell slows all alike."""
    for function in functions:
        function()  # compiles, and fills the caches
    timers = [timeit.Timer(function) for function in functions]
    calls = [timer.autorange()[0] for timer in timers]
    laps = [[timer.timeit(n) / n for timer, n in zip(timers, calls, strict=True)] for _ in range(rounds)]
    return [min(of_call) for of_call in zip(*laps, strict=True)]


def time_process(command: Sequence[object], bytecode: Path, more: Mapping[str, str] | None = None) -> Usage:
    """Wall time and peak resident memory, with Python's bytecode cached in the given folder."""
    environment = os.environ | {
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(bytecode),
        **(more or {}),
    }
    # A child's peak starts from its parent's, so a small process in between does the starting.
    done = subprocess.run(
        [sys.executable, "-P", __file__, *map(str, command)], env=environment, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Usage(*json.loads(done.stdout))


def _measure(command: Sequence[str]) -> Usage:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(seconds, peak / 1e6, used.ru_utime + used.ru_stime)


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1:])))
