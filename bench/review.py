"""Errors before and after a review, with the truth standing in for the clerks."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import fastlink
from bench.clerk import REVIEWED, filled
from bench.report import Row, make_parser, report
from bench.scores import read_pairs, true_pairs
from bench.sets import Case, add_sets, chosen_sets
from fastlink.read.sheet import read_cases, read_rows


def measure(case: Case, folder: Path, counts: Sequence[int]) -> Iterator[Row]:
    truth, first = true_pairs(folder), case.link(folder)
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            fastlink.review(first, out=(sheet := Path(scratch, "review.xlsx")), cases=count)
            cases = list(read_cases(read_rows(sheet, "sheet", "utf-8")))
            second = case.link(folder, decisions=[filled(sheet, read_pairs(folder / "truth.csv"))])
        side = cases[0].side
        reviewed = {case.record for case in cases}
        shown = {other for case in cases for other in case.candidates.values()}
        wrong = [
            truth ^ set(zip(run.links["id_a"].to_pylist(), run.links["id_b"].to_pylist(), strict=True))
            for run in (first, second)
        ]
        others = [[pair for pair in of_kind if pair[side] not in reviewed] for of_kind in wrong]
        unseen = [[pair for pair in of_kind if pair[1 - side] not in shown] for of_kind in others]
        errors = {"all errors": wrong, "of records not reviewed": others, "of two not on the sheet": unseen}
        row = {name: f"{len(before):,} to {len(after):,}" for name, (before, after) in errors.items()}
        for name, left in (("false", wrong[1] - truth), ("missed", wrong[1] & truth)):
            low, high = second.summary[f"{name}_links_range"]
            row[f"{name} left (range)"] = f"{len(left):,} ({low:,} to {high:,})"
        yield {"set": case.name, "cases": len(cases)} | row


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, REVIEWED)
    parser.add_argument("--cases", type=int, nargs="+", default=[500])
    options = parser.parse_args()
    sets = chosen_sets(options, REVIEWED)
    report([row for case, folder in sets for row in measure(case, folder, options.cases)], options.json)


if __name__ == "__main__":
    main()
