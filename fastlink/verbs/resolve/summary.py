"""What a register's people come to: their links, their expected errors, and the sources that have them."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.model.constants import LEAST_PROBABILITY, TEST_ERROR
from fastlink.model.method import logistic
from fastlink.quality.ranges import error_range
from fastlink.run.register import Register
from fastlink.verbs.resolve.people import Clustered, Merges


def merge_table(register: Register, merges: Merges) -> pa.Table:
    merges = merges[logistic(merges.log_odds) >= LEAST_PROBABILITY]
    merges = merges[np.lexsort((merges.b, merges.a))]
    ids = {"id_a": register.names(merges.a), "id_b": register.names(merges.b)}
    return pa.table(ids | {"probability": logistic(merges.log_odds)})


def figures(register: Register, clustered: Clustered, changes: pa.Table) -> dict[str, Any]:
    """Errors count surplus records. The self-tests are those of the comparisons, for each of their links."""
    links, people = len(clustered.merged), len(clustered.clusters) - len(clustered.merged)
    tested = {
        name: sum(own.tally.get(name, 0) for own in register.comparisons.values())
        for name in ("links", "false", "missed", "lost")
    }
    scale = links / tested["links"] if tested["links"] > links else 1
    false = float(logistic(-clustered.merged.log_odds).sum())
    missed, lost = float(logistic(clustered.apart.log_odds).sum()), scale * tested["lost"]
    return {
        "people": people,
        "links": links,
        "expected_false_links": false,
        "expected_missed_links": missed,
        "expected_missed_by_blocking": lost,
        "false_links_range": error_range(false, scale * tested["false"] / TEST_ERROR, links),
        "missed_links_range": error_range(missed + lost, scale * tested["missed"] / TEST_ERROR, people),
        "people_by_sources": _by_sources(register, clustered),
        "changes": {own["values"]: own["counts"] for own in pc.value_counts(changes["reason"]).to_pylist()},
    }


def _by_sources(register: Register, clustered: Clustered) -> list[dict[str, Any]]:
    """The table from which a multiple-system estimate starts."""
    has = np.zeros((len(clustered.clusters), len(register.sources)), np.bool_)
    has[clustered.clusters, register.source_of(np.arange(len(has)))] = True
    has = has[has.any(axis=1)]
    patterns = np.zeros(len(has), np.int64)
    for column in has.T:
        patterns = 2 * patterns + column
        patterns = np.unique(patterns, return_inverse=True)[1] if patterns.max(initial=0) >> 60 else patterns
    _, firsts, counts = np.unique(-patterns, return_index=True, return_counts=True)
    return [
        {
            "sources": [name for name, own in zip(register.sources, has[first], strict=True) if own],
            "people": int(count),
        }
        for first, count in zip(firsts, counts, strict=True)
    ]
