"""Precision and recall from the verdicts on a stratified sample."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import gammaincinv

from fastlink.errors import InputError
from fastlink.job.options import Input
from fastlink.quality.scores import measures
from fastlink.quality.strata import STRATA, Design
from fastlink.read.cells import TEXT
from fastlink.read.sheet import NONE, UNSURE, Case, Stamp, read_cases, read_rows
from fastlink.run.finished import Run
from fastlink.run.outcome import Outcome
from fastlink_kernels.jit import Array

_TAIL = 0.025
# A partner who is too unlike a record to be among its candidates is missed by the clerk too. On real files,
# there were up to half as many of those as of the missed links that a sheet shows.
_UNSHOWN = 0.5


def audited(outcome: Outcome, sheets: Input | Sequence[Input], encoding: str = "utf-8") -> dict[str, Any]:
    judged, blank = judged_cases(outcome.run, sheets, encoding)
    design = Design.of(outcome, outcome.doubt(outcome.case_side))
    side, links = design.side, sum(map(len, outcome.run._pieces("links")))
    records = _numbers(outcome, side, {case.record: case for case in judged})
    choices = {case.candidates[case.verdict]: case for case in judged if case.verdict in case.candidates}
    number = dict(zip(choices, _numbers(outcome, 1 - side, choices), strict=True))
    chosen = np.array([number.get(case.candidates.get(case.verdict, ""), -1) for case in judged])
    unsure = np.array([case.verdict == UNSURE for case in judged])
    partner = outcome.partners(side)[records]
    wrong = (chosen != partner) & ~unsure
    errors = wrong & (partner >= 0), wrong & (chosen >= 0)
    # Two clusters of one person are found from either.
    return audit_figures(design, records, errors, unsure, links, 2 if outcome.one_file else 1) | {
        "blank": blank
    }


def audit_figures(
    design: Design,
    cases: Array,
    errors: tuple[Array, Array],
    unsure: Array,
    links: int,
    sightings: int = 1,
    unseen: tuple[float, float] = (0, 0),
) -> dict[str, Any]:
    """From the places of the `cases` in the design, and masks of those that show a false and a missed link.

    A missed link has so many `sightings` among the units. `unseen` are those that no case could show, as
    an estimate and as an upper end.
    """
    stratum = design.stratum[cases]

    def by_stratum(which: Array) -> Array:
        return np.bincount(stratum[which], minlength=len(STRATA))

    seen, open_ = by_stratum(np.ones(len(cases), np.bool_)), by_stratum(unsure)
    if (unjudged := np.flatnonzero((seen == open_) & (design.sizes > 0) & (seen < design.sizes))).size:
        raise InputError(
            f"no case of the stratum {STRATA[unjudged[0]]!r} has a verdict yet. Fill in more of the sheet."
        )
    false_seen, missed_seen = map(by_stratum, errors)
    linked = np.char.startswith(STRATA, "linked")
    false = error_total(*(counts[linked] for counts in (design.sizes, seen, false_seen, open_)))
    estimate, low, high = (end / sightings for end in error_total(design.sizes, seen, missed_seen, open_))
    missed = estimate + unseen[0], low, max(high + _UNSHOWN * estimate + unseen[0], unseen[1])
    best, worst, likely = (
        measures(links - false[end], links, links - false[end] + missed[end]) for end in (1, 2, 0)
    )
    columns = zip(
        STRATA,
        *(array.tolist() for array in (design.sizes, seen, open_, false_seen, missed_seen)),
        strict=True,
    )
    names = ("stratum", "records", "cases", "unsure", "false_links", "missed_links")
    return {
        "links": links,
        "cases": len(cases),
        "unsure": int(unsure.sum()),
        "false_links": false[0],
        "missed_links": missed[0],
        **likely,
        "intervals": {
            "false_links": list(false[1:]),
            "missed_links": list(missed[1:]),
            **{
                name: None
                if likely[name] is None
                else [worst[name] or 0.0, 1.0 if best[name] is None else best[name]]
                for name in likely
            },
        },
        "strata": [dict(zip(names, row, strict=True)) for row in columns if row[1]],
    }


def error_total(sizes: Array, seen: Array, errors: Array, unsure: Array) -> tuple[float, float, float]:
    """The errors in all strata together: an estimate, and the two ends of its 95% interval.

    The errors seen are certain. Those among the other records have the gamma interval of Fay and Feuer for
    a weighted sum of rare counts, whose upper end adds one error of the greatest weight, and so is above
    zero when none was seen. Unsure cases count as right for the lower end and as wrong for the upper.
    """
    others = (sizes - seen) / seen.clip(1)  # the unseen records that a case stands for

    def end(found: Array, spare: float, level: float) -> float:
        mean = others @ found + spare
        variance = (others * (others + 1)) @ found + spare * (spare + 1)
        unseen = gammaincinv(mean**2 / variance, level) * variance / mean if mean else 0
        return float(found.sum() + min(unseen, (sizes - seen).sum()))

    estimate = float(sizes @ (errors / (seen - unsure).clip(1)))
    low, high = end(errors, 0, _TAIL), end(errors + unsure, others.max(), 1 - _TAIL)
    return estimate, min(float(np.floor(low)), estimate), max(high, estimate)


def judged_cases(
    run: Run, sheets: Input | Sequence[Input], encoding: str, by_pair: bool = False
) -> tuple[list[Case], int]:
    """Each case with a verdict once, as clerks may have shared the work on copies; and how many have none."""
    listed = sheets if isinstance(sheets, list | tuple) else [sheets]
    cases = [case for sheet in listed for case in read_cases(read_rows(sheet, "of the audit", encoding))]
    expected, judged = Stamp.of("audit", run.summary["fingerprint"]), dict[tuple[str, ...], Case]()

    def subject(case: Case) -> tuple[str, ...]:
        return (case.record, *case.candidates.values()) if by_pair else (case.record,)

    for case in cases:
        if case.stamp.purpose != expected.purpose:
            raise InputError(
                f"{case.place} is not one of a random sample. Draw one with `fastlink review --audit N`."
            )
        if case.stamp != expected:
            raise InputError(
                f"{case.place} was drawn from another run. Evaluate that run, or draw a new audit."
            )
        if case.verdict and _choice(first := judged.setdefault(subject(case), case)) != _choice(case):
            raise InputError(
                f"{first.place} and {case.place} judge one record differently. Change or clear one."
            )
    if not judged:
        raise InputError(f"the audit has no verdicts. Give each case a candidate's number, or {NONE!r}.")
    return list(judged.values()), len(set(map(subject, cases))) - len(judged)


def _choice(case: Case) -> str:
    return case.candidates.get(case.verdict, case.verdict)


def _numbers(outcome: Outcome, side: int, cases: dict[str, Case]) -> Array:
    """The records with these ids, each of which comes with the case that names it."""
    numbers = outcome.numbers(side, pa.array(list(cases), TEXT))
    for (identifier, case), number in zip(cases.items(), numbers, strict=True):
        if number < 0:
            raise InputError(
                f"the case in {case.place} names {identifier!r}, which input {'AB'[side]} does not have. "
                "Restore the id from the original sheet."
            )
    return numbers
