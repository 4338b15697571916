"""Write a workbook for clerks."""

from typing import cast

from fastlink.engine.resources import Resources
from fastlink.errors import OptionError, OutputError
from fastlink.job.checks import Options, refuse_unused
from fastlink.job.options import Input, Names, PathName
from fastlink.quality.population.figures import check_one_to_one
from fastlink.quality.population.keys import check_keys
from fastlink.read.sheet import SIDES, Stamp
from fastlink.run.folder import write_document
from fastlink.run.formats import document_path
from fastlink.run.outcome import GivenRun, Outcome, linked_run
from fastlink.run.reopen import reopen
from fastlink.verbs.call import opened
from fastlink.verbs.returns import Review
from fastlink.verbs.review.cases import audit_cases, doubtful_cases
from fastlink.verbs.review.follow_up import follow_up_sheet
from fastlink.verbs.review.register import review_register
from fastlink.verbs.review.workbook import MOST_CASES, workbook

_CASES = 1000


def review(
    run: GivenRun,
    *,
    out: PathName,
    cases: int | None = None,
    audit: int | None = None,
    seed: int | None = None,
    show: Names | None = None,
    follow_up: bool = False,
    area: str | None = None,
    design_strata: Names | None = None,
    a: Input = None,
    b: Input = None,
    memory: int | str | None = None,
) -> Review:
    """Write the most doubtful `cases` (1,000 at most by default) to the new workbook `out`.

    With `audit`, write a random sample of that many instead, drawn by `seed`, without the engine's opinion.
    `link(decisions=...)` reads either kind back, and `evaluate(audit=...)` the second. `a` and `b` pass the
    run's inputs again if they moved. `show` names further columns for the clerks to see.

    With `follow_up`, write A's unlinked records in each `area` that B has, for `coverage(follow_up=...)`.
    `design_strata` is needed only where the areas' codes start again in each.
    """
    options = Options(
        {
            "cases": cases,
            "audit": audit,
            "seed": seed,
            "show": show,
            "area": area,
            "design_strata": design_strata,
        }
    )
    check_keys(options)
    if not follow_up:
        refuse_unused("without --follow-up", area=area, design_strata=design_strata)
    elif area is None:
        raise OptionError("--follow-up needs --area, the column of the areas that the survey took.")
    else:
        refuse_unused("to a follow-up, which lists every unlinked record", cases=cases, audit=audit)
    if audit is not None and cases is not None:
        raise OptionError("--cases is for doubtful cases, and --audit for a random sample. Give one of them.")
    count = options.whole("cases" if audit is None else "audit", _CASES, least=1)
    if count > MOST_CASES:
        raise OptionError(f"a sheet holds {MOST_CASES:,} cases at most. Ask for fewer.")
    if audit is None:
        refuse_unused("without --audit, since the most doubtful cases are no sample", seed=seed)
    path, shown = document_path(out, ".xlsx"), options.names("show") or ()
    seed = options.whole("seed", 0, least=0)
    run = linked_run(opened(run, a, b, memory), "review", or_register=True)
    if path.exists():
        raise OutputError(f"{path} exists, and may hold a clerk's work. Choose another --out.")
    if follow_up:
        check_one_to_one(run, "a follow-up")
        resources = Resources.of(Options({"memory": memory}))
        content, figures = follow_up_sheet(Outcome.of(run), reopen(run, a, b), options, resources)
        write_document(path, content, overwrite=False, holds_values=True)
        return cast(Review, {"sheet": str(path), "purpose": "follow-up", "file": SIDES[0], **figures})
    stamp = Stamp.of("review" if audit is None else "audit", run.summary["fingerprint"])
    if run.summary["verb"] == "resolve":
        refuse_unused("to a register, whose sheet shows every column", show=show)
        content, figures = review_register(run, count, stamp, seed)
        write_document(path, content, overwrite=False, holds_values=True)
        return cast(Review, {"sheet": str(path), "purpose": stamp.purpose, **figures})
    originals, whole = reopen(run, a, b), Outcome.of(run)
    side = whole.case_side
    doubt = whole.doubt(side)
    if audit is None:
        found = doubtful_cases(whole, originals, doubt, count)
    else:
        found = audit_cases(whole, originals, doubt, count, seed)
    write_document(path, workbook(found, stamp, shown), overwrite=False, holds_values=True)
    return {
        "sheet": str(path),
        "purpose": stamp.purpose,
        "cases": len(found.questions),
        "file": SIDES[side],
        "expected_errors": float(doubt.sum() + whole.unlisted),
        "expected_errors_in_sheet": float(sum(question.doubt for question in found.questions)),
    }
