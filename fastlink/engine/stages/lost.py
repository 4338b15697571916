"""The matches that no pass reached: a sample of A's unlinked records is searched for among all of B's."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastlink.engine.dataset import Dataset, Setting, method_of
from fastlink.engine.scheduler import Stage
from fastlink.engine.shuffle import NOWHERE, Piece, Route, deal, join
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition
from fastlink.fields.records import Records
from fastlink.job.relations import ONE_TO_ONE
from fastlink.job.settings import Job, spell
from fastlink.model.constants import NOTABLE_SHARE
from fastlink.model.fieldwise.trust import can_probe
from fastlink.model.method import Fit, Strata
from fastlink.read.partitions import count_partitions
from fastlink.run.tables import Fate
from fastlink.search.automatic import further_pass, pair_budget
from fastlink.search.batches import batches
from fastlink.search.candidates import Found
from fastlink.search.passes import make_pass
from fastlink.search.rough import exclusion, plain_sweep
from fastlink.search.scoring import longest_side
from fastlink.search.sweep import sweep_batches
from fastlink_kernels.jit import Array

_FEWEST_PROBED, _MOST_PROBED = 200, 1000


@dataclass(frozen=True)
class Loss:
    matches: float
    advice: str = ""
    probed: int = 0


def estimate_loss(dataset: Dataset, fit: Fit | None, fates: Stage[Sides], counts: Array) -> float | None:
    """None if it cannot be told. A large loss gets a warning that names a further pass.

    `counts` are those of the `fates`.
    """
    job, journal = dataset.job, dataset.journal
    if () in (job.block or ()):
        return 0.0
    if not (
        fit and method_of(job).weigh_lost and can_probe(fit.described, dataset.profile.totals[1], journal)
    ):
        return None
    with journal.stage("probe"):
        loss = _probe(dataset, fit, fates, counts)
    if loss.matches > max(10, NOTABLE_SHARE * counts[0, Fate.linked]):
        bound = "at least" if job.automatic_passes else "about"
        wider = "A higher --max-pairs would widen all passes." if job.automatic_passes else ""
        cure = f"{loss.advice} {wider}".strip() or "Leave out --block, to have passes chosen."
        journal.warn(
            "lost_to_blocking", f"{bound} {loss.matches:,.0f} matches were in no pass's blocks.", cure
        )
    return loss.matches


def _sought_fates(job: Job) -> Array:
    """[side, fate]: whether a record with it could be in a lost match."""
    sought = np.zeros((2, len(Fate)), np.bool_)
    sought[:, Fate.no_key : Fate.excluded] = True
    sought[1, Fate.linked] = job.relation.exclusive == (0,)
    return sought


def _probe(dataset: Dataset, fit: Fit, fates: Stage[Sides], counts: Array) -> Loss:
    scheduler, job = dataset.scheduler, dataset.job
    unlinked, others = (counts * _sought_fates(job)).sum(axis=1).tolist()
    if job.relation.one_file:  # its heads are dealt into two halves
        others = unlinked // 2
    if not unlinked or not others:
        return Loss(0.0)
    # After automatic passes it finds only a lower bound, which is not worth more than a few of them.
    affordable = pair_budget(dataset.profile) / 3 / others if job.automatic_passes else np.inf
    wanted = float(np.clip(affordable, _FEWEST_PROBED, _MOST_PROBED))
    count, setting = count_partitions(4 * others), dataset.stored_setting
    share = wanted / (others if job.relation.one_file else unlinked)
    pieces = scheduler.map("split", _split, dataset.homes, fates, setting=setting, share=share, count=count)
    probes = scheduler.map(
        "probe", _lost, pieces.dealt(count), probed=pieces.part(count), model=fit.model, setting=setting
    )
    losses = list(scheduler.values(probes))
    advice = max(losses, key=lambda loss: loss.matches).advice
    return Loss(sum(loss.matches for loss in losses) * unlinked / max(losses[0].probed, 1), advice)


def _split(
    records: Records, fates: Sides, setting: Setting, share: float, count: int
) -> Iterator[tuple[int, Piece]]:
    """A piece of the other records for each of `count` partitions, and last one of those that are probed."""
    a, b = (
        sought[of_side] for sought, of_side in zip(_sought_fates(setting.profile.job), fates, strict=True)
    )
    if records.relation.one_file:
        in_first_half = records.keys[0] % 2 == 0
        a, b = a & in_first_half, a & ~in_first_half
    destinations = records.relation.sides(lambda side: np.full(records.sizes[side], NOWHERE, np.int32))
    destinations[0][a & (records.keys[0] <= share * 2.0**64)] = count
    destinations[1][b] = records.numbers[1][b] % count
    yield from enumerate(deal(records, Route((a, b), destinations), count + 1, with_ids=False))


def _lost(others: list[Piece], probed: list[Piece], model: object, setting: Setting) -> Loss:
    records, route = join([*probed, *others], setting.profile)
    partition = Partition.of(setting.profile, records, route.free)
    if not all(present.any() for present in partition.present):
        return Loss(0.0, "", int(partition.present[0].sum()))
    method, plain = method_of(partition.job), plain_sweep(partition)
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
        f"A further pass, --block '{spell(further[0])}', would reach about {further[1]:.0%} of them."
        if further
        else ""
    )
    return Loss(float(probability.sum()), advice, int(partition.present[0].sum()))
