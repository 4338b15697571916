"""What a reader of the estimate must be told."""

from collections.abc import Iterator

import numpy as np

from fastlink.estimation.dual_system import Estimate, Survey
from fastlink.finished.outcome import Outcome

FEWEST_LINKS = 50  # in a stratum; the ratio's bias is of the order of one over the links
_FEWEST_AREAS = 10
_MOST_NAMED = 5


def about_run(outcome: Outcome, survey: Survey) -> Iterator[str]:
    summary, (in_census, in_survey) = outcome.run.summary, map(outcome.in_scope, (0, 1))
    if summary["warnings"]:
        yield "the run has warnings of its own. `fastlink report` shows them."
    if outcome.run.model["method"] == "beta":
        yield "the beta method's expected errors are too rough to rely on this interval. Use fieldwise."
    if summary["expected_missed_by_blocking"] is None:
        yield "the run has no estimate of the matches that blocking lost, so the population may be too high."
    for side, name in enumerate("ab"):
        if blank := int(outcome.unlinked_for(side, "no_values").sum()):
            yield (
                f"{blank:,} records of {name.upper()} have no values, cannot be linked, and so raise the "
                f"estimate. Leave them out with --exclude-{name}."
            )
    if survey.areas is None:
        if 2 * in_survey.sum() < in_census.sum():
            yield (
                "the survey is far smaller than the census. If it took whole areas, name their column with "
                "--area, or the interval may be too narrow."
            )
        return
    areas = survey.areas[in_survey]
    if (count := len(np.unique(areas))) < _FEWEST_AREAS:
        yield f"the survey has only {count} areas, so the interval is itself uncertain."
    if unplaced := int((areas == 0).sum()):
        yield f"{unplaced:,} records of the survey have no area. The interval takes them as one more."


def about_strata(plain: Estimate, names: list[str]) -> Iterator[str]:
    for which, problem in (
        (plain.matches == 0, "no links, and so no plain estimate, in"),
        (
            (plain.matches > 0) & (plain.matches < FEWEST_LINKS),
            f"under {FEWEST_LINKS} links, too few to trust, in",
        ),
    ):
        if found := [names[number] for number in np.flatnonzero(which)]:
            more = f" and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
            cure = " Use wider strata." if len(names) > 1 else ""
            yield f"there are {problem} {'; '.join(found[:_MOST_NAMED])}{more}.{cure}"
