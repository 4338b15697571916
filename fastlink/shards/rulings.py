"""What people have settled before the run: records that are out of scope, and clerks' verdicts on pairs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.compare.sweep import Pairs
from fastlink.errors import InputError
from fastlink.read.settled import Settled
from fastlink.results.tables import PAIR_COLUMNS, Fate, labels
from fastlink.shards.homes import Homes
from fastlink.shards.linking import LINKED, PAIR
from fastlink.shards.routing import Sides
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Rulings:
    fates: Sides  # of every record, so far
    links: pa.Table  # as a shard's outcome has them
    forbidden: Pairs


def apply_rulings(settled: Settled, homes: tuple[Homes, Homes]) -> Rulings:
    verdicts, fates, ruled = settled.verdicts, [], []
    match = verdicts["match"].to_numpy()
    for side, own, excluded in zip("ab", homes, settled.excluded, strict=True):
        fate = np.zeros(own.starts[-1], np.uint8)
        fate[_numbers(excluded, "id", own, side)] = Fate.excluded
        numbers = _numbers(verdicts, f"id_{side}", own, side)
        if (clashes := np.flatnonzero(match & (fate[numbers] == Fate.excluded))).size:
            raise InputError(
                f"{verdicts['place'][int(clashes[0])]} links a record that --exclude-{side} leaves out. "
                "Remove the verdict, or the exclusion."
            )
        fate[numbers[match]] = Fate.linked
        fates.append(fate)
        ruled.append(numbers)
    pairs, count = Pairs(*ruled), int(match.sum())
    clerk = labels(["clerk"], np.zeros(count, np.int8))
    ids = [verdicts[name].filter(match) for name in ("id_a", "id_b")]
    links = pa.table(
        [*ids, np.ones(count), np.zeros(count, np.bool_), clerk, clerk, pa.nulls(count, pa.float64())],
        schema=PAIR_COLUMNS,
    )
    links = links.append_column(PAIR, pa.array((pairs.a << 32 | pairs.b)[match])).append_column(
        LINKED, pa.repeat(True, count)
    )
    return Rulings((fates[0], fates[1]), links, pairs[~match])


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
