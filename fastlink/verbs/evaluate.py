"""Score a run against all known pairs, or against a sample that clerks have judged."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.fields.pairs import Pairs
from fastlink.job.checks import Options
from fastlink.job.options import Input
from fastlink.quality.chance import by_formula, by_permutation
from fastlink.quality.otfs import best_threshold
from fastlink.quality.reach import count_reached
from fastlink.quality.scores import find_links, score_clusters, score_households, score_links, score_people
from fastlink.quality.truth import as_pairs, read_truth, true_pairs
from fastlink.run.finished import Run
from fastlink.run.outcome import GivenRun, Outcome, linked_run
from fastlink.run.reopen import Originals, find_inputs, reopen
from fastlink.run.tables import HOUSEHOLDS
from fastlink.verbs.call import opened
from fastlink.verbs.reidentify.attack import MISSING_VALUE
from fastlink.verbs.returns import Scores
from fastlink_kernels.jit import Array


def evaluate(
    run: GivenRun,
    truth: Input = None,
    *,
    audit: Input | Sequence[Input] = None,
    a: Input = None,
    b: Input = None,
    encoding: str = "utf-8",
    memory: int | str | None = None,
) -> Scores:
    """Precision, recall and F against `truth`, a file or table of `id_a`, `id_b`.

    A true pair that blocking split counts as missed, and one with an excluded record does not count.
    `blocking_recall` is the share that was compared. It needs the run's inputs, which `a` and `b` pass again
    if they moved; without them it is None.

    An unblocked `beta` run also gets the paper's yardstick `otfs`, and the ratios `lambda` to it (39).
    A run of `reidentify` gets, in place of these, the `chance` of as many correct links by luck. One of
    `dedupe` is scored on the pairs within its clusters, and by `b_cubed`; its truth may be `id`, `cluster`.
    So is one of `resolve`, whose truth may have a `source` too.
    A truth of `household_a`, `household_b` scores the links between households.

    In place of `truth`, `audit` takes the filled sheets of `review(audit=N)`, and gives estimates of the
    same measures with their 95% `intervals`.
    """
    if (truth is None) == (audit is None):
        raise OptionError(
            "evaluate needs either a table of the true pairs or --audit SHEET. Give one of them."
        )
    encoding, run = Options({"encoding": encoding}).encodings()[0], opened(run, a, b, memory)
    if audit is not None:
        from fastlink.quality.audit import audited  # scipy is slow to import, and the demo needs none of it
        from fastlink.quality.register_audit import audited_register

        if run.summary["verb"] == "resolve":
            return cast(Scores, audited_register(run, audit, encoding))
        return cast(Scores, audited(Outcome.of(linked_run(run, "an audit")), audit, encoding))
    return cast(Scores, _against_truth(run, truth, encoding, a, b))


def _against_truth(run: Run, truth: Input, encoding: str, a: Input, b: Input) -> dict[str, Any]:
    verb = run.summary["verb"]
    rest = read_truth(truth, encoding, by_source=verb == "resolve")
    pieces = chain([first := next(rest)], rest)
    if verb == "resolve":
        return score_people(run.people, pa.concat_tables(pieces))
    if HOUSEHOLDS[0] in first.column_names:
        if "household" not in run.job:
            raise OptionError("the truth is of households, and this run has none. Link with --household.")
        return score_households(run.households, pa.concat_tables(pieces), verb == "dedupe")
    outcome = Outcome.of(run)
    if verb == "dedupe":
        return score_clusters(outcome.clusters, as_pairs(true_pairs(pieces, outcome.ids[:1])))
    true = true_pairs(pieces, outcome.ids, [~outcome.in_scope(side) for side in (0, 1)])
    links, correct, by_pass = find_links(outcome, true)
    scores = score_links(correct, links, len(true))
    if verb == "reidentify":
        return scores | {
            "chance": _chance(outcome, as_pairs(true), correct),
            "caution": run.summary["caution"],
        }
    if not len(true) or any(given is None for given in find_inputs(run, a, b).values()):
        return scores | {"blocking_recall": None}
    originals = reopen(run, a, b)
    reached = int(by_pass.sum()) + count_reached(outcome, originals, true[~by_pass])
    return scores | {"blocking_recall": reached / len(true)} | _yardstick(outcome, originals, true, scores)


def _places(outcome: Outcome, side: int, records: Array, ids: pa.Array) -> Array:
    """Where these records stand among the ids; -1 if they do not."""
    places = np.full(len(outcome.ids[side]), -1)
    places[outcome.numbers(side, ids)] = np.arange(len(ids))
    return places[records]


def _chance(outcome: Outcome, true: Pairs, hits: int) -> dict[str, Any]:
    """Of the true pairs whose record of A has a link. Incomplete records were never in the draw."""
    run, links = outcome.run, outcome.run.links
    spare_a, spare_b = (
        left.filter(pc.field("reason") != MISSING_VALUE)["id"] for left in (run.unlinked_a, run.unlinked_b)
    )
    drawn_b = pa.concat_arrays(links["id_b"].chunks + spare_b.chunks).unique()
    pairs = Pairs(_places(outcome, 0, true.a, links["id_a"]), _places(outcome, 1, true.b, drawn_b))
    pairs = pairs[(pairs.a >= 0) & (pairs.b >= 0)]
    sizes = {len(links) + len(spare_a), len(drawn_b), len(np.unique(pairs.a)), len(np.unique(pairs.b))}
    if sizes == {len(pairs)}:
        return by_formula(hits, len(pairs))
    return by_permutation(np.asarray(pc.index_in(links["id_b"], drawn_b))[pairs.a], pairs.b, len(drawn_b))


def _yardstick(outcome: Outcome, originals: Originals, true: Array, scores: dict[str, Any]) -> dict[str, Any]:
    """It compares all pairs, so a run that has one is small enough to be held whole."""
    run = outcome.run
    functions_lost = any("distance" in table for table in run.job.get("field", [])) and not run._call
    if originals.job.method.grades_fields or originals.job.block != ((),) or functions_lost:
        return {}
    inputs, pairs = originals.sample if originals.small else originals.sample_with(None), as_pairs(true)
    true_a, true_b = (_places(outcome, side, pairs.of(side), inputs.texts[side].ids) for side in (0, 1))
    otfs = best_threshold(inputs.partition, true_a, true_b)
    ratios = {
        name: scores[name] / best if best and scores[name] is not None else None
        for name, best in otfs.items()
    }
    return {"otfs": otfs, "lambda": ratios}
