"""A linkage as a timed process, with what its run folder says."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv

import fastlink
from bench.sets import CENSUS, census_folder
from bench.timing import Usage, time_process
from fastlink.job.options import METHODS

BY_AREA = ("--on", CENSUS.on, "--block", CENSUS.block)


class Timed(NamedTuple):
    usage: Usage
    summary: dict[str, Any]
    f_measure: float


class Stopwatch:
    def __init__(self, scratch: Path) -> None:
        self.scratch, self.bytecode = scratch, scratch / "bytecode"

    def time(self, *arguments: object) -> Usage:
        return time_process([sys.executable, "-m", "fastlink", *arguments], self.bytecode)

    def link(
        self, folder: Path, options: Sequence[object], program: Sequence[object] = ("fastlink",)
    ) -> Timed:
        with tempfile.TemporaryDirectory(dir=self.scratch) as out:
            command = [sys.executable, "-m", *program, "link", folder / "a.csv", folder / "b.csv", *options]
            usage = time_process([*command, "--out", Path(out) / "run"], self.bytecode)
            run = fastlink.load(Path(out) / "run")
            types = csv.ConvertOptions(default_column_type=pa.large_string())
            truth, links = csv.read_csv(folder / "truth.csv", convert_options=types), run.links.select([0, 1])
            correct = len(links.join(truth, ["id_a", "id_b"], join_type="left semi"))
            return Timed(usage, run.summary, 2 * correct / (len(links) + len(truth)))

    def best(self, folder: Path, options: Sequence[object], rounds: int) -> Timed:
        return min((self.link(folder, options) for _ in range(rounds)), key=lambda timed: timed.usage.seconds)


@contextmanager
def warm_stopwatch(parent: Path | None = None) -> Iterator[Stopwatch]:
    """With the kernels and the bytecode compiled."""
    with tempfile.TemporaryDirectory(dir=parent) as scratch:
        stopwatch = Stopwatch(Path(scratch))
        with census_folder(None, areas=30) as small:
            for method in METHODS:
                stopwatch.link(
                    small, [*BY_AREA, "--method", method, "--work-dir", scratch, "--memory", "2GB"]
                )
        yield stopwatch
