"""The decision: a provisional link stands unless it is contested, and then a solver decides."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from fastlink.decide.evolution import solve_by_evolution
from fastlink.fields.pairs import spans
from fastlink.fields.rules import NO_RULE
from fastlink.job.settings import Job
from fastlink.job.threads import parallel_map
from fastlink.model.method import Weighed
from fastlink_kernels.assignment import best_matching
from fastlink_kernels.graph import components
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array

_PAIRS_AT_ONCE = {"exact": 200_000, "evolution": 4_000}
_JITTER = 1e-9  # breaks ties by the records' hashes; the order of the ids might carry the truth
_LEAN = 1e-6  # of tied pairs, towards the one whose other record is less likely to be taken
_BREAK_EVEN = 1e-12  # rules (30) and (32) link a pair whose gain is exactly zero
_IN_THE_RUNNING = 0.1  # of the likeliest tied pair's probability; below it, a record is taken elsewhere
_ASKED = 1000.0  # the gain of a link that a rule asks for, which outweighs all of its rivals'
DECIDERS = ("model", "solver", "clerk", "rule")
BY_MODEL, BY_SOLVER, BY_CLERK, BY_RULE = range(4)


@dataclass(frozen=True)
class Decided(Weighed):
    tied: Array
    gain: Array
    decided_by: Array  # a place in DECIDERS
    linked: Array
    rule: Array  # the number of the one that made the link, or refused what would have been one


def gains_of(probability: Array, job: Job) -> Array:
    """How much each link would lower the expected cost: (31), (32)."""
    false_cost, missed_cost = np.array(job.costs or (1, 1)) / sum(job.costs or (1, 1))
    return missed_cost * probability - false_cost * (1 - probability) + _BREAK_EVEN


def decide_links(
    candidates: Weighed,
    keys: tuple[Array, Array],
    job: Job,
    summed_log_odds: bool,
    asked: Array | int = NO_RULE,
    broken: Array | int = NO_RULE,
) -> Decided:
    """`asked` has the --always that asks for each candidate, and `broken` the --never that it breaks."""
    tied, pooled = pool_ties(candidates, job.relation.exclusive)
    if summed_log_odds and job.costs is None:
        gains = candidates.weight + _BREAK_EVEN  # (30), (36)
    else:
        # The paper's probabilities ignore the one-to-one rule, so tied ones are not shares of a whole.
        gains = gains_of(candidates.probability if summed_log_odds else pooled, job)
        gains -= _LEAN * (pooled - candidates.probability)
    gains = np.where(asked != NO_RULE, _ASKED + gains, gains)
    is_refused = (broken != NO_RULE) & (gains > 0)
    gains[is_refused] = -np.inf
    linked = gains > 0
    contested = _contested(candidates, linked, job.relation.exclusive)
    if job.evolution.loss is not None:  # a nonlinear loss may want any candidate, or none
        contested[:] = True

    disputed = np.flatnonzero(contested)
    pairs = candidates[disputed]
    keys_of_pairs = _pair_keys(pairs, keys)
    if 1 not in job.relation.exclusive:  # a record of B that is never used up is as good as a new one
        pairs = replace(pairs, b=np.arange(len(pairs)))
    groups = components(pairs.a, pairs.b) if job.solver == "exact" else pairs.group
    order = np.argsort(groups, kind="stable")
    disputed = disputed[order]
    starts = np.append(np.flatnonzero(np.diff(groups[order], prepend=-1)), len(disputed))
    work = [starts[span.start : span.stop + 1] for span in spans(np.diff(starts), _PAIRS_AT_ONCE[job.solver])]
    task = partial(_solve, pairs[order], gains[disputed], keys_of_pairs[order], job)
    linked[disputed] = np.concatenate([linked[:0], *parallel_map(task, work)])
    rule = np.select([is_refused, linked], [broken, asked], NO_RULE)
    decided_by = np.select([rule != NO_RULE, contested], [BY_RULE, BY_SOLVER], BY_MODEL)
    return Decided(**vars(candidates), tied=tied, gain=gains, decided_by=decided_by, linked=linked, rule=rule)


def _pair_keys(pairs: Weighed, keys: tuple[Array, Array]) -> Array:
    return (keys[0][pairs.a] ^ keys[1][pairs.b]) * GOLDEN


def _contested(candidates: Weighed, provisional: Array, sides: Sequence[int]) -> Array:
    """The provisional links that break constraint (34) or (35)."""
    claims = [np.bincount(records, provisional)[records] for records in map(candidates.of, sides)]
    return provisional & (np.max(claims, axis=0) > 1)


def _solve(pairs: Weighed, gains: Array, keys: Array, job: Job, starts: Array) -> Array:
    """Decide the groups that begin at `starts`, whose last entry ends them."""
    if job.solver == "exact":
        run = slice(starts[0], starts[-1])
        return solve_exactly(pairs.a[run], pairs.b[run], gains[run] * (1 + _JITTER * (keys[run] / 2.0**64)))
    groups = [slice(*ends) for ends in pairwise(starts)]
    return np.concatenate(
        [solve_by_evolution(pairs[group], gains[group], keys[group].min(), job.evolution) for group in groups]
    )


def pool_ties(candidates: Weighed, sides: Sequence[int]) -> tuple[Array, Array]:
    """Which pairs share their weight and their record of a side with another, and each such set's sum."""
    tied, pooled = np.zeros(len(candidates), np.bool_), candidates.probability.copy()
    for records in map(candidates.of, sides):
        rivals = np.flatnonzero((np.bincount(records)[records] > 1) & (candidates.weight > 0))
        if not len(rivals):
            continue
        rivals = rivals[np.lexsort((candidates.weight[rivals], records[rivals]))]
        weights, probability = candidates.weight[rivals], candidates.probability[rivals]
        first = np.concatenate([[True], (np.diff(records[rivals]) != 0) | (np.diff(weights) > 1e-9)])
        sets = np.cumsum(first) - 1
        running = (
            probability >= _IN_THE_RUNNING * np.maximum.reduceat(probability, np.flatnonzero(first))[sets]
        )
        shared = running & (np.bincount(sets, running)[sets] > 1)
        tied[rivals[shared]] = True
        summed = np.bincount(sets, probability * running)[sets].clip(max=1)
        pooled[rivals[shared]] = np.maximum(pooled[rivals], summed)[shared]
    return tied, pooled


def solve_exactly(a: Array, b: Array, gains: Array) -> Array:
    """Which of the pairs (a, b) to link. A pair without a positive gain never is."""
    order = np.argsort(a, kind="stable")
    rows, columns = (np.unique(records[order], return_inverse=True)[1] for records in (a, b))
    chosen = np.empty(len(gains), np.bool_)
    chosen[order] = best_matching(rows, columns, gains[order])
    return chosen
