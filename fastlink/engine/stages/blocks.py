"""A pass over the whole job: its records in partitions by key, its blocks, and what the user should hear."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset
from fastlink.engine.scheduler import Stored
from fastlink.fields.pairs import Pairs, Sides
from fastlink.fields.partition import Partition, by_number
from fastlink.job.journal import Journal
from fastlink.job.settings import Relation, Rule, spell
from fastlink.model.method import room_for_matches
from fastlink.run.tables import Fate
from fastlink.search.batches import batches_by_task
from fastlink.search.passes import NO_KEY, Pass, blocked
from fastlink.search.scoring import longest_side
from fastlink_kernels.jit import Array

_HEAP_PAIRS = 1_000_000
_HEAP_RATIO = 8  # times the records of the largest block that is taken to be ordinary
_MOST_HEAPS = 4


@dataclass(frozen=True)
class BlockedRecords:
    """What the main process keeps of one partition of a pass."""

    numbers: Sides
    fates: Sides
    blocks: Sides
    sizes: Array  # [side, block]
    present: tuple[int, int]
    task_pairs: list[int]  # of each task that will sweep it


@dataclass(frozen=True)
class Blocking:
    rule: Rule
    partitions: list[Stored[Partition]]
    passes: list[Stored[Pass]]
    summaries: list[Stored[BlockedRecords]]
    copies: list[Stored[Pairs]]  # see Partition.copy_of
    counts: list[int]  # of each partition's blocks
    task_pairs: list[list[int]]  # [partition][task]
    present: Array  # [side]: the records that take part
    room: int  # the most matches that its blocks can hold


def block(dataset: Dataset, rule: Rule, free: Sides, fates: Sides, retired: Sides | None = None) -> Blocking:
    """Raises the `fates` of the records that it reaches."""
    scheduler, journal = dataset.scheduler, dataset.journal
    pieces = dataset.split_by_key(free, rule, retired) if len(dataset.partitions) > 1 else []
    partitions = dataset.join(pieces) if pieces else dataset.undivided(free, rule, retired)
    blocked = scheduler.map("block", _block, partitions, rule=rule)
    summaries, sizes, tasks = [own.part("summary") for own in blocked], [], []
    present = np.zeros(2, np.int64)
    for own in scheduler.values(summaries):
        raise_fates(fates, own.numbers, own.fates)
        present += own.present
        sizes.append(own.sizes)
        tasks.append(own.task_pairs)
    scheduler.discard(piece for own in pieces for piece in own)
    together = np.hstack(sizes)
    _announce(rule, together, dataset.job.relation, bool(present.all()) and not retired, journal)
    room = int(room_for_matches(together, dataset.job.relation).sum())
    passes, copies = ([own.part(name) for own in blocked] for name in ("pass", "copies"))
    counts = [own.shape[1] for own in sizes]
    return Blocking(rule, partitions, passes, summaries, copies, counts, tasks, present, room)


def raise_fates(fates: Sides, numbers: Sides, reached: Sides) -> None:
    for side in (0, 1):
        fates[side][numbers[side]] = np.maximum(fates[side][numbers[side]], reached[side])


def _block(partition: Partition, rule: Rule) -> Iterator[tuple[str, Any]]:
    blocking, records = blocked(partition, rule), partition.records
    copies = np.flatnonzero(partition.copy_of >= 0)

    def fates(side: int) -> Array:
        blocks = blocking.blocks[side]
        steps = (partition.filled[side], blocks != NO_KEY, blocks >= 0)  # each implies those before it
        reached: Array = np.array(steps, np.uint8).sum(axis=0, dtype=np.uint8)
        reached[copies] = reached[partition.copy_of[copies]]
        return reached

    sides, work = partition.relation.sides, batches_by_task(blocking, longest_side(partition.compared))
    present = sides(lambda side: int(partition.present[side].sum()))
    pairs = [sum(batch.compared for batch in task) for task in work]
    summary = BlockedRecords(records.numbers, sides(fates), blocking.blocks, blocking.sizes, present, pairs)
    yield "pass", blocking
    yield "copies", by_number(Pairs(copies, partition.copy_of[copies]), records)
    yield "summary", summary


def _announce(rule: Rule, sizes: Array, relation: Relation, has_records: bool, journal: Journal) -> None:
    name, pairs = spell(rule), relation.pairs(*sizes)
    journal.say(f"pass {name}: {len(pairs):,} blocks, {pairs.sum():,} pairs")
    if not len(pairs) and rule and has_records:
        journal.warn(
            f"pass {name}: no two records share a value of this key, so it compares nothing."
            if relation.one_file
            else f"pass {name}: no value of this key is in both files, so it compares nothing. "
            "`fastlink plan` shows their values."
        )
    if len(pairs) < 2:
        return
    # Against a typical block, the commonest surname would pass for a placeholder.
    usual, largest = np.sort(pairs)[-1 - min(_MOST_HEAPS, len(pairs) // 2)], pairs.argmax()
    if pairs[largest] >= max(_HEAP_PAIRS, _HEAP_RATIO**2 * usual):
        journal.warn(
            f"pass {name}: block {largest + 1} holds {sizes[0, largest]:,} × {sizes[1, largest]:,} records, "
            "far more than the others. If its key means unknown, list it under `missing` in a [[field]] "
            "table. `fastlink plan` shows it."
        )


def warn_of_keyless(dataset: Dataset, fates: Sides) -> None:
    rules, (a, b) = dataset.job.block or (), (np.count_nonzero(own == Fate.no_key) for own in fates)
    if a or b:
        of_b = "" if dataset.job.relation.one_file else f" of A and {b:,} of B"
        passes = "every pass" if len(rules) > 1 else f"pass {spell(rules[0])}"
        dataset.journal.warn(f"{a:,} records{of_b} lack the key of {passes}. Another --block can reach them.")
