"""The population estimate and its interval against the generator's true population, over many seeds."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import fastlink
from bench.report import Row, make_parser, report
from bench.sets import NOISY
from fastlink.verbs.demo.files import Census, make_census

STRATA = ((0.9, 0.5), (0.9, 0.98), (0.7, 0.8), (0.95, 0.25))  # the shares that the census and the survey hold


def one_area_in_ten(census: Census, seed: int) -> Census:
    areas = census.a["area"].unique().sort()
    drawn = areas.take(np.random.default_rng(seed).choice(len(areas), len(areas) // 10, replace=False))
    survey = census.b.filter(pc.is_in(census.b["area"], drawn))
    return census._replace(b=survey, truth=census.truth.filter(pc.is_in(census.truth["id_b"], survey["id"])))


def trial(census: Census, block: str | None, area: str | None) -> dict[str, Any]:
    found = fastlink.coverage(fastlink.link(census.a, census.b, block=block), area=area)
    ideal = len(census.a) * len(census.b) / len(census.truth)  # the estimate that the true links give
    low, high = found["interval"]
    return {
        "population": census.population,
        "error": found["population"] - census.population,
        "plain": found["plain"]["population"] - ideal,
        "corrected": found["population"] - ideal,
        "held": low <= census.population <= high,
        "half-width": (high - low) / 2,
    }


# Each has the census's shape, the pass if it is not left to the engine, and whether areas are sampled.
JOBS: dict[str, tuple[dict[str, Any], str | None, bool]] = {
    "census": ({}, "area", False),
    "noisy": (NOISY, None, False),
    "noisy, one area in ten": (NOISY, None, True),
    "noisy, one area in ten, --block area": (NOISY, "area", True),
    "noisy, 3% movers, --block area": (NOISY | {"movers": 0.03}, "area", False),
}


def measure(job: str, seeds: int) -> Row:
    (shape, block, sampled), trials = JOBS[job], []
    for seed in range(seeds if shape else 1):
        census = make_census(**shape, seed=seed)
        trials.append(
            trial(one_area_in_ten(census, seed), block, "area") if sampled else trial(census, block, None)
        )
    of = {name: np.array([trial[name] for trial in trials]) for name in trials[0]}
    return {
        "job": job,
        "population": round(of["population"].mean()),
        "RMSE": np.sqrt((of["error"] ** 2).mean()),
        "half-width": of["half-width"].mean(),
        "held": f"{of['held'].sum()} of {len(trials)}",
        "plain, from true links": np.abs(of["plain"]).mean(),
        "corrected, from true links": np.abs(of["corrected"]).mean(),
    }


def strata_held(surveys: int) -> list[Row]:
    """For each stratum of surveys that hold very unlike shares of them: how often its interval holds."""
    held, errors = np.zeros((2, surveys, len(STRATA)))
    for seed in range(surveys):
        everybody, rng = make_census(areas=8 * len(STRATA), overlap=1, seed=seed), np.random.default_rng(seed)
        files, strata = [], []
        for records, shares in zip(everybody[:2], zip(*STRATA, strict=True), strict=True):
            strata.append(records["area"].cast(pa.int64()).to_numpy() % len(STRATA))
            kept = rng.random(len(records)) < np.take(shares, strata[-1])
            files.append(records.append_column("stratum", pa.array(strata[-1])).filter(kept))
        found = fastlink.coverage(fastlink.link(*files, block="area", ignore="stratum"), by="stratum")
        for place, (row, people) in enumerate(zip(found["strata"], np.bincount(strata[0]), strict=True)):
            held[seed, place] = row["interval"][0] <= people <= row["interval"][1]
            errors[seed, place] = (row["population"] - people) / row["sampling_standard_error"]
    return [
        {
            "in the census": f"{census:.0%}",
            "in the survey": f"{survey:.0%}",
            "held": int(count),
            "z's spread": spread,
        }
        for (census, survey), count, spread in zip(STRATA, held.sum(axis=0), errors.std(axis=0), strict=True)
    ]


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="of each noisy job")
    parser.add_argument("--job", action="append", choices=JOBS, help="(default: all)")
    parser.add_argument(
        "--strata", type=int, metavar="N", help="instead, the strata's intervals in N surveys"
    )
    options = parser.parse_args()
    if options.strata:
        report(strata_held(options.strata), options.json, decimals=2)
        return
    report([measure(job, options.seeds) for job in options.job or JOBS], options.json, decimals=1)


if __name__ == "__main__":
    main()
