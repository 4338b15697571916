"""How often an audit's 95% intervals hold the real precision and recall, and how wide they are."""

import tempfile
from pathlib import Path

import numpy as np

import fastlink
from bench.clerk import NOISY, filled
from bench.report import make_parser, report
from fastlink.census.files import make_census


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--audits", type=int, default=100)
    parser.add_argument("--cases", type=int, default=1000, help="in each audit")
    parser.add_argument(
        "--movers", type=float, default=0.0, help="with these, block by area, which loses them"
    )
    options = parser.parse_args()
    census = make_census(**NOISY, movers=options.movers)
    run = fastlink.link(census.a, census.b, block="area" if options.movers else None)
    real, audits, rows = fastlink.evaluate(run, census.truth), [], []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(options.audits):
            sheet = Path(folder, f"{seed}.xlsx")
            fastlink.review(run, out=sheet, audit=options.cases, seed=seed)
            audits.append(fastlink.evaluate(run, audit=filled(sheet, census.truth)))
    for name in ("precision", "recall"):
        low, high = np.transpose([audit["intervals"][name] for audit in audits])
        rows.append(
            {
                "measure": name,
                "real": real[name],
                "mean estimate": np.mean([audit[name] for audit in audits]),
                "held": f"{((low <= real[name]) & (real[name] <= high)).sum()} of {len(audits)}",
                "mean width": (high - low).mean(),
                "greatest width": (high - low).max(),
            }
        )
    report(rows, options.json, decimals=4)


if __name__ == "__main__":
    main()
