"""Write a workbook for clerks."""

import os
from typing import Any

from fastlink.clerical.cases import audit_cases, doubtful_cases
from fastlink.clerical.register import review_register
from fastlink.clerical.workbook import MOST_CASES, workbook
from fastlink.errors import OptionError, OutputError
from fastlink.finished.outcome import GivenRun, Outcome, linked_run
from fastlink.finished.reopen import reopen
from fastlink.job.checks import Options
from fastlink.job.options import Input, Names
from fastlink.read.sheet import SIDES, Stamp
from fastlink.results.formats import document_path, write_document

_CASES = 1000


def review(
    run: GivenRun,
    *,
    out: str | os.PathLike[str],
    cases: int | None = None,
    audit: int | None = None,
    seed: int | None = None,
    show: Names | None = None,
    a: Input = None,
    b: Input = None,
) -> dict[str, Any]:
    """Write the most doubtful `cases` (1,000 at most by default) to the new workbook `out`.

    With `audit`, write a random sample of that many instead, drawn by `seed`, without the engine's opinion.
    `link(decisions=...)` reads either kind back, and `evaluate(audit=...)` the second. `a` and `b` pass the
    run's inputs again if they moved. `show` names further columns for the clerks to see.
    """
    given = {"cases": cases, "audit": audit, "seed": seed, "show": show}
    options = Options(given)
    if audit is not None and cases is not None:
        raise OptionError("--cases is for doubtful cases, and --audit for a random sample. Give one of them.")
    count = options.whole("cases" if audit is None else "audit", _CASES, least=1)
    if count > MOST_CASES:
        raise OptionError(f"a sheet holds {MOST_CASES:,} cases at most. Ask for fewer.")
    run, path = (
        linked_run(run, "review" if audit is None else "an audit", or_register=audit is None),
        document_path(out, ".xlsx"),
    )
    if path.exists():
        raise OutputError(f"{path} exists, and may hold a clerk's work. Choose another --out.")
    stamp = Stamp.of("review" if audit is None else "audit", run.summary["fingerprint"])
    if run.summary["verb"] == "resolve":
        content, figures = review_register(run, count, stamp)
        write_document(path, content, replace=False)
        return {"sheet": str(path), "purpose": stamp.purpose, **figures}
    inputs = reopen(run, a, b)
    outcome = Outcome.beside(run, inputs)
    if audit is None:
        questions = doubtful_cases(outcome, count)
    else:
        questions = audit_cases(outcome, inputs, count, options.whole("seed", 0, least=0))
    side = outcome.case_side
    write_document(
        path, workbook(outcome, inputs, questions, stamp, options.names("show") or ()), replace=False
    )
    doubt = outcome.doubt(side)
    return {
        "sheet": str(path),
        "purpose": stamp.purpose,
        "cases": len(questions),
        "file": SIDES[side],
        "expected_errors": float(doubt.sum() + outcome.unlisted),
        "expected_errors_in_sheet": float(sum(question.doubt for question in questions)),
    }
