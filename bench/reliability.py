"""Of the pairs given a probability of about p, the share that are true; and expected against real errors."""

from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from bench.report import Row, make_parser, report
from bench.scores import are_true, true_pairs
from bench.sets import Case, add_sets, chosen_sets

EDGES = (0.01, 0.1, 0.3, 0.7, 0.9, 0.99, 1)


def measure(case: Case, folder: Path) -> Row:
    run, truth = case.link(folder), true_pairs(folder)
    listed = pa.concat_tables([run.links.select(run.candidates.column_names), run.candidates])
    true, probability = are_true(listed, truth), listed["probability"].to_numpy()
    row = {"set": case.name}
    for low, high in pairwise(EDGES):
        within = true[(low < probability) & (probability <= high)]
        row[f"{low}–{high}"] = (
            f"{within.mean():.{4 if high == 1 else 2}f} of {len(within):,}" if len(within) else ""
        )
    correct, said = int(true[: len(run.links)].sum()), run.summary
    missed = said["expected_missed_links"] + said["expected_missed_by_blocking"]
    return row | {
        "false: said, real": f"{said['expected_false_links']:,.0f}, {len(run.links) - correct:,}",
        "missed: said, real": f"{missed:,.0f}, {len(truth) - correct:,}",
    }


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser)
    options = parser.parse_args()
    report([measure(*case) for case in chosen_sets(options)], options.json)


if __name__ == "__main__":
    main()
