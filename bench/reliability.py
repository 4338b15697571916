"""The errors that each run expects, and their ranges, against the real ones.

Of the pairs given a probability of about p, the share that are true follows in a second table.
"""

from itertools import pairwise
from pathlib import Path

import pyarrow as pa

import fastlink
from bench.outcomes import link_errors, surplus_errors
from bench.report import Row, make_parser, report
from bench.scores import Truth, are_true, true_pairs
from bench.sets import DUPLICATED, LABELLED, NAMED, SPELT, TROUBLED, add_sets, chosen_sets, true_duplicates

EDGES = (0.01, 0.1, 0.3, 0.7, 0.9, 0.99, 1)
CASES = (*LABELLED, *NAMED, *SPELT, *TROUBLED, *DUPLICATED)


def said_and_real(run: fastlink.Run, false: int, missed: int) -> Row:
    said, row = run.summary, {"links": len(run.links)}
    lost = said["expected_missed_by_blocking"] or 0
    for kind, real, more in (("false", false, 0), ("missed", missed, lost)):
        low, high = said[f"{kind}_links_range"]
        row |= {
            f"{kind}: said": round(said[f"expected_{kind}_links"] + more),
            f"{kind}: range": f"{low:,} to {high:,}",
            f"{kind}: real": f"{real:,}" if low <= real <= high else f"**{real:,}**",
        }
    return row | {"warnings": len(said["warnings"])}


def true_shares(run: fastlink.Run, truth: Truth) -> Row:
    listed = pa.concat_tables([run.links.select(run.candidates.column_names), run.candidates])
    true, probability, row = are_true(listed, truth), listed["probability"].to_numpy(), {}
    for low, high in pairwise(EDGES):
        within = true[(low < probability) & (probability <= high)]
        decimals = 4 if high == 1 else 2
        row[f"{low}–{high}"] = f"{within.mean():.{decimals}f} of {len(within):,}" if len(within) else ""
    return row


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, CASES)
    options, errors, shares = parser.parse_args(), [], []
    for case, folder in chosen_sets(options, CASES):
        if case in DUPLICATED:
            run = fastlink.dedupe(folder / "a.csv", on=case.on, block=case.block)
            false, missed = surplus_errors(run.clusters, true_duplicates(case, folder))
        else:
            run, truth = case.link(folder), true_pairs(folder)
            false, missed = link_errors(run.links, truth)
            shares.append({"set": case.name} | true_shares(run, truth))
        errors.append({"set": case.name} | said_and_real(run, false, missed))
    report(errors, options.json)
    report(shares, options.json and Path(options.json).with_suffix(".shares.json"))


if __name__ == "__main__":
    main()
