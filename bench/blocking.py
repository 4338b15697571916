"""The pairs that passes compare, and the estimate of the matches that they lose against the real loss."""

from dataclasses import replace
from pathlib import Path

import fastlink
from bench.report import Row, make_parser, report
from bench.sets import CENSUS, ESSNET, LABELLED, Case, add_data, with_folders

_SIX = (
    *("enumpc", "dob_day,dob_mon,dob_year", "pername1,pername2"),
    *("enumcap", "pername2,dob_year", "pername1,dob_year"),
)


def cases(areas: int) -> list[Case]:
    settled, moving = {"areas": areas}, {"areas": areas, "movers": 0.05}
    return [
        Case("census, by area", "", CENSUS.on, "area", settled),
        Case("5% movers, by area", "", CENSUS.on, "area", moving),
        replace(ESSNET, name="essnet, by postcode", block="enumpc"),
        replace(ESSNET, name="essnet, six passes", block=_SIX),
        Case("census, automatic", "", f"area,{CENSUS.on}", None, settled),
        Case("5% movers, automatic", "", f"area,{CENSUS.on}", None, moving),
        *(replace(case, name=f"{case.name}, automatic") for case in LABELLED if case.block is None),
    ]


def measure(case: Case, folder: Path) -> Row:
    run = case.link(folder)
    scores = fastlink.evaluate(run, folder / "truth.csv")
    return {
        "job": case.name,
        "passes": len(run.job["block"]),
        "pairs compared": run.summary["pairs_compared"],
        "F": scores["f_measure"],
        "estimated loss": round(run.summary["expected_missed_by_blocking"]),
        "real loss": round((1 - scores["blocking_recall"]) * scores["true_pairs"]),
    }


def main() -> None:
    parser = make_parser(__doc__)
    add_data(parser)
    parser.add_argument("--areas", type=int, default=1098, help="of the generated census (default: 1098)")
    options = parser.parse_args()
    rows = [measure(*case) for case in with_folders(cases(options.areas), options.data)]
    report(rows, options.json, decimals=4)


if __name__ == "__main__":
    main()
