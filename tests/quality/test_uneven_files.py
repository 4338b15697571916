"""Strata of unlike coverage, duplicates that were left in, and household numbers that start again."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.verbs.demo.files import make_census


def test_each_stratum_has_its_own_standard_error():
    census, rng = make_census(areas=12, overlap=0.98, noise=0), np.random.default_rng(0)
    a = census.a.filter(rng.random(len(census.a)) < 0.9)
    b = census.b.filter(np.asarray(pc.equal(census.b["sex"], "F")) | (rng.random(len(census.b)) < 0.5))
    for row in fastlink.coverage(fastlink.link(a, b), by="sex")["strata"]:
        n, k, m = row["census"], row["survey"], row["links"]
        textbook = np.sqrt(n * k * (n - m) * (k - m) / m**3)
        assert row["plain"]["sampling_standard_error"] == pytest.approx(textbook, rel=0.02)


@pytest.mark.parametrize("block", [None, "area"])
def test_duplicates_at_another_address_are_allowed_for(block):
    census = make_census(areas=30, duplicates=0.03, elsewhere=1)
    estimate = fastlink.coverage(run := fastlink.link(census.a, census.b, block=block))
    assert run.summary["duplicates"]["a"]["count"] == pytest.approx(len(census.duplicates), rel=0.2)
    low, high = estimate["interval"]
    assert low < census.population < high < 1.03 * low
    assert "allows for the census's duplicates" in str(estimate["notes"]) and not estimate["warnings"]
    assert estimate["population"] == pytest.approx(census.population, rel=0.006)


def test_excluded_duplicates_are_not_counted():
    census = make_census(areas=12, duplicates=0.05)
    run = fastlink.link(census.a, census.b, exclude_a=pa.table({"id": census.duplicates["id_b"]}))
    assert run.summary["duplicates"] == {file: {"count": 0, "margin": 0} for file in "ab"}


def numbered_by_area(records):
    homes = records.select(["area", "household"]).to_pandas()
    return records.append_column(
        "serial", pa.array(homes.groupby("area")["household"].rank("dense").astype(int))
    )


@pytest.mark.parametrize("areas", [2, 4, 30])
@pytest.mark.parametrize("ignore", ["household", "household,address", "household,area"])
def test_household_numbers_that_start_again_in_each_area_are_refused(areas, ignore):
    a, b = map(numbered_by_area, make_census(areas=areas, households=True)[:2])
    with pytest.raises(fastlink.OptionError, match=r"area\+serial"):
        fastlink.link(a, b, household="serial", ignore=ignore)
    if "area" not in ignore:
        assert len(fastlink.plan(a, b, household="area+serial", ignore=ignore)["fields"]) > 5


def test_leaving_out_the_plain_duplicates_does_not_hide_the_others():
    census = make_census(areas=30, duplicates=0.05, noise=4)
    first, surplus = {}, []
    for row in census.a.drop_columns("address").to_pylist():
        record = row.pop("id")
        if first.setdefault(tuple(row.values()), record) != record:
            surplus.append(record)
    run = fastlink.link(census.a, census.b, exclude_a=pa.table({"id": surplus}))
    left = len(census.duplicates) - len(surplus)
    assert run.summary["duplicates"]["a"]["count"] == pytest.approx(left, rel=0.4)
    assert "duplicates" not in run.summary["warning_codes"]
