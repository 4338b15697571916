"""The fifth and sixth stages, as one task for each partition: its candidates are weighed and decided."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.decide.links import Decided
from fastlink.decide.partition import decide
from fastlink.decide.rules import tally_rules
from fastlink.engine.dataset import Dataset, News, Setting, method_of, raise_fates
from fastlink.engine.scheduler import Stage, Stored
from fastlink.engine.stages.groups import Cuts
from fastlink.engine.stages.households import members_links
from fastlink.engine.stages.read import scatter
from fastlink.engine.stages.search import Searched
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition, by_place
from fastlink.fields.rules import NO_RULE
from fastlink.model.method import Fit, Strata, Weights, weighed_pairs
from fastlink.run.tables import Fate, conflict_rows, evidence_parts, pair_rows
from fastlink.search.candidates import Candidates
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Round:
    """Passes that were fitted and decided together."""

    searched: Searched
    fit: Fit | None
    decided: Stage[Any]  # for each partition; see _weigh_and_decide for its parts
    sums: dict[str, Any]  # links, expected_false_links and expected_missed_links
    sure_links: int
    fates: Stage[Sides]


def weigh_and_decide(dataset: Dataset, searched: Searched, fitted: Stored[Fit] | None) -> Round:
    scheduler, journal, groups = dataset.scheduler, dataset.journal, searched.groups
    decided = scheduler.map(
        "decide",
        _weigh_and_decide,
        groups.partitions,
        searched.graded.part("candidates"),
        searched.graded.part("strata"),
        (
            groups.cuts.part(partition) if groups.cuts else Cuts()
            for partition in range(len(groups.partitions))
        ),
        fit=fitted,
        setting=dataset.stored_setting,
    )
    fates = raise_fates(dataset, searched.fates, decided.dealt(len(dataset.homes), "news "))
    scheduler.start(fates)
    sums: Any = Counter()
    tallies: Any = Counter()
    with journal.stage("decide"):
        for more_sums, more_tallies in scheduler.values(decided.part("summary")):
            sums.update(more_sums)
            tallies.update(more_tallies)
    fit = scheduler.get(fitted) if fitted else None
    if fit:
        method_of(dataset.job).warn(fit, tallies, dataset.profile, journal)
    return Round(searched, fit, decided, sums, int(tallies["sure"]), fates)


def _weigh_and_decide(
    partition: Partition,
    candidates: Candidates,
    strata: Strata,
    cuts: Cuts,
    fit: Fit | None,
    setting: Setting,
) -> Iterator[tuple[str, Any]]:
    method, count = method_of(partition.job), setting.homes
    parts = evidence_parts(fit.described if fit else {})
    if fit and partition.relation.pairs(*strata.sizes).any():
        weights = method.weigh(fit.model, partition, candidates, strata)
    else:
        none, evidence = np.zeros(0), np.zeros((0, len(parts)), np.float32)
        weights = Weights(weighed_pairs(candidates[:0], candidates.a[:0], none, none, evidence), {})
    pairs, decision = weights.pairs, decide(partition, weights, method.summed_log_odds)
    decided, conflicts = decision.pairs, decision.conflicts

    def by_home(name: str, rows: pa.Table, records: Array) -> Iterator[tuple[str, pa.Table]]:
        homes = np.searchsorted(setting.starts[0], partition.records.numbers[0][records], "right") - 1
        return ((f"{name} {home}", part) for home, part in enumerate(scatter(rows, homes, count)))

    yield from by_home("pairs", pair_rows(partition, decided, parts), decided.a)
    if rules := partition.job.rules:
        yield from by_home("conflicts", conflict_rows(partition, conflicts), conflicts.a)
        yield (
            "rules",
            tally_rules(decided.rule, decided.linked, decided.probability, conflicts.rule, len(rules)),
        )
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
    owners = (blocks >> 32) % count
    for k, rows in enumerate(scatter(by_block, owners, count)):
        yield f"blocks {k}", rows
    if partition.job.household:
        yield "households", members_links(partition, decided)
    yield "block columns", weights.blocks
    between_groups = by_place(cuts.kept, partition.records).places_among(pairs)
    parted = cuts.dropped_for_each * pairs.probability[between_groups[between_groups >= 0]].sum()
    missed = (
        decided.probability[~decided.linked].sum()
        + decision.unlisted_matches
        + max(weights.other_matches, parted)  # the parted pairs are no candidates either
    )
    sums = {
        "links": int(decided.linked.sum()),
        "expected_false_links": float((1 - decided.probability[decided.linked]).sum()),
        "expected_missed_links": float(missed),
    }
    fates = _fates(partition, decided, 0), _fates(partition, decided, 1)
    for home, news in enumerate(News(partition.records.numbers, {"fates": fates}).by_home(setting)):
        yield f"news {home}", news
    yield "summary", (sums, weights.tallies)


def _fates(partition: Partition, decided: Decided, side: int) -> Array:
    fates = np.zeros(partition.records.sizes[side], np.uint8)
    fates[decided.of(side)[decided.gain > 0]] = Fate.lost_to_rival
    fates[decided.of(side)[decided.rule != NO_RULE]] = Fate.ruled_out
    fates[decided.of(side)[decided.linked]] = Fate.linked
    return fates
