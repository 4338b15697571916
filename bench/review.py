"""Errors left against cases reviewed, on a noisy census, with the truth standing in for the clerks."""

import tempfile
from pathlib import Path

import fastlink
from bench.clerk import NOISY, filled
from bench.report import make_parser, report
from fastlink.census.files import make_census

SHARES = (0, 0.0025, 0.005, 0.01, 0.02, 0.04)  # of the census's records


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the census")
    options = parser.parse_args()
    census = make_census(**NOISY, seed=options.seed)
    first, rows = fastlink.link(census.a, census.b), []
    with tempfile.TemporaryDirectory() as folder:
        for share in SHARES:
            run, cases, sheet = first, 0, Path(folder, f"{share}.xlsx")
            if share:
                cases = fastlink.review(first, out=sheet, cases=int(share * len(census.a)))["cases"]
                run = fastlink.link(census.a, census.b, decisions=[filled(sheet, census.truth)])
            scores = fastlink.evaluate(run, census.truth)
            false, missed = scores["false_links"], scores["missed_links"]
            rows.append(
                {
                    "cases": cases,
                    "of the census": f"{cases / len(census.a):.2%}",
                    "false": false,
                    "missed": missed,
                }
            )
    before = rows[0]["false"] + rows[0]["missed"]
    report(
        [row | {"errors left": f"{(row['false'] + row['missed']) / before:.0%}"} for row in rows],
        options.json,
    )


if __name__ == "__main__":
    main()
