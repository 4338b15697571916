"""The known pairs, and the measures of links and of clusters against them."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.job.options import Input
from fastlink.job.settings import TextForm
from fastlink.read.cells import joined
from fastlink.read.source import read_source
from fastlink.results.tables import HOUSEHOLDS
from fastlink_kernels.graph import first_connected
from fastlink_kernels.jit import Array

_IDS = ("id_a", "id_b")


def read_truth(given: Input, encoding: str, by_source: bool = False) -> pa.Table:
    """Distinct pairs, from the columns id_a and id_b, or from a file that has only two.

    The columns id and cluster give the pairs of each record with the first of its cluster. Pairs of
    households keep their own headers. `by_source`, a column source makes each id `source:id`.
    """
    source = read_source(given, "truth", TextForm(encoding))
    if source.find("id") and source.find("cluster"):
        ids, clusters = (source.column(name) for name in ("id", "cluster"))
        ids = joined(source.column("source"), ":", ids) if by_source and source.find("source") else ids
        pairs = pa.table([ids, ids.take(pc.index_in(clusters, clusters))], _IDS)
        return pairs.filter(pc.not_equal(clusters, ""))
    if all(map(source.find, HOUSEHOLDS)):
        return pa.table(list(map(source.column, HOUSEHOLDS)), HOUSEHOLDS)
    headers = [source.find(name) for name in _IDS]
    if not all(headers):
        if source.table.num_columns != 2:
            raise InputError(
                f"{source.label} must have the columns id_a and id_b, with one true pair in each row."
            )
        headers = source.table.column_names
    pairs = pa.table([source.column(header or "").cast(pa.large_string()) for header in headers], _IDS)
    return pairs.group_by(_IDS, use_threads=False).aggregate([])


def places(ids: pa.Array | pa.ChunkedArray, known: pa.Array, side: str) -> Array:
    """Where each id of the truth stands among a file's ids."""
    found = pc.index_in(ids, known)
    if found.null_count:
        example = ids.filter(found.is_null())[0].as_py()
        raise InputError(
            f"the truth names {found.null_count:,} ids that input {side} does not have, such as {example!r}. "
            "Check that id_a and id_b are the right way round, and spelt as in the inputs."
        )
    return np.asarray(found)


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


def score_households(links: pa.Table, true_pairs: pa.Table, one_file: bool) -> dict[str, Any]:
    found, true = (
        {
            tuple(sorted(pair)) if one_file else pair
            for pair in zip(*own.select(HOUSEHOLDS).to_pydict().values(), strict=True)
        }
        for own in (links, true_pairs)
    )
    return score_links(len(found & true), len(found), len(true))


def score_clusters(clusters: pa.Table, true_pairs: pa.Table) -> dict[str, Any]:
    """Pairwise measures, in which large clusters count most, and B-cubed, in which each record counts once.

    Records that the true pairs join, directly or through others, are one person.
    """
    ids = clusters["id"].combine_chunks()
    found = places(clusters["cluster"], ids, "A").astype(np.int64)
    a, b = (places(true_pairs[name], ids, "A") for name in ("id_a", "id_b"))
    true = first_connected(a, b, len(ids))
    with_found, with_true, with_both = map(_companions, (found, true, found * len(ids) + true))
    joined, due, right = (int((own - 1).sum()) // 2 for own in (with_found, with_true, with_both))
    precision, recall = (
        float((with_both / own).mean()) if len(ids) else 1.0 for own in (with_found, with_true)
    )
    return {
        **score_links(right, joined, due),
        "b_cubed": {"precision": precision, "recall": recall, "f_measure": 2 / (1 / precision + 1 / recall)},
        "clusters": len(np.unique(found)),
        "true_clusters": len(np.unique(true)),
    }


def score_people(people: pa.Table, true_pairs: pa.Table) -> dict[str, Any]:
    """Of `resolve`. The truth may leave out the sources, if no id is in two of them."""
    ids, persons = joined(people["source"], ":", people["id"]), people["person"].combine_chunks()
    bare = len(true_pairs) and not pc.any(pc.is_in(true_pairs["id_a"], ids.combine_chunks())).as_py()
    if bare and len((ids := people["id"]).unique()) < len(ids):
        raise InputError(
            "some ids are in two sources, so the truth needs the columns source, id and cluster."
        )
    return score_clusters(
        pa.table({"id": ids, "cluster": ids.take(pc.index_in(persons, persons))}), true_pairs
    )


def _companions(labels: Array) -> Array:
    """For each record, how many have its label."""
    _, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return counts[which]
