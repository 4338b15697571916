"""Charts of the fitted model."""

import numpy as np
from matplotlib.figure import Figure
from scipy.special import betainc

from fastlink.finished.outcome import Outcome
from fastlink.page.canvas import INK, MATCH, NEUTRAL, NON_MATCH, WIDTH, count_axis

_RARE = 0.0005  # a level that neither matches nor non-matches reach this often is not drawn


def evidence(figure: Figure, outcome: Outcome) -> None:
    fields = [*outcome.run.model["fields"], *outcome.run.model["keys"]]
    seen = max(_RARE, 1 / len(outcome.run.links))  # a share below one link is only the prior's
    levels = [
        [own for own in field["levels"] if own["match"] >= min(seen, 0.05) or own["non_match"] >= _RARE]
        for field in fields
    ]
    order = sorted(range(len(fields)), key=lambda number: -len(levels[number]))  # rows of like heights
    heights = [len(levels[number]) + 1 for number in order[::2]]
    figure.set_size_inches(WIDTH, 0.145 * sum(heights) + 0.42 * len(heights) + 0.3)
    grid = figure.subplots(len(heights), 2, sharex=True, squeeze=False, height_ratios=heights).ravel()
    for place, (axes, number) in enumerate(zip(grid, order, strict=False)):
        weights = np.log([own["match"] / own["non_match"] for own in levels[number]])
        rows = np.arange(len(weights))
        axes.barh(rows, weights, color=np.where(weights > 0, MATCH, NON_MATCH))
        axes.set_yticks(
            rows, [f"{own['meaning']} ({own['match']:.1%})" for own in levels[number]], fontsize=7.5
        )
        axes.set(title=fields[number]["name"][:30], ylim=(heights[place // 2] - 1.3, -0.7))
        axes.axvline(0, color=INK, linewidth=0.6)
        axes.tick_params(left=False, labelbottom=True)
        axes.spines["left"].set_visible(False)
    for unused in grid[len(fields) :]:
        unused.remove()
    figure.supxlabel("weight of evidence (log-odds)", fontsize=9)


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
    figure.legend(loc="outside upper right", ncols=3)


def distance_mixture(figure: Figure, outcome: Outcome) -> None:
    """As in the paper, at full scale and then enlarged, since the matches are too few to see."""
    fits = outcome.run.model["fits"]
    figure.set_size_inches(WIDTH, 2.8 * len(fits) + 0.3)
    grid = figure.subplots(len(fits), 2, squeeze=False)
    for (plain, enlarged), fit, name in zip(
        grid, fits, outcome.run.blocks["pass"].unique().to_pylist(), strict=True
    ):
        counts, pooled = np.array(fit["histogram"]), fit["pooled"]
        edges = np.linspace(0, 1, len(counts) + 1)
        for axes in (plain, enlarged):
            axes.stairs(counts, edges, fill=True, color=NEUTRAL, label="all compared pairs")
            axes.set_xlabel("distance between the two records")
        plain.set(title=f"pass {name}"[:45], ylabel="pairs")
        plain.yaxis.set_major_formatter("{x:,.0f}")
        count_axis(enlarged, "pairs (logarithmic)", counts.max())
        if pooled["pi_m"] is None:
            continue
        scaled = (
            (edges - pooled["least_distance"]) / (pooled["greatest_distance"] - pooled["least_distance"])
        ).clip(0, 1)
        for own, share, colour, line, label in (
            ("m", pooled["pi_m"], MATCH, "-", "matches"),
            ("u", 1 - pooled["pi_m"], NON_MATCH, "--", "non-matches"),
        ):
            fitted = (
                counts.sum() * share * np.diff(betainc(pooled[f"alpha_{own}"], pooled[f"beta_{own}"], scaled))
            )
            for axes in (plain, enlarged):
                axes.plot((edges[1:] + edges[:-1]) / 2, fitted, line, color=colour, label=f"fitted {label}")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
