"""F of the default method, beside Splink and the paper's method, on every labelled set."""

import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pyarrow.compute as pc

from bench.report import Row, make_parser, report
from bench.scores import best_f_measure, f_measure, read_pairs, true_pairs
from bench.sets import LABELLED, NAMED, Case, add_sets, chosen_sets
from bench.splink_setups import SETUPS

CASES = (*LABELLED, *NAMED)


def measure(case: Case, folder: Path, kept: Path) -> Row:
    truth, file = true_pairs(folder), kept / f"{case.name}.csv"
    if not file.exists():
        command = replace(SETUPS[case.name], least_probability=1e-4).command(folder, file)
        subprocess.run(list(map(str, command)), check=True)
    splink = read_pairs(file)
    return {
        "set": case.name,
        "true pairs": len(truth),
        "fieldwise": f_measure(case.link(folder).links, truth),
        "Splink at 0.5": f_measure(splink.filter(pc.field("probability") >= 0.5), truth),
        "Splink at its best": best_f_measure(splink, truth),
        "beta": f_measure(case.link(folder, method="beta", solver="exact").links, truth),
    }


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, CASES)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep Splink's links here, and reuse them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = options.keep or Path(scratch)
        kept.mkdir(parents=True, exist_ok=True)
        rows = [measure(case, folder, kept) for case, folder in chosen_sets(options, CASES)]
    report(rows, options.json, ["splink"], decimals=4)


if __name__ == "__main__":
    main()
