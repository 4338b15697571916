"""A pass's exact size, and the time that it will take, without comparing more than a sample of its pairs."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset, News, Setting, method_of, raise_fates
from fastlink.engine.scheduler import Stage
from fastlink.engine.stages.blocks import block, fates_in, measure
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition
from fastlink.job.settings import Rule, spell
from fastlink.search.batches import Batch, batches
from fastlink.search.candidates import Found
from fastlink.search.passes import NO_BLOCK, NO_KEY, Pass
from fastlink.search.sweep import sweep_batches
from fastlink_kernels.jit import Array

_SHOWN = 5
_TIMED_SIDE, _TIMED_BATCHES = 1024, 3


def plan_pass(
    dataset: Dataset, rule: Rule, fates: Stage[Sides]
) -> tuple[dict[str, Any], float, Stage[Sides]]:
    """Its description, with values of the key; the seconds that it would take one thread; the fates."""
    scheduler, blocking = dataset.scheduler, block(dataset, rule, fates)
    measure(dataset, blocking)
    planned = scheduler.map("plan", _plan, blocking.shuffled, blocking.passes, setting=dataset.stored_setting)
    described, seconds = zip(*scheduler.values(planned), strict=True)
    scheduler.discard(blocking.shuffled)
    before, largest = 0, []
    for part in described:
        largest += [large | {"block": before + large["block"]} for large in part["largest"]]
        before += part["blocks"]
    left_out = {
        side: {
            "no_key": sum(part["left_out"][side]["no_key"] for part in described),
            "no_block": sum(part["left_out"][side]["no_block"] for part in described),
            "unmatched_keys": sorted(
                key for part in described for key in part["left_out"][side]["unmatched_keys"]
            )[:_SHOWN],
        }
        for side in "ab"
    }
    whole = {
        "blocks": before,
        "pairs": sum(part["pairs"] for part in described),
        "largest": sorted(largest, key=lambda large: -large["records_a"] * large["records_b"])[:_SHOWN],
        "left_out": left_out,
    }
    return described[0] | whole, sum(seconds), raise_fates(dataset, fates, planned.dealt(len(dataset.homes)))


def _plan(partition: Partition, blocking: Pass, setting: Setting) -> Iterator[tuple[object, Any]]:
    yield "", (_describe(partition, blocking), _seconds(partition, blocking))
    yield from enumerate(
        News(partition.records.numbers, {"fates": fates_in(partition, blocking)}).by_home(setting)
    )


def _seconds(partition: Partition, blocking: Pass) -> float:
    """From a few evenly spaced small batches."""
    method, work = method_of(partition.job), batches(blocking, _TIMED_SIDE)

    def timed(some: list[Batch]) -> float:
        start = time.thread_time()
        for batch in some:
            sums = method.standardise and method.standardise(partition, blocking, [batch])
            kept = sweep_batches(method.sweep(partition, blocking, [blocking.rule], sums), [batch]).kept
            method.grade(partition, Found(**vars(kept), found_by=kept.a, block=kept.a))
        return time.thread_time() - start

    if not work:
        return 0.0
    some = work[:: -(-len(work) // _TIMED_BATCHES)]
    timed(some[:1])  # loads or compiles the kernels
    return timed(some) * len(work) / len(some)


def _describe(partition: Partition, blocking: Pass) -> dict[str, Any]:
    parts = [partition.key_column(key) for key in blocking.rule]

    def key_of(side: int, record: int) -> str:
        return ", ".join(part.values[int(part.codes[side][record])].as_py() for part in parts)

    def some_keys(side: int, records: Array) -> list[str]:
        return sorted({key_of(side, record) for record in records[: 20 * _SHOWN]})[:_SHOWN]

    largest = [
        {
            "block": int(block) + 1,
            "key": key_of(0, int(np.argmax(blocking.blocks[0] == block))),
            "records_a": int(blocking.sizes[0, block]),
            "records_b": int(blocking.sizes[1, block]),
        }
        for block in np.argsort(-blocking.block_pairs, kind="stable")[:_SHOWN]
    ]
    left_out = {
        name: {
            "no_key": int((blocks == NO_KEY).sum()),
            "no_block": int((blocks == NO_BLOCK).sum()),
            "unmatched_keys": some_keys(side, np.flatnonzero(blocks == NO_BLOCK)),
        }
        for side, (name, blocks) in enumerate(zip("ab", blocking.blocks, strict=True))
    }
    return {
        "block": spell(blocking.rule),
        "blocks": blocking.sizes.shape[1],
        "pairs": blocking.pairs,
        "largest": largest,
        "left_out": left_out,
    }
