"""Write one HTML page that says how a run went."""

from collections.abc import Sequence
from typing import Any, cast

from fastlink.job.checks import Options, refuse_unused
from fastlink.job.options import Input, Names, PathName
from fastlink.job.relations import ONE_TO_ONE
from fastlink.quality.audit import audited
from fastlink.quality.groups import by_group, without_hidden
from fastlink.quality.population.figures import estimate_population
from fastlink.quality.population.keys import check_keys
from fastlink.quality.population.strata import stratify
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
    a: Input = None,
    b: Input = None,
) -> Report:
    """Write the page `out`, and return its `verdict`, `trust`, `next_steps` and what needs `attention`.

    With `by` it gives link rates and errors for those `groups`, and so holds their labels. With `audit`, the
    filled sheets of `review(audit=N)`, its errors are the audit's. `weight`, `area` and `design_strata` are
    for `coverage`. The inputs are read only if a column is named; `a` and `b` pass them again if they moved.
    """
    survey: dict[str, Any] = {"weight": weight, "area": area, "design_strata": design_strata}
    options, path = Options({"by": by, "audit": audit, **survey}), document_path(out, ".html", ".htm")
    check_keys(options)
    run = linked_run(opened(run, a, b), "report", or_register=True)
    names, sheets = options.names("by"), options.several("audit") or None
    surveyed, groups, estimate = any(column is not None for column in survey.values()), None, None
    if run.summary["verb"] == "resolve":
        refuse_unused("to a register", by=by, **survey)
        answers = of_register(Headline(run, audited_register(run, sheets) if sheets else None))
        html = register_page(answers)
    else:
        outcome = Outcome.of(run)
        headline = Headline(run, audited(outcome, sheets) if sheets else None)
        # Where a survey is declared and there can be no estimate, `coverage` says why.
        if surveyed or (relation_of(run) == ONE_TO_ONE and all(outcome.in_scope(k).any() for k in (0, 1))):
            estimate = estimate_population(run, options, sheets, a, b)
        if names is not None:
            groups = _groups(outcome, headline, names, a, b)
            estimate = estimate and without_hidden(estimate, groups)
        answers = of_run(outcome, headline, groups or ())
        html = run_page(outcome, answers, groups, estimate, survey)
    write_document(path, html.encode(), overwrite=True, holds_values=names is not None)
    return cast(
        Report, {"page": str(path), **answers.words(), **({} if groups is None else {"groups": groups})}
    )


def _groups(
    outcome: Outcome, headline: Headline, names: list[str], a: Input, b: Input
) -> list[dict[str, Any]]:
    strata = stratify(outcome, reopen(outcome.run, a, b), names)
    return by_group(outcome, strata, *(count.estimate for count in headline.errors.values()))
