"""A run's estimates of the population, overall and by stratum, as `coverage` returns them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastlink.errors import InputError
from fastlink.job.checks import Options
from fastlink.job.options import Input
from fastlink.job.relations import ONE_TO_ONE
from fastlink.quality.audit import audited
from fastlink.quality.population.cautions import about_gaps, about_run, about_strata, about_survey
from fastlink.quality.population.dual_system import Estimate, estimate
from fastlink.quality.population.placing import place
from fastlink.quality.population.shares import Shares, corrected_shares, plain_shares
from fastlink.quality.population.strata import Strata, stratify
from fastlink.quality.population.survey import Survey, survey_design
from fastlink.quality.population.tally import Tally
from fastlink.run.finished import Run
from fastlink.run.outcome import Outcome, relation_of
from fastlink.run.reopen import reopen
from fastlink_kernels.jit import Array

COLUMN_OPTIONS = ("by", "weight", "area", "design_strata")
_FIGURES = (
    "population",
    "interval",
    "undercount",
    "undercount_rate",
    "undercount_rate_interval",
    "sampling_standard_error",
)


def estimate_population(run: Run, options: Options, audit: Input, a: Input, b: Input) -> dict[str, Any]:
    """The figures for these `options`, which name the strata and the survey's design."""
    if relation_of(run) != ONE_TO_ONE:
        raise InputError(
            "coverage needs a one-to-one run of `link`, in which each person counts once. Run `fastlink "
            "dedupe` on the census, then link with --exclude-a and its surplus."
        )
    originals = (
        reopen(run, a, b)
        if any(given is not None for given in (*map(options.get, COLUMN_OPTIONS), a, b))
        else None
    )
    outcome = Outcome.of(run)
    within = outcome.in_scope(0), outcome.in_scope(1)
    if not (within[0].any() and within[1].any()):
        raise InputError("an estimate needs records in both files, and one has none. Check the inputs.")
    survey, unplaced = (
        survey_design(outcome, originals, options) if originals else (Survey.simple(within[1]), {})
    )
    found = None if audit is None else audited(outcome, audit)
    warnings = [*about_run(outcome, bool(found)), *about_survey(survey, within[0].sum(), unplaced)]

    (overall, _), more = _rows(outcome, found, survey, Strata.single(within))
    figures = {name: value for name, value in overall.items() if name != "by"}
    if originals and (names := options.names("by")):
        strata = stratify(outcome, originals, names)
        (*rows, total), of_strata = _rows(outcome, found, survey, strata)
        figures |= {
            "strata": rows,
            "sum_of_strata": total["population"],
            "sum_of_strata_interval": total["interval"],
            "sum_of_strata_sampling_standard_error": total["sampling_standard_error"],
        }
        more += [*about_gaps(strata), *of_strata]
    return figures | {"audit_cases": found and found["cases"], "warnings": [*warnings, *more]}


def _rows(
    outcome: Outcome, audit: dict[str, Any] | None, survey: Survey, strata: Strata
) -> tuple[list[dict[str, Any]], list[str]]:
    """One for each stratum and one for their sum, and the warnings."""

    def estimated(shares: Iterable[Shares]) -> tuple[Estimate, Array]:
        tally = Tally.of(shares, survey, strata)
        placing = place(tally, strata)
        return estimate(tally, survey, placing), placing.strata

    (plain, numbers), (corrected, _) = map(
        estimated, (plain_shares(outcome), corrected_shares(outcome, audit))
    )
    if duplicates := outcome.run.summary.get("duplicates"):
        records = [np.count_nonzero(outcome.in_scope(side)) for side in (0, 1)]
        shares = (
            np.divide([duplicates[file][name] for file in "ab"], records) for name in ("count", "margin")
        )
        corrected = corrected.without_duplicates(*(share.clip(max=0.45) for share in shares))
    labels = [strata.labels[number] for number in numbers]
    of_all: dict[str, str | None] = {}
    rows = [
        {
            "by": label,
            "census": round(corrected.census[number]),
            "survey": round(plain.survey[number]),
            "links": round(plain.matches[number]),
            "expected_matches": float(corrected.matches[number]),
            **_figures(corrected, number),
            "plain": _figures(plain, number),
        }
        for number, label in enumerate([*labels, of_all])
    ]
    names = [
        ", ".join(f"{name} {value}" for name, value in label.items()) or "the whole run" for label in labels
    ]
    return rows, list(about_strata(plain.matches[:-1], names))


def _figures(found: Estimate, number: int) -> dict[str, Any]:
    census, population, error, shared, below, above = (
        float(figure[number])
        for figure in (
            found.census,
            found.population,
            found.standard_error,
            found.census_margin,
            *found.margins,
        )
    )
    if np.isnan(population):
        return dict.fromkeys(_FIGURES)
    least = found.least_people * census
    rates = [1 - census / end for end in (max(population - below, least), population + above)]
    below, above = np.hypot([below, above], shared * population / census).tolist()
    ends = [max(population - below, least - shared), population + above]
    values = population, ends, population - census, 1 - census / population, rates, error
    return dict(zip(_FIGURES, values, strict=True))
