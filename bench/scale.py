"""Time and peak memory as the job grows, and on jobs of awkward shapes. It needs no peer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from pyarrow import csv

from bench.process import BY_AREA, Timed, warm_stopwatch
from bench.report import Row, make_parser, report
from bench.sets import CENSUS
from fastlink.verbs.demo.files import write_census

AREAS = 1098


def census_of(parent: Path, multiple: int) -> Path:
    """So many times the census job. It is made unless it is there."""
    if not (folder := parent / f"x{multiple}").exists():
        write_census(folder, areas=multiple * AREAS)
    return folder


def one_block(parent: Path) -> Path:
    if not (folder := parent / "block").exists():
        write_census(folder, areas=304)
    return folder


def register(parent: Path) -> Path:
    """A register of five million, and a survey of one area in a hundred."""
    if (folder := parent / "register").exists():
        return folder
    write_census(folder, areas=30_300)
    text: Any = csv.ConvertOptions(column_types={"area": "string"})
    survey = csv.read_csv(folder / "b.csv", convert_options=text)
    survey = survey.filter(pc.ends_with(survey["area"], "00"))
    truth = csv.read_csv(folder / "truth.csv")
    csv.write_csv(survey, folder / "b.csv")
    csv.write_csv(truth.filter(pc.is_in(truth["id_b"], survey["id"])), folder / "truth.csv")
    return folder


JOBS: dict[str, tuple[Callable[[Path], Path], tuple[str, ...]]] = {
    **{f"{n}x-by-area": (partial(census_of, multiple=n), BY_AREA) for n in (1, 10, 100)},
    **{f"{n}x": (partial(census_of, multiple=n), ()) for n in (1, 10, 100)},
    "one-block": (one_block, ("--on", f"area,{CENSUS.on}", "--block", "none")),
    "register": (register, BY_AREA),
}


def describe(name: str, timed: Timed, tenth: Timed | None) -> Row:
    usage, summary = timed.usage, timed.summary
    return {
        "job": name,
        "records": " × ".join(f"{given['records']:,}" for given in summary["inputs"].values()),
        "partitions": summary["shards"],
        "pairs": summary["pairs_compared"],
        "F": timed.f_measure,
        "seconds": usage.seconds,
        "times a tenth of it": tenth and usage.seconds / tenth.usage.seconds,
        "peak MB": round(usage.peak_mb),
        "CPU seconds": usage.cpu_seconds,
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="for the generated files, which are kept; 100x needs 15 GB")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    runs = {}
    with warm_stopwatch(options.folder) as stopwatch:
        for name in options.jobs:
            folder_within, flags = JOBS[name]
            runs[name] = stopwatch.best(
                folder_within(options.folder), flags, 3 if name.startswith("1x") else 1
            )
    rows = [
        describe(name, measured, runs.get(name.replace("0x", "x")) if "0x" in name else None)
        for name, measured in runs.items()
    ]
    report(rows, options.json, decimals=4)


if __name__ == "__main__":
    main()
