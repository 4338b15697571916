"""Links against the truth, scored without the help of the tool that made them."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fastlink_kernels.jit import Array

Truth = set[tuple[str, str]]


def read_pairs(path: Path) -> pa.Table:
    ids = csv.ConvertOptions(column_types=dict.fromkeys(("id_a", "id_b", "id", "cluster"), pa.string()))
    return csv.read_csv(path, convert_options=ids)


def _pairs(table: pa.Table) -> list[tuple[str, str]]:
    return list(zip(table["id_a"].to_pylist(), table["id_b"].to_pylist(), strict=True))


def true_pairs(folder: Path, name: str = "truth.csv") -> Truth:
    return set(_pairs(read_pairs(folder / name)))


def are_true(pairs: pa.Table, truth: Truth) -> Array:
    return np.array([pair in truth for pair in _pairs(pairs)], np.bool_)


def f_measure(links: pa.Table, truth: Truth) -> float:
    return float(2 * are_true(links, truth).sum() / (len(links) + len(truth)))


def best_f_measure(links: pa.Table, truth: Truth, score: str = "probability") -> float:
    """At the threshold on the score that the truth would pick."""
    ranked = links.sort_by([(score, "descending")])
    scores = 2 * are_true(ranked, truth).cumsum() / (np.arange(1, len(ranked) + 1) + len(truth))
    return _best_cut(scores, ranked[score])


def _best_cut(f_measures: Array, ranked: pa.ChunkedArray) -> float:
    """A threshold cannot part equal scores."""
    return float(f_measures[np.diff(ranked.to_numpy(), append=-np.inf) != 0].max(initial=0))


def pairwise_f_measure(clusters: pa.Table, truth: Truth) -> float:
    """Over all pairs within a cluster, from each record's `id` and `cluster`."""
    home = dict(zip(clusters["id"].to_pylist(), clusters["cluster"].to_pylist(), strict=True))
    found = sum(size * (size - 1) // 2 for size in Counter(home.values()).values())
    return 2 * sum(home[a] == home[b] for a, b in truth) / (found + len(truth))


def best_pairwise_f_measure(pairs: pa.Table, truth: Truth) -> float:
    """Of the pairs' connected components, at the threshold on the weight that the truth would pick."""
    partners = defaultdict(set)
    for a, b in truth:
        partners[a].add(b)
        partners[b].add(a)
    ranked = pairs.sort_by([("weight", "descending")])
    home: dict[str, set[str]] = {}
    found, correct, scores = 0, 0, []
    for pair in _pairs(ranked):
        small, large = sorted((home.setdefault(record, {record}) for record in pair), key=len)
        if small is not large:
            found += len(small) * len(large)
            correct += sum(len(partners[record] & large) for record in small)
            large |= small
            home |= dict.fromkeys(small, large)
        scores.append(2 * correct / (found + len(truth)))
    return _best_cut(np.array(scores), ranked["weight"])
