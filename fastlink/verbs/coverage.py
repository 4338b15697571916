"""Estimate the population, and the census's undercount."""

from collections.abc import Sequence
from typing import cast

from fastlink.job.checks import Options
from fastlink.job.journal import warnings_and_notes
from fastlink.job.options import Input, Names
from fastlink.quality.population.figures import estimate_population
from fastlink.quality.population.keys import check_keys
from fastlink.run.outcome import GivenRun, linked_run
from fastlink.verbs.call import opened
from fastlink.verbs.returns import Coverage


def coverage(
    run: GivenRun,
    *,
    by: Names | None = None,
    weight: str | None = None,
    area: str | None = None,
    design_strata: Names | None = None,
    audit: Input | Sequence[Input] = None,
    follow_up: Input | Sequence[Input] = None,
    a: Input = None,
    b: Input = None,
    memory: int | str | None = None,
) -> Coverage:
    """The dual-system estimate, A being the census and B the survey, overall and in the strata `by`.

    `population`, `undercount` and their 95% intervals are corrected for the linkage errors that the model
    expects, or that the filled sheets `audit` show; `plain` has them without. They are None where there is
    nothing to estimate from. `weight` is the survey's column of weights, `area` that of the areas it sampled,
    and `design_strata` that of the strata in which it did. `a` and `b` pass the inputs again if they moved.
    `follow_up` is the filled sheet of `review(follow_up=True)`, or a table of `id,status`. It adds the
    `omissions` and the `erroneous` records.
    """
    given = {"by": by, "weight": weight, "area": area, "design_strata": design_strata, "follow_up": follow_up}
    options = Options(given)
    check_keys(options)
    run = linked_run(opened(run, a, b, memory), "coverage")
    figures, cautions = estimate_population(run, options, audit, a, b)
    return cast(Coverage, figures | warnings_and_notes(cautions))
