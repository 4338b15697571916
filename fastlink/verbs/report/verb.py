"""Write one HTML page that says how a run went."""

from collections.abc import Sequence
from typing import Any, cast

from fastlink.job.checks import Options, refuse_unused
from fastlink.job.journal import warnings_and_notes
from fastlink.job.options import Input, Names, PathName
from fastlink.job.relations import ONE_TO_ONE
from fastlink.quality.audit import audited
from fastlink.quality.groups import by_group, without_hidden
from fastlink.quality.population.census_sample import surveyed_areas
from fastlink.quality.population.figures import estimate_population
from fastlink.quality.population.keys import check_keys, sides_having
from fastlink.quality.population.strata import stratify
from fastlink.quality.population.survey import survey_design
from fastlink.quality.register_audit import audited_register
from fastlink.run.folder import write_document
from fastlink.run.formats import document_path
from fastlink.run.outcome import GivenRun, Outcome, linked_run, relation_of
from fastlink.run.reopen import reopen
from fastlink.verbs.call import opened
from fastlink.verbs.report.answers import of_register, of_run
from fastlink.verbs.report.headline import Headline
from fastlink.verbs.report.html import register_page, run_page
from fastlink.verbs.returns import Report


def report(
    run: GivenRun,
    *,
    out: PathName,
    by: Names | None = None,
    audit: Input | Sequence[Input] = None,
    weight: str | None = None,
    area: str | None = None,
    design_strata: Names | None = None,
    follow_up: Input | Sequence[Input] = None,
    a: Input = None,
    b: Input = None,
) -> Report:
    """Write the page `out`, and return its `verdict`, `trust`, `next_steps` and what needs `attention`.

    With `by` it gives link rates and errors for those `groups`, and so holds their labels. With `audit`, the
    filled sheets of `review(audit=N)`, its errors are the audit's. `weight`, `area`, `design_strata` and
    `follow_up` are for `coverage`. The inputs are read only if a column is named; `a` and `b` pass them again
    if they moved.
    """
    design: dict[str, Any] = {"weight": weight, "area": area, "design_strata": design_strata}
    survey = design | {"follow_up": follow_up}
    options, path = Options({"by": by, "audit": audit, **survey}), document_path(out, ".html", ".htm")
    check_keys(options)
    run = linked_run(opened(run, a, b), "report", or_register=True)
    names, sheets, groups = options.names("by"), options.several("audit") or None, None
    if run.summary["verb"] == "resolve":
        refuse_unused("to a register", by=by, **survey)
        answers = of_register(Headline(run, audited_register(run, sheets) if sheets else None))
        html = register_page(answers)
    else:
        outcome, estimate = Outcome.of(run), None
        headline = Headline(run, audited(outcome, sheets) if sheets else None)
        if names is not None:
            groups, is_of_both = _groups(outcome, headline, options, a, b)
            options = options if is_of_both else Options(survey)
        # Where a survey is declared and there can be no estimate, `coverage` says why.
        is_survey = any(value is not None for value in survey.values())
        if is_survey or (relation_of(run) == ONE_TO_ONE and all(outcome.in_scope(k).any() for k in (0, 1))):
            figures, cautions = estimate_population(run, options, sheets, a, b)
            if "strata" in figures:
                figures, cautions = without_hidden(figures, cautions, groups or [])
            estimate = figures | warnings_and_notes(cautions)
        answers = of_run(outcome, headline, groups or ())
        html = run_page(outcome, answers, groups, estimate, design)
    write_document(path, html.encode(), overwrite=True, holds_values=names is not None)
    return cast(
        Report, {"page": str(path), **answers.words(), **({} if groups is None else {"groups": groups})}
    )


def _groups(
    outcome: Outcome, headline: Headline, options: Options, a: Input, b: Input
) -> tuple[list[dict[str, Any]], bool]:
    """Also gives whether both files have their columns."""
    originals, names = reopen(outcome.run, a, b), options.names("by") or []
    sides = sides_having(originals.sample, names)
    strata = stratify(outcome, originals, names, only_side=sides[0] if len(sides) == 1 else None)
    if sides == [0] and options.get("area"):  # no other record of the census could have been linked
        survey, _ = survey_design(outcome, originals, options)
        strata.of[0][surveyed_areas(outcome, originals, survey, options) < 0] = -1
    return by_group(outcome, strata, *(count.estimate for count in headline.errors.values())), len(sides) > 1
