"""Estimate the population, and the census's undercount."""

from typing import Any

import numpy as np

from fastlink.errors import InputError, OptionError
from fastlink.estimation.cautions import about_run, about_strata
from fastlink.estimation.columns import Strata, key_columns, stratify, survey_weights
from fastlink.estimation.dual_system import Estimate, Survey, corrected_shares, estimate, plain_shares
from fastlink.finished.outcome import GivenRun, Outcome, linked_run, relation_of
from fastlink.finished.reopen import Inputs, reopen
from fastlink.job.checks import Options
from fastlink.job.options import Input, Names
from fastlink.job.settings import ONE_TO_ONE
from fastlink_kernels.jit import Array


def coverage(
    run: GivenRun,
    *,
    by: Names | None = None,
    weight: str | None = None,
    area: str | None = None,
    a: Input = None,
    b: Input = None,
) -> dict[str, Any]:
    """The dual-system estimate, A being the census and B the survey, overall and in the strata `by`.

    `population`, `undercount` and their 95% intervals are corrected for the expected linkage errors; `plain`
    has them without. They are None where there is nothing to estimate from. `weight` is the survey's column
    of weights, and `area` that of the areas it sampled. `a` and `b` pass the inputs again if they moved.
    """
    given = {"by": by, "weight": weight, "area": area}
    options = Options(given)
    run = linked_run(run, "coverage")
    if relation_of(run) != ONE_TO_ONE:
        raise InputError(
            "coverage needs a one-to-one run of `link`, in which each person counts once. Run `fastlink "
            "dedupe` on the census, then link with --exclude-a and its surplus."
        )
    inputs = reopen(run, a, b)
    outcome = Outcome.beside(run, inputs)
    within = outcome.in_scope(0), outcome.in_scope(1)
    if not (within[0].any() and within[1].any()):
        raise InputError("an estimate needs records in both files, and one has none. Check the inputs.")
    survey = _survey(inputs, options, within[1])
    [overall], warnings = _estimates(outcome, survey, stratify(inputs, {}, within))
    figures = {name: value for name, value in overall.items() if name != "by"}
    if names := options.names("by"):
        rows, more = _estimates(outcome, survey, stratify(inputs, key_columns(inputs, names), within))
        parts = [row["population"] for row in rows]
        figures |= {"strata": rows, "sum_of_strata": None if None in parts else sum(parts)}
        warnings += more
    return figures | {"warnings": [*about_run(outcome, survey), *warnings]}


def _survey(inputs: Inputs, options: Options, within: Array) -> Survey:
    weight, area = options.text("weight"), options.names("area")
    weights = np.ones(len(within)) if weight is None else survey_weights(inputs, weight, within)
    if area is None:
        return Survey(weights, None)
    if len(area) != 1:
        raise OptionError("--area takes one column, whose value tells each area from all others.")
    [column] = key_columns(inputs, area).values()
    return Survey(weights, column.codes[1])


def _estimates(outcome: Outcome, survey: Survey, strata: Strata) -> tuple[list[dict[str, Any]], list[str]]:
    plain, corrected = (
        estimate(shares(outcome), survey, strata.of, len(strata.labels))
        for shares in (plain_shares, corrected_shares)
    )
    rows = [
        {
            "by": label,
            "census": int(plain.census[number]),
            "survey": round(plain.survey[number]),
            "links": round(plain.matches[number]),
            "expected_matches": float(corrected.matches[number]),
            **_figures(corrected, number),
            "plain": _figures(plain, number),
        }
        for number, label in enumerate(strata.labels)
    ]
    names = [
        ", ".join(f"{name} {value or 'missing'}" for name, value in label.items()) or "the whole run"
        for label in strata.labels
    ]
    return rows, list(about_strata(plain, names))


def _figures(found: Estimate, number: int) -> dict[str, Any]:
    census, population, below, above = (
        float(own[number]) for own in (found.census, found.population, *found.margins)
    )
    names = ("population", "interval", "undercount", "undercount_rate", "undercount_rate_interval")
    if np.isnan(population):
        return dict.fromkeys(names)
    ends = [max(population - below, census), population + above]
    values = (
        population,
        ends,
        population - census,
        1 - census / population,
        [1 - census / end for end in ends],
    )
    return dict(zip(names, values, strict=True))
