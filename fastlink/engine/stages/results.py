"""The last stage: the decided pairs become the run's tables, in order and a piece at a time."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.dataset import Dataset, method_of
from fastlink.engine.scheduler import Stored
from fastlink.engine.stages import groups
from fastlink.engine.stages.blocks import BlockedRecords
from fastlink.engine.stages.decide import Round, first_blocks
from fastlink.engine.stages.duplicates import count_duplicates
from fastlink.engine.stages.households import clerks_members_links, link_households
from fastlink.engine.stages.read import scatter
from fastlink.fields.pairing.fields import describe_pairs
from fastlink.fields.pairs import Pairs, Sides
from fastlink.fields.records import Records
from fastlink.job.settings import Relation, spell
from fastlink.model.constants import LOW_OVERLAP_SIGMAS
from fastlink.model.method import room_for_matches
from fastlink.quality.ranges import error_ranges, self_test_findings
from fastlink.run.finished import Findings
from fastlink.run.tables import CLUSTER, LINKED, PAIR, PAIR_COLUMNS, Fate, evidence_parts, labels
from fastlink_kernels.jit import Array

_MOST_NAMED = 5


def collect(
    dataset: Dataset, rounds: Sequence[Round], clerks: pa.Table, fates: Sides, lost: float | None
) -> Findings:
    job, scheduler, count = dataset.job, dataset.scheduler, len(dataset.partitions)
    model: dict[str, Any] = {"method": job.method}
    for fit in filter(None, (own.fit for own in rounds)):
        model |= {name: model.get(name, []) + value for name, value in fit.described.items()}
    with dataset.journal.stage("results"):
        pairs = [[part.part(f"pairs {k}") for own in rounds for part in own.decided] for k in range(count)]
        ruled = scatter(
            clerks, np.searchsorted(dataset.starts[0], clerks[PAIR].to_numpy() >> 32, "right") - 1, count
        )
        parts = evidence_parts(model)
        ranges = scheduler.map(
            "collect", range_tables, dataset.partitions, pairs, ruled, dataset.slices(fates), parts=parts
        )
        scheduler.run(ranges)
        names = ["links", "candidates", *(["clusters", "surplus"] * job.relation.one_file)]
        names += [f"unlinked_{file}" for file in job.relation.files]
        tables = {name: [own.part(name) for own in ranges] for name in names}
        tables["blocks"] = _blocks(dataset, rounds)
        if job.household:
            members = [part.part("households") for own in rounds for part in own.decided]
            by_clerks = clerks_members_links(dataset, Pairs(*np.divmod(clerks[PAIR].to_numpy(), 1 << 32)))
            tables["households"] = [
                scheduler.call("households", link_households, parts=members, ruled=by_clerks)
            ]
        if parts:
            tables["evidence"] = [own.part(f"{name} evidence") for name in names[:2] for own in ranges]
        gaps = _gaps(dataset, list(scheduler.values([own.part("gaps") for own in ranges])))
        figures = _figures(dataset, rounds, len(clerks), fates, lost)
        figures["duplicates"] = count_duplicates(dataset, fates, figures["links"])
    pieces = {name: [partial(scheduler.get, piece) for piece in own] for name, own in tables.items()}
    homes = {"household_links": len(pieces["households"][0]())} if job.household else {}
    return Findings(pieces, figures | gaps | homes, model)


def _gaps(dataset: Dataset, counts: list[Array]) -> dict[str, Any]:
    """Each partition's `counts` are [column, side, missing or placeholder]."""
    fields = {
        field.name: {
            file: {"missing": missing, "placeholders": placeholders}
            for file, (missing, placeholders) in zip(dataset.job.relation.files, own, strict=False)
        }
        for (field, *_), own in zip(dataset.profile.spellings, np.sum(counts, axis=0).tolist(), strict=True)
        if not field.crosses
    }
    return {"gaps": fields}


def _figures(
    dataset: Dataset, rounds: Sequence[Round], clerks: int, fates: Sides, lost: float | None
) -> dict[str, Any]:
    job, (a, b) = dataset.job, (int(np.count_nonzero(own != Fate.linked)) for own in fates)
    sums = {name: sum(own.sums[name] for own in rounds) for name in rounds[0].sums}
    if cut := sum(own.searched.cuts.likely for own in rounds):
        dataset.journal.warn(
            f"more than {groups.LARGEST_GROUP:,} records are candidates for each other, and were decided "
            f"in parts. That parted {cut:,} pairs that might have been links."
        )
    return {
        "pairs_compared": sum(own.searched.compared for own in rounds),
        **sums,
        "links": sums["links"] + clerks,
        **({"clusters": a} if job.relation.one_file else {"unlinked": {"a": a, "b": b}}),
        "expected_missed_by_blocking": lost,
        **error_ranges(rounds[-1].fit, sums, lost or 0, job, (a, b)),
        "self_test": self_test_findings(rounds[-1].fit, sums["links"]),
        "automatic_passes": job.automatic_passes and () not in (job.block or ()),
        "shards": len(dataset.partitions),
        "pairs_cut": cut,
        "paired_columns": describe_pairs(job),
        "unused_columns": dataset.profile.unused,
    }


def range_tables(
    records: Records, decided: list[pa.Table], ruled: pa.Table, fates: Sides, parts: list[str]
) -> Iterator[tuple[str, pa.Table | Array]]:
    yield "gaps", np.array([np.transpose([own.gaps, own.placeholders]) for own in records.columns])
    pairs = pa.concat_tables([*decided, ruled], promote_options="default")
    numbers, linked = pairs[PAIR].to_numpy(), pairs[LINKED].to_numpy()
    order = np.argsort(numbers, kind="stable")
    # The beta method can meet one pair in two passes, and only its last word counts.
    order = order[np.diff(numbers[order], append=-1) != 0]
    links, rivals = pairs.take(order[linked[order]]), pairs.take(order[~linked[order]])
    yield "links", links.select(PAIR_COLUMNS.names)
    yield "candidates", rivals.select(PAIR_COLUMNS.names).drop_columns("decided_by")
    yield from (("links evidence", links.select(parts)), ("candidates evidence", rivals.select(parts)))
    if records.relation.one_file:
        ids, surplus = records.ids[0], fates[0] == Fate.linked
        heads = pc.replace_with_mask(ids, surplus, links[CLUSTER].combine_chunks())
        yield "clusters", pa.table({"id": ids, "cluster": heads})
        yield "surplus", pa.table({"id": ids.filter(surplus)})
        fates = (np.maximum(*fates),) * 2
    for file, ids, fate in zip(records.relation.files, records.ids, fates, strict=False):
        left = np.flatnonzero(fate != Fate.linked)
        reasons = labels([reason.name for reason in Fate], fate[left])
        yield f"unlinked_{file}", pa.table({"id": ids.take(left), "reason": reasons})


def _blocks(dataset: Dataset, rounds: Sequence[Round]) -> list[Stored[pa.Table]]:
    """The pieces of the table of blocks. Those that are flagged get a warning."""
    scheduler, pieces, by_block = dataset.scheduler, [], method_of(dataset.job).by_block(dataset.profile)
    for own in rounds:
        passes, firsts, sums = own.searched.passes, first_blocks(own.searched.passes), own.sums
        matches = sums["links"] - sums["expected_false_links"] + sums["expected_missed_links"]
        tables = scheduler.map(
            "tabulate",
            _block_tables,
            map(list, zip_longest(*(blocking.summaries for blocking in passes))),
            ([part.part(f"blocks {k}") for part in own.decided] for k in range(len(own.decided))),
            [part.part("block columns") for part in own.decided],
            firsts.T,
            (firsts - firsts[:, :1]).T,
            names=[spell(blocking.rule) for blocking in passes],
            relation=dataset.job.relation,
            usual_share=matches / max(passes[0].room, 1) * by_block,
        )
        scheduler.run(tables)
        pieces += [
            (table.part(n), count)
            for n, blocking in enumerate(passes)
            for table, count in zip(tables, blocking.counts, strict=False)
        ]
    filled = [piece for piece, count in pieces if count]
    for flag, trouble in (
        (
            "low_overlap",
            "have under half the usual share of matches ({}; see the table of blocks). "
            "Their keys may be wrong in one file.",
        ),
        ("not_converged", "have a fit that did not converge ({}; see the table of blocks)."),
    ):
        tables_of_blocks = scheduler.values(filled if by_block else [])
        if blocks := [
            block
            for table in tables_of_blocks
            for block in table["block"].filter(pc.equal(table["flag"], flag)).to_pylist()
        ]:
            named = ", ".join(map(str, blocks[:_MOST_NAMED])) + ", …" * (len(blocks) > _MOST_NAMED)
            dataset.journal.warn(f"{len(blocks):,} blocks {trouble.format(named)}")
    return filled or [pieces[0][0]]


def _block_tables(
    passes: list[BlockedRecords | None],
    tallies: list[pa.Table],
    own_columns: dict[str, Array],
    firsts: Array,
    before: Array,
    names: list[str],
    relation: Relation,
    usual_share: float,
) -> Iterator[tuple[int, pa.Table]]:
    """One partition's blocks, by pass. They start at `firsts` among all, and `before` within the pass."""
    blocks, matches, linked = (column.to_numpy() for column in pa.concat_tables(tallies).columns)
    for number, sizes in ((k, own.sizes) for k, own in enumerate(passes) if own):
        count, places = sizes.shape[1], blocks - firsts[number]
        own = (places >= 0) & (places < count)
        expected = np.bincount(places[own], matches[own], count).astype(float)  # an empty sum is an integer
        due = room_for_matches(sizes, relation) * usual_share
        low = (expected < due / 2) & (due - expected > LOW_OVERLAP_SIGMAS * np.sqrt(due))
        columns = {
            "block": before[number] + np.arange(1, count + 1),
            "records_a": sizes[0],
            "records_b": sizes[1],
            "links": np.bincount(places[own & linked], minlength=count),
            **(
                own_columns
                or {
                    "expected_matches": expected,
                    "flag": pa.array(["fitted", "low_overlap"]).take(low.astype(np.int8)),
                }
            ),
        }
        arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
        yield number, pa.table({"pass": labels(names, np.full(count, number)), **arrays})
