"""What a reader of the estimate must be told."""

from collections.abc import Iterator

import numpy as np

from fastlink.quality.population.strata import Strata
from fastlink.quality.population.survey import Survey
from fastlink.run.outcome import Outcome
from fastlink_kernels.jit import Array

FEWEST_LINKS = 50  # in a stratum; the ratio's bias is of the order of one over the links
_FEWEST_AREAS = 10
_MOST_NAMED = 5
_NOTABLE_GAPS = 0.02  # of a file


def about_run(outcome: Outcome, audited: bool) -> Iterator[str]:
    summary = outcome.run.summary
    if summary["warnings"]:
        yield "the run has warnings of its own, which are on the first screen of its report."
    if outcome.run.model["method"] == "beta" and not audited:
        yield "the beta method's expected errors are too rough to rely on this interval. Use fieldwise."
    if summary["expected_missed_by_blocking"] is None and not audited:
        yield "the run has no estimate of the matches that blocking lost, so the population may be too high."
    for name, found in (summary.get("duplicates") or {}).items():
        if found["count"]:
            yield (
                f"the corrected estimate allows for about {found['count']:,.0f} duplicates in "
                f"{name.upper()}, spread evenly. For a narrower interval, find them with `fastlink dedupe`, "
                f"and give its surplus to --exclude-{name}."
            )
    for side, name in enumerate("ab"):
        if blank := int(outcome.unlinked_for(side, "no_values").sum()):
            yield (
                f"{blank:,} records of {name.upper()} have no values, cannot be linked, and so raise the "
                f"estimate. Leave them out with --exclude-{name}."
            )


def about_survey(survey: Survey, census: int, unplaced: dict[str, int]) -> Iterator[str]:
    for option, records in unplaced.items():
        if records:
            noun = "area" if option == "area" else "design stratum"
            yield f"{records:,} records of the survey have no {noun}. The interval takes them as one more."
    if survey.areas is None:
        if 2 * np.count_nonzero(survey.weights) < census:
            yield (
                "the survey is far smaller than the census. If it took whole areas, name their column with "
                "--area, or the interval may be too narrow."
            )
        return
    areas = survey.areas_by_stratum
    if areas.sum() < _FEWEST_AREAS:
        yield f"the survey has only {areas.sum()} areas, so the interval is itself uncertain."
    elif lone := int((areas == 1).sum()):
        yield (
            f"there is a single area in {lone:,} of the design strata, which widens the interval. Merge each "
            "with a like stratum."
        )


def about_gaps(strata: Strata) -> Iterator[str]:
    for name, labels in zip(("census", "survey"), strata.of, strict=True):
        lacking = np.min(strata.codes, axis=1)[labels[labels >= 0]] == 0
        if lacking.mean() > _NOTABLE_GAPS:
            yield (
                f"{lacking.sum():,} records of the {name} ({lacking.mean():.0%}) lack a value of the strata. "
                "They were shared out as the linked ones suggest."
            )


def about_strata(links: Array, names: list[str]) -> Iterator[str]:
    for which, problem in (
        (links < 0.5, "no links, and so no plain estimate, in"),
        (
            (links >= 0.5) & (links < FEWEST_LINKS),
            f"under {FEWEST_LINKS} links, too few to trust, in",
        ),
    ):
        if found := [names[number] for number in np.flatnonzero(which)]:
            more = f" and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
            cure = " Use wider strata." if len(names) > 1 else ""
            yield f"there are {problem} {'; '.join(found[:_MOST_NAMED])}{more}.{cure}"
