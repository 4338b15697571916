"""The stages in their order, for any size of job, on threads or a cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset, method_of
from fastlink.engine.resources import before_work
from fastlink.engine.scheduler import Scheduler
from fastlink.engine.stages.blocks import block, warn_of_keyless
from fastlink.engine.stages.decide import Round, weigh_and_decide
from fastlink.engine.stages.duplicates import count_duplicates
from fastlink.engine.stages.fit import fit
from fastlink.engine.stages.lost import estimate_loss
from fastlink.engine.stages.plan import plan_pass
from fastlink.engine.stages.profile import profile_files, with_offsets
from fastlink.engine.stages.read import Streamed, cut_by_id
from fastlink.engine.stages.results import collect
from fastlink.engine.stages.search import search
from fastlink.engine.stages.verdicts import apply_verdicts
from fastlink.fields.pairs import Sides
from fastlink.job.journal import Journal
from fastlink.job.settings import Job
from fastlink.read.verdicts import Lists
from fastlink.run.finished import Findings
from fastlink.run.tables import Fate


def prepare(job: Job, files: Sequence[Streamed], scheduler: Scheduler, journal: Journal) -> Dataset:
    with journal.stage("read"):
        ordered = cut_by_id(job, files, scheduler)
    before_work.get()()
    with journal.stage("fields"):
        return profile_files(job, ordered, scheduler, journal)


def link(dataset: Dataset, lists: Lists) -> Findings:
    dataset, fates, clerks_links = apply_verdicts(lists, dataset)
    rounds: list[Round] = []
    for rules in method_of(dataset.job).rounds(dataset.job.block or ()):
        free = _still_free(dataset.job, fates)
        searched = search(dataset, rules, free, fates)
        fitted = fit(dataset, searched, free, rounds[-1].fit if rounds else None)
        if fitted and (offsets := dataset.scheduler.get(fitted).offsets):  # the links correct the profile
            dataset = with_offsets(dataset, offsets)
            searched = search(dataset, rules, free, fates)
            fitted = fit(dataset, searched, free)
        rounds.append(weigh_and_decide(dataset, searched, fitted, fates))
    warn_of_keyless(dataset, fates)
    return collect(dataset, rounds, clerks_links, fates, estimate_loss(dataset, rounds[-1].fit, fates))


def plan(dataset: Dataset) -> list[tuple[dict[str, Any], float]]:
    free, fates = dataset.by_record(True, np.bool_), dataset.by_record(0, np.uint8)
    planned = [plan_pass(dataset, block(dataset, rule, free, fates)) for rule in dataset.job.block or ()]
    warn_of_keyless(dataset, fates)
    count_duplicates(dataset, fates, links=0)
    return planned


def _still_free(job: Job, fates: Sides) -> Sides:
    used_up = () if method_of(job).learns_from_verdicts else job.relation.exclusive
    a, b = (
        own < Fate.excluded if side in used_up else own != Fate.excluded for side, own in enumerate(fates)
    )
    return a, b
