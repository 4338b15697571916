"""What a round amounts to: rows for the run's tables, each record's fate, and sums for run.json."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa

from fastlink.blocking.passes import NO_KEY, Pass
from fastlink.decide.links import DECIDERS, OTHER_FINDERS, Decided
from fastlink.job.settings import spell
from fastlink.linkage import Linkage
from fastlink.pipeline import Round
from fastlink_kernels.jit import Array

_TEXT = pa.large_string()
PAIR_COLUMNS = pa.schema(
    {
        "id_a": _TEXT,
        "id_b": _TEXT,
        "probability": pa.float64(),
        "tied": pa.bool_(),
        "found_by": _TEXT,
        "decided_by": _TEXT,
        "weight": pa.float64(),
    }
)


class Fate(IntEnum):
    """How far a record got. The furthest over all passes is its reason for having no link."""

    no_values = 0
    no_key = 1
    no_block = 2
    no_match = 3
    lost_to_rival = 4
    excluded = 5
    linked = 6


@dataclass(frozen=True)
class Sums:
    pairs_compared: int = 0
    links: int = 0
    expected_false_links: float = 0.0
    expected_missed_links: float = 0.0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(own + more for own, more in zip(astuple(self), astuple(other), strict=True)))


def labels(names: Sequence[str], numbers: Array) -> pa.Array:
    return pa.array(names, _TEXT).take(numbers)


def pair_table(linkage: Linkage, pairs: Decided) -> pa.Table:
    finders = [*map(spell, linkage.job.block or ()), *OTHER_FINDERS]
    columns = [
        linkage.records[0].ids.take(pairs.a),
        linkage.records[1].ids.take(pairs.b),
        pairs.probability,
        pairs.tied,
        labels(finders, pairs.found_by % len(finders)),
        labels(DECIDERS, pairs.decided_by),
        pa.array(pairs.weight, from_pandas=True),  # a clerk gives none
    ]
    return pa.table(columns, schema=PAIR_COLUMNS)


def cluster_names(linkage: Linkage, pairs: Decided) -> pa.Array:
    """For each pair, the id of the head at which the links from its record of A end."""
    heads = np.arange(len(linkage.records[0]))
    heads[pairs.a[pairs.linked]] = pairs.b[pairs.linked]
    while (heads != (further := heads[heads])).any():
        heads = further
    return linkage.records[0].ids.take(heads[pairs.a])


def blocking_fates(linkage: Linkage, passes: Sequence[Pass], side: int) -> Array:
    fates = np.full(len(linkage.records[side]), Fate.no_values, np.uint8)
    fates[linkage.filled[side]] = Fate.no_key
    for blocks in (blocking.blocks[side] for blocking in passes):
        fates[(blocks != NO_KEY) & (fates < Fate.no_block)] = Fate.no_block
        fates[blocks >= 0] = Fate.no_match
    if linkage.within:
        copies = linkage.copy_of >= 0
        fates[copies] = fates[linkage.copy_of[copies]]
    return fates


def fates(linkage: Linkage, done: Round, side: int) -> Array:
    records, result = done.decided.of(side), blocking_fates(linkage, done.passes, side)
    result[records[done.decided.gain > 0]] = Fate.lost_to_rival
    result[records[done.decided.linked]] = Fate.linked
    return result


def block_table(blocking: Pass, columns: dict[str, Array]) -> pa.Table:
    count = blocking.sizes.shape[1]
    sizes = {"block": np.arange(1, count + 1), "records_a": blocking.sizes[0], "records_b": blocking.sizes[1]}
    arrays = {name: pa.array(values, from_pandas=True) for name, values in (sizes | columns).items()}
    return pa.table({"pass": labels([spell(blocking.rule)], np.zeros(count, np.int8)), **arrays})


def block_tables(linkage: Linkage, done: Round) -> list[pa.Table]:
    """One for each pass."""
    tables, links = [], done.decided[done.decided.linked]
    for blocking, fit in zip(done.passes, done.weighed.blocks, strict=True):
        own = links.found_at[links.found_by == (linkage.job.block or ()).index(blocking.rule)]
        linked = np.bincount(blocking.blocks[0][own], minlength=blocking.sizes.shape[1])
        tables.append(block_table(blocking, {"links": linked, **fit}))
    return tables


def sums(done: Round) -> Sums:
    linked, probability = done.decided.linked, done.decided.probability
    missed = probability[~linked].sum() + done.weighed.unlisted_matches
    return Sums(
        done.weighed.compared, int(linked.sum()), float((1 - probability[linked]).sum()), float(missed)
    )
