"""A run's view: the whole report, or its first screen and main charts for a notebook."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np
from markupsafe import Markup

from fastlink.quality.groups import counting_file
from fastlink.run.finished import Run
from fastlink.run.outcome import Outcome
from fastlink.verbs.report import bars, model_charts, run_charts
from fastlink.verbs.report.answers import Answers, of_register, of_run
from fastlink.verbs.report.canvas import svg
from fastlink.verbs.report.classes import described_classes
from fastlink.verbs.report.coverage_chart import coverage_chart
from fastlink.verbs.report.headline import Headline
from fastlink.verbs.report.rendering import render
from fastlink.verbs.report.trust import self_test_excess
from fastlink.verbs.report.wording import listed

_REASONS = {
    "excluded": "It was left out on request.",
    "no_values": "It has no value in any compared field.",
    "no_key": "It lacks a key of every pass.",
    "no_block": "No record to pair it with shares its key.",
    "ruled_out": "A rule forbids the link that it would have had.",
    "lost_to_rival": "Its best candidate went to another record.",
    "no_match": "No candidate was likely enough.",
}
_CAPTIONS = {
    model_charts.weight_mixture: (
        "Matches and non-matches",
        "The model divides the kept pairs in this way. Errors arise where the lines overlap. The great mass "
        "of plain non-matches was not kept, and is not shown.",
    ),
    model_charts.distance_mixture: (
        "Matches and non-matches",
        "Two Beta components were fitted to the distances of all blocks together. The closest pairs "
        "are a point mass of matches, outside the curves. Where curves and bars part, probabilities are off.",
    ),
    run_charts.probabilities: (
        "How sure the links are",
        "In a clear-cut run nearly all pairs lie at the two ends. Those in the middle are work for clerks.",
    ),
    run_charts.trade_off: (
        "False against missed links",
        "The model would expect these errors at other costs. Dearer false links mean more missed ones.",
    ),
}


def run_page(
    outcome: Outcome,
    answers: Answers,
    groups: Sequence[Mapping[str, Any]] | None,
    coverage: Mapping[str, Any] | None,
    survey: Mapping[str, Any],
) -> str:
    """`groups` and `coverage` must be free of small groups already. `survey` has the design's options."""
    run = outcome.run
    return render(
        "report.html",
        **_main_parts(outcome, answers),
        groups=groups,
        group_errors=_whole_errors(groups or (), answers.headline),
        case_file=counting_file(outcome, groups or ()).upper(),
        coverage=coverage,
        survey=survey,
        coverage_chart=coverage_chart(coverage.get("strata", [])) if coverage else None,
        excess=self_test_excess(run.summary),
        fates=list(_fates(outcome)),
        classes=described_classes(run.model) if len(run.links) else [],
        passes=bars.passes(outcome),
        block_sizes=bars.block_sizes(outcome),
    )


def register_page(answers: Answers, whole_page: bool = True) -> str:
    run = answers.headline.run
    title = f"Register of {', '.join(run.summary['sources'])}"
    frame = "page.html" if whole_page else "cell.html"
    return render("register.html", frame=frame, title=title, run=run, answers=answers)


def notebook_view(run: Run) -> str:
    if run.summary["verb"] == "resolve":
        return register_page(of_register(Headline(run)), whole_page=False)
    if run.summary["verb"] == "reidentify":
        title = "Re-identification between {a} and {b}".format(**_file_names(run))
        return render("reidentified.html", title=title, run=run, drawing=svg(run_charts.confidences, run))
    outcome = Outcome.of(run)
    return render("notebook.html", **_main_parts(outcome, of_run(outcome, Headline(run))))


def _file_names(run: Run) -> dict[str, str]:
    paths = {side: given["path"] or "a table" for side, given in run.summary["inputs"].items()}
    return {
        side: PurePath(path).name if isinstance(path, str) else f"{len(path)} files"
        for side, path in paths.items()
    }


def _main_parts(outcome: Outcome, answers: Answers) -> dict[str, Any]:
    names = _file_names(outcome.run)
    files = " and ".join(names.values()).replace("a table and a table", "two tables")
    return {
        "title": f"Duplicates in {files}" if outcome.one_file else f"Linkage of {files}",
        "names": names,
        "run": outcome.run,
        "answers": answers,
        "evidence": bars.evidence(outcome.run),
        "charts": _charts(outcome),
    }


def _charts(outcome: Outcome) -> list[tuple[str, str, Markup]]:
    """Those that have something to show."""
    draws = [run_charts.probabilities, run_charts.trade_off] if len(outcome.pairs) else []
    if outcome.run.model.get("fits"):
        draws.append(model_charts.distance_mixture)
    elif np.isfinite(outcome.pairs.weight).any():
        draws.append(model_charts.weight_mixture)
    return [(*_CAPTIONS[draw], svg(draw, outcome)) for draw in draws]


def _whole_errors(groups: Sequence[Mapping[str, Any]], headline: Headline) -> dict[str, list[int]]:
    """The groups' errors, rounded by their largest remainders so that they add up to the headline's."""
    rounded = {}
    for kind, total in headline.errors.items():
        exact = np.array([group[f"{kind}_links"] for group in groups])
        whole = np.floor(exact).astype(int)
        whole[np.argsort(whole - exact, kind="stable")[: round(total.estimate) - whole.sum()]] += 1
        rounded[kind] = whole.tolist()
    return rounded


def _fates(outcome: Outcome) -> Iterator[tuple[str, str, list[int]]]:
    """What became of the records, with how many of each file."""
    links, files = outcome.run.links, range(len(outcome.run.summary["inputs"]))
    reasons = [Counter(outcome.unlinked(side)["reason"].to_pylist()) for side in files]
    linked = [len(outcome.ids[side]) - reasons[side].total() for side in files]
    deciders = sorted(Counter(links["decided_by"].to_pylist()).items())
    how = listed([f"{count:,} by the {decider}" for decider, count in deciders])
    how = how and f"The links were decided as follows: {how}."
    if outcome.one_file:
        yield "surplus", f"It is linked to a fuller record. {how}", [len(links)]
        yield "kept", "It is the fullest of several records of one person.", [linked[0] - len(links)]
    else:
        yield "linked", how, linked
    for name in sorted(set().union(*reasons)):
        yield name, _REASONS.get(name, ""), [of_file[name] for of_file in reasons]
