import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.census.files import make_census
from fastlink.estimation.dual_system import Shares, Survey, estimate


def people(numbers, **columns):
    """Records that cannot be mistaken for each other."""
    rng = np.random.default_rng(0)
    words = ["".join(word) for word in rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (1200, 9))]
    names = {name: [words[3 * k + at] for k in numbers] for at, name in enumerate(("one", "two", "three"))}
    return pa.table(
        {
            "id": [str(k) for k in numbers],
            **names,
            **{name: list(map(of, numbers)) for name, of in columns.items()},
        }
    )


def linked(a, b, **options):
    return fastlink.link(a, b, on="one,two,three", **options)


def test_the_plain_estimate_and_its_interval_are_the_textbooks():
    found = fastlink.coverage(linked(people(range(200)), people(range(100, 250))))
    assert (found["census"], found["survey"], found["links"]) == (200, 150, 100)
    plain = found["plain"]
    assert (plain["population"], plain["undercount"], plain["undercount_rate"]) == pytest.approx(
        (300, 100, 1 / 3)
    )
    deviation = np.sqrt(200 * 150 * 100 * 50 / 100**3)
    assert plain["interval"][1] - 300 == pytest.approx(1.96 * deviation, rel=0.01)
    assert found["population"] == pytest.approx(300, rel=0.01)


def test_weights_scale_the_ratio_and_not_the_census():
    survey = people(range(100, 250), w=lambda k: "2,5" if k < 200 else "10")
    found = fastlink.coverage(linked(people(range(200)), survey), weight="w")
    assert found["plain"]["population"] == pytest.approx(200 * (250 + 500) / 250)


def test_a_pair_that_disagrees_is_placed_by_the_census_and_empty_strata_are_named():
    census = people(range(200), age=lambda k: 9 if k < 150 else 100)
    survey = people(range(100, 250), years=lambda k: 10 if k < 240 else None)
    found = fastlink.coverage(linked(census, survey), by="age=years:band(10)")
    assert [
        (*row["by"].values(), row["census"], row["survey"], row["links"], row["plain"]["population"])
        for row in found["strata"]
    ] == [
        ("0 to 9", 150, 50, 50, 150),
        ("10 to 19", 0, 40, 0, None),
        ("100 to 109", 50, 50, 50, 50),
        (None, 0, 10, 0, None),
    ]
    assert found["strata"][0]["plain"]["interval"][1] > 150
    assert found["sum_of_strata"] is None and "age=years 10 to 19; age=years missing" in found["warnings"][-1]
    json.dumps(found, allow_nan=False)


def test_dates_are_banded_by_year():
    born = {"born": lambda k: f"{1990 + k % 20}-03-04"}
    found = fastlink.coverage(
        linked(people(range(60), **born), people(range(80), **born)), by="born:band(10)"
    )
    assert [row["by"]["born"] for row in found["strata"]] == ["1990 to 1999", "2000 to 2009"]
    assert "under 50 links" in found["warnings"][-1]


def test_excluded_records_count_nowhere():
    gone_a, gone_b = (pa.table({"id": [str(k) for k in own]}) for own in (range(50), range(225, 250)))
    found = fastlink.coverage(
        linked(people(range(200)), people(range(100, 250)), exclude_a=gone_a, exclude_b=gone_b)
    )
    assert (found["census"], found["survey"], found["plain"]["population"]) == (150, 125, 187.5)


def test_no_links_give_no_estimate():
    found = fastlink.coverage(linked(people(range(50)), people(range(50, 99)), block="one"))
    assert found["plain"]["population"] is None and "no links" in found["warnings"][-1]
    json.dumps(found, allow_nan=False)


def test_the_correction_restores_what_blocking_lost():
    census = make_census(areas=30, area_size=90, noise=2, overlap=0.8, movers=0.05)
    found = fastlink.coverage(fastlink.link(census.a, census.b, block="area"))
    ideal = len(census.a) * len(census.b) / len(census.truth)
    assert abs(found["population"] - ideal) < abs(found["plain"]["population"] - ideal) / 4
    assert found["interval"][0] < census.population < found["interval"][1]


def test_areas_that_are_missed_together_widen_the_interval():
    rng, held = np.random.default_rng(0), {"areas": [], "records": []}
    for _ in range(200):
        counted = rng.random((300, 60)) < rng.beta(8, 2, (300, 1))  # [area, person]
        matched, records = counted[:30].ravel().astype(float), np.arange(1800)
        shares = Shares(records, np.full(1800, -1), np.ones(1800), matched, matched > 0)
        for name, areas in (("areas", records // 60), ("records", None)):
            found = estimate(
                shares, Survey(np.ones(1800), areas), (np.zeros(counted.sum(), int), 0 * records), 1
            )
            held[name].append(abs(found.population[0] - counted.size) <= found.margins[0, 0])
    assert np.mean(held["records"]) < 0.7 < 0.9 < np.mean(held["areas"]) < 0.995


def test_the_command_takes_a_survey_of_some_areas(census, method, command, tmp_path):
    survey = census.b.filter(pc.field("area") <= "000004")
    pa.csv.write_csv(survey, tmp_path / "b.csv")
    pa.csv.write_csv(census.a, tmp_path / "a.csv")
    fastlink.link(tmp_path / "a.csv", tmp_path / "b.csv", block="area", method=method, out=tmp_path / "run")
    status, printed, error = command("coverage", tmp_path / "run", "--area", "area", "--by", "area", "--json")
    found = json.loads(printed)
    assert status == 0 and "only 4 areas" in error
    assert found["interval"][0] < census.population < found["interval"][1]
    assert [row["population"] is None for row in found["strata"]] == [False] * 4 + [True] * 8
    status, printed, _ = command("coverage", tmp_path / "run", "--by", "sex")
    assert status == 0 and "\nF " in printed and "placed by the census's value" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "onee"}, "Did you mean 'one'"),
        ({"by": "one:band(5)"}, "needs numbers"),
        ({"area": "none"}, "leave the option out"),
        ({"weight": "w"}, "no weight above 0 in the column 'w', such as '0'"),
        ({"area": "one,two"}, "one column"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(fastlink.FastlinkError, match=message):
        fastlink.coverage(linked(people(range(20)), people(range(30), w=lambda k: k)), **options)
