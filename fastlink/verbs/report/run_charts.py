"""Charts of the links and their errors."""

import numpy as np
from matplotlib.figure import Figure

from fastlink.run.finished import Run
from fastlink.run.outcome import Outcome
from fastlink.verbs.report.canvas import INK, MATCH, NEUTRAL, NON_MATCH, count_axis
from fastlink_kernels.jit import Array

_MARKED_COSTS = {"1 : 100": 1 / 100, "1 : 10": 1 / 10, "1 : 1": 1, "10 : 1": 10, "100 : 1": 100}


def probabilities(figure: Figure, outcome: Outcome) -> None:
    pairs, edges = outcome.pairs, np.linspace(0, 1, 41)
    axes = figure.subplots()
    groups = [pairs.probability[is_among].clip(0, 1) for is_among in (pairs.linked, ~pairs.linked)]
    counts, _, _ = axes.hist(
        groups, edges.tolist(), color=[MATCH, NON_MATCH], label=["links", "not linked"], rwidth=0.9
    )
    axes.set(xlabel="probability that the pair is a match", xlim=(0, 1))
    count_axis(axes, "pairs", np.max(counts))
    figure.legend(loc="outside upper right", ncols=2)


def confidences(figure: Figure, run: Run) -> None:
    """Of `reidentify`."""
    axes = figure.subplots()
    axes.hist(run.links["confidence"].to_numpy(), 20, range=(0, 1), color=MATCH, rwidth=0.9)
    axes.set(xlabel="confidence", ylabel="links", xlim=(0, 1))


def expected_errors(outcome: Outcome, costs: Array) -> tuple[Array, Array]:
    """False and missed links, if the pairs were linked whose odds exceed these ratios of costs.

    Only a link, or the best pair of two unlinked records, can be linked without undoing another.
    """
    pairs, chance = outcome.pairs, outcome.chance
    unlinked = [outcome.partners(side)[pairs.of(side)] < 0 for side in outcome.single]
    free = np.flatnonzero(np.all(unlinked, axis=0))
    free = free[np.argsort(-chance[free], kind="stable")]
    bests = [free[np.unique(pairs.of(side)[free], return_index=True)[1]] for side in outcome.single]
    best = np.intersect1d(bests[0], bests[-1])
    ranked = np.sort(np.concatenate([chance[pairs.linked], chance[best]]))[::-1]
    taken = np.searchsorted(-ranked, -costs / (1 + costs), side="right")
    right = np.append(0, np.cumsum(ranked))[taken]
    unseen = outcome.unlisted + (outcome.run.summary["expected_missed_by_blocking"] or 0)
    return taken - right, chance.sum() + unseen - right


def trade_off(figure: Figure, outcome: Outcome) -> None:
    costs, axes = np.geomspace(1 / 100, 100, 201), figure.subplots()
    false, missed = expected_errors(outcome, costs)
    axes.plot(costs, false, "--", color=NON_MATCH, label="false links")
    axes.plot(costs, missed, color=MATCH, label="missed links")
    axes.plot(costs, false + missed, color=NEUTRAL, label="both", zorder=1)
    ratio = outcome.run.job.get("false_link_cost", 1) / outcome.run.job.get("missed_link_cost", 1)
    axes.axvline(ratio, color=INK, linewidth=0.8, linestyle=":", label="this run")
    axes.set(xscale="log", xlabel="--false-link-cost : --missed-link-cost", ylabel="expected errors")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.set_ylim(0, max(1.05 * (false + missed).max(), 1))
    axes.set_xticks(list(_MARKED_COSTS.values()), list(_MARKED_COSTS))
    axes.minorticks_off()
    figure.legend(loc="outside upper right", ncols=4, columnspacing=1)
