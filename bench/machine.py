"""Size a machine or a cluster: pairs and records a second, by stage and by workers. It needs no peer."""

import sys
from pathlib import Path

from bench.process import BY_AREA, Stopwatch, Timed, warm_stopwatch
from bench.report import Row, make_parser, report
from bench.sets import add_census, census_folder
from bench.timing import time_process
from fastlink.job.threads import usable_cores

# The least that any linkage on this stack must do: start, import, load one kernel and read the files.
FLOOR = """
import sys, dask, numba, numpy, pyarrow.csv, tqdm
from fastlink_kernels.graph import roots
roots(numpy.full(1, -1, numpy.int32))
for path in sys.argv[1:]: pyarrow.csv.read_csv(path)
"""


def stage_rows(where: str, timed: Timed, first: Timed, floor: float) -> list[Row]:
    records = sum(given["records"] for given in timed.summary["inputs"].values())
    stages, total = timed.summary["timings"], timed.usage.seconds
    rows: list[Row] = [
        {
            "workers": where,
            "stage": stage,
            "seconds": seconds,
            "records a second": round(records / seconds),
            "pairs a second": round(timed.summary["pairs_compared"] / seconds),
        }
        for stage, seconds in {
            **stages,
            "start-up and writing": total - sum(stages.values()),
            "all": total,
        }.items()
    ]
    rows[-1] |= {"times the first": first.usage.seconds / total, "times the floor": total / floor}
    return rows


def first_run(stopwatch: Stopwatch, folder: Path) -> Row:
    with_no_cache = {"NUMBA_CACHE_DIR": str(stopwatch.scratch / "no-kernels")}
    command = [sys.executable, "-m", "fastlink", "link", folder / "a.csv", folder / "b.csv", *BY_AREA]
    usage = time_process([*command, "--out", stopwatch.scratch / "first"], stopwatch.bytecode, with_no_cache)
    return {"stage": "first run, with compiling", "seconds": usage.seconds}


def main() -> None:
    parser = make_parser(__doc__)
    add_census(parser)
    parser.add_argument("--workers", type=int, nargs="+", default=sorted({1, usable_cores()}))
    parser.add_argument("--scheduler", metavar="ADDRESS", help="time this Dask cluster too")
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="a folder that its workers share")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each set-up (default: 3)")
    parser.add_argument("--first-run", action="store_true", help="also time a run that compiles the kernels")
    options = parser.parse_args()
    setups: dict[str, list[object]] = {str(count): ["--workers", count] for count in options.workers}
    if options.scheduler:
        setups["cluster"] = ["--scheduler", options.scheduler]
    with (
        warm_stopwatch(options.work_dir) as stopwatch,
        census_folder(options.census, options.areas) as folder,
    ):
        reading = [sys.executable, "-c", FLOOR, folder / "a.csv", folder / "b.csv"]
        floor = min(time_process(reading, stopwatch.bytecode).seconds for _ in range(options.rounds + 1))
        timed = {
            name: stopwatch.best(folder, [*BY_AREA, *flags], options.rounds) for name, flags in setups.items()
        }
        first = next(iter(timed.values()))
        rows = [row for name, timing in timed.items() for row in stage_rows(name, timing, first, floor)]
        rows.append({"stage": "floor", "seconds": floor})
        report([*rows, first_run(stopwatch, folder)] if options.first_run else rows, options.json)


if __name__ == "__main__":
    main()
