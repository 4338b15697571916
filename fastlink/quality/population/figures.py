"""A run's estimates of the population, overall and by stratum, as `coverage` returns them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlink.errors import InputError, OptionError
from fastlink.job.checks import Options
from fastlink.job.journal import Caution
from fastlink.job.options import Input
from fastlink.job.relations import ONE_TO_ONE
from fastlink.quality.audit import audited
from fastlink.quality.population import cautions
from fastlink.quality.population.census_sample import CensusSample, Enumerations
from fastlink.quality.population.dual_system import Duplicates, Estimate, Figure, estimate
from fastlink.quality.population.placing import place
from fastlink.quality.population.shares import Shares, corrected_shares, plain_shares
from fastlink.quality.population.strata import Strata, stratify
from fastlink.quality.population.survey import Survey, survey_design
from fastlink.quality.population.tally import Tally
from fastlink.read.follow_up import read_visits
from fastlink.run.finished import Run
from fastlink.run.outcome import Outcome, relation_of
from fastlink.run.reopen import reopen
from fastlink_kernels.jit import Array

COLUMN_OPTIONS = ("by", "weight", "area", "design_strata")
_MOST_DUPLICATES = 0.45  # of a file; with more, their count means nothing


def check_one_to_one(run: Run, verb: str) -> None:
    if run.summary["verb"] != "link" or relation_of(run) != ONE_TO_ONE:
        raise InputError(
            f"{verb} needs a one-to-one run of `link`, in which each person counts once. Run `fastlink "
            "dedupe` on the census, then link with --exclude-a and its surplus."
        )


def estimate_population(
    run: Run, options: Options, audit: Input, a: Input, b: Input
) -> tuple[dict[str, Any], list[Caution]]:
    """The figures for these `options`, which name the strata, the survey's design and the follow-up."""
    check_one_to_one(run, "coverage")
    follow_up = options.several("follow_up")
    if follow_up and options.get("area") is None:
        raise OptionError("--follow-up needs --area, to know which of the census's records were sampled.")
    visits = read_visits(follow_up, run.job.get("encoding", "").partition("=")[0])
    needs_inputs = any(given is not None for given in (*map(options.get, COLUMN_OPTIONS), a, b))
    originals, outcome = reopen(run, a, b) if needs_inputs else None, Outcome.of(run)
    within = outcome.in_scope(0), outcome.in_scope(1)
    if not (within[0].any() and within[1].any()):
        raise InputError("an estimate needs records in both files, and one has none. Check the inputs.")
    survey, unplaced = (
        survey_design(outcome, originals, options) if originals else (Survey.simple(within[1]), {})
    )
    sample = CensusSample.of(outcome, originals, survey, options, visits) if originals and follow_up else None
    samples = _Samples(outcome, survey, sample, None if audit is None else audited(outcome, audit))

    (overall, _), of_strata = samples.rows(Strata.single(within))
    figures = {name: value for name, value in overall.items() if name != "by"}
    said = [
        *cautions.about_run(outcome, bool(samples.audit)),
        *cautions.about_census(outcome, sample.counts if sample else None),
        *cautions.about_survey(survey, within[0].sum(), unplaced),
        *of_strata,
    ]
    if originals and (names := options.names("by")):
        strata = stratify(outcome, originals, names)
        (*rows, total), of_strata = samples.rows(strata)
        figures |= {
            "strata": rows,
            "all_strata": total,
            "sum_of_strata": total["population"],
            "sum_of_strata_interval": total["interval"],
            "sum_of_strata_sampling_standard_error": total["sampling_standard_error"],
        }
        said += [*cautions.about_gaps(strata), *of_strata]
    if sample:
        figures["follow_up"] = sample.counts
    return figures | {"audit_cases": samples.audit and samples.audit["cases"]}, said


@dataclass(frozen=True)
class _Samples:
    outcome: Outcome
    survey: Survey
    census: CensusSample | None
    audit: dict[str, Any] | None

    def rows(self, strata: Strata) -> tuple[list[dict[str, Any]], list[Caution]]:
        """One for each stratum and one for their sum, and the warnings."""
        plain, numbers = self._estimate(plain_shares(self.outcome), strata, is_plain=True)
        corrected, _ = self._estimate(corrected_shares(self.outcome, self.audit), strata, is_plain=False)
        labels = [strata.labels[number] for number in numbers]
        rows = [
            {
                "by": label,
                "census": round(corrected.census[number]),
                "survey": round(plain.survey[number]),
                "links": round(plain.matches[number]),
                "expected_matches": float(corrected.matches[number]),
                **_figures(corrected, number, bool(self.census)),
                "plain": _figures(plain, number, bool(self.census)),
            }
            for number, label in enumerate([*labels, dict[str, str | None]()])
        ]
        names = [", ".join(f"{name} {value}" for name, value in label.items()) for label in labels]
        return rows, list(cautions.about_strata(plain.matches[:-1], [name or "the run" for name in names]))

    def _estimate(self, shares: Iterable[Shares], strata: Strata, is_plain: bool) -> tuple[Estimate, Array]:
        """Also gives the places of its strata among the labels."""
        tally, enumerations = Tally.of(shares, self.survey, strata), None
        if self.census:
            enumerations = Enumerations.of(self.census, strata, len(self.survey.stratum_of_areas), is_plain)
        placing = place(tally, strata)
        duplicates = (Duplicates(), Duplicates()) if is_plain else (self._duplicates(0), self._duplicates(1))
        return estimate(tally, self.survey, placing, enumerations, duplicates), placing.strata

    def _duplicates(self, side: int) -> Duplicates:
        if not (found := self.outcome.run.summary.get("duplicates")):
            return Duplicates()
        records = np.count_nonzero(self.outcome.in_scope(side))
        share, margin = (found["ab"[side]][name] / records for name in ("count", "margin"))
        return Duplicates(min(share, _MOST_DUPLICATES), min(margin, _MOST_DUPLICATES))


def _figures(found: Estimate, number: int, followed_up: bool) -> dict[str, Any]:
    """Those of one stratum, or of their sum. All are None if it has no match."""
    census, shared = float(found.census[number]), float(found.census_margin[number])

    def with_ends(figure: Figure, least: float) -> tuple[float, list[float]]:
        value, (below, above) = float(figure.value[number]), figure.margins[:, number].tolist()
        return value, [min(max(value - below, least), value), value + above]

    erroneous, ends_of_erroneous = with_ends(found.erroneous, 0)
    omissions, ends_of_omissions = with_ends(found.omissions, 0)
    population, (low, high) = with_ends(found.population, max(census - ends_of_erroneous[1], 1))
    # The stratum's own count is uncertain too, where records that lack a value were shared out.
    below, above = np.hypot([population - low, high - population], shared * population / census).tolist()
    figures = {
        "population": population,
        "interval": [population - below, population + above],
        "undercount": population - census,
        "undercount_interval": [low - census, high - census],
        "undercount_rate": 1 - census / max(population, 1),
        "undercount_rate_interval": [1 - census / max(end, 1) for end in (low, high)],
        "sampling_standard_error": float(found.population.standard_error[number]),
    }
    if followed_up:
        figures |= {
            "omissions": omissions,
            "omissions_interval": ends_of_omissions,
            "omissions_rate": omissions / max(population, 1),
            "omissions_rate_interval": [end / max(census - erroneous + end, 1) for end in ends_of_omissions],
            "omissions_sampling_standard_error": float(found.omissions.standard_error[number]),
            "erroneous": erroneous,
            "erroneous_interval": ends_of_erroneous,
            "erroneous_rate": erroneous / census,
            "erroneous_rate_interval": [end / census for end in ends_of_erroneous],
            "erroneous_sampling_standard_error": float(found.erroneous.standard_error[number]),
            "extremes": found.extremes[:, number].tolist(),
        }
    return dict.fromkeys(figures) if np.isnan(population) else figures
