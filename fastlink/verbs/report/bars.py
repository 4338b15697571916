"""Rows for the charts that are tables with a bar in each row, and so wrap to any screen."""

from collections.abc import Iterator
from math import log
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.model.fieldwise.saved import all_fields
from fastlink.run.finished import Run
from fastlink.run.outcome import Outcome
from fastlink.verbs.report.wording import counted, percent
from fastlink_kernels.jit import Array

Bar = tuple[str, float, str]  # its name, its length and its figure in words

_RARE = 0.0005  # a level that neither matches nor non-matches reach this often is not drawn


def evidence(run: Run) -> dict[str, list[dict[str, Any]]]:
    """Each field's levels with their weights. Without links, those are only the prior's."""
    if not (run.model.get("fields") and run.summary["links"]):
        return {}
    seen = min(max(_RARE, 1 / run.summary["links"]), 0.05)  # a share below one link is only the prior's
    levels = {
        field["name"]: [
            level | {"weight": log(level["match"] / level["non_match"])}
            for level in field["levels"]
            if level["match"] >= seen or level["non_match"] >= _RARE
        ]
        for field in all_fields(run.model)
    }
    return dict(
        sorted(levels.items(), key=lambda item: -len(item[1]))
    )  # so that neighbours have like heights


def _room(outcome: Outcome, blocks: pa.Table) -> Array:
    """The most links that each block could hold."""
    return (
        np.min([blocks[f"records_{'ab'[side]}"].to_numpy() for side in outcome.single], axis=0)
        - outcome.one_file
    )


def passes(outcome: Outcome) -> list[Bar]:
    if not len(blocks := outcome.run.blocks):
        return []
    blocks = blocks.append_column("room", [_room(outcome, blocks)])
    rows = blocks.group_by("pass", use_threads=False).aggregate([("links", "sum"), ("room", "sum")])
    return list(_rates(rows["pass"].to_pylist(), rows["links_sum"].to_numpy(), rows["room_sum"].to_numpy()))


def block_sizes(outcome: Outcome) -> list[Bar]:
    if len(blocks := outcome.run.blocks) < 2:
        return []
    blocks = blocks.filter(pc.equal(blocks["pass"], blocks["pass"][0]))
    room = _room(outcome, blocks)
    powers, band, counts = np.unique(np.log2(room).astype(int) // 2, return_inverse=True, return_counts=True)
    names = [
        f"{4**power:,} to {4 ** (power + 1) - 1:,} records ({counted(count, 'block')})"
        for power, count in zip(powers.tolist(), counts.tolist(), strict=True)
    ]
    return list(_rates(names, np.bincount(band, blocks["links"].to_numpy()), np.bincount(band, room)))


def _rates(names: list[str], links: Array, room: Array) -> Iterator[Bar]:
    for name, linked, most in zip(names, links.tolist(), room.tolist(), strict=True):
        yield name, linked / most, f"{percent(linked / most)} ({linked:,.0f})"
