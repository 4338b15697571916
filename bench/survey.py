"""The interval of a stratified total over many surveys of some areas, with samplics as a check."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import fastlink
from bench.report import Row, make_parser, report
from bench.sets import TROUBLED
from bench.troubles import Troubles, troubled_census
from fastlink.verbs.demo.files import Census
from fastlink_kernels.jit import Array

# For easy, middling and hard areas: their number, how many the survey takes, and whom else the census misses.
AREAS, TAKEN, MISSED = np.array([150, 60, 30]), np.array([12, 10, 10]), np.array([0.02, 0.08, 0.2])
MEN_MISSED = 1.5  # times as often
UNEVEN = 20  # the Beta distribution of an area's share of missed people counts as this many of them


def _areas(table: pa.Table) -> Array:
    return table["area"].cast(pa.int64()).to_numpy() - 1


def survey_of_areas(seed: int) -> Census:
    """A new population with the troubles of the set `all`, and a stratified sample of its areas."""
    [troubles] = (case.shape for case in TROUBLED if case.name == "all")
    assert isinstance(troubles, Troubles)
    whole = troubled_census(replace(troubles, areas=int(AREAS.sum()), seed=seed))
    rng = np.random.default_rng([seed, 1])
    stratum = rng.permutation(np.repeat(np.arange(len(AREAS)), AREAS))
    missed = rng.beta(UNEVEN * MISSED[stratum], UNEVEN * (1 - MISSED[stratum]))[_areas(whole.a)]
    missed *= np.where(pc.equal(whole.a["sex"], "M").fill_null(False), MEN_MISSED, 1)
    a = whole.a.filter(rng.random(len(missed)) > missed)
    taken = [
        rng.choice(np.flatnonzero(stratum == number), n, replace=False) for number, n in enumerate(TAKEN)
    ]
    b = whole.b.filter(np.isin(_areas(whole.b), np.concatenate(taken)))
    of_record = stratum[_areas(b)]
    b = b.append_column("stratum", pa.array(of_record + 1)).append_column(
        "weight", pa.array((AREAS / TAKEN)[of_record])
    )
    truth = whole.truth.filter(pc.field("id_a").isin(a["id"]) & pc.field("id_b").isin(b["id"]))
    return whole._replace(a=a, b=b, truth=truth)


def samplics_error(census: Census, linked: pa.ChunkedArray) -> float:
    """The standard error of the census's count times the ratio of the survey to its linked records."""
    from samplics import PopParam, TaylorEstimator

    b, estimator = census.b, TaylorEstimator(PopParam.ratio)
    estimator.estimate(
        y=np.ones(len(b)),
        x=np.asarray(pc.is_in(b["id"], linked), np.float64),
        samp_weight=b["weight"].to_numpy(),
        stratum=b["stratum"].to_numpy(),
        psu=_areas(b),
        fpc=dict(enumerate((1 - TAKEN / AREAS).tolist(), 1)),
    )
    return float(len(census.a) * estimator.stderror)


def trial(seed: int, by: str) -> dict[str, Any]:
    census = survey_of_areas(seed)
    run = fastlink.link(census.a, census.b)
    found = fastlink.coverage(run, by=by, weight="weight", area="area", design_strata="stratum")
    return {
        "population": census.population,
        "stratified total": (found["sum_of_strata"], *found["sum_of_strata_interval"]),
        "pooled": (found["population"], *found["interval"]),
        "pooled, plain": (found["plain"]["population"], *found["plain"]["interval"]),
        "to samplics": found["plain"]["sampling_standard_error"] / samplics_error(census, run.links["id_b"]),
    }


def summarise(trials: list[dict[str, Any]], name: str) -> Row:
    estimate, low, high = np.transpose([np.subtract(trial[name], trial["population"]) for trial in trials])
    error, half_width = np.sqrt((estimate**2).mean()), (high - low).mean() / 2
    return {
        "estimate": name,
        "bias": estimate.mean(),
        "RMSE": error,
        "half-width": half_width,
        "half-width / RMSE": half_width / error,
        "held": f"{((low <= 0) & (high >= 0)).sum()} of {len(trials)}",
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--surveys", type=int, default=100)
    parser.add_argument("--by", default="sex,birth_year:band(40)", help="the strata of the total")
    options = parser.parse_args()
    trials = [trial(seed, options.by) for seed in range(options.surveys)]
    rows = [summarise(trials, name) for name in ("stratified total", "pooled", "pooled, plain")]
    report(rows, options.json, peers=["samplics"], decimals=2)
    least, middle, most = np.quantile([trial["to samplics"] for trial in trials], [0, 0.5, 1])
    print(f"\nThe plain standard error is {middle:.3f} times samplics' ({least:.3f} to {most:.3f}).")


if __name__ == "__main__":
    main()
