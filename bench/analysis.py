"""The manual's two recipes for linked data, where migrants are linked far less often than others."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import stats

import fastlink
from bench.report import Row, make_parser, report
from fastlink.verbs.demo.enumeration import enumerate_people
from fastlink.verbs.demo.population import area_sizes, draw_people

SLOPE = 2.0
_MANUAL = Path(__file__).parents[1] / "docs" / "analysis.md"
_MIGRANTS, _IN_B = 0.25, (0.95, 0.5)  # their share; and the chance that B holds others, and them


def linked_cohort(seed: int, areas: int = 12) -> tuple[fastlink.Run, float]:
    """A run on weak fields, with `schooling` and `migrant` in A and `income` in B; and the mean income."""
    rng = np.random.default_rng(seed)
    people = draw_people(1, area_sizes(areas, 175, rng), rng)
    count = len(people["area"])
    migrant, schooling = rng.random(count) < _MIGRANTS, rng.normal(12, 3, count)
    income = 10 + SLOPE * (schooling - 4 * migrant) + rng.normal(0, 5, count)
    a, b = (
        pa.table(enumerate_people(people, 4, rng)).select(["surname", "sex", "birth_year", "area"])
        for _ in "ab"
    )
    a = a.append_column("migrant", [migrant]).append_column("schooling", [schooling - 4 * migrant])
    in_b = rng.permutation(np.flatnonzero(rng.random(count) < np.take(_IN_B, migrant)))
    b = b.append_column("income", [income]).take(in_b)
    return fastlink.link(a, b, on="surname,sex,birth_year,area"), float(income.mean())


def follow_recipes(run: fastlink.Run) -> dict[str, Any]:
    """The variables that the manual's own code leaves."""
    variables: dict[str, Any] = {"fastlink": fastlink, "run": run}
    for code in re.findall(r"^```python\n(.*?)^```", _MANUAL.read_text("utf-8"), re.M | re.S):
        exec(code, variables)
    return variables


def trial(seed: int) -> Row:
    run, mean = linked_cohort(seed)
    links, found = fastlink.join(run), follow_recipes(run)
    plain = stats.linregress(links["schooling"], links["income"])
    return {
        "false links, expected share": run.summary["expected_false_links"] / len(links),
        "bias of the plain mean": pc.mean(links["income"]).as_py() - mean,
        "bias of the weighted mean": found["mean"] - mean,
        "bias of the plain slope": plain.slope - SLOPE,
        "bias of the slope over draws": found["slope"] - SLOPE,
        "the plain slope's interval holds": abs(plain.slope - SLOPE) < 1.96 * plain.stderr,
        "the interval over draws holds": abs(found["slope"] - SLOPE) < 1.96 * found["error"],
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--cohorts", type=int, default=100)
    options = parser.parse_args()
    trials = list(map(trial, range(options.cohorts)))
    rows: list[Row] = [
        {"figure": name, "mean": float(np.mean([trial[name] for trial in trials]))} for name in trials[0]
    ]
    report(rows, options.json, [], decimals=3)


if __name__ == "__main__":
    main()
