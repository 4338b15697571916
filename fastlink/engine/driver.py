"""The stages in their order, for any size of job, on threads or a cluster."""

from collections.abc import Sequence
from typing import Any

from fastlink.engine.dataset import Dataset, count_fates, method_of, raise_fates
from fastlink.engine.resources import before_work
from fastlink.engine.scheduler import Scheduler
from fastlink.engine.stages.blocks import warn_of_keyless
from fastlink.engine.stages.decide import Round, weigh_and_decide
from fastlink.engine.stages.duplicates import count_duplicates
from fastlink.engine.stages.fit import fit
from fastlink.engine.stages.plan import plan_pass
from fastlink.engine.stages.profile import profile_files, with_offsets
from fastlink.engine.stages.read import Streamed, cut_by_id
from fastlink.engine.stages.results import Results, collect
from fastlink.engine.stages.search import search
from fastlink.engine.stages.verdicts import apply_verdicts
from fastlink.job.journal import Journal
from fastlink.job.settings import Job
from fastlink.read.verdicts import Lists


def prepare(job: Job, files: Sequence[Streamed], scheduler: Scheduler, journal: Journal) -> Dataset:
    with journal.stage("read"):
        ordered = cut_by_id(job, files, scheduler)
    before_work.get()()
    with journal.stage("fields"):
        return profile_files(job, ordered, scheduler, journal)


def link(dataset: Dataset, lists: Lists) -> Results:
    dataset, fates, clerks_links = apply_verdicts(lists, dataset)
    rounds: list[Round] = []
    for rules in method_of(dataset.job).rounds(dataset.job.block or ()):
        searched = search(dataset, rules, fates)
        fitted = fit(dataset, searched, rounds[-1].fit if rounds else None)
        if fitted and (offsets := dataset.scheduler.get(fitted).offsets):  # the links correct the profile
            dataset = with_offsets(dataset, offsets)
            searched = search(dataset, rules, fates)
            fitted = fit(dataset, searched)
        rounds.append(weigh_and_decide(dataset, searched, fitted))
        fates = rounds[-1].fates
    results = collect(dataset, rounds, clerks_links)
    if len(lists.verdicts):
        results.tables["verdicts"] = [
            dataset.scheduler.keep("verdicts", lists.verdicts.drop_columns("place"))
        ]
    return results


def plan(dataset: Dataset) -> list[tuple[dict[str, Any], float]]:
    """Each pass's description, and the seconds that it would take one thread."""
    fates, planned = raise_fates(dataset, None, [[] for _ in dataset.homes]), []
    for rule in dataset.job.block or ():
        described, seconds, fates = plan_pass(dataset, rule, fates)
        planned.append((described, seconds))
    counts = count_fates(dataset, fates)
    warn_of_keyless(dataset, counts)
    count_duplicates(dataset, fates, counts, links=0)
    return planned
