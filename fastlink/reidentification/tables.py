"""The tables of a re-identification."""

import numpy as np
import pyarrow as pa

from fastlink.reidentification.numbers import Numbers
from fastlink.reidentification.pairing import Pairing
from fastlink.results.tables import labels
from fastlink_kernels.jit import Array

MISSING_VALUE = "missing_value"


def pairing_tables(a: Numbers, b: Numbers, pairing: Pairing) -> dict[str, pa.Table]:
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


def _has_twin(numbers: Numbers) -> Array:
    _, kinds, counts = np.unique(numbers.values, axis=0, return_inverse=True, return_counts=True)
    return counts[kinds] > 1


def _unlinked(numbers: Numbers, linked: Array) -> pa.Table:
    left = np.setdiff1d(np.arange(len(numbers.records)), numbers.places[linked])
    reasons = labels([MISSING_VALUE, "no_match"], np.isin(left, numbers.places).astype(np.int8))
    return pa.table({"id": numbers.records.ids.take(left), "reason": reasons})
