"""Whether a job on c cores takes its serial time plus the rest over c, on threads and on worker processes.

Both parts are measured on one thread. It needs no peer.
"""

from collections.abc import Iterator
from pathlib import Path

import dask
from distributed import LocalCluster

from bench.process import BY_AREA, Stopwatch, Timed, warm_stopwatch
from bench.report import Row, make_parser, report
from bench.scale import census_of
from fastlink.job.threads import usable_cores

# As docs/production.md advises.
WORKERS_SETTINGS = {
    "MALLOC_TRIM_THRESHOLD_": 128 << 20,
    "MALLOC_MMAP_THRESHOLD_": 32 << 20,
    "OMP_NUM_THREADS": 1,
}


def setups(
    stopwatch: Stopwatch, folder: Path, flags: tuple[str, ...], rounds: int
) -> Iterator[tuple[str, int, Timed]]:
    counts = sorted({1, usable_cores()})
    for cores in counts:
        yield "threads", cores, stopwatch.best(folder, [*flags, "--workers", cores], rounds)
    for cores in counts:
        with (
            dask.config.set({"distributed.nanny.pre-spawn-environ": WORKERS_SETTINGS}),
            LocalCluster(
                n_workers=cores, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
            ) as cluster,
        ):
            yield (
                "processes",
                cores,
                stopwatch.best(folder, [*flags, "--scheduler", cluster.scheduler_address], rounds),
            )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("folder", type=Path, help="for ten times the census job, which is kept")
    parser.add_argument("--rounds", type=int, default=2, help="runs of each set-up (default: 2)")
    options = parser.parse_args()
    folder, rows = census_of(options.folder, 10), list[Row]()
    with warm_stopwatch(options.folder) as stopwatch:
        for job, flags in (("by area", BY_AREA), ("no options", ())):
            runs = list(setups(stopwatch, folder, flags, options.rounds))
            alone = runs[0][2]
            for kind, cores, timed in runs:
                expected = alone.serial_seconds + (alone.usage.seconds - alone.serial_seconds) / cores
                rows.append(
                    {
                        "job": job,
                        "on": kind,
                        "cores": cores,
                        "seconds": timed.usage.seconds,
                        "serial seconds": timed.serial_seconds,
                        "times as fast as one thread": alone.usage.seconds / timed.usage.seconds,
                        "expected seconds": expected,
                        "taken / expected": timed.usage.seconds / expected,
                    }
                )
    report(rows, options.json, ["distributed"], decimals=2)


if __name__ == "__main__":
    main()
