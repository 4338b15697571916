"""Whole processes on every labelled set of two files, beside Splink's most accurate set-up there."""

import tempfile
from functools import partial
from pathlib import Path

from pyarrow import csv

from bench.report import Row, make_parser, report
from bench.scores import read_pairs
from bench.sets import LABELLED, NAMED, Case, add_sets, census_folder, chosen_sets
from bench.splink_setups import SETUPS
from bench.whole_job import Command, fastlink_command, run_once

CASES = tuple(case for case in (*LABELLED, *NAMED) if case.origin != "generated")


def best_of(command: Command, folder: Path, scratch: Path, rounds: int) -> tuple[float, float]:
    """The least seconds, and the F."""
    runs = [run_once(command, folder, scratch) for _ in range(rounds)]
    return min(usage.seconds for usage, _ in runs), runs[0][1]["F"]


def measure(case: Case, folder: Path, scratch: Path, rounds: int) -> Row:
    """Both compare the set's usual fields. fastlink chooses its passes, unless the set has blocks."""
    options = ["--on", case.on] if case.on else []
    options += ["--block", case.block] if case.block not in (None, "none") else []
    seconds, f = best_of(partial(fastlink_command, options), folder, scratch, rounds)
    peers = (best_of(setup.command, folder, scratch, 1) for setup in SETUPS[case.name])
    of_splink, f_of_splink = max(peers, key=lambda peer: peer[1])
    return {
        "set": case.name,
        "records": sum(len(read_pairs(folder / f"{side}.csv")) for side in "ab"),
        "seconds": seconds,
        "F": f,
        "Splink's seconds": of_splink,
        "Splink's F at 0.5": f_of_splink,
        "times as fast": of_splink / seconds,
    }


def floor(scratch: Path, rounds: int) -> float:
    """The seconds of a job of ten records, once both programs have compiled what they can keep."""
    with census_folder(None, areas=10) as small:
        for command in (SETUPS["census"][0].command, partial(fastlink_command, [])):
            run_once(command, small, scratch)
        for side in "ab":
            csv.write_csv(read_pairs(small / "a.csv")[:10], scratch / f"{side}.csv")
        (scratch / "truth.csv").write_text("id_a,id_b\na1,a1\n")
    return best_of(partial(fastlink_command, []), scratch, scratch, rounds)[0]


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, CASES)
    parser.add_argument("--rounds", type=int, default=2, help="runs of fastlink on each set (default: 2)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        least = floor(Path(scratch), options.rounds)
        rows = [
            measure(case, folder.resolve(), Path(scratch), options.rounds)
            for case, folder in chosen_sets(options, CASES)
        ]
    rows = [row | {"times a job of ten records": row["seconds"] / least} for row in rows]
    report(rows, options.json, ["splink", "duckdb"], decimals=3)
    print(f"\nA job of ten records takes {least:.2f} s.")


if __name__ == "__main__":
    main()
