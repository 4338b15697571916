"""The matches that no pass reached: a sample of A's unlinked records is searched for among all of B's."""

from dataclasses import dataclass, replace

import numpy as np

from fastlink.engine.dataset import NOWHERE, Dataset, method_of
from fastlink.fields.pairs import NO_PAIRS, Sides
from fastlink.fields.partition import Partition
from fastlink.job.settings import ONE_TO_ONE, spell
from fastlink.model.constants import NOTABLE_SHARE
from fastlink.model.fieldwise.trust import can_probe
from fastlink.model.method import Fit, Strata
from fastlink.read.partitions import count_partitions
from fastlink.run.tables import Fate
from fastlink.search.automatic import further_pass, pair_budget
from fastlink.search.batches import batches
from fastlink.search.candidates import Found
from fastlink.search.passes import make_pass
from fastlink.search.rough import exclusion, prepared
from fastlink.search.scoring import longest_side
from fastlink.search.sweep import sweep_batches

_FEWEST_PROBED, _MOST_PROBED = 200, 1000


@dataclass(frozen=True)
class Loss:
    matches: float
    advice: str = ""


def estimate_loss(dataset: Dataset, fit: Fit | None, fates: Sides) -> float | None:
    """None if it cannot be told. A large loss gets a warning that names a further pass."""
    job, journal = dataset.job, dataset.journal
    if () in (job.block or ()):
        return 0.0
    if not (fit and method_of(job).weigh_lost and can_probe(fit.described, len(fates[1]), journal)):
        return None
    with journal.stage("probe"):
        loss = _probe(dataset, fit, fates)
    if loss.matches > max(10, NOTABLE_SHARE * np.count_nonzero(fates[0] == Fate.linked)):
        bound, wider = (
            ("at least", " A higher --max-pairs would widen all passes.")
            if job.automatic_passes
            else ("about", "")
        )
        journal.warn(f"{bound} {loss.matches:,.0f} matches were in no pass's blocks.{loss.advice}{wider}")
    return loss.matches


def _probe(dataset: Dataset, fit: Fit, fates: Sides) -> Loss:
    job, rng, scale = dataset.job, np.random.default_rng(dataset.job.seed), 1.0
    a, b = ((own > Fate.no_values) & (own != Fate.excluded) for own in fates)
    a &= fates[0] != Fate.linked
    if job.relation.one_file:  # its heads are dealt into two halves, across which half of their pairs lie
        half, scale = rng.random(len(a), np.float32) < 0.5, 2.0
        a, b = a & half, a & ~half
    elif 1 in job.relation.exclusive:
        b &= fates[1] != Fate.linked
    unlinked, others = np.flatnonzero(a), np.flatnonzero(b)
    if not len(unlinked) or not len(others):
        return Loss(0.0)
    # After automatic passes it finds only a lower bound, which is not worth more than a few of them.
    affordable = pair_budget(dataset.profile) / 3 / len(others) if job.automatic_passes else np.inf
    probed = rng.permutation(unlinked)[: int(np.clip(affordable, _FEWEST_PROBED, _MOST_PROBED))]
    count = count_partitions(4 * len(others))
    destinations = job.relation.sides(lambda side: np.full(len(fates[side]), NOWHERE, np.int16))
    destinations[0][probed], destinations[1][others] = count, np.arange(len(others)) % count
    *pieces, sample = replace(dataset, with_ids=False).split((a, b), destinations, count + 1)
    partitions = replace(dataset, forbidden=NO_PAIRS, required=NO_PAIRS).join(
        [[*sample, *own] for own in pieces]
    )
    losses = list(
        dataset.scheduler.values(dataset.scheduler.map("probe", _lost, partitions, model=fit.model))
    )
    advice = max(losses, key=lambda loss: loss.matches).advice
    return Loss(sum(loss.matches for loss in losses) * scale * len(unlinked) / len(probed), advice)


def _lost(partition: Partition, model: object) -> Loss:
    method, plain = method_of(partition.job), prepared(partition)[1]
    assert method.weigh_lost
    everywhere = make_pass(
        (), [], partition.present, partition.relation if partition.relation.exclusive else ONE_TO_ONE
    )
    everyone = replace(partition, present=partition.filled)
    sweep = replace(
        plain,
        shortlist=replace(plain.shortlist, least=0.0),
        bonuses=(*plain.bonuses, *(exclusion(partition, rule) for rule in partition.job.block or ())),
    )
    swept = sweep_batches(sweep, batches(everywhere, longest_side(partition.compared)))
    nowhere = np.zeros(len(swept.kept), np.int64)
    candidates = method.grade(partition, Found(**vars(swept.kept), found_by=nowhere, block=nowhere))
    probability = method.weigh_lost(model, partition, candidates, Strata.of_blocks(everywhere))
    lost = candidates[probability > 0.5]
    further = further_pass(everyone, lost) if len(lost) else None
    advice = (
        f" A further pass, --block '{spell(further[0])}', would reach about {further[1]:.0%} of them."
        if further
        else ""
    )
    return Loss(float(probability.sum()), advice)
