"""Pairwise F of `dedupe`, beside Splink's connected components, on every set with duplicates."""

import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

import fastlink
from bench.report import Row, make_parser, report
from bench.scores import best_pairwise_f_measure, pairwise_f_measure, read_pairs
from bench.sets import DUPLICATED, Case, add_sets, chosen_sets, true_duplicates
from bench.splink_peer import Splink, clusters_file
from bench.splink_setups import DEDUPE_SETUPS


def run_splink(setup: Splink, folder: Path) -> tuple[pa.Table, pa.Table]:
    """Its scored pairs, and its clusters at 0.5."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "pairs.csv"
        command = replace(setup, dedupe=True, least_probability=1e-4).command(folder, file)
        subprocess.run(list(map(str, command)), check=True)
        return read_pairs(file), read_pairs(clusters_file(file))


def measure(case: Case, folder: Path) -> Row:
    truth, run = (
        true_duplicates(case, folder),
        fastlink.dedupe(folder / "a.csv", on=case.on, block=case.block),
    )
    row: Row = {
        "set": case.name,
        "records": len(run.clusters),
        "true pairs": len(truth),
        "surplus": len(run.surplus),
    }
    if not truth:  # Splink estimates a prior of zero, on which its EM fails
        return row
    splink = [run_splink(setup, folder) for setup in DEDUPE_SETUPS.get(case.name, ())]
    return row | {
        "fastlink": pairwise_f_measure(run.clusters, truth),
        "Splink at 0.5": max((pairwise_f_measure(clusters, truth) for _, clusters in splink), default=None),
        "Splink at its best": max(
            (best_pairwise_f_measure(pairs, truth) for pairs, _ in splink), default=None
        ),
    }


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, DUPLICATED)
    options = parser.parse_args()
    rows = [measure(case, folder) for case, folder in chosen_sets(options, DUPLICATED)]
    report(rows, options.json, ["splink"], decimals=4)


if __name__ == "__main__":
    main()
