"""Time and peak memory as the job grows, and on jobs of awkward shapes. It needs no peer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from pyarrow import csv

from bench.process import BY_AREA, UNBLOCKED, Timed, warm_stopwatch
from bench.report import Row, make_parser, report
from fastlink.census.files import write_census

AREAS = 1098
# In a job of several partitions, these stages have a task for each. All else counts as serial.
PARALLEL = ("read", "blocking", "compare", "decide", "probe", "results")


def write_register(folder: Path) -> None:
    """A register of five million, and a survey of one area in a hundred."""
    write_census(folder, areas=30_300)
    text: Any = csv.ConvertOptions(column_types={"area": "string"})
    survey = csv.read_csv(folder / "b.csv", convert_options=text)
    survey = survey.filter(pc.ends_with(survey["area"], "00"))
    truth = csv.read_csv(folder / "truth.csv")
    csv.write_csv(survey, folder / "b.csv")
    csv.write_csv(truth.filter(pc.is_in(truth["id_b"], survey["id"])), folder / "truth.csv")


Data = tuple[str, Callable[[Path], object]]
JOBS: dict[str, tuple[Data, tuple[str, ...]]] = {
    **{f"{n}x": ((f"x{n}", partial(write_census, areas=n * AREAS)), BY_AREA) for n in (1, 10, 100)},
    **{f"{n}x-passes": ((f"x{n}", partial(write_census, areas=n * AREAS)), UNBLOCKED) for n in (1, 10)},
    "one-block": (("block", partial(write_census, areas=304)), (*UNBLOCKED, "--block", "none")),
    "register": (("register", write_register), BY_AREA),
}


def describe(name: str, timed: Timed) -> Row:
    usage, summary = timed.usage, timed.summary
    serial = usage.seconds - sum(summary["timings"].get(stage, 0) for stage in PARALLEL)
    return {
        "job": name,
        "records": " × ".join(f"{given['records']:,}" for given in summary["inputs"].values()),
        "partitions": summary["shards"],
        "pairs": summary["pairs_compared"],
        "F": timed.f_measure,
        "seconds": usage.seconds,
        "peak MB": round(usage.peak_mb),
        "cores busy": usage.cpu_seconds / usage.seconds,
        "serial seconds": serial if summary["shards"] > 1 else None,
        "serial / CPU time": serial / usage.cpu_seconds if summary["shards"] > 1 else None,
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="for the generated files, which are kept; 100x needs 15 GB")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    rows = []
    with warm_stopwatch(options.folder) as stopwatch:
        for name in options.jobs:
            (data, write), flags = JOBS[name]
            if not (options.folder / data).exists():
                write(options.folder / data)
            rounds = 3 if name.startswith("1x") else 1
            rows.append(describe(name, stopwatch.best(options.folder / data, flags, rounds)))
    report(rows, options.json, decimals=4)


if __name__ == "__main__":
    main()
