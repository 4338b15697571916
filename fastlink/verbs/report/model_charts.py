"""Charts of the fitted model."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import betainc

from fastlink.run.outcome import Outcome
from fastlink.verbs.report.canvas import MATCH, NEUTRAL, NON_MATCH, WIDTH, count_axis


def weight_mixture(figure: Figure, outcome: Outcome) -> None:
    weighed = np.isfinite(outcome.pairs.weight)
    weights, chance = outcome.pairs.weight[weighed], outcome.chance[weighed]
    span = weights.min() - 0.5, weights.max() + 0.5
    counts, edges = np.histogram(weights, int(np.clip(np.sqrt(len(weights)), 10, 70)), span)
    axes = figure.subplots()
    axes.stairs(counts, edges, fill=True, color=NEUTRAL, label="kept pairs")
    for shares, colour, line, label in (
        (chance, MATCH, "-", "matches"),
        (1 - chance, NON_MATCH, "--", "non-matches"),
    ):
        fitted = np.histogram(weights, edges, weights=shares)[0]
        axes.stairs(fitted, edges, color=colour, linestyle=line, linewidth=1.6, label=f"fitted {label}")
    axes.set_xlabel("a pair's log-odds, rivals aside")
    count_axis(axes, "pairs", counts.max())
    figure.legend(loc="outside upper right", ncols=3, columnspacing=1)


def distance_mixture(figure: Figure, outcome: Outcome) -> None:
    """As in the paper, at full scale and then enlarged, since the matches are too few to see."""
    fits = outcome.run.model["fits"]
    figure.set_size_inches(WIDTH, 3.8 * len(fits) + 0.3)
    grid = figure.subplots(2 * len(fits)).reshape(-1, 2)
    for (plain, enlarged), fit, name in zip(
        grid, fits, outcome.run.blocks["pass"].unique().to_pylist(), strict=True
    ):
        counts, pooled = np.array(fit["histogram"]), fit["pooled"]
        edges = np.linspace(0, 1, len(counts) + 1)
        for axes in (plain, enlarged):
            axes.stairs(counts, edges, fill=True, color=NEUTRAL, label="all pairs")
            axes.set_xlabel("distance between the two records")
        plain.set(title=f"pass {name}"[:45], ylabel="pairs")
        plain.yaxis.set_major_formatter("{x:,.0f}")
        count_axis(enlarged, "pairs (logarithmic)", counts.max())
        if pooled["pi_m"] is None:
            continue
        scaled = (
            (edges - pooled["least_distance"]) / (pooled["greatest_distance"] - pooled["least_distance"])
        ).clip(0, 1)
        for suffix, share, colour, line, label in (
            ("m", pooled["pi_m"], MATCH, "-", "matches"),
            ("u", 1 - pooled["pi_m"], NON_MATCH, "--", "non-matches"),
        ):
            fitted = (
                counts.sum()
                * share
                * np.diff(betainc(pooled[f"alpha_{suffix}"], pooled[f"beta_{suffix}"], scaled))
            )
            for axes in (plain, enlarged):
                axes.plot((edges[1:] + edges[:-1]) / 2, fitted, line, color=colour, label=f"fitted {label}")
    figure.legend(
        *grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3, columnspacing=1
    )
