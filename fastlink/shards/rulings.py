"""What people have settled before the run: records that are out of scope, and clerks' verdicts on pairs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.blocking.pairs import NO_PAIRS, Pairs
from fastlink.errors import InputError
from fastlink.job.settings import Job
from fastlink.read.settled import Settled
from fastlink.results.tables import PAIR_COLUMNS, Fate, labels
from fastlink.shards.homes import Homes
from fastlink.shards.linking import LINKED, PAIR
from fastlink.shards.routing import Sides
from fastlink_kernels.graph import first_connected
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Rulings:
    fates: Sides  # of every record, so far
    links: pa.Table  # between two files, as a shard's outcome has them
    forbidden: Pairs
    required: Pairs  # within one file, where a clerk's match is only the start of a cluster


def apply_rulings(settled: Settled, homes: tuple[Homes, Homes], job: Job) -> Rulings:
    verdicts, fates, ruled = settled.verdicts, [], []
    match = verdicts["match"].to_numpy()
    for side, own in enumerate(homes):
        file = "a" if job.within else "ab"[side]
        fate = np.zeros(own.starts[-1], np.uint8)
        fate[_numbers(settled.excluded["ab".index(file)], "id", own, file)] = Fate.excluded
        numbers = _numbers(verdicts, f"id_{'ab'[side]}", own, file)
        if (clashes := np.flatnonzero(match & (fate[numbers] == Fate.excluded))).size:
            raise InputError(
                f"{verdicts['place'][int(clashes[0])]} links a record that --exclude-{file} leaves out. "
                "Remove the verdict, or the exclusion."
            )
        fates.append(fate)
        ruled.append(numbers)
    pairs = Pairs(*ruled)
    if job.within:
        _check_transitive(verdicts, pairs, match)
        return Rulings((fates[0], fates[1]), _links(verdicts[:0], NO_PAIRS), pairs[~match], pairs[match])
    fates[0][pairs.a[match]] = fates[1][pairs.b[match]] = Fate.linked
    return Rulings(
        (fates[0], fates[1]), _links(verdicts.filter(match), pairs[match]), pairs[~match], NO_PAIRS
    )


def _check_transitive(verdicts: pa.Table, pairs: Pairs, match: Array) -> None:
    records, (a, b) = np.unique([pairs.a, pairs.b], return_inverse=True)
    people = first_connected(a[match], b[match], len(records))
    if (clashes := np.flatnonzero(~match & (people[a] == people[b]))).size:
        raise InputError(
            f"{verdicts['place'][int(clashes[0])]} parts two records that other verdicts join through a "
            f"third ({len(clashes):,} such verdicts in all). Change or clear one of them."
        )


def _links(verdicts: pa.Table, pairs: Pairs) -> pa.Table:
    count = len(pairs)
    clerk = labels(["clerk"], np.zeros(count, np.int8))
    ids = [verdicts[name] for name in ("id_a", "id_b")]
    links = pa.table(
        [*ids, np.ones(count), np.zeros(count, np.bool_), clerk, clerk, pa.nulls(count, pa.float64())],
        schema=PAIR_COLUMNS,
    )
    return links.append_column(PAIR, pa.array(pairs.numbers)).append_column(LINKED, pa.repeat(True, count))


def _numbers(listed: pa.Table, column: str, homes: Homes, side: str) -> Array:
    numbers = np.full(len(listed), -1, np.int64)
    for ids, start in zip(homes.ids if len(listed) else (), homes.starts, strict=False):
        found = np.asarray(pc.index_in(listed[column], ids.get()).fill_null(-1))
        numbers[found >= 0] = start + found[found >= 0]
    if (unknown := np.flatnonzero(numbers < 0)).size:
        first = int(unknown[0])
        raise InputError(
            f"{listed['place'][first]} has the id {listed[column][first].as_py()!r}, which input "
            f"{side.upper()} does not have ({len(unknown):,} such rows in all). Check that it belongs to "
            "these files."
        )
    return numbers
