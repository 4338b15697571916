"""Which records a sheet shows, and with which candidates."""

from dataclasses import dataclass

import numpy as np

from fastlink.clerical.nearest import nearest
from fastlink.finished.outcome import Outcome
from fastlink.finished.reopen import Inputs
from fastlink.quality.strata import draw
from fastlink_kernels.jit import Array

MOST_CANDIDATES = 5
LEAST_DOUBT = 1e-3  # a record with fewer expected errors is not worth a clerk's time


@dataclass(frozen=True)
class Question:
    """Which of these candidates, if any, is the same person as the record?"""

    record: int
    candidates: dict[int, str]  # in the order shown, each with the engine's opinion; blank in an audit
    doubt: float  # the errors that its verdict is expected to mend


def doubtful_cases(outcome: Outcome, most: int) -> list[Question]:
    side, pairs = outcome.case_side, outcome.pairs
    doubt, taken_by = outcome.doubt(side), outcome.partners(1 - side)

    def opinion(pair: int) -> str:
        holder = taken_by[pairs.of(1 - side)[pair]]
        state = "linked" if pairs.linked[pair] else "not linked"
        if holder >= 0 and 1 - side in outcome.single and not pairs.linked[pair]:
            state = f"linked to {outcome.ids[side][holder].as_py()}"
        return f"{pairs.probability[pair]:.1%}, {state}"

    def question(record: int, own: list[int], errors: float) -> Question:
        shown = {int(pairs.of(1 - side)[pair]): opinion(pair) for pair in own[:MOST_CANDIDATES]}
        return Question(record, shown, float(errors))

    if outcome.one_file:  # several candidates may be right, so each is a question of its own
        doubt = np.where(pairs.linked, 1 - pairs.probability, pairs.probability)
        return [question(int(pairs.a[pair]), [pair], doubt[pair]) for pair in _most_doubtful(doubt, most)]
    kept = _kept_pairs(outcome, side, _most_doubtful(doubt, most))
    return [question(record, own, doubt[record]) for record, own in kept.items()]


def _most_doubtful(doubt: Array, most: int) -> Array:
    return np.argsort(-doubt, kind="stable")[: min(most, int((doubt >= LEAST_DOUBT).sum()))]


def audit_cases(outcome: Outcome, inputs: Inputs, count: int, seed: int) -> list[Question]:
    """All cases have as many candidates, in random order, so none betrays whether it is linked."""
    side, records = outcome.case_side, draw(outcome, count, seed)
    closest = nearest(outcome, inputs, side, records, MOST_CANDIDATES)
    rng, doubt, questions = np.random.default_rng(seed), outcome.doubt(side), []
    for record, own in _kept_pairs(outcome, side, records).items():
        kept = outcome.pairs.of(1 - side)[own[: MOST_CANDIDATES // 2]].tolist()
        shown = list(dict.fromkeys([*kept, *closest[record]]))[:MOST_CANDIDATES]
        blind = dict.fromkeys(rng.permutation(shown).tolist(), "")
        questions.append(Question(record, blind, float(doubt[record])))
    return questions


def _kept_pairs(outcome: Outcome, side: int, records: Array) -> dict[int, list[int]]:
    """Each record's link first, then its rivals from the likeliest down."""
    pairs = outcome.pairs
    wanted = np.flatnonzero(np.isin(pairs.of(side), records))
    found: dict[int, list[int]] = {record: [] for record in records.tolist()}
    for pair in wanted[np.lexsort((-pairs.probability[wanted], ~pairs.linked[wanted]))].tolist():
        found[int(pairs.of(side)[pair])].append(pair)
    return found
