"""The tables and figures of a linkage."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.blocking.passes import NO_KEY, Pass
from fastlink.decide.links import Decided
from fastlink.job.settings import spell
from fastlink.linkage import Linkage
from fastlink.pipeline import Round
from fastlink_kernels.jit import Array

# The first that holds is a record's reason for having no link.
REASONS = ("no_values", "no_key", "no_block", "lost_to_rival", "no_match")


def labels(names: Sequence[str], numbers: Array) -> pa.Array:
    return pa.array(names, pa.large_string()).take(numbers)


def link_tables(linkage: Linkage, rounds: Sequence[Round]) -> dict[str, pa.Table]:
    passes = [blocking for done in rounds for blocking in done.passes]
    pairs = Decided.joined([done.decided for done in rounds])
    # The beta method can meet one pair in two passes, and only its last word counts.
    numbers = pairs.a.astype(np.int64) * len(linkage.records[1]) + pairs.b
    order = np.argsort(numbers, kind="stable")
    pairs = pairs[order[np.diff(numbers[order], append=-1) != 0]]
    links = pairs[pairs.linked]
    decided_by = labels(["model", "solver"], links.contested.astype(np.int8))
    return {
        "links": _pair_table(linkage, passes, links).add_column(5, "decided_by", decided_by),
        "candidates": _pair_table(linkage, passes, pairs[~pairs.linked]),
        "unlinked_a": _unlinked(linkage, passes, 0, pairs.a, pairs),
        "unlinked_b": _unlinked(linkage, passes, 1, pairs.b, pairs),
        "blocks": _blocks(rounds, links),
    }


def _pair_table(linkage: Linkage, passes: Sequence[Pass], pairs: Decided) -> pa.Table:
    return pa.table(
        {
            "id_a": linkage.records[0].ids.take(pairs.a),
            "id_b": linkage.records[1].ids.take(pairs.b),
            "probability": pairs.probability,
            "tied": pairs.tied,
            "found_by": labels([spell(blocking.rule) for blocking in passes], pairs.found_by),
            "weight": pairs.weight,
        }
    )


def _unlinked(
    linkage: Linkage, passes: Sequence[Pass], side: int, records: Array, pairs: Decided
) -> pa.Table:
    size = len(linkage.records[side])
    left = np.flatnonzero(np.bincount(records[pairs.linked], minlength=size) == 0)
    blocks = np.array([blocking.blocks[side][left] for blocking in passes])
    causes = [
        ~linkage.filled[side][left],
        (blocks == NO_KEY).all(axis=0),
        (blocks < 0).all(axis=0),
        np.bincount(records[pairs.gain > 0], minlength=size)[left] > 0,
        np.ones(len(left), np.bool_),
    ]
    return pa.table(
        {"id": linkage.records[side].ids.take(left), "reason": labels(REASONS, np.argmax(causes, axis=0))}
    )


def _blocks(rounds: Sequence[Round], links: Decided) -> pa.Table:
    tables = []
    fits = [fit for done in rounds for fit in zip(done.passes, done.weighed.blocks, strict=True)]
    for number, (blocking, fit) in enumerate(fits):
        count = blocking.sizes.shape[1]
        columns = {
            "pass": labels([spell(blocking.rule)], np.zeros(count, np.int8)),
            "block": np.arange(1, count + 1),
            "records_a": blocking.sizes[0],
            "records_b": blocking.sizes[1],
            "links": np.bincount(blocking.blocks[0][links.a[links.found_by == number]], minlength=count),
        }
        tables.append(
            pa.table(columns | {name: pa.array(values, from_pandas=True) for name, values in fit.items()})
        )
    return pa.concat_tables(tables, promote_options="default")


def link_figures(linkage: Linkage, rounds: Sequence[Round]) -> dict[str, Any]:
    pairs = Decided.joined([done.decided for done in rounds])
    links, rivals = pairs[pairs.linked], pairs[~pairs.linked]
    lost, all_pairs = rounds[-1].weighed.lost, () in (linkage.job.block or ())
    return {
        "pairs_compared": sum(done.weighed.compared for done in rounds),
        "links": len(links),
        "expected_false_links": float((1 - links.probability).sum()),
        "expected_missed_links": float(
            rivals.probability.sum() + sum(done.weighed.unlisted_matches for done in rounds)
        ),
        "expected_missed_by_blocking": 0.0 if all_pairs else lost and float(lost.matches),
        "automatic_passes": linkage.job.chosen and not all_pairs,
    }
