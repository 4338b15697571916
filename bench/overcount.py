"""A census that counts some people twice: finding them, and the population without them. It needs no peer.

Each job is a whole process on every column, with automatic passes, unless it is by area. The first
round compiles the kernels.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pyarrow import csv

import fastlink
from bench.process import BY_AREA, Stopwatch
from bench.report import Row, make_parser, report
from bench.scores import f_measure, pairwise_f_measure, true_pairs
from bench.sets import ONE_PERCENT
from fastlink.verbs.demo.files import make_census, write_census

IDENTICAL = 20_000


@dataclass(frozen=True)
class Jobs:
    stopwatch: Stopwatch
    areas: int
    rounds: int

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.stopwatch.scratch))

    def census(self, **shape: float) -> tuple[Path, int]:
        folder = self.new_folder()
        return folder, write_census(folder, areas=self.areas, **shape)

    def run(self, job: str, *arguments: object) -> tuple["fastlink.Run", Row]:
        """With the time and the memory of the fastest round."""
        outs = [self.new_folder() / "run" for _ in range(self.rounds)]
        usage = min(self.stopwatch.time(*arguments, "--out", out) for out in outs)
        run = fastlink.load(outs[-1])
        records = " × ".join(f"{given['records']:,}" for given in run.summary["inputs"].values())
        return run, {
            "job": job,
            "records": records,
            "seconds": usage.seconds,
            "peak MB": round(usage.peak_mb),
        }

    def dedupe(self, job: str, folder: Path, *options: object) -> tuple["fastlink.Run", Row]:
        run, row = self.run(f"dedupe, {job}", "dedupe", folder / "a.csv", *options)
        return run, row | {"clusters": run.summary["clusters"], "surplus": len(run.surplus)}

    def link(self, job: str, folder: Path, *options: object) -> tuple["fastlink.Run", Row]:
        return self.run(f"link, {job}", "link", folder / "a.csv", folder / "b.csv", *options)


def estimate(run: "fastlink.Run", population: int) -> Row:
    found = fastlink.coverage(run)
    return {
        "population": population,
        "estimate": round(found["population"]),
        "interval": "{:,.0f} to {:,.0f}".format(*found["interval"]),
    }


def clean(jobs: Jobs) -> Iterator[Row]:
    folder, population = jobs.census()
    yield jobs.link("by area", folder, *BY_AREA)[1]
    yield jobs.dedupe("no duplicates", folder)[1] | {"true surplus": 0}
    yield jobs.dedupe("by area", folder, *BY_AREA)[1] | {"true surplus": 0}
    run, row = jobs.link("no duplicates", folder)
    yield row | {"F": f_measure(run.links, true_pairs(folder))} | estimate(run, population)


def overcounted(jobs: Jobs) -> Iterator[Row]:
    folder, population = jobs.census(**ONE_PERCENT)
    truth, surplus = true_pairs(folder, "duplicates.csv"), folder / "surplus.csv"
    run, row = jobs.dedupe("1% duplicates", folder)
    yield row | {"true surplus": len(truth), "F": pairwise_f_measure(run.clusters, truth)}
    csv.write_csv(run.surplus, surplus)
    for job, options in (("1% duplicates left in", ()), ("surplus left out", ("--exclude-a", surplus))):
        run, row = jobs.link(job, folder, *options)
        yield row | estimate(run, population)


def everyone_twice(jobs: Jobs) -> Iterator[Row]:
    folder, _ = jobs.census(duplicates=1, elsewhere=0)
    for job, options in (("many-to-one, everyone twice", ()), ("the same, by area", BY_AREA)):
        run, row = jobs.link(job, folder, "--relation", "many-to-one", *options)
        yield row | {"F": f_measure(run.links, true_pairs(folder))}


def identical(jobs: Jobs) -> Row:
    folder, copies = jobs.new_folder(), make_census(areas=1).a.drop_columns("id").take([0] * IDENTICAL)
    csv.write_csv(copies, folder / "a.csv")
    return jobs.dedupe("identical records", folder)[1]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--areas", type=int, default=1098, help="of the generated census (default: 1098)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each job (default: 3)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        jobs = Jobs(Stopwatch(Path(scratch)), options.areas, options.rounds)
        rows = [*clean(jobs), *overcounted(jobs), *everyone_twice(jobs), identical(jobs)]
    rows = [row | {"times link by area": row["seconds"] / rows[0]["seconds"]} for row in rows]
    report(rows, options.json, decimals=4)


if __name__ == "__main__":
    main()
