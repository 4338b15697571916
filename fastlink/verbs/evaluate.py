"""Score a run against all known pairs."""

import os
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.quality.otfs import best_threshold
from fastlink.quality.truth import measures, places, read_truth
from fastlink.read.source import Input
from fastlink.results.reopen import find_inputs, reopen
from fastlink.results.run import Run, load


def evaluate(
    run: Run | str | os.PathLike[str],
    truth: Input,
    *,
    a: Input = None,
    b: Input = None,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Precision, recall and F against `truth`, a file or table of `id_a`, `id_b`.

    A true pair that blocking split counts as missed. `blocking_recall` is the share that was compared. It
    needs the run's inputs, which `a` and `b` pass again if they moved; without them it is None. An
    unblocked `beta` run also gets the paper's yardstick `otfs`, and the ratios `lambda` to it (39).
    """
    run = run if isinstance(run, Run) else load(run)
    pairs, links = read_truth(truth, encoding), run.links
    # A link's records have its row number, so a pair is linked if both have the same one.
    row_a, row_b = (
        places(
            pairs[f"id_{side}"],
            pa.concat_arrays(links[f"id_{side}"].chunks + left["id"].chunks),
            side.upper(),
        )
        for side, left in (("a", run.unlinked_a), ("b", run.unlinked_b))
    )
    correct = int(((row_a == row_b) & (row_a < len(links))).sum())
    scores: dict[str, Any] = {
        "links": len(links),
        "true_pairs": len(pairs),
        "correct_links": correct,
        "false_links": len(links) - correct,
        "missed_links": len(pairs) - correct,
        **measures(correct, len(links), len(pairs)),
    }
    return scores | _against_inputs(run, pairs, scores, a, b)


def _against_inputs(run: Run, pairs: pa.Table, scores: dict[str, Any], a: Input, b: Input) -> dict[str, Any]:
    if not len(pairs) or any(given is None for given in find_inputs(run, a, b).values()):
        return {"blocking_recall": None}
    linkage = reopen(run, a, b)
    true_a, true_b = (
        places(pairs[f"id_{side}"], records.ids, side.upper())
        for side, records in zip("ab", linkage.records, strict=True)
    )
    reached = np.any(
        [linkage.blocked(rule).reaches(true_a, true_b) for rule in linkage.job.block or ()], axis=0
    )
    figures: dict[str, Any] = {"blocking_recall": float(reached.mean())}
    functions_lost = any("distance" in table for table in run.job.get("field", [])) and not run._call
    if linkage.job.method == "beta" and linkage.job.block == ((),) and not functions_lost:
        otfs = best_threshold(linkage, true_a, true_b)
        ratios = {
            name: scores[name] / best if best and scores[name] is not None else None
            for name, best in otfs.items()
        }
        figures |= {"otfs": otfs, "lambda": ratios}
    return figures
