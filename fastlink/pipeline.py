"""The stages from blocking to the decision, for any method, solver and scheduler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastlink.blocking.advice import announce, recovering_pass
from fastlink.blocking.automatic import Choices, choose_passes
from fastlink.blocking.passes import Pass
from fastlink.decide.links import Decided, decide
from fastlink.job.settings import Rule, spell
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.beta.method import Beta
from fastlink.model.fieldwise.method import Fieldwise
from fastlink.model.method import Lost, Method, Weighed
from fastlink.scheduler import Scheduler

METHODS: dict[str, Callable[[Linkage, Scheduler, Journal], Method]] = {"fieldwise": Fieldwise, "beta": Beta}
_LARGE_LOSS = 0.0025  # of the links; England's 2021 census allowed that share to be missed


@dataclass(frozen=True)
class Round:
    """Passes that were fitted and decided together."""

    passes: list[Pass]
    weighed: Weighed
    decided: Decided


def with_passes(linkage: Linkage, journal: Journal) -> Linkage:
    """The linkage with its passes chosen, if the job left that open."""
    if linkage.job.block is not None:
        return linkage
    with journal.stage("blocking"):
        rules = choose_passes(
            linkage.compared, linkage.keys, linkage.budget, lambda rule: linkage.blocked(rule).pairs
        )
    return replace(linkage, job=replace(linkage.job, block=rules, chosen=True))


def run_rounds(linkage: Linkage, scheduler: Scheduler, journal: Journal) -> list[Round]:
    rules: Sequence[Rule] = linkage.job.block or ()
    with journal.stage("fields"):
        method = METHODS[linkage.job.method](linkage, scheduler, journal)
    free_a, free_b = (filled.copy() for filled in linkage.filled)
    rounds = []
    for together in method.rounds(rules):
        with journal.stage("blocking"):
            passes = [linkage.blocked(rule, (free_a, free_b)) for rule in together]
            announce(passes, (free_a, free_b), journal)
        weighed = (
            method.weigh(passes) if any(blocking.pairs for blocking in passes) else Weighed.nothing(passes)
        )
        with journal.stage("decide"):
            decided = decide(weighed.candidates, linkage.keys, linkage.job, method.summed_log_odds, scheduler)
        decided = replace(decided, found_by=decided.found_by + rules.index(together[0]))
        free_a[decided.a[decided.linked]] = free_b[decided.b[decided.linked]] = False
        rounds.append(Round(passes, weighed, decided))
        if weighed.lost and weighed.lost.matches > max(10, _LARGE_LOSS * decided.linked.sum()):
            _warn_of_loss(linkage, weighed.lost, journal)
    return rounds


def _warn_of_loss(linkage: Linkage, lost: Lost, journal: Journal) -> None:
    message = f"{'at least' if linkage.job.chosen else 'about'} {lost.matches:,.0f} matches were in no pass's blocks."
    choices = Choices(linkage.compared, linkage.keys, linkage.budget).fitting
    if choices and len(lost.examples):
        keys = {key for choice in choices for key in choice.rule}
        codes = {key: linkage.key_column(key).codes for key in keys}
        agree = {
            key: (a[lost.examples.a] == b[lost.examples.b]) & (a[lost.examples.a] > 0)
            for key, (a, b) in codes.items()
        }
        rule, share = recovering_pass(
            [(choice.rule, choice.pairs) for choice in choices],
            lambda rule: float(np.all([agree[key] for key in rule], axis=0).mean()),
        )
        message += f" A further pass, --block '{spell(rule)}', would reach about {share:.0%} of them."
    journal.warn(message + (" A higher --max-pairs would widen all passes." if linkage.job.chosen else ""))
