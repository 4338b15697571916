"""Which records a sheet shows, and with which candidates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.decide.rules import AGAINST_CLERK
from fastlink.quality.strata import draw
from fastlink.read.cells import TEXT
from fastlink.run.excerpt import excerpt, with_rivals
from fastlink.run.finished import Run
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
    """The conflicts come first. `doubt` is that of each record of the cases' file."""
    side, conflicts = whole.case_side, open_conflicts(whole.run, most)
    a, b = _most_doubtful_pairs(whole, most) if whole.one_file else _most_doubtful_records(whole, doubt, most)
    asked = pa.concat_arrays([a, *conflicts["id_a"].chunks]), pa.concat_arrays([b, *conflicts["id_b"].chunks])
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
    urgent = _questions_of_conflicts(outcome, side, conflicts)
    if not outcome.one_file:  # a record is asked about once, with all its candidates
        kept = _kept_pairs(outcome, side, np.array([one.record for one in urgent], np.int64))
        questions += [question(record, its_pairs, doubt[record]) for record, its_pairs in kept.items()]
    return Cases(outcome, inputs, side, _merged(urgent, questions, outcome.one_file)[:most])


def open_conflicts(run: Run, most: int) -> pa.Table:
    """The first of the pairs that a rule asks for in vain, and on which no clerk has spoken."""
    if "conflicts" not in run._tables:
        return pa.schema(dict.fromkeys(("id_a", "id_b", "reason", "rule"), TEXT)).empty_table()
    return run.conflicts.filter(pc.field("reason") != AGAINST_CLERK)[:most]


def conflict_opinion(conflict: Mapping[str, str]) -> str:
    return f"{conflict['rule']}, but: {conflict['reason']}"


def _questions_of_conflicts(outcome: Outcome, side: int, conflicts: pa.Table) -> list[Question]:
    ends = [outcome.numbers(of_side, conflicts[f"id_{'ab'[of_side]}"]).tolist() for of_side in (0, 1)]
    rows = zip(ends[side], ends[1 - side], conflicts.to_pylist(), strict=True)
    return [Question(record, {other: conflict_opinion(conflict)}, 0.0) for record, other, conflict in rows]


def _merged(urgent: list[Question], others: list[Question], by_pair: bool) -> list[Question]:
    """One question for each record, or for each pair, in the order in which they first come."""
    merged: dict[Any, Question] = {}
    for question in (*urgent, *others):
        key = frozenset((question.record, *question.candidates)) if by_pair else question.record
        first = merged.setdefault(key, question)
        further = (
            []
            if by_pair
            else [item for item in question.candidates.items() if item[0] not in first.candidates]
        )
        shown = dict([*first.candidates.items(), *further][:MOST_CANDIDATES])
        merged[key] = Question(first.record, shown, max(first.doubt, question.doubt))
    return list(merged.values())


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
