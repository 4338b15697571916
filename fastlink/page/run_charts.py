"""Charts of the links, the blocks and the time."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fastlink.finished.outcome import Outcome
from fastlink.page.canvas import INK, MATCH, NEUTRAL, NON_MATCH, WIDTH, count_axis
from fastlink_kernels.jit import Array

_MARKED_COSTS = {"1 : 100": 1 / 100, "1 : 10": 1 / 10, "1 : 1": 1, "10 : 1": 10, "100 : 1": 100}


def probabilities(figure: Figure, outcome: Outcome) -> None:
    pairs, edges = outcome.pairs, np.linspace(0, 1, 41)
    axes = figure.subplots()
    groups = [pairs.probability[own].clip(0, 1) for own in (pairs.linked, ~pairs.linked)]
    counts, _, _ = axes.hist(
        groups, edges.tolist(), color=[MATCH, NON_MATCH], label=["links", "not linked"], rwidth=0.9
    )
    axes.set(xlabel="probability that the pair is a match", xlim=(0, 1))
    count_axis(axes, "pairs", np.max(counts))
    figure.legend(loc="outside upper right", ncols=2)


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
    own = outcome.run.job.get("false_link_cost", 1) / outcome.run.job.get("missed_link_cost", 1)
    axes.axvline(own, color=INK, linewidth=0.8, linestyle=":", label="this run")
    axes.set(xscale="log", xlabel="--false-link-cost : --missed-link-cost", ylabel="expected errors")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.set_ylim(0, max(1.05 * (false + missed).max(), 1))
    axes.set_xticks(list(_MARKED_COSTS.values()), list(_MARKED_COSTS))
    axes.minorticks_off()
    figure.legend(loc="outside upper right", ncols=4)


def _room(outcome: Outcome, blocks: pa.Table) -> Array:
    """The most links that each block could hold."""
    return (
        np.min([blocks[f"records_{'ab'[side]}"].to_numpy() for side in outcome.single], axis=0)
        - outcome.one_file
    )


def passes(figure: Figure, outcome: Outcome) -> None:
    blocks = outcome.run.blocks
    blocks = blocks.append_column("room", [_room(outcome, blocks)])
    rows = blocks.group_by("pass", use_threads=False).aggregate([("links", "sum"), ("room", "sum")])
    _rate_bars(figure, rows["pass"].to_pylist(), rows["links_sum"].to_numpy(), rows["room_sum"].to_numpy())


def block_sizes(figure: Figure, outcome: Outcome) -> None:
    blocks = outcome.run.blocks
    blocks = blocks.filter(pc.equal(blocks["pass"], blocks["pass"][0]))
    room = _room(outcome, blocks)
    powers, band, counts = np.unique(np.log2(room).astype(int) // 2, return_inverse=True, return_counts=True)
    names = [
        f"{4**power:,} to {4 ** (power + 1) - 1:,} records ({count:,} block{'s' * (count != 1)})"
        for power, count in zip(powers.tolist(), counts.tolist(), strict=True)
    ]
    _rate_bars(figure, names, np.bincount(band, blocks["links"].to_numpy()), np.bincount(band, room))


def timings(figure: Figure, outcome: Outcome) -> None:
    seconds = outcome.run.summary["timings"]
    notes = [f"{own:,.2f} s" for own in seconds.values()]
    _bars(figure, list(seconds), list(seconds.values()), notes).set(xlabel="seconds", xmargin=0.1)


def _rate_bars(figure: Figure, names: list[str], links: Array, room: Array) -> None:
    notes = [f"{own / most:.1%} ({own:,.0f})" for own, most in zip(links, room, strict=True)]
    axes = _bars(figure, names, links / room, notes)
    widest = max((links / room).max(), 0.01)
    axes.set(xlabel="links, as a share of the most that the blocks could hold", xlim=(0, 1.25 * widest))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xticks([share for share in axes.get_xticks() if share <= min(1.25 * widest, 1)])


def _bars(figure: Figure, names: list[str], lengths: Any, notes: list[str]) -> Any:
    figure.set_size_inches(WIDTH, 0.7 + 0.22 * len(names))
    axes = figure.subplots()
    axes.bar_label(axes.barh(range(len(names)), lengths, color=MATCH), notes, padding=4)
    axes.set_yticks(range(len(names)), [name[:60] for name in names])
    axes.invert_yaxis()
    return axes
