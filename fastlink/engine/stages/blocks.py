"""A pass over the whole job: its records in partitions by key, its blocks, and what the user should hear."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset, Setting, still_free
from fastlink.engine.scheduler import Stage, Stored
from fastlink.engine.shuffle import NOWHERE, Route, shuffle
from fastlink.fields.pairs import NO_PAIRS, Pairs, Sides
from fastlink.fields.partition import Partition, by_number, rule_hashes
from fastlink.fields.records import Records
from fastlink.fields.rules import equal_pairs
from fastlink.job.journal import Caution, Journal
from fastlink.job.relations import Relation
from fastlink.job.settings import Job, Rule, spell
from fastlink.run.tables import Fate
from fastlink.search.batches import batches_by_task
from fastlink.search.passes import NO_KEY, Pass, blocked
from fastlink.search.retirement import RETIRED, Progress, staying, whole_share
from fastlink.search.scoring import longest_side
from fastlink_kernels.jit import Array

_HEAP_PAIRS = 1_000_000
_HEAP_RATIO = 8  # times the records of the largest block that is taken to be ordinary
_MOST_HEAPS = 4


@dataclass(frozen=True)
class Blocking:
    """The tasks of one pass, each for one of its partitions."""

    rule: Rule
    shuffled: Stage[Partition]  # see shuffle
    blocked: Stage[Any]  # see _block for its parts
    pieces: Sequence[Stored[Any]]  # of the shuffle, which are no longer needed once it is done

    @property
    def passes(self) -> Stage[Pass]:
        return self.blocked.part("pass")


@dataclass(frozen=True)
class Sizes:
    """What the calling process hears of a pass."""

    blocks: list[int]  # of each partition
    task_pairs: list[list[int]]  # [partition][task that sweeps it]
    largest: Array  # the few largest blocks, in falling order: rows of their number and their [side] records
    present: Array  # [side]: the records that take part
    room: int  # the most matches that its blocks can hold


@dataclass(frozen=True)
class Retiring:
    """The records that sit a pass out, unless their block stays whole."""

    differences: int  # that a rival which only this pass finds would have; see differences_needed
    share: float  # of all records


def block(
    dataset: Dataset,
    rule: Rule,
    fates: Sequence[Stored[Sides]],
    progress: Sequence[Stored[Progress]] | None = None,
    retiring: Retiring | None = None,
    with_ids: bool = True,
) -> Blocking:
    """The pass's tasks. `progress` is each home's in the passes before it."""
    count = len(dataset.homes)
    if retiring:
        leaving = (1 - whole_share(dataset.profile, rule)) * retiring.share
        count = max(math.ceil(count * (1 - leaving)), 1)
    known: Sequence[Any] = progress or [None for _ in fates]
    arguments = {"rule": rule, "retiring": retiring, "count": count}
    shuffled, pieces = shuffle(dataset, count, _route_by_key, [fates, known], arguments, with_ids)
    return Blocking(rule, shuffled, dataset.scheduler.map("block", _block, shuffled, rule=rule), pieces)


def _route_by_key(
    records: Records,
    setting: Setting,
    fates: Sides,
    progress: Progress | None,
    rule: Rule,
    retiring: Retiring | None,
    count: int,
) -> Route:
    """No block is parted. Records that lack the key are spread evenly, and so still get their fates."""
    profile, sides = setting.profile, records.relation.sides
    free, best = still_free(profile.job, fates), progress.best if progress else None
    if setting.homes == 1 and not retiring:
        return Route(free, None, best)
    hashes = rule_hashes(records, profile, rule)
    if progress and retiring:
        retired = progress.needed[0] <= retiring.differences, progress.needed[1] <= retiring.differences
        free = staying(free, retired, hashes, whole_share(profile, rule))
        best = (
            np.where(retired[0], RETIRED, progress.best[0]),
            np.where(retired[1], RETIRED, progress.best[1]),
        )

    def destinations(side: int) -> Array:
        spread = np.where(hashes[side] > 0, hashes[side] >> np.uint64(32), records.numbers[side])
        places = (spread.astype(np.uint32) % count).astype(np.int32)
        return np.where(free[side], places, NOWHERE) if retiring else places

    return Route(free, sides(destinations) if setting.homes > 1 else None, best)


def _block(partition: Partition, rule: Rule) -> Iterator[tuple[str, Any]]:
    blocking, copies = blocked(partition, rule), np.flatnonzero(partition.copy_of >= 0)
    work = batches_by_task(blocking, longest_side(partition.compared))
    largest = np.argsort(-blocking.block_pairs, kind="stable")[: _MOST_HEAPS + 1]
    sizes = Sizes(
        blocks=[blocking.sizes.shape[1]],
        task_pairs=[[sum(batch.compared for batch in batches) for batches in work]],
        largest=np.column_stack([largest, *blocking.sizes[:, largest]]),
        present=np.array([present.sum() for present in partition.present]),
        room=int(partition.relation.room(blocking.sizes).sum()),
    )
    yield "pass", blocking
    yield "block sizes", blocking.sizes
    yield "copies", by_number(Pairs(copies, partition.copy_of[copies]), partition.records)
    asked = [
        equal_pairs(partition, always) for always in partition.job.always if spell(always.key) == spell(rule)
    ]
    yield "asked", by_number(Pairs.joined([NO_PAIRS, *asked]), partition.records)
    yield "sizes", sizes


def fates_in(partition: Partition, blocking: Pass) -> Sides:
    """How far the pass has taken each of the partition's records."""
    copies = np.flatnonzero(partition.copy_of >= 0)

    def of_side(side: int) -> Array:
        blocks = blocking.blocks[side]
        steps = (partition.filled[side], blocks != NO_KEY, blocks >= 0)  # each implies those before it
        reached: Array = np.array(steps, np.uint8).sum(axis=0, dtype=np.uint8)
        reached[copies] = reached[partition.copy_of[copies]]
        return reached

    return partition.relation.sides(of_side)


def measure(dataset: Dataset, blocking: Blocking, is_thinned: bool = False) -> Sizes:
    """The pass's sizes, once it is blocked. It is announced, and `is_thinned` if records have retired."""
    scheduler, relation = dataset.scheduler, dataset.job.relation
    sizes = scheduler.get(
        scheduler.call("sizes", _together, parts=blocking.blocked.part("sizes"), relation=relation)
    )
    scheduler.discard(blocking.pieces)
    _announce(
        blocking.rule, sizes, dataset.job, bool(sizes.present.all()) and not is_thinned, dataset.journal
    )
    return sizes


def _together(parts: list[Sizes], relation: Relation) -> Sizes:
    blocks = [count for part in parts for count in part.blocks]
    firsts = np.cumsum([0, *blocks[:-1]])
    largest = np.vstack(
        [part.largest + np.array([first, 0, 0]) for part, first in zip(parts, firsts, strict=True)]
    )
    order = np.argsort(-relation.pairs(largest[:, 1], largest[:, 2]), kind="stable")
    return Sizes(
        blocks,
        [pairs for part in parts for pairs in part.task_pairs],
        largest[order[: _MOST_HEAPS + 1]],
        np.sum([part.present for part in parts], axis=0),
        sum(part.room for part in parts),
    )


def _announce(rule: Rule, sizes: Sizes, job: Job, has_records: bool, journal: Journal) -> None:
    name, blocks, relation = spell(rule), sum(sizes.blocks), job.relation
    journal.say(f"pass {name}: {blocks:,} blocks, {sum(map(sum, sizes.task_pairs)):,} pairs")
    if not blocks and rule and has_records:
        lack = (
            "no two records share a value of this key"
            if relation.one_file
            else "no value of this key is in both files"
        )
        journal.warn(
            "empty_pass",
            f"pass {name}: {lack}, so it compares nothing.",
            "Look at its values with `fastlink plan`, and choose another --block.",
        )
    if blocks < 2 or job.automatic_passes:  # those were chosen with their blocks in view
        return
    # Against a typical block, the commonest surname would pass for a placeholder.
    (number, a, b), (_, *usual) = sizes.largest[[0, min(_MOST_HEAPS, blocks // 2)]]
    if relation.pairs(a, b) >= max(_HEAP_PAIRS, _HEAP_RATIO**2 * relation.pairs(*usual)):
        journal.warn(
            "giant_block",
            f"pass {name}: block {number + 1} holds {a:,} × {b:,} records, far more than the others.",
            "If its key means unknown, list it under `missing` in a [[field]] table. `fastlink "
            "plan` shows it.",
        )


def warn_of_keyless(dataset: Dataset, fate_counts: Array) -> None:
    rules, (a, b) = dataset.job.block or (), fate_counts[:, Fate.no_key]
    if a or b:
        of_b = "" if dataset.job.relation.one_file else f" of A and {b:,} of B"
        passes = "every pass" if len(rules) > 1 else f"pass {spell(rules[0])}"
        # Automatic passes have a key on every field that is worth one.
        cure = "" if dataset.job.automatic_passes else "Another --block can reach them."
        dataset.journal.repeat([Caution("no_key", f"{a:,} records{of_b} lack the key of {passes}.", cure)])
