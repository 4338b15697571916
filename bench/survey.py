"""The whole estimate over many surveys of some areas, with samplics as a check of its sampling errors."""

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
INVENTED, _INVENTED = 0.02, "invented-"  # the census's records for each person, and the start of their ids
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
    invented = troubled_census(replace(troubles, areas=int(AREAS.sum()), seed=seed + 10**6)).a
    invented = invented.filter(rng.random(len(invented)) < INVENTED)
    ids = pc.binary_join_element_wise(_INVENTED, invented["id"].cast(pa.string()), "").cast(a["id"].type)
    a = pa.concat_tables([a, invented.set_column(0, "id", ids)])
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


def follow_up(census: Census, linked: pa.ChunkedArray) -> pa.Table:
    """Visits that find every invented record erroneous, and every other one correct."""
    is_listed = np.isin(_areas(census.a), _areas(census.b)) & ~np.asarray(pc.is_in(census.a["id"], linked))
    ids = census.a["id"].filter(is_listed)
    return pa.table({"id": ids, "status": pc.if_else(pc.starts_with(ids, _INVENTED), "erroneous", "correct")})


def samplics_errors(census: Census, links: pa.Table) -> dict[str, float]:
    """The standard errors of the plain figures, by samplics, from numerical derivatives."""
    from samplics import PopParam, TaylorEstimator

    a, b = census.a.filter(np.isin(_areas(census.a), _areas(census.b))), census.b
    is_invented = np.asarray(pc.starts_with(a["id"], _INVENTED)) & ~np.asarray(
        pc.is_in(a["id"], links["id_a"])
    )
    areas, in_a = np.append(_areas(a), _areas(b)), np.arange(len(a) + len(b)) < len(a)
    in_survey = np.unique(_areas(b), return_index=True)
    design = b.take(in_survey[1][np.searchsorted(in_survey[0], areas)])
    counts = np.array(
        [
            in_a,
            np.append(is_invented, np.zeros(len(b))),
            ~in_a,
            np.append(np.zeros(len(a)), pc.is_in(b["id"], links["id_b"])),
        ]
    )
    totals = counts @ design["weight"].to_numpy()

    def figures(sampled: float, invented: float, surveyed: float, matched: float) -> Array:
        correct = len(census.a) * (1 - invented / sampled)
        return np.array(
            [correct * surveyed / matched, correct * (surveyed / matched - 1), len(census.a) - correct]
        )

    derivatives = np.array([figures(*(totals + step)) - figures(*(totals - step)) for step in np.eye(4) / 2])
    errors = {}
    for name, linearised in zip(("", "omissions_", "erroneous_"), derivatives.T @ counts, strict=True):
        estimator = TaylorEstimator(PopParam.total)
        estimator.estimate(
            y=linearised,
            samp_weight=design["weight"].to_numpy(),
            stratum=design["stratum"].to_numpy(),
            psu=areas,
            fpc=dict(enumerate((1 - TAKEN / AREAS).tolist(), 1)),
        )
        errors[f"{name}sampling_standard_error"] = float(estimator.stderror)
    return errors


def trial(seed: int, by: str) -> dict[str, Any]:
    census = survey_of_areas(seed)
    run = fastlink.link(census.a, census.b)
    design = {"weight": "weight", "area": "area", "design_strata": "stratum"}
    found = fastlink.coverage(run, by=by, follow_up=follow_up(census, run.links["id_a"]), **design)
    total, erroneous = (
        found["all_strata"],
        pc.starts_with(census.a["id"], _INVENTED).combine_chunks().true_count,
    )
    omissions = census.population - len(census.a) + erroneous
    return {
        "population, by strata": np.subtract([total["population"], *total["interval"]], census.population),
        "pooled": np.subtract([found["population"], *found["interval"]], census.population),
        "pooled, plain": np.subtract(
            [found["plain"]["population"], *found["plain"]["interval"]], census.population
        ),
        "omissions": np.subtract([total["omissions"], *total["omissions_interval"]], omissions),
        "erroneous": np.subtract([total["erroneous"], *total["erroneous_interval"]], erroneous),
        "to samplics": [
            found["plain"][name] / error for name, error in samplics_errors(census, run.links).items()
        ],
    }


def summarise(trials: list[dict[str, Any]], name: str) -> Row:
    estimate, low, high = np.transpose([trial[name] for trial in trials])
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
    rows = [summarise(trials, name) for name in trials[0] if name != "to samplics"]
    report(rows, options.json, peers=["samplics"], decimals=2)
    least, middle, most = np.quantile([trial["to samplics"] for trial in trials], [0, 0.5, 1])
    print(f"\nThe plain standard errors are {middle:.3f} times samplics' ({least:.3f} to {most:.3f}).")


if __name__ == "__main__":
    main()
