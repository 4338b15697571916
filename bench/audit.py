"""How often an audit's 95% ranges hold the real errors, with the truth standing in for the clerks."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fastlink
from bench.clerk import REVIEWED, filled
from bench.report import Row, make_parser, report
from bench.scores import read_pairs
from bench.sets import Case, add_sets, chosen_sets


def measure(case: Case, folder: Path, count: int, cases: int) -> Iterator[Row]:
    run, truth, audits = case.link(folder), read_pairs(folder / "truth.csv"), []
    real = fastlink.evaluate(run, truth)
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(count):
            fastlink.review(run, out=(sheet := Path(scratch, f"{seed}.xlsx")), audit=cases, seed=seed)
            audits.append(fastlink.evaluate(run, audit=filled(sheet, truth)))
    for name in ("false_links", "missed_links"):
        low, high = np.transpose([audit["intervals"][name] for audit in audits])
        yield {
            "set": case.name,
            "links": name.removesuffix("_links"),
            "real": real[name],
            "mean estimate": round(np.mean([audit[name] for audit in audits])),
            "mean range": f"{low.mean():,.0f} to {high.mean():,.0f}",
            "held": f"{((low <= real[name]) & (real[name] <= high)).sum()} of {count}",
        }


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, REVIEWED)
    parser.add_argument("--audits", type=int, default=100)
    parser.add_argument("--cases", type=int, default=500, help="in each audit")
    options = parser.parse_args()
    sets = chosen_sets(options, REVIEWED)
    report(
        [row for labelled in sets for row in measure(*labelled, options.audits, options.cases)], options.json
    )


if __name__ == "__main__":
    main()
