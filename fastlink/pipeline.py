"""The stages from blocking to the decision, for the records in hand and any method, solver and scheduler."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastlink.blocking.advice import announce, recovering_pass
from fastlink.blocking.automatic import Choices
from fastlink.blocking.pairs import Pairs
from fastlink.blocking.passes import Pass
from fastlink.decide.clusters import Clusters
from fastlink.decide.links import Decided, decide
from fastlink.fields.review import warn_of_repeats
from fastlink.job.settings import Job, Rule, spell
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.beta.method import Beta
from fastlink.model.duplicates.method import Duplicates
from fastlink.model.fieldwise.method import Fieldwise
from fastlink.model.method import Method, Weighed
from fastlink.scheduler import Scheduler
from fastlink_kernels.jit import Array


def fieldwise_for(job: Job) -> type[Fieldwise]:
    return Duplicates if job.within else Fieldwise


def method_for(job: Job) -> type[Method]:
    return Beta if job.method == "beta" else fieldwise_for(job)


@dataclass(frozen=True)
class Loss:
    """The matches that no pass reached."""

    matches: float
    advice: str = ""


@dataclass(frozen=True)
class Round:
    """Passes that were fitted and decided together."""

    passes: list[Pass]
    weighed: Weighed
    decided: Decided
    loss: Loss | None


def prepare(
    linkage: Linkage, rules: Sequence[Rule], scheduler: Scheduler, journal: Journal
) -> tuple[list[Pass], Method]:
    """All that comes before the comparing, with its warnings."""
    with journal.stage("blocking"):
        passes = [linkage.blocked(rule) for rule in rules]
        announce(passes, linkage.present, journal)
    with journal.stage("fields"):
        if rules[0] == (linkage.job.block or rules)[0]:
            warn_of_repeats(linkage.encoded.values(), linkage.present, linkage.job, journal)
        return passes, method_for(linkage.job)(linkage, scheduler, journal)


def run_round(
    linkage: Linkage, rules: Sequence[Rule], probe: bool, scheduler: Scheduler, journal: Journal
) -> Round:
    passes, method = prepare(linkage, rules, scheduler, journal)
    weighed = method.weigh(passes) if any(blocking.pairs for blocking in passes) else Weighed.nothing(passes)
    with journal.stage("decide"):
        if linkage.within:
            decided = Clusters(linkage, weighed.weigh_groups, scheduler).decide(weighed.candidates)
        else:
            decided = decide(weighed.candidates, linkage.keys, linkage.job, method.summed_log_odds, scheduler)
    decided = replace(decided, found_by=decided.found_by + (linkage.job.block or ()).index(rules[0]))
    loss = None
    if probe and weighed.compared:
        links = decided[decided.linked]
        linked = [np.bincount(links.of(side), minlength=len(linkage.records[side])) > 0 for side in (0, 1)]
        with journal.stage("probe"):
            loss = estimate_loss(linkage, method, passes, still_open(linkage.job, linkage.present, linked))
    return Round(passes, weighed, decided, loss)


def still_open(job: Job, present: Sequence[Array], linked: Sequence[Array]) -> tuple[Array, Array]:
    """The records that a lost match could join.

    One file is dealt into two random halves, without its surplus. Half of its pairs lie across them.
    """
    if job.within:
        heads, first_half = (
            present[0] & ~linked[0],
            np.random.default_rng(job.seed).random(len(linked[0]), np.float32) < 0.5,
        )
        return heads & first_half, heads & ~first_half
    a, b = (present[side] & ~(linked[side] & (side in job.exclusive)) for side in (0, 1))
    return a, b


def estimate_loss(
    linkage: Linkage, method: Method, passes: Sequence[Pass], unlinked: tuple[Array, Array]
) -> Loss | None:
    lost = method.probe(passes, unlinked)
    if lost is None:
        return None
    return Loss(lost.matches, _advice(linkage, lost.examples) if len(lost.examples) else "")


def _advice(linkage: Linkage, lost: Pairs) -> str:
    choices = Choices(linkage.files).fitting
    if not choices:
        return ""
    codes = {key: linkage.key_column(key).codes for key in {key for choice in choices for key in choice.rule}}
    agree = {key: (a[lost.a] == b[lost.b]) & (a[lost.a] > 0) for key, (a, b) in codes.items()}
    rule, share = recovering_pass(
        [(choice.rule, choice.pairs) for choice in choices],
        lambda rule: float(np.all([agree[key] for key in rule], axis=0).mean()),
    )
    return f" A further pass, --block '{spell(rule)}', would reach about {share:.0%} of them."
