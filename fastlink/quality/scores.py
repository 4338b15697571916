"""The measures of links and of clusters against the known pairs."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.pairs import Pairs
from fastlink.quality.truth import as_pairs, true_pairs
from fastlink.read.cells import joined
from fastlink.run.index import Index, flat, places_in
from fastlink.run.outcome import Outcome
from fastlink.run.tables import HOUSEHOLDS
from fastlink.search.candidates import OTHER_FINDERS
from fastlink_kernels.graph import first_connected
from fastlink_kernels.jit import Array

_AT_ONCE = 1_000_000  # records


def find_links(outcome: Outcome, true: Array) -> tuple[int, int, Array]:
    """How many links there are, how many are among the `true` pairs, and which of those a pass found."""
    links, correct, by_pass = 0, 0, np.zeros(len(true), np.bool_)
    for piece in outcome.run._pieces("links"):
        pairs = Pairs(outcome.numbers(0, piece["id_a"]), outcome.numbers(1, piece["id_b"]))
        places = places_in(true, pairs.numbers)
        links, correct = links + len(piece), correct + int((places >= 0).sum())
        if "found_by" in piece.column_names:
            otherwise = np.asarray(pc.is_in(piece["found_by"], pa.array(OTHER_FINDERS)))
            by_pass[places[(places >= 0) & ~otherwise]] = True
    return links, correct, by_pass


def measures(correct: float, links: int, true_pairs: float) -> dict[str, float | None]:
    """None where there is nothing to divide by."""
    return {
        "precision": correct / links if links else None,
        "recall": correct / true_pairs if true_pairs else None,
        "f_measure": 2 * correct / (links + true_pairs) if links + true_pairs else None,
    }


def score_links(correct: int, links: int, true_pairs: int) -> dict[str, Any]:
    return {
        "links": links,
        "true_pairs": true_pairs,
        "correct_links": correct,
        "false_links": links - correct,
        "missed_links": true_pairs - correct,
        **measures(correct, links, true_pairs),
    }


def score_households(links: pa.Table, truth: pa.Table, one_file: bool) -> dict[str, Any]:
    found, true = (
        {
            tuple(sorted(pair)) if one_file else pair
            for pair in zip(*table.select(HOUSEHOLDS).to_pydict().values(), strict=True)
        }
        for table in (links, truth)
    )
    return score_links(len(found & true), len(found), len(true))


def score_clusters(found: Array, pairs: Pairs) -> dict[str, Any]:
    """Pairwise measures, in which large clusters count most, and B-cubed, in which each record counts once.

    `found` has each record's cluster. Records that the true pairs join, directly or through others, are one
    person.
    """
    both, count = first_connected(pairs.a, pairs.b, len(found)), len(found)
    sizes = [np.bincount(clusters_of).astype(np.int32) for clusters_of in (found, both)]
    both <<= 32
    both |= found
    both.sort()
    right, shares = 0, np.zeros(2)
    for start in range(0, count, _AT_ONCE):
        cells = both[start : start + _AT_ONCE]
        with_both = np.searchsorted(both, cells, "right") - np.searchsorted(both, cells)
        cell_pairs = as_pairs(cells)
        right += int((with_both - 1).sum())
        shares += (with_both / sizes[0][cell_pairs.b]).sum(), (with_both / sizes[1][cell_pairs.a]).sum()
    joined, due = (
        int((of_side[of_side > 1].astype(np.int64) * (of_side[of_side > 1] - 1)).sum()) // 2
        for of_side in sizes
    )
    precision, recall = (shares / count).tolist() if count else (1.0, 1.0)
    return {
        **score_links(right // 2, joined, due),
        "b_cubed": {"precision": precision, "recall": recall, "f_measure": 2 / (1 / precision + 1 / recall)},
        "clusters": int(np.count_nonzero(sizes[0])),
        "true_clusters": int(np.count_nonzero(sizes[1])),
    }


def score_people(people: pa.Table, truth: pa.Table) -> dict[str, Any]:
    """Of `resolve`. The truth may leave out the sources, if no id is in two of them."""
    ids, persons = joined(people["source"], ":", people["id"]), people["person"].combine_chunks()
    bare = len(truth) and not pc.any(pc.is_in(truth["id_a"], ids.combine_chunks())).as_py()
    if bare and len((ids := people["id"]).unique()) < len(ids):
        raise InputError(
            "some ids are in two sources, so the truth needs the columns source, id and cluster."
        )
    true = true_pairs([truth], [Index.listing(flat(ids))])
    return score_clusters(np.asarray(pc.index_in(persons, persons)), as_pairs(true))
