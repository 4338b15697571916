"""F of the default method, beside Splink, recordlinkage and the paper's method, on every labelled set."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from bench import recordlinkage_peer
from bench.report import Row, make_parser, report
from bench.scores import Truth, best_f_measure, f_measure, read_pairs, true_pairs
from bench.sets import LABELLED, NAMED, Case, add_sets, chosen_sets
from bench.splink_setups import SETUPS

CASES = (*LABELLED, *NAMED)
ROOT = Path(__file__).parents[1]


def kept_links(stem: Path, setup: object, command: Callable[[Path], list[object]]) -> pa.Table:
    """The file is named after the set-up, so that a changed one runs again."""
    file = Path(f"{stem}-{sha256(repr(setup).encode()).hexdigest()[:8]}.csv")
    if not file.exists():
        unfinished = file.with_suffix(".part")
        subprocess.run(list(map(str, command(unfinished))), check=True, cwd=ROOT)
        unfinished.rename(file)
    return read_pairs(file)


def at_half(links: pa.Table, truth: Truth) -> float:
    return f_measure(links.filter(pc.field("probability") >= 0.5), truth)


def splink_figures(case: Case, folder: Path, kept: Path, truth: Truth) -> Row:
    figures: dict[str, list[tuple[float, bool]]] = {"at 0.5": [], "at its best": []}
    for setup in SETUPS[case.name]:
        command = partial(replace(setup, least_probability=1e-4).command, folder)
        links = kept_links(kept / f"{case.name}.splink", setup, command)
        figures["at 0.5"].append((at_half(links, truth), bool(setup.training)))
        figures["at its best"].append((best_f_measure(links, truth, "weight"), bool(setup.training)))
    best = {column: max(values) for column, values in figures.items()}
    return {f"Splink {column}": f for column, (f, _) in best.items()} | {
        "Splink without EM": ", ".join(column for column, (_, trained) in best.items() if not trained)
    }


def recordlinkage_figures(case: Case, folder: Path, kept: Path, truth: Truth, python: str) -> Row:
    columns = "recordlinkage at 0.5", "recordlinkage at its best"
    if not (setup := recordlinkage_peer.SETUPS.get(case.name)):
        return dict.fromkeys(columns)
    command = partial(setup.command, folder, python=python)
    links = kept_links(kept / f"{case.name}.recordlinkage", setup, command)
    fits = [links.filter(pc.field("fit") == fit) for fit in pc.unique(links["fit"])]
    return {
        column: max(score(fit, truth) for fit in fits)
        for column, score in zip(columns, (at_half, best_f_measure), strict=True)
    }


def measure(case: Case, folder: Path, kept: Path, python: str, peers_only: bool) -> Row:
    truth = true_pairs(folder)
    row: Row = {"set": case.name, "origin": case.origin, "true pairs": len(truth)}
    peers = splink_figures(case, folder, kept, truth)
    peers |= recordlinkage_figures(case, folder, kept, truth, python)
    if peers_only:
        return row | peers
    fieldwise = f_measure(case.link(folder).links, truth)
    beta = f_measure(case.link(folder, method="beta", solver="exact").links, truth)
    return row | {"fieldwise": fieldwise} | peers | {"beta": beta}


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, CASES)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the peers' links here, and reuse them")
    parser.add_argument("--peers-only", action="store_true", help="do not run fastlink")
    parser.add_argument(
        "--recordlinkage", default=sys.executable, metavar="PYTHON", help="that has it (default: this one)"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kept = (options.keep or Path(scratch)).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        rows = [
            measure(case, folder.resolve(), kept, options.recordlinkage, options.peers_only)
            for case, folder in chosen_sets(options, CASES)
        ]
    real = [row for row in rows if row["origin"] == "real"]
    made = [row for row in rows if row["origin"] != "real"]
    for table, file in (
        (real, options.json),
        (made, options.json and options.json.with_suffix(".made.json")),
    ):
        if table:
            report(table, file, ["splink"], decimals=4)
            print()


if __name__ == "__main__":
    main()
