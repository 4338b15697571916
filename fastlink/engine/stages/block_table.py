"""The table of blocks, with a warning for those that are flagged."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.dataset import Dataset, method_of
from fastlink.engine.scheduler import Stored
from fastlink.engine.stages.decide import Round
from fastlink.job.relations import Relation
from fastlink.job.settings import spell
from fastlink.model.constants import LOW_OVERLAP_SIGMAS
from fastlink.run.tables import labels
from fastlink_kernels.jit import Array

_MOST_NAMED = 5
_TROUBLES = {  # each with its cure
    "low_overlap": (
        "have under half the usual share of matches",
        "Check that their keys are right in both files.",
    ),
    "not_converged": ("have a fit that did not converge", "Check their links by eye, or use fieldwise."),
}


def table_of_blocks(dataset: Dataset, rounds: Sequence[Round]) -> list[Stored[pa.Table]]:
    """Its pieces, by pass and then by partition."""
    scheduler, homes = dataset.scheduler, len(dataset.homes)
    by_block = method_of(dataset.job).by_block(dataset.profile)
    pieces, flagged = [], list[dict[str, tuple[int, list[int]]]]()
    for decided in rounds:
        passes, sizes, sums = decided.searched.passes, decided.searched.sizes, decided.sums
        matches = sums["links"] - sums["expected_false_links"] + sums["expected_missed_links"]
        # [pass, partition]. A later pass may have fewer partitions.
        counts = np.array([np.pad(of_pass.blocks, (0, homes - len(of_pass.blocks))) for of_pass in sizes])
        tables = scheduler.map(
            "tabulate",
            _block_tables,
            map(list, zip_longest(*(blocking.blocked.part("block sizes") for blocking in passes))),
            decided.decided.dealt(homes, "blocks "),
            decided.decided.part("block columns"),
            (counts.cumsum(axis=1) - counts).T,
            names=[spell(blocking.rule) for blocking in passes],
            relation=dataset.job.relation,
            usual_share=matches / max(sizes[0].room, 1) if by_block else 0.0,
            homes=homes,
        )
        pieces += [tables[partition].part(number) for number, partition in np.argwhere(counts).tolist()]
        if by_block:
            flagged += scheduler.values(tables.part("flagged"))
    for flag, (trouble, cure) in _TROUBLES.items():
        if count := sum(of_partition[flag][0] for of_partition in flagged):
            named = [str(block) for of_partition in flagged for block in of_partition[flag][1]][:_MOST_NAMED]
            more = ", …" if count > _MOST_NAMED else ""
            dataset.journal.warn(
                f"blocks_{flag}",
                f"{count:,} blocks {trouble} ({', '.join(named)}{more}; see the table of blocks).",
                cure,
            )
    return pieces or [tables[0].part(0)]


def _block_tables(
    passes: list[Array | None],
    tallies: list[pa.Table],
    methods_columns: dict[str, Array],
    blocks_before: Array,
    names: list[str],
    relation: Relation,
    usual_share: float,
    homes: int,
) -> Iterator[tuple[object, Any]]:
    """One partition's blocks by pass, from their [side, block] sizes; and each flag's count and first few."""
    blocks, matches, linked = (column.to_numpy() for column in pa.concat_tables(tallies).columns)
    pass_of, places, tables = (blocks >> 32) // homes, blocks & 0xFFFFFFFF, []
    for number, sizes in enumerate(passes):
        if sizes is None:
            continue
        count, in_pass = sizes.shape[1], pass_of == number
        expected = np.bincount(places[in_pass], matches[in_pass], count).astype(float)  # even if empty
        due = relation.room(sizes) * usual_share
        low = (expected < due / 2) & (due - expected > LOW_OVERLAP_SIGMAS * np.sqrt(due))
        flags = pa.array(["fitted", "low_overlap"]).take(low.astype(np.int8))
        columns = {
            "block": blocks_before[number] + np.arange(1, count + 1),
            "records_a": sizes[0],
            "records_b": sizes[1],
            "links": np.bincount(places[in_pass & linked], minlength=count),
            **(methods_columns or {"expected_matches": expected, "flag": flags}),
        }
        arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
        tables.append(pa.table({"pass": labels(names, np.full(count, number)), **arrays}))
        yield number, tables[-1]
    of_flags = {flag: tables[0]["block"].filter(pc.equal(tables[0]["flag"], flag)) for flag in _TROUBLES}
    yield "flagged", {flag: (len(found), found[:_MOST_NAMED].to_pylist()) for flag, found in of_flags.items()}
