"""A pass's exact size, and the time that it will take, without comparing more than a sample of its pairs."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastlink.blocking.batches import batches
from fastlink.blocking.passes import NO_BLOCK, NO_KEY, Pass
from fastlink.job.settings import Rule, spell
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.method import Method
from fastlink.pipeline import method_for, prepare
from fastlink.shards.opening import Opened
from fastlink.shards.profile import Profile
from fastlink.shards.routing import ANYWHERE, Shard, route
from fastlink.work.journalled import journalled
from fastlink.work.store import Held
from fastlink.work.tasks import Desk, Work
from fastlink_kernels.jit import Array

_SHOWN = 5
_TIMED_SIDE, _TIMED_BATCHES = 1024, 3


@dataclass(frozen=True)
class Planned:
    description: dict[str, Any]  # it holds values of the key
    seconds: float  # to compare the pairs on one thread


def plan_passes(opened: Opened, work: Work, journal: Journal) -> list[Planned]:
    if opened.whole:
        return journalled(work, "plan", _plan_whole, opened.whole, journal).get()
    a, b = (np.full(homes.starts[-1], ANYWHERE, np.int8) for homes in opened.homes)
    planned = []
    for number, rule in enumerate(opened.profile.job.block or ()):
        shards = route(opened, "route", (a, b), work, rule=rule)
        parts = work.map(f"plan-{number}", partial(_plan_shard, opened.profile, rule), shards)
        planned.append(_merged([part.get() for part in parts]))
        work.discard("route")
    return planned


def _plan_whole(held: Held[Linkage], desk: Desk, journal: Journal) -> Held[list[Planned]]:
    linkage = held.get()
    passes, method = prepare(linkage, linkage.job.block or (), desk.at_hand, journal)
    return desk.hold(
        [Planned(_describe(linkage, blocking), _seconds(method, blocking)) for blocking in passes]
    )


def _plan_shard(profile: Profile, rule: Rule, shard: Shard, desk: Desk) -> Held[Planned]:
    start = time.perf_counter()
    linkage = profile.encode(*shard.tables(), desk.at_hand)
    blocking, method = linkage.blocked(rule), method_for(linkage.job)(linkage, desk.at_hand, Journal())
    setting_up = time.perf_counter() - start
    return desk.hold(Planned(_describe(linkage, blocking), setting_up + _seconds(method, blocking)))


def _seconds(method: Method, blocking: Pass) -> float:
    """From a few evenly spaced small batches."""
    work = batches(blocking, _TIMED_SIDE)
    if not work:
        return 0.0
    timed = work[:: -(-len(work) // _TIMED_BATCHES)]
    method.rehearse(timed[0])  # loads or compiles the kernels
    start = time.perf_counter()
    for batch in timed:
        method.rehearse(batch)
    return (time.perf_counter() - start) * len(work) / len(timed)


def _merged(parts: list[Planned]) -> Planned:
    described, before, largest = [part.description for part in parts], 0, []
    for own in described:
        largest += [block | {"block": before + block["block"]} for block in own["largest"]]
        before += own["blocks"]
    left_out = {
        side: {
            "no_key": sum(own["left_out"][side]["no_key"] for own in described),
            "no_block": sum(own["left_out"][side]["no_block"] for own in described),
            "unmatched_keys": sorted(
                key for own in described for key in own["left_out"][side]["unmatched_keys"]
            )[:_SHOWN],
        }
        for side in "ab"
    }
    whole = {
        "blocks": before,
        "pairs": sum(own["pairs"] for own in described),
        "largest": sorted(largest, key=lambda block: -block["records_a"] * block["records_b"])[:_SHOWN],
        "left_out": left_out,
    }
    return Planned(described[0] | whole, sum(part.seconds for part in parts))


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
