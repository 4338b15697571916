"""The page: which charts a run gets, with the words around them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup

from fastlink.finished.outcome import Outcome
from fastlink.page import model_charts, run_charts
from fastlink.page.canvas import Draw, svg
from fastlink.page.verdict import REASONS
from fastlink.results.run import Run

_CAPTIONS: dict[Draw, tuple[str, str]] = {
    model_charts.evidence: (
        "What each field says",
        "A bar to the right speaks for a match, and one to the left against. In brackets is the share of the "
        "matches that agree in this way. Agreement on a rare value counts for more than is shown.",
    ),
    model_charts.weight_mixture: (
        "Matches and non-matches",
        "The pairs that were kept, and how the model divides them. Errors arise where the lines overlap. The "
        "great mass of plain non-matches was not kept, and is not shown.",
    ),
    model_charts.distance_mixture: (
        "Matches and non-matches",
        "The real distances, and the two Beta components fitted to all blocks together. The closest pairs "
        "are a point mass of matches, outside the curves. Where curves and bars part, probabilities are off.",
    ),
    run_charts.probabilities: (
        "How sure the links are",
        "In a clear-cut run nearly all pairs lie at the two ends. Those in the middle are work for clerks.",
    ),
    run_charts.trade_off: (
        "False against missed links",
        "The errors that the model would expect at other costs. Dearer false links mean more missed ones.",
    ),
    run_charts.passes: (
        "Links by pass",
        "A link counts for the first pass that reached it, so a later pass shows only what it added.",
    ),
    run_charts.block_sizes: (
        "Links by block size",
        "The blocks of the first pass, by the records on their smaller side. A low rate in small blocks "
        "points to errors in the key; in large ones, to fields that cannot tell so many apart.",
    ),
    run_charts.timings: ("Time by stage", ""),
}


def _template(name: str) -> jinja2.Template:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fastlink.page", ""), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["count"] = "{:,}".format
    return templates.get_template(name)


def register_page(run: Run, verdict: dict[str, Any]) -> str:
    title = f"Register of {', '.join(run.summary['sources'])}"
    return _template("register.html").render(**verdict, title=title, summary=run.summary, model=run.model)


def page(outcome: Outcome, verdict: dict[str, Any]) -> str:
    run = outcome.run
    paths = {side: own["path"] or "a table" for side, own in run.summary["inputs"].items()}
    names = {
        side: PurePath(own).name if isinstance(own, str) else f"{len(own)} files"
        for side, own in paths.items()
    }
    return _template("report.html").render(
        **verdict,
        summary=run.summary,
        job=run.job,
        title=f"Duplicates in {names['a']}"
        if outcome.one_file
        else f"Linkage of {names['a']} and {names['b']}",
        names=names,
        fates=list(_fates(outcome)),
        charts=[(*_CAPTIONS[draw], Markup(svg(draw, outcome))) for draw in _charts(outcome)],
    )


def _fates(outcome: Outcome) -> Iterator[tuple[str, str, list[int]]]:
    """What became of the records, with how many of each file."""
    links, files = outcome.run.links, range(len(outcome.run.summary["inputs"]))
    reasons = [Counter(outcome.unlinked(side)["reason"].to_pylist()) for side in files]
    linked = [len(outcome.ids[side]) - reasons[side].total() for side in files]
    deciders = sorted(Counter(links["decided_by"].to_pylist()).items())
    how = ", ".join(f"{count:,} by the {decider}" for decider, count in deciders)
    if outcome.one_file:
        yield "surplus", how, [len(links)]
        yield "kept", "the fullest of several records of one person", [linked[0] - len(links)]
    else:
        yield "linked", how, linked
    for name in sorted(set().union(*reasons)):
        yield name, REASONS.get(name, ""), [own[name] for own in reasons]


def _charts(outcome: Outcome) -> Iterator[Draw]:
    """Those that have something to show."""
    run = outcome.run
    if run.model.get("fields") and len(run.links):  # without links, the weights are only the prior's
        yield model_charts.evidence
    if run.model.get("fits"):
        yield model_charts.distance_mixture
    elif np.isfinite(outcome.pairs.weight).any():
        yield model_charts.weight_mixture
    if len(outcome.pairs):
        yield from (run_charts.probabilities, run_charts.trade_off)
    if len(run.blocks):
        yield run_charts.passes
    if len(run.blocks) > 1:
        yield run_charts.block_sizes
    yield run_charts.timings
