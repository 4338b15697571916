"""A file's clusters against the true ones."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.quality.truth import measures, places
from fastlink_kernels.graph import first_connected
from fastlink_kernels.jit import Array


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
        "links": joined,
        "true_pairs": due,
        "correct_links": right,
        "false_links": joined - right,
        "missed_links": due - right,
        **measures(right, joined, due),
        "b_cubed": {"precision": precision, "recall": recall, "f_measure": 2 / (1 / precision + 1 / recall)},
        "clusters": len(np.unique(found)),
        "true_clusters": len(np.unique(true)),
    }


def _companions(labels: Array) -> Array:
    """For each record, how many have its label."""
    _, which, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return counts[which]
