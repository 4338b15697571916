"""Nin and Torra's Tables 3 to 5 beside the printed figures, the default against them, and a large job."""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

import fastlink
from bench.report import Row, make_parser, report
from bench.timing import time_process

ORIGINS = {
    "abalone": "UCI Abalone",
    "census": "the CASC project's Census",
    "iris": "UCI Iris",
    "ionosphere": "UCI Ionosphere",
    "dermatology": "UCI Dermatology",
    "housing": "UCI Housing",
    "water-treatment": "UCI Water Treatment Plant",
    "wdbc": "UCI Breast Cancer Wisconsin (Diagnostic)",
}
SIZES = (100, 30)
SAMPLES = 20
SETTINGS = {
    "R/P": {"scaling": "ranging", "method": "probabilistic"},
    "R/D": {"scaling": "ranging", "method": "distance"},
    "S/P": {"scaling": "standardisation", "method": "probabilistic"},
    "S/D": {"scaling": "standardisation", "method": "distance"},
}
# Tables 3, 4 and 5 as printed: a row for each of ORIGINS, and for each of SIZES a cell for each of SETTINGS.
PRINTED = {
    "q1": """3 6 13 15  2 6 8 8
             1 7 9 8  6 5 5 4
             6 4 2 4  3 2 1 2
             12 10 4 7  5 6 1 5
             3 3 0 0  0 4 1 1
             1 2 6 7  4 2 2 4
             0 3 8 7  0 11 2 5
             5 6 10 10  5 4 7 7""",
    "q2": """7 10 13 10  1 2 1 10
             9 10 8 9  4 5 4 5
             1 3 2 4  1 4 4 3
             21 21 7 5  10 9 4 5
             0 0 1 1  1 0 1 3
             2 5 5 3  2 4 2 5
             8 11 17 15  5 5 7 10
             19 10 14 17  4 3 11 11""",
    "q3": """2 8 2 7  3 7 2 11
             2 8 2 7  3 7 2 11
             2 2 1 3  1 1 1 0
             3 27 1 10  2 6 1 4
             1 1 1 0  8 7 1 5
             1 6 1 4  2 5 1 4
             2 8 5 10  3 4 4 6
             9 4 19 26  6 7 16 15""",
}


class Split(NamedTuple):
    """Two tables whose ids are equal where they hold the same person."""

    a: pa.Table
    b: pa.Table


class Outcome(NamedTuple):
    default: np.ndarray  # [sample, link]: whether it is right, the most confident first
    paper: dict[tuple[str, str], float]  # mean hits, by quantifier and setting


def read_split(folder: Path, name: str) -> Split:
    columns = json.loads((folder / "splits.json").read_text())[name]
    wanted = csv.ConvertOptions(include_columns=columns["a"] + columns["b"], null_values=["", "?"])
    table = csv.read_csv(folder / f"{name}.csv", convert_options=wanted).drop_null()
    table = table.append_column("id", pa.array(np.arange(len(table))))
    return Split(*(table.select(["id", *columns[side]]) for side in "ab"))


def sample(split: Split, size: int, seed: int, strangers: int = 0) -> Split:
    """`strangers` of each table's records have no partner in the other."""
    people = np.random.default_rng(seed).choice(len(split.a), size + strangers, replace=False)
    return Split(split.a.take(people[:size]), split.b.take(people[strangers:]))


def right_links(samples: Sequence[Split], **options: str) -> np.ndarray:
    runs = (fastlink.reidentify(*split, workers=1, **options).links for split in samples)
    return np.array([links["id_a"].to_numpy() == links["id_b"].to_numpy() for links in runs])


def hits(right: np.ndarray) -> float:
    return float(right.sum(axis=1).mean())


def measure(samples: Sequence[Split]) -> Outcome:
    paper = {
        (quantifier, label): hits(right_links(samples, quantifier=quantifier, **setting))
        for quantifier in PRINTED
        for label, setting in SETTINGS.items()
    }
    return Outcome(right_links(samples), paper)


def paper_rows(outcomes: dict[tuple[str, int], Outcome], quantifier: str) -> Iterator[Row]:
    printed = np.reshape(PRINTED[quantifier].split(), (len(ORIGINS), len(SIZES), len(SETTINGS)))
    for size, of_size in zip(SIZES, printed.swapaxes(0, 1), strict=True):
        for name, cells in zip(ORIGINS, of_size, strict=True):
            outcome = outcomes[name, size]
            row = {"quantifier": quantifier, "records": size, "set": name}
            for label, cell in zip(SETTINGS, cells, strict=True):
                row[f"{label} (printed)"] = f"{outcome.paper[quantifier, label]:.1f} ({cell})"
            yield row | {"default": hits(outcome.default)}


def default_rows(outcomes: dict[tuple[str, int], Outcome], with_strangers: dict[str, float]) -> Iterator[Row]:
    for size in SIZES:
        best_sum = default_sum = 0.0
        for name in ORIGINS:
            right, paper = outcomes[name, size]
            best = max(paper, key=paper.__getitem__)
            best_sum, default_sum = best_sum + paper[best], default_sum + hits(right)
            yield {
                "records": size,
                "set": name,
                "paper's best": paper[best],
                "its setting": " ".join(best),
                "default": hits(right),
                "ratio": hits(right) / paper[best],
                "% right, top fifth": 100 * right[:, : size // 5].mean(),
                "% right, the rest": 100 * right[:, size // 5 :].mean(),
                "default, 75 shared": with_strangers[name] if size == 100 else None,
            }
        sums = {"paper's best": best_sum, "default": default_sum, "ratio": default_sum / best_sum}
        yield {"records": size, "set": "sum", **sums}


def large_job(size: int) -> Row:
    """Each file has ten noisy mixtures of the same five skewed traits, and each mixture leans on one."""
    random = np.random.default_rng(0)
    traits = random.lognormal(0, 0.5, (size, 5))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for side in "ab":
            mixing = np.tile(np.eye(5), 2) + random.exponential(0.3, (5, 10))
            values = traits @ mixing + random.normal(0, 0.1, (size, 10))
            columns = {f"{side}{number}": column.round(5) for number, column in enumerate(values.T)}
            csv.write_csv(pa.table(columns), folder / f"{side}.csv")
        command = [sys.executable, "-m", "fastlink", "reidentify", folder / "a.csv", folder / "b.csv"]
        usage = time_process([*command, "--out", folder / "run"], folder / "bytecode")
        rows = np.arange(size) + 1
        found = fastlink.evaluate(folder / "run", pa.table({"id_a": rows, "id_b": rows}))["correct_links"]
    return {"records": size, "seconds": usage.seconds, "peak MB": usage.peak_mb, "hits": found}


def main() -> None:
    parser = make_parser(__doc__)
    job = parser.add_mutually_exclusive_group(required=True)
    files = ", ".join(f"{name}.csv ({origin})" for name, origin in ORIGINS.items())
    job.add_argument("data", nargs="?", type=Path, help=f"a folder whose numeric/ has splits.json, {files}")
    job.add_argument("--large", type=int, metavar="N", help="time N × N generated records instead")
    parser.add_argument("--first-seed", type=int, default=0, metavar="N", help="of the samples (default: 0)")
    options = parser.parse_args()
    if options.large:
        report([large_job(options.large)], options.json)
        return
    seeds = range(options.first_seed, options.first_seed + SAMPLES)
    splits = {name: read_split(options.data / "numeric", name) for name in ORIGINS}
    outcomes = {
        (name, size): measure([sample(split, size, seed) for seed in seeds])
        for name, split in splits.items()
        for size in SIZES
    }
    with_strangers = {
        name: hits(right_links([sample(split, 100, seed, strangers=25) for seed in seeds]))
        for name, split in splits.items()
    }
    report([row for quantifier in PRINTED for row in paper_rows(outcomes, quantifier)], None, decimals=1)
    print()
    report(list(default_rows(outcomes, with_strangers)), options.json, decimals=2)


if __name__ == "__main__":
    main()
