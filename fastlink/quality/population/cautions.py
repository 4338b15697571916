"""What a reader of the estimate must be told."""

from collections.abc import Iterator, Mapping

import numpy as np

from fastlink.job.journal import Caution
from fastlink.quality.population.strata import Strata
from fastlink.quality.population.survey import Survey
from fastlink.run.outcome import Outcome
from fastlink_kernels.jit import Array

FEWEST_LINKS = 50  # in a stratum; the ratio's bias is of the order of one over the links
NAMES_STRATA = "thin_strata"  # the code of the warnings that hold their labels
_FEWEST_AREAS = 10
_MOST_NAMED = 5
_NOTABLE_GAPS = 0.02  # of a file
_MOSTLY = 0.5


def about_run(outcome: Outcome, audited: bool) -> Iterator[Caution]:
    summary = outcome.run.summary
    if len(summary["warnings"]) > summary.get("warning_codes", []).count("duplicates"):  # allowed for here
        yield Caution("of_run", "the run has warnings of its own.", "See the first screen of its report.")
    if outcome.run.model["method"] == "beta" and not audited:
        yield Caution(
            "beta",
            "the beta method's expected errors are too rough to rely on this interval.",
            "Use fieldwise.",
        )
    if summary["expected_missed_by_blocking"] is None and not audited:
        yield Caution(
            "loss_unknown",
            "the run has no estimate of the matches that blocking lost, so the population may be too high.",
            "Link without --block, or give an --audit.",
        )
    for side, name in enumerate("ab"):
        if blank := int(outcome.unlinked_for(side, "no_values").sum()):
            yield Caution(
                "blank_records",
                f"{blank:,} records of {name.upper()} have no values, cannot be linked, and so raise the "
                "estimate.",
                f"Leave them out with --exclude-{name}.",
            )


def about_census(outcome: Outcome, follow_up: Mapping[str, int] | None) -> Iterator[Caution]:
    """What is known of its erroneous records. `follow_up` has the sample's records by their fates."""
    duplicates = outcome.run.summary.get("duplicates")
    if follow_up is None:
        found = f"the census's duplicates, about {duplicates['a']['count']:,.0f}" if duplicates else ""
        yield Caution(
            "no_follow_up",
            f"with no --follow-up, the estimate {f'allows for {found}, but ' if found else ''}cannot know of "
            f"its {'' if found else 'repeated, '}invented or out-of-scope records, which make it too high.",
        )
    else:
        left_open = follow_up["unresolved"] + follow_up["unvisited"]
        if left_open > _MOSTLY * (left_open + follow_up["correct"] + follow_up["erroneous"]):
            yield Caution(
                "mostly_imputed",
                f"{left_open:,} records, most of those to visit, have no result, and were imputed.",
                "Unless the visits were a random sample, finish the follow-up.",
            )
    if duplicates and (count := duplicates["b"]["count"]):
        yield Caution("duplicates", f"the estimate allows for about {count:,.0f} duplicates in the survey.")


def about_survey(survey: Survey, census: int, unplaced: dict[str, int]) -> Iterator[Caution]:
    for option, records in unplaced.items():
        if records:
            noun = "area" if option == "area" else "design stratum"
            yield Caution(
                "no_area", f"{records:,} records of the survey have no {noun}, and count as one more."
            )
    if survey.areas is None:
        if 2 * np.count_nonzero(survey.weights) < census:
            yield Caution(
                "no_design",
                "the survey is far smaller than the census.",
                "If it took whole areas, name their column with --area, or the interval may be too narrow.",
            )
        return
    areas = survey.areas_by_stratum
    if areas.sum() < _FEWEST_AREAS:
        yield Caution("few_areas", f"the survey has only {areas.sum()} areas, so the interval is uncertain.")
    elif lone := int((areas == 1).sum()):
        yield Caution(
            "lone_areas",
            f"there is a single area in {lone:,} of the design strata, which widens the interval.",
            "Merge each with a like stratum.",
        )


def about_gaps(strata: Strata) -> Iterator[Caution]:
    for name, labels in zip(("census", "survey"), strata.of, strict=True):
        lacking = np.min(strata.codes, axis=1)[labels[labels >= 0]] == 0
        if lacking.mean() > _NOTABLE_GAPS:
            yield Caution(
                "gaps_in_strata",
                f"{lacking.sum():,} records of the {name} ({lacking.mean():.0%}) lack a value of the strata. "
                "They were shared out as the linked ones suggest.",
            )


def about_strata(links: Array, names: list[str]) -> Iterator[Caution]:
    for which, problem in (
        (links < 0.5, "no links, and so no plain estimate, in"),
        ((links >= 0.5) & (links < FEWEST_LINKS), f"under {FEWEST_LINKS} links, too few to trust, in"),
    ):
        if found := [names[number] for number in np.flatnonzero(which)]:
            more = f" and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
            cure = "Use wider strata." if len(names) > 1 else "Check the job with `fastlink plan`."
            yield Caution(NAMES_STRATA, f"there are {problem} {'; '.join(found[:_MOST_NAMED])}{more}.", cure)
