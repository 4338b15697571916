"""Housemates vouch for each other."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastlink
from bench.clerk import filled
from bench.troubles import Troubles, troubled_census
from fastlink.fields import households
from fastlink.fields.pairs import Pairs
from fastlink_kernels.levels import FAR, MISSING
from tests.engine.small import partitions_of
from tests.model.troubled import pairs, ranges_hold, table
from tests.read.town import noted, warned

TOWN = Troubles(areas=25, noise=4, overlap=0.8, proxies=0.15, households=True)
JOB = {"household": "household", "ignore": "address"}


@cache
def town(**changes):
    census = troubled_census(replace(TOWN, **changes))
    return census, set(zip(*census.truth.to_pydict().values(), strict=True))


def with_numbers(file, numbers):
    return file.drop_columns("household").append_column("household", pa.array(numbers))


@given(
    st.lists(st.integers(0, 2), min_size=5, max_size=5),
    st.lists(st.integers(0, 2), min_size=5, max_size=5),
    st.permutations(range(5)),
    st.integers(0, 5),
)
def test_a_pair_is_graded_by_the_links_of_neither_of_its_records(of_a, of_b, partners, count):
    links = list(enumerate(partners))[:count]

    def level(a, b):
        others = [(x, y) for x, y in links if x != a and y != b]
        mates = [(of_a[x] == of_a[a] > 0, of_b[y] == of_b[b] > 0) for x, y in others]
        here, gone = mates.count((True, True)), ((True, False) in mates) + ((False, True) in mates)
        if here or gone:
            return (
                (households.ONE_HERE, households.SEVERAL_HERE)[here > 1]
                if here
                else (FAR, households.ONE_ELSEWHERE)[gone == 1]
            )
        return households.NONE_LINKED if of_a[a] and of_b[b] else MISSING

    homes = households.Households((np.array(of_a), np.array(of_b)), 3, False)
    mates = households.Housemates(homes, Pairs(*np.array(links, int).reshape(-1, 2).T), np.ones(count))
    levels = mates.levels(Pairs(*np.divmod(np.arange(25), 5)))
    assert levels.tolist() == [level(a, b) for a in range(5) for b in range(5)]


@pytest.mark.parametrize("changes", [{}, {"overlap": 0.9, "missed_homes": 0.15}], ids=["people", "homes"])
def test_the_errors_fall_whether_people_or_whole_homes_are_missed(changes):
    census, truth = town(**changes)
    run, without = (
        fastlink.link(census.a, census.b, **JOB),
        fastlink.link(census.a, census.b, ignore="address,household"),
    )
    assert len(pairs(run) ^ truth) < 0.85 * len(pairs(without) ^ truth) and ranges_hold(run, truth)


def test_households_are_linked_one_to_one_and_scored(tmp_path):
    census, truth = town()
    run = fastlink.link(census.a, census.b, out=tmp_path / "run", format="csv", **JOB)
    homes = {row["id"]: row["household"] for row in census.a.to_pylist() + census.b.to_pylist()}
    true = table([{"household_a": a, "household_b": b} for a, b in {(homes[a], homes[b]) for a, b in truth}])
    assert fastlink.evaluate(run, true)["f_measure"] > 0.98
    links, counts = run.households, Counter((str(homes[a]), str(homes[b])) for a, b in pairs(run))
    assert (
        len(links["household_a"].unique())
        == len(links["household_b"].unique())
        == run.summary["household_links"]
    )
    assert all(counts[row["household_a"], row["household_b"]] == row["links"] for row in links.to_pylist())
    assert fastlink.report(run, out=tmp_path / "page.html")["verdict"]
    with pytest.raises(fastlink.OptionError, match="--household"):
        fastlink.evaluate(fastlink.link(census.a[:50], census.b[:50]), true)


def test_a_child_that_no_pass_reaches_is_found_through_its_household():
    census, truth = town(noise=1, proxies=0.0, overlap=0.95)
    blank = np.arange(len(census.b)) % 30 == 0
    b = census.b.drop_columns("name").append_column("name", pc.if_else(blank, None, census.b["name"]))
    run, nameless = (
        fastlink.link(census.a, b, block=["name", "name:prefix(2),sex"], **JOB),
        set(b["id"].filter(blank).to_pylist()),
    )
    sought = {pair for pair in truth if pair[1] in nameless}
    assert len(sought & pairs(run)) > 0.75 * len(sought)
    assert "household" in run.links["found_by"].to_pylist()


def test_shuffled_numbers_do_no_harm_and_are_warned_of():
    census, truth = town()
    b = with_numbers(census.b, np.random.default_rng(0).permutation(census.b["household"].to_numpy()))
    run, without = fastlink.link(census.a, b, **JOB), fastlink.link(census.a, b, ignore="address,household")
    assert len(pairs(run) ^ truth) < 1.15 * len(pairs(without) ^ truth) and warned(run, "--household names")


def test_a_column_of_households_that_is_compared_is_pointed_out():
    census, _ = town()
    assert noted(fastlink.link(census.a, census.b), "give --household household")


def test_one_home_for_all_says_nothing():
    census, _ = town()
    a, b = (with_numbers(file, ["x"] * len(file)) for file in census[:2])
    run = fastlink.link(a, b, **JOB)
    assert "household" not in run.links["found_by"].to_pylist() and len(run.households) == 1


def test_the_links_do_not_depend_on_workers_or_row_order_and_hold_across_partitions():
    census, truth = town()
    with partitions_of(2500):
        run = fastlink.link(census.a, census.b, max_pairs=10**6, workers=1, **JOB)
        other = fastlink.link(census.a[::-1], census.b[::-1], max_pairs=10**6, workers=2, **JOB)
    assert (
        run.summary["shards"] > 1
        and run.links.equals(other.links)
        and run.households.equals(other.households)
    )
    assert len(pairs(run) ^ truth) < 1.3 * len(pairs(fastlink.link(census.a, census.b, **JOB)) ^ truth)


def test_a_household_that_was_counted_twice():
    census, truth = town(overlap=1.0)
    twice = census.b.filter(census.b["household"].to_numpy() % 12 == 0)
    file, ids = pa.concat_tables([census.a, twice]), set(twice["id"].to_pylist())
    true = table([{"id_a": a, "id_b": b} for a, b in truth if b in ids])
    run, without = fastlink.dedupe(file, **JOB), fastlink.dedupe(file, ignore="address,household")
    assert fastlink.evaluate(run, true)["f_measure"] > fastlink.evaluate(without, true)["f_measure"]
    assert len(run.households) == pytest.approx(len(twice["household"].unique()), rel=0.15)


def test_clerks_see_the_rosters_and_explain_the_housemates_weight(tmp_path):
    census, _ = town()
    run = fastlink.link(census.a, census.b, **JOB)
    sheets = {}
    for name, options in (("review", {"cases": 30}), ("audit", {"audit": 30})):
        fastlink.review(run, out=tmp_path / f"{name}.xlsx", show="address", **options)
        header, *rows = openpyxl.load_workbook(tmp_path / f"{name}.xlsx").active.iter_rows(
            3, values_only=True
        )
        sheets[name] = " ".join(row[header.index("housemates")] or "" for row in rows)
        assert any(row[header.index("address")] for row in rows)
    assert " = a" in sheets["review"] and " = b" in sheets["review"]
    assert ": " in sheets["audit"] and " = " not in sheets["audit"]
    again = fastlink.link(census.a, census.b, decisions=filled(tmp_path / "review.xlsx", census.truth), **JOB)
    assert "clerk" in again.links["decided_by"].to_pylist()
    with pytest.raises(fastlink.InputError, match="no column 'adress'"):
        fastlink.review(run, out=tmp_path / "other.xlsx", show="adress")
    rows = [fastlink.explain(run, *pair)["fields"][-1] for pair in sorted(pairs(run))[:4]]
    assert any(
        row["field"] == "housemates" and row["weight"] > 3 and "link these" in row["agreement"]
        for row in rows
    )
    assert len(again.households) >= len(run.households) - 3


def test_numbers_that_start_again_in_each_area():
    census, _ = town()
    homes = (file.select(["area", "household"]).to_pandas() for file in census[:2])
    serials = (of_file.groupby("area")["household"].rank("dense").to_numpy(int) for of_file in homes)
    a, b = map(with_numbers, census[:2], serials)
    assert "area+number" in " ".join(fastlink.plan(a, b, **JOB)["warnings"])
    planned = fastlink.plan(a, b, household="area+household")
    assert not planned["warnings"] and "household" not in planned["fields"] and "area" in planned["fields"]
