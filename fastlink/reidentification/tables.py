"""The tables of a re-identification."""

import numpy as np
import pyarrow as pa

from fastlink.reidentification.matrix import Matrix
from fastlink.reidentification.pairing import Pairing
from fastlink.results.tables import labels
from fastlink_kernels.jit import Array

MISSING_VALUE = "missing_value"


def pairing_tables(a: Matrix, b: Matrix, pairing: Pairing) -> dict[str, pa.Table]:
    links = pa.table(
        {
            "id_a": a.records.ids.take(a.places[pairing.a]),
            "id_b": b.records.ids.take(b.places[pairing.b]),
            "confidence": pairing.confidence,
            "tied": _has_twin(a)[pairing.a] | _has_twin(b)[pairing.b],
        }
    )
    return {
        "links": links.take(np.lexsort((pairing.a, -pairing.confidence))),
        "unlinked_a": _unlinked(a, pairing.a),
        "unlinked_b": _unlinked(b, pairing.b),
    }


def _has_twin(matrix: Matrix) -> Array:
    _, kinds, counts = np.unique(matrix.values, axis=0, return_inverse=True, return_counts=True)
    return counts[kinds] > 1


def _unlinked(matrix: Matrix, linked: Array) -> pa.Table:
    left = np.setdiff1d(np.arange(len(matrix.records)), matrix.places[linked])
    reasons = labels([MISSING_VALUE, "no_match"], np.isin(left, matrix.places).astype(np.int8))
    return pa.table({"id": matrix.records.ids.take(left), "reason": reasons})
