"""Score a run against all known pairs, or against a sample that clerks have judged."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.finished.outcome import GivenRun, Outcome, linked_run, run_ids
from fastlink.finished.reopen import find_inputs, reopen
from fastlink.job.options import Input
from fastlink.pairs import Pairs
from fastlink.quality.chance import by_formula, by_permutation
from fastlink.quality.otfs import best_threshold
from fastlink.quality.truth import (
    places,
    read_truth,
    score_clusters,
    score_households,
    score_links,
    score_people,
)
from fastlink.reidentification.attack import MISSING_VALUE
from fastlink.results.run import Run, load
from fastlink.results.tables import HOUSEHOLDS


def evaluate(
    run: GivenRun,
    truth: Input = None,
    *,
    audit: Input | Sequence[Input] = None,
    a: Input = None,
    b: Input = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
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
    if audit is not None:
        from fastlink.quality.audit import audited  # scipy is slow to import, and the demo needs none of it

        run = linked_run(run, "an audit")
        return audited(Outcome(run, run_ids(run)), audit, encoding)
    run = run if isinstance(run, Run) else load(run)
    if run.summary["verb"] == "resolve":
        return score_people(run.people, read_truth(truth, encoding, by_source=True))
    pairs, links = read_truth(truth, encoding), run.links
    if HOUSEHOLDS[0] in pairs.column_names:
        if "household" not in run.job:
            raise OptionError("the truth is of households, and this run has none. Link with --household.")
        return score_households(run.households, pairs, run.summary["verb"] == "dedupe")
    if run.summary["verb"] == "dedupe":
        return score_clusters(run.clusters, pairs)
    for name, left in (("id_a", run.unlinked_a), ("id_b", run.unlinked_b)):
        excluded = left.filter(pc.field("reason") == "excluded")["id"]
        pairs = pairs.filter(pc.invert(pc.is_in(pairs[name], excluded.combine_chunks())))
    # A linked record of A has the number of its link. Several links can share a record of B.
    ids_a, ids_b = run_ids(run)
    row_a, row_b = places(pairs["id_a"], ids_a, "A"), places(pairs["id_b"], ids_b, "B")
    linked = row_a < len(links)
    correct = int((places(links["id_b"], ids_b, "B")[row_a[linked]] == row_b[linked]).sum())
    scores = score_links(correct, len(links), len(pairs))
    if run.summary["verb"] == "reidentify":
        chance = _chance(run, pairs.filter(linked), correct)
        return scores | {"chance": chance, "caution": run.summary["caution"]}
    return scores | _against_inputs(run, pairs, scores, a, b)


def _chance(run: Run, pairs: pa.Table, hits: int) -> dict[str, Any]:
    """`pairs` are the true ones whose record of A has a link. Incomplete records were never in the draw."""
    links = run.links
    spare_a, spare_b = (
        left.filter(pc.field("reason") != MISSING_VALUE)["id"] for left in (run.unlinked_a, run.unlinked_b)
    )
    drawn_b = pa.concat_arrays(links["id_b"].chunks + spare_b.chunks).unique()
    pairs = pairs.filter(pc.is_in(pairs["id_b"], drawn_b)).sort_by(
        [("id_a", "ascending"), ("id_b", "ascending")]
    )
    sizes = {len(links) + len(spare_a), len(drawn_b), *(len(ids.unique()) for ids in pairs.columns)}
    if sizes == {len(pairs)}:
        return by_formula(hits, len(pairs))
    guessed = links["id_b"].take(places(pairs["id_a"], links["id_a"].combine_chunks(), "A"))
    return by_permutation(places(guessed, drawn_b, "B"), places(pairs["id_b"], drawn_b, "B"), len(drawn_b))


def _against_inputs(run: Run, pairs: pa.Table, scores: dict[str, Any], a: Input, b: Input) -> dict[str, Any]:
    if not len(pairs) or any(given is None for given in find_inputs(run, a, b).values()):
        return {"blocking_recall": None}
    inputs = reopen(run, a, b)
    true_a, true_b = (
        places(pairs[f"id_{side}"], records.ids, side.upper())
        for side, records in zip("ab", inputs.texts, strict=True)
    )
    reached = inputs.partition.reaches(Pairs(true_a, true_b))
    figures: dict[str, Any] = {"blocking_recall": float(reached.mean())}
    functions_lost = any("distance" in table for table in run.job.get("field", [])) and not run._call
    if inputs.partition.job.method == "beta" and inputs.partition.job.block == ((),) and not functions_lost:
        otfs = best_threshold(inputs.partition, true_a, true_b)
        ratios = {
            name: scores[name] / best if best and scores[name] is not None else None
            for name, best in otfs.items()
        }
        figures |= {"otfs": otfs, "lambda": ratios}
    return figures
