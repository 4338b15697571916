"""What link would do, and what it would cost."""

import os
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fastlink.blocking.advice import announce
from fastlink.blocking.batches import batches
from fastlink.blocking.passes import NO_BLOCK, NO_KEY, Pass
from fastlink.job.settings import spell
from fastlink.linkage import Linkage, prepare
from fastlink.model.method import Method
from fastlink.pipeline import METHODS, with_passes
from fastlink.read.source import Input
from fastlink.scheduler import open_scheduler
from fastlink.verbs.call import Names, read_call
from fastlink_kernels.jit import Array

_SHOWN = 5
_TIMED_SIDE, _TIMED_BATCHES = 1024, 5
# The fit and the results take about as long as the reading did, and half as long as the comparing.
_AFTER_READING, _AFTER_COMPARING = 2.0, 1.5


def plan(
    a: Input = None,
    b: Input = None,
    *,
    on: Names | None = None,
    ignore: Names | None = None,
    id: str | None = None,
    encoding: str | None = None,
    block: str | Sequence[Names] | None = None,
    max_pairs: int | None = None,
    field: Sequence[Mapping[str, Any]] | None = None,
    method: str | None = None,
    model: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    config: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> dict[str, Any]:
    """The fields, the passes and the time that `link` would take with these options on this machine.

    The result holds values of the block keys, so it is as confidential as the records.
    """
    call = read_call("plan", locals())
    journal = call.journal
    linkage = with_passes(prepare(call.job, call.a, call.b, journal, call.workers), journal)
    with open_scheduler(call.workers) as scheduler, journal.stage("blocking"):
        passes = [linkage.blocked(rule) for rule in linkage.job.block or ()]
        announce(passes, linkage.filled, journal)
        rehearsed = METHODS[call.job.method](linkage, scheduler, journal)
    comparing = sum(_seconds_to_compare(rehearsed, blocking) for blocking in passes) / call.workers
    return {
        "records": {"a": len(linkage.records[0]), "b": len(linkage.records[1])},
        "fields": {
            column.field.name: kind for column, kind in zip(linkage.compared, linkage.kinds, strict=True)
        },
        "automatic_passes": linkage.job.chosen,
        "passes": [_describe(linkage, blocking) for blocking in passes],
        "expected_seconds": _AFTER_READING * sum(journal.seconds.values()) + _AFTER_COMPARING * comparing,
        "warnings": journal.warnings,
    }


def _seconds_to_compare(method: Method, blocking: Pass) -> float:
    """On one thread, from a few evenly spaced small batches."""
    work = batches(blocking, _TIMED_SIDE)
    if not work:
        return 0.0
    timed = work[:: -(-len(work) // _TIMED_BATCHES)]
    method.rehearse(timed[0])  # loads or compiles the kernels
    start = time.perf_counter()
    for batch in timed:
        method.rehearse(batch)
    return (time.perf_counter() - start) * len(work) / len(timed)


def _describe(linkage: Linkage, blocking: Pass) -> dict[str, Any]:
    parts = [linkage.key_column(key) for key in blocking.rule]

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
