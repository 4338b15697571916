"""The fifth and sixth stages, as one task for each partition: its candidates are weighed and decided."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.decide.clusters import decide_clusters
from fastlink.decide.links import Decided, decide_links
from fastlink.engine.dataset import Dataset, method_of
from fastlink.engine.scheduler import Stored
from fastlink.engine.stages.blocks import Blocking, raise_fates
from fastlink.engine.stages.groups import Cuts
from fastlink.engine.stages.households import members_links
from fastlink.engine.stages.read import scatter
from fastlink.engine.stages.search import Searched
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition, by_place
from fastlink.model.constants import LEAST_PROBABILITY
from fastlink.model.method import Fit, Strata, Weights, weighed_pairs
from fastlink.run.tables import Fate, evidence_parts, pair_rows
from fastlink.search.candidates import Candidates
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Round:
    """Passes that were fitted and decided together."""

    searched: Searched
    fit: Fit | None
    decided: list[Stored[Any]]  # for each partition; see _weigh_and_decide for its parts
    sums: dict[str, Any]  # links, expected_false_links and expected_missed_links


def weigh_and_decide(dataset: Dataset, searched: Searched, fitted: Stored[Fit] | None, fates: Sides) -> Round:
    """Raises the `fates` of the records that have a likely pair."""
    scheduler, journal = dataset.scheduler, dataset.journal
    decided = scheduler.map(
        "decide",
        _weigh_and_decide,
        searched.partitions,
        searched.candidates,
        searched.strata,
        cuts=searched.cuts,
        fit=fitted,
        starts=dataset.starts[0],
        first_blocks=first_blocks(searched.passes),
    )
    sums: Any = Counter()
    tallies: Any = Counter()
    summaries = [own.part("summary") for own in decided]
    with journal.stage("decide"):
        for numbers, reached, own_sums, own_tallies in scheduler.values(summaries):
            raise_fates(fates, numbers, reached)
            sums.update(own_sums)
            tallies.update(own_tallies)
    fit = scheduler.get(fitted) if fitted else None
    if fit:
        method_of(dataset.job).warn(fit, tallies, dataset.profile, journal)
    return Round(searched, fit, decided, sums)


def first_blocks(passes: list[Blocking]) -> Array:
    """[pass, partition]: the number of its first block. A later pass may leave some partitions empty."""
    counts = np.array([np.pad(own.counts, (0, len(passes[0].counts) - len(own.counts))) for own in passes])
    return (counts.cumsum() - counts.ravel()).reshape(counts.shape)


def _weigh_and_decide(
    partition: Partition,
    candidates: Candidates,
    strata: Strata,
    cuts: Cuts,
    fit: Fit | None,
    starts: Array,
    first_blocks: Array,
) -> Iterator[tuple[str, Any]]:
    method, count = method_of(partition.job), len(starts) - 1
    parts = evidence_parts(fit.described if fit else {})
    if fit and partition.relation.pairs(*strata.sizes).any():
        weights = method.weigh(fit.model, partition, candidates, strata)
    else:
        none, evidence = np.zeros(0), np.zeros((0, len(parts)), np.float32)
        weights = Weights(weighed_pairs(candidates[:0], candidates.a[:0], none, none, evidence), {})
    pairs = weights.pairs
    undecided = partition.verdicts(pairs) == 0
    listed = undecided & (pairs.probability >= LEAST_PROBABILITY)
    if partition.relation.exclusive:
        decided = decide_links(pairs[listed], partition.records.keys, partition.job, method.summed_log_odds)
    else:
        decided = decide_clusters(partition, pairs[listed], weights.weigh_groups)

    ranges = np.searchsorted(starts, partition.records.numbers[0][decided.a], "right") - 1
    for k, rows in enumerate(scatter(pair_rows(partition, decided, parts), ranges, count)):
        yield f"pairs {k}", rows
    links = decided.block[decided.linked & (decided.block >= 0)]
    blocked = pairs.block >= 0
    blocks = np.append(pairs.block[blocked], links)
    by_block = pa.table(
        {
            "block": blocks,
            "matches": np.append(pairs.probability[blocked], 0.0 * links),
            "linked": np.arange(len(blocks)) >= blocked.sum(),
        }
    )
    owners = (np.searchsorted(first_blocks.ravel(), blocks, "right") - 1) % count
    for k, rows in enumerate(scatter(by_block, owners, count)):
        yield f"blocks {k}", rows
    if partition.job.household:
        yield "households", members_links(partition, decided)
    yield "block columns", weights.blocks
    between_groups = by_place(cuts.kept, partition.records).places_among(pairs)
    parted = cuts.dropped_for_each * pairs.probability[between_groups[between_groups >= 0]].sum()
    missed = (
        decided.probability[~decided.linked].sum()
        + pairs.probability[undecided & ~listed].sum()
        + max(weights.other_matches, parted)  # the parted pairs are no candidates either
    )
    sums = {
        "links": int(decided.linked.sum()),
        "expected_false_links": float((1 - decided.probability[decided.linked]).sum()),
        "expected_missed_links": float(missed),
    }
    fates = _fates(partition, decided, 0), _fates(partition, decided, 1)
    yield "summary", (partition.records.numbers, fates, sums, weights.tallies)


def _fates(partition: Partition, decided: Decided, side: int) -> Array:
    fates = np.zeros(partition.records.sizes[side], np.uint8)
    fates[decided.of(side)[decided.gain > 0]] = Fate.lost_to_rival
    fates[decided.of(side)[decided.linked]] = Fate.linked
    return fates
