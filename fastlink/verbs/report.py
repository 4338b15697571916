"""Write one HTML page that says how a run went."""

import os
from collections.abc import Sequence
from typing import Any

from fastlink.errors import OptionError
from fastlink.estimation.columns import key_columns, stratify
from fastlink.estimation.groups import by_group
from fastlink.finished.outcome import GivenRun, Outcome, linked_run, run_ids
from fastlink.finished.reopen import reopen
from fastlink.job.checks import Options
from fastlink.job.options import Input, Names
from fastlink.page.answers import of_register, of_run
from fastlink.page.headline import Headline
from fastlink.page.html import register_page, run_page
from fastlink.results.formats import document_path, write_document
from fastlink.verbs.evaluate import evaluate


def report(
    run: GivenRun,
    *,
    out: str | os.PathLike[str],
    by: Names | None = None,
    audit: Input | Sequence[Input] = None,
    a: Input = None,
    b: Input = None,
) -> dict[str, Any]:
    """Write the page `out`, and return its `verdict`, `trust`, `next_steps` and what needs `attention`.

    With `by` it gives link rates and errors for those `groups`, and so holds their labels. With `audit`, the
    filled sheets of `review(audit=N)`, its errors are the audit's. `weight`, `area` and `design_strata` are
    for `coverage`. The inputs are read only if a column is named; `a` and `b` pass them again if they moved.
    """
    run, path = linked_run(run, "report", or_register=True), document_path(out, ".html", ".htm")
    options = Options({"by": by, "audit": audit})
    names, sheets, groups = options.names("by"), options.several("audit") or None, None
    if run.summary["verb"] == "resolve":
        if names is not None or sheets:
            raise OptionError("the report of a register takes no groups, audit or survey. Give only --out.")
        html = register_page(answers := of_register(Headline(run)))
    else:
        headline = Headline(run, evaluate(run, audit=sheets) if sheets else None)
        outcome = Outcome(run, run_ids(run))
        groups = None if names is None else _groups(headline, names, a, b)
        html = run_page(outcome, answers := of_run(outcome, headline), groups, None)
    write_document(path, html.encode(), replace=True)
    return {"page": str(path), **answers.words(), **({} if groups is None else {"groups": groups})}


def _groups(headline: Headline, names: list[str], a: Input, b: Input) -> list[dict[str, Any]]:
    inputs = reopen(headline.run, a, b)
    outcome = Outcome.beside(headline.run, inputs)
    strata = stratify(inputs, key_columns(inputs, names), (outcome.in_scope(0), outcome.in_scope(1)))
    return by_group(outcome, strata, *(own.estimate for own in headline.errors.values()))
