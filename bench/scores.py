"""Links against the truth, scored without the help of the tool that made them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fastlink_kernels.jit import Array

Truth = set[tuple[str, str]]


def read_pairs(path: Path) -> pa.Table:
    ids = csv.ConvertOptions(column_types={"id_a": pa.string(), "id_b": pa.string()})
    return csv.read_csv(path, convert_options=ids)


def _pairs(table: pa.Table) -> list[tuple[str, str]]:
    return list(zip(table["id_a"].to_pylist(), table["id_b"].to_pylist(), strict=True))


def true_pairs(folder: Path) -> Truth:
    return set(_pairs(read_pairs(folder / "truth.csv")))


def are_true(pairs: pa.Table, truth: Truth) -> Array:
    return np.array([pair in truth for pair in _pairs(pairs)], np.bool_)


def f_measure(links: pa.Table, truth: Truth) -> float:
    return float(2 * are_true(links, truth).sum() / (len(links) + len(truth)))


def best_f_measure(links: pa.Table, truth: Truth) -> float:
    """At the threshold on the probability that the truth would pick."""
    ranked = links.sort_by([("probability", "descending")])
    scores = 2 * are_true(ranked, truth).cumsum() / (np.arange(1, len(ranked) + 1) + len(truth))
    return float(scores[np.diff(ranked["probability"].to_numpy(), append=-1) != 0].max(initial=0))
