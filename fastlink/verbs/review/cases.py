"""Which records a sheet shows, and with which candidates."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastlink.quality.strata import draw
from fastlink.run.excerpt import excerpt, with_rivals
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import NO_IDS, Ids, Inputs, Originals
from fastlink.verbs.review.nearest import nearest, nominees
from fastlink_kernels.jit import Array

MOST_CANDIDATES = 5
LEAST_DOUBT = 1e-3  # a record with fewer expected errors is not worth a clerk's time


@dataclass(frozen=True)
class Question:
    """Which of these candidates, if any, is the same person as the record?"""

    record: int
    candidates: dict[int, str]  # in the order shown, each with the engine's opinion; blank in an audit
    doubt: float  # the errors that its verdict is expected to mend


@dataclass(frozen=True)
class Cases:
    """Questions, with the excerpt of the run by which their records are numbered."""

    outcome: Outcome
    inputs: Inputs
    side: int
    questions: list[Question]


def doubtful_cases(whole: Outcome, originals: Originals, doubt: Array, most: int) -> Cases:
    """`doubt` is that of each record of the cases' file."""
    side = whole.case_side
    asked = (
        _most_doubtful_pairs(whole, most) if whole.one_file else _most_doubtful_records(whole, doubt, most)
    )
    outcome, inputs = excerpt(originals, asked if whole.one_file else with_rivals(whole.run, asked))
    pairs, ids, taken_by = outcome.pairs, inputs.texts[side].ids, outcome.partners(1 - side)

    def opinion(pair: int) -> str:
        holder = taken_by[pairs.of(1 - side)[pair]]
        state = "linked" if pairs.linked[pair] else "not linked"
        if holder >= 0 and 1 - side in outcome.single and not pairs.linked[pair]:
            state = f"linked to {ids[holder].as_py()}"
        return f"{pairs.probability[pair]:.1%}, {state}"

    def question(record: int, its_pairs: list[int], errors: float) -> Question:
        shown = {int(pairs.of(1 - side)[pair]): opinion(pair) for pair in its_pairs[:MOST_CANDIDATES]}
        return Question(record, shown, float(errors))

    if outcome.one_file:  # several candidates may be right, so each is a question of its own
        doubt = np.where(pairs.linked, 1 - pairs.probability, pairs.probability)
        questions = [
            question(int(pairs.a[pair]), [pair], doubt[pair]) for pair in _most_doubtful(doubt, most)
        ]
    else:
        doubt = doubt[whole.numbers(side, ids)]
        kept = _kept_pairs(outcome, side, _most_doubtful(doubt, most))
        questions = [question(record, its_pairs, doubt[record]) for record, its_pairs in kept.items()]
    return Cases(outcome, inputs, side, questions)


def _most_doubtful_records(whole: Outcome, doubt: Array, most: int) -> Ids:
    """With all that tie for the last place, which goes by the order of the ids."""
    side, least = whole.case_side, np.sort(doubt[doubt >= LEAST_DOUBT])[-most:].min(initial=np.inf)
    ids = whole.ids_of(side, doubt >= least)
    return (NO_IDS, ids) if side else (ids, NO_IDS)


def _most_doubtful_pairs(whole: Outcome, most: int) -> Ids:
    ids, doubt = [NO_IDS, NO_IDS], np.zeros(0)
    for name in ("links", "candidates"):
        for piece in whole.run._pieces(name):
            probability = piece["probability"].to_numpy()
            doubt = np.append(doubt, 1 - probability if name == "links" else probability)
            kept = _most_doubtful(doubt, most)
            ids = [
                pa.concat_arrays([so_far, *piece[f"id_{k}"].chunks]).take(kept)
                for so_far, k in zip(ids, "ab", strict=True)
            ]
            doubt = doubt[kept]
    return ids[0], ids[1]


def _most_doubtful(doubt: Array, most: int) -> Array:
    return np.argsort(-doubt, kind="stable")[: min(most, int((doubt >= LEAST_DOUBT).sum()))]


def audit_cases(whole: Outcome, originals: Originals, doubt: Array, count: int, seed: int) -> Cases:
    """All cases have as many candidates, in random order, so none betrays whether it is linked."""
    side, drawn = whole.case_side, draw(whole, doubt, count, seed)
    others = NO_IDS if originals.small else nominees(whole, originals, drawn, MOST_CANDIDATES)
    asked = with_rivals(whole.run, (NO_IDS, drawn) if side else (drawn, NO_IDS))
    a, b = (of_side if k == side else pa.concat_arrays([of_side, others]) for k, of_side in enumerate(asked))
    outcome, inputs = excerpt(originals, (a, b))
    records, doubts = outcome.numbers(side, drawn), iter(doubt[whole.numbers(side, drawn)].tolist())
    closest = nearest(whole, inputs, records, MOST_CANDIDATES)
    rng, questions = np.random.default_rng(seed), []
    for record, its_pairs in _kept_pairs(outcome, side, records).items():
        kept = outcome.pairs.of(1 - side)[its_pairs[: MOST_CANDIDATES // 2]].tolist()
        shown = list(dict.fromkeys([*kept, *closest[record]]))[:MOST_CANDIDATES]
        blind = dict.fromkeys(rng.permutation(shown).tolist(), "")
        questions.append(Question(record, blind, next(doubts)))
    return Cases(outcome, inputs, side, questions)


def _kept_pairs(outcome: Outcome, side: int, records: Array) -> dict[int, list[int]]:
    """Each record's link first, then its rivals from the likeliest down."""
    pairs = outcome.pairs
    wanted = np.flatnonzero(np.isin(pairs.of(side), records))
    found: dict[int, list[int]] = {record: [] for record in records.tolist()}
    for pair in wanted[np.lexsort((-pairs.probability[wanted], ~pairs.linked[wanted]))].tolist():
        found[int(pairs.of(side)[pair])].append(pair)
    return found
