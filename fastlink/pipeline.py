"""The stages from blocking to the decision, for any method, solver and scheduler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fastlink.blocking.passes import Pass
from fastlink.decide.links import Decided, decide
from fastlink.job.settings import Rule, spell
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.beta.method import Beta
from fastlink.model.method import Method, Weighed
from fastlink.scheduler import Scheduler

_METHODS: dict[str, Callable[[Linkage, Scheduler, Journal], Method]] = {"beta": Beta}


@dataclass(frozen=True)
class Round:
    """Passes that were fitted and decided together."""

    passes: list[Pass]
    weighed: Weighed
    decided: Decided


def run_rounds(
    linkage: Linkage, rules: Sequence[Rule], scheduler: Scheduler, journal: Journal
) -> list[Round]:
    with journal.stage("fields"):
        method = _METHODS[linkage.job.method](linkage, scheduler, journal)
    free_a, free_b = (filled.copy() for filled in linkage.filled)
    rounds = []
    for together in method.rounds(rules):
        with journal.stage("blocking"):
            passes = [linkage.blocked(rule, (free_a, free_b)) for rule in together]
        for blocking in passes:
            journal.say(
                f"pass {spell(blocking.rule)}: {blocking.sizes.shape[1]:,} blocks, {blocking.pairs:,} pairs"
            )
        weighed = (
            method.weigh(passes) if any(blocking.pairs for blocking in passes) else Weighed.nothing(passes)
        )
        with journal.stage("decide"):
            decided = decide(
                weighed.candidates, linkage.keys[0], linkage.job, method.summed_log_odds, scheduler
            )
        decided = replace(decided, found_by=decided.found_by + rules.index(together[0]))
        free_a[decided.a[decided.linked]] = free_b[decided.b[decided.linked]] = False
        rounds.append(Round(passes, weighed, decided))
    return rounds
