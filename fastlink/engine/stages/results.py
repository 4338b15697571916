"""The last stage: the decided pairs become the run's tables, in order and a piece at a time."""

import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.decide.rules import describe_rules, doubts_of_rules
from fastlink.engine.dataset import Dataset, count_fates, total
from fastlink.engine.scheduler import OneByOne, Scheduler, Stage, Stored, each_result
from fastlink.engine.stages import groups
from fastlink.engine.stages.block_table import table_of_blocks
from fastlink.engine.stages.blocks import warn_of_keyless
from fastlink.engine.stages.decide import Round
from fastlink.engine.stages.duplicates import count_duplicates
from fastlink.engine.stages.households import clerks_members_links, link_households
from fastlink.engine.stages.lost import estimate_loss
from fastlink.engine.stages.read import scatter
from fastlink.fields.pairing.fields import describe_pairs
from fastlink.fields.pairs import Pairs, Sides
from fastlink.fields.records import Records
from fastlink.quality.ranges import error_ranges, self_test_findings
from fastlink.run.finished import Findings
from fastlink.run.stored_tables import Written, write_checked
from fastlink.run.tables import CLUSTER, LINKED, PAIR, PAIR_COLUMNS, RULE, Fate, evidence_parts, labels
from fastlink_kernels.jit import Array

Tables = dict[str, list[Stored[Any] | Stage[Any]]]  # each as its pieces


@dataclass(frozen=True)
class Results:
    """What a job has found, while its tables are still in the store."""

    tables: Tables
    figures: dict[str, Any]  # for run.json
    model: dict[str, Any]

    def findings(self, scheduler: Scheduler) -> Findings:
        pieces = {
            name: [partial(scheduler.get, piece) for piece in each_result(stored)]
            for name, stored in self.tables.items()
        }
        return Findings(
            pieces, self.figures, self.model, write=partial(_write_by_tasks, scheduler, self.tables)
        )


def collect(dataset: Dataset, rounds: Sequence[Round], clerks: pa.Table) -> Results:
    """The run's tables and figures. The tables are put together while the last estimates are made."""
    scheduler, fates = dataset.scheduler, rounds[-1].fates
    model: dict[str, Any] = {"method": dataset.job.method.name}
    for fit in filter(None, (decided.fit for decided in rounds)):
        model |= {name: model.get(name, []) + value for name, value in fit.described.items()}
    with dataset.journal.stage("results"):
        ranges, tables = _tables(dataset, rounds, clerks, evidence_parts(model))
        scheduler.start(ranges)
        counts = count_fates(dataset, fates)
        warn_of_keyless(dataset, counts)
    lost = estimate_loss(dataset, rounds[-1].fit, fates, counts)
    with dataset.journal.stage("results"):
        figures = _figures(dataset, rounds, len(clerks), counts, lost)
        figures["duplicates"] = count_duplicates(dataset, fates, counts, figures["links"])
        tables["blocks"] = [*table_of_blocks(dataset, rounds)]
        figures["gaps"] = _gaps(dataset, total(scheduler, ranges.part("gaps")))
        if rules := dataset.job.rules:
            [decided] = (of_round.decided for of_round in rounds)
            conflicts = decided.dealt(len(dataset.homes), "conflicts ")
            tables["conflicts"] = [scheduler.map("conflicts", _in_order, conflicts)]
            figures["rules"] = describe_rules(rules, total(scheduler, decided.part("rules")))
            dataset.journal.repeat(doubts_of_rules(figures["rules"], figures["links"]))
        if dataset.job.household:
            members = [decided.decided.part("households") for decided in rounds]
            by_clerks = clerks_members_links(dataset, Pairs(*np.divmod(clerks[PAIR].to_numpy(), 1 << 32)))
            households = scheduler.call("households", _households, parts=members, ruled=by_clerks)
            tables["households"], figures["household_links"] = (
                [households],
                scheduler.get(households.part("count")),
            )
    return Results(tables, figures, model)


def _tables(
    dataset: Dataset, rounds: Sequence[Round], clerks: pa.Table, parts: list[str]
) -> tuple[Stage[Any], Tables]:
    """The task of each home, and the tables that they make."""
    relation, count = dataset.job.relation, len(dataset.homes)
    pairs = [[decided.decided.part(f"pairs {home}") for decided in rounds] for home in range(count)]
    homes = np.searchsorted(dataset.setting.starts[0], clerks[PAIR].to_numpy() >> 32, "right") - 1
    columns = dataset.homes, pairs, scatter(clerks, homes, count), rounds[-1].fates
    ranges = dataset.scheduler.map("collect", range_tables, *columns, parts=parts)
    names = ["links", "candidates", *(("clusters", "surplus") if relation.one_file else ())]
    tables: Tables = {
        name: [ranges.part(name)] for name in (*names, *(f"unlinked_{file}" for file in relation.files))
    }
    if parts:
        tables["evidence"] = [ranges.part("links evidence"), ranges.part("candidates evidence")]
    return ranges, tables


def _in_order(parts: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(parts).sort_by(PAIR).drop_columns(PAIR)


def _households(parts: list[list[pa.Table]], ruled: pa.Table) -> Iterator[tuple[str, Any]]:
    table = link_households([part for of_round in parts for part in of_round], ruled)
    yield from (("", table), ("count", len(table)))


def _write_by_tasks(scheduler: Scheduler, tables: Tables, paths: Mapping[str, Path]) -> list[Written]:
    """A task writes each table. A cluster's workers may not see the run folder, so theirs are moved."""
    folder = scheduler.workers_folder
    places = [folder / f"{uuid.uuid4().hex}{path.suffix}" if folder else path for path in paths.values()]
    scheduler.forget("write")
    tasks = scheduler.map("write", write_checked, (OneByOne(tables[name]) for name in paths), places)
    written = list(scheduler.values(tasks))
    for place, path in zip(places, paths.values(), strict=True):
        shutil.move(place, path)
    return written


def _gaps(dataset: Dataset, counts: Array) -> dict[str, Any]:
    """By field and file, from the `counts` of [column, side, missing or placeholder]."""
    return {
        field.name: {
            file: {"missing": missing, "placeholders": placeholders}
            for file, (missing, placeholders) in zip(dataset.job.relation.files, of_field, strict=False)
        }
        for (field, *_), of_field in zip(dataset.profile.spellings, counts.tolist(), strict=True)
        if not field.crosses
    }


def _figures(
    dataset: Dataset, rounds: Sequence[Round], clerks: int, fate_counts: Array, lost: float | None
) -> dict[str, Any]:
    job, (a, b) = dataset.job, fate_counts[:, : Fate.linked].sum(axis=1).tolist()
    sums = {name: sum(decided.sums[name] for decided in rounds) for name in rounds[0].sums}
    cuts = filter(None, (decided.searched.groups.cuts for decided in rounds))
    if cut := sum(dataset.scheduler.get(of_round).likely for of_round in cuts):
        dataset.journal.warn(
            "pairs_cut",
            f"more than {groups.LARGEST_GROUP:,} records are candidates for each other, and were "
            f"decided in parts. That parted {cut:,} pairs that might have been links.",
            "Compare a field that tells more records apart.",
        )
    return {
        "pairs_compared": sum(decided.searched.compared for decided in rounds),
        **sums,
        "links": sums["links"] + clerks,
        **({"clusters": a} if job.relation.one_file else {"unlinked": {"a": a, "b": b}}),
        "expected_missed_by_blocking": lost,
        **error_ranges(rounds[-1].fit, sums, rounds[-1].sure_links, lost or 0, job, (a, b)),
        "self_test": self_test_findings(rounds[-1].fit, sums["links"]),
        "automatic_passes": job.automatic_passes and () not in (job.block or ()),
        "shards": len(dataset.homes),
        "pairs_cut": cut,
        "paired_columns": describe_pairs(job),
        "unused_columns": dataset.profile.unused,
    }


def range_tables(
    records: Records, decided: list[list[pa.Table]], ruled: pa.Table, fates: Sides, parts: list[str]
) -> Iterator[tuple[str, pa.Table | Array]]:
    yield "gaps", np.array([np.transpose([column.gaps, column.placeholders]) for column in records.columns])
    pairs = pa.concat_tables([*chain(*decided), ruled], promote_options="default")
    numbers, linked = pairs[PAIR].to_numpy(), pairs[LINKED].to_numpy()
    order = np.argsort(numbers, kind="stable")
    # The beta method can meet one pair in two passes, and only its last word counts.
    order = order[np.diff(numbers[order], append=-1) != 0]
    links, rivals = pairs.take(order[linked[order]]), pairs.take(order[~linked[order]])
    shown = [name for name in (*PAIR_COLUMNS.names, RULE) if name in pairs.column_names]
    yield "links", links.select(shown)
    yield "candidates", rivals.select(shown).drop_columns("decided_by")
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
