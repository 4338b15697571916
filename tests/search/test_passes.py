"""Passes that the user gives, and what they lose."""

import re
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.verbs.demo.files import make_census
from tests.read.town import link, pairs, people, town, warned

ON = "surname,name,sex,birth_day,birth_month,birth_year"
PASSES = ["area", "surname,name", "birth_day,birth_month,birth_year"]


@pytest.fixture(scope="module")
def movers():
    return make_census(areas=20, area_size=100, movers=0.1)


def reached(census, rule):
    keys = rule.split(",")
    a, b = (table.select(["id", *keys]) for table in census[:2])
    joined = a.join(b, keys, join_type="inner", left_suffix="_a", right_suffix="_b")
    return set(zip(joined["id_a"].to_pylist(), joined["id_b"].to_pylist(), strict=True))


def test_a_pair_that_two_passes_find_is_counted_once_under_the_first(movers):
    run = fastlink.link(movers.a, movers.b, on=ON, block=PASSES)
    by_pass = {rule: reached(movers, rule) for rule in PASSES}
    assert run.summary["pairs_compared"] == len(set.union(*by_pass.values()))
    listed = run.links.to_pylist() + run.candidates.to_pylist()
    assert len({(row["id_a"], row["id_b"]) for row in listed}) == len(listed)
    for row in listed:
        assert row["found_by"] == next(rule for rule in PASSES if (row["id_a"], row["id_b"]) in by_pass[rule])
    assert fastlink.evaluate(run, movers.truth)["f_measure"] > 0.995


def test_beta_runs_each_pass_on_what_the_earlier_ones_left(movers):
    first, both = (
        fastlink.link(movers.a, movers.b, on=ON, block=block, method="beta")
        for block in (["area"], ["area", "sex"])
    )
    assert both.links.filter(pc.field("found_by") == "area").equals(first.links)
    second = both.blocks.filter(pc.field("pass") == "sex")
    assert sum(second["records_a"].to_pylist()) <= len(first.unlinked_a)
    assert len(set(both.links["id_b"].to_pylist())) == len(both.links)
    before, after = (fastlink.evaluate(run, movers.truth)["recall"] for run in (first, both))
    assert before < 0.92 and after > 0.97


@pytest.mark.parametrize("on", [ON, "sex,birth_year", "surname,name,address"])
def test_blocks_so_strict_that_nearly_every_candidate_is_a_match(census, on):
    run = fastlink.link(census.a, census.b, on=on, block="area,surname,name,birth_day,birth_month")
    scores = fastlink.evaluate(run, census.truth)
    assert scores["precision"] > 0.99 and scores["recall"] > 0.98 * scores["blocking_recall"] > 0.3


def test_records_with_no_key_form_no_block_and_another_pass_reaches_them(method):
    a, b = town()
    for row in a[1:5] + b[1:4]:
        row["area"] = None
    keyless = {(str(n), f"b{n}") for n in range(2, 6)}
    run = link(a, b, block="area", method=method)
    assert len(run.blocks) == 3 and not keyless & pairs(run)
    assert run.unlinked_a["reason"].to_pylist().count("no_key") == 4
    assert warned(run, "4 records of A and 3 of B lack the key of pass area")
    assert keyless <= pairs(link(a, b, block=["area", "none"], method=method))


def test_no_key_in_common(method):
    a, b = town()
    b = [row | {"area": f"zone{number % 3 + 1}"} for number, row in enumerate(b)]
    a, b = pa.Table.from_pylist(a), pa.Table.from_pylist(b)
    job = {"block": "area=district", "method": method}
    b = b.rename_columns({"area": "district"})
    run = link(a, b, **job)
    assert not len(run.links) and warned(run, "pass area=district: no value of this key is in both files")
    assert "zone" not in str(run.summary["warnings"]).lower()
    left_out = fastlink.plan(a, b, **job)["passes"][0]["left_out"]
    assert left_out["a"]["unmatched_keys"] == ["1", "2", "3"]
    assert [key.lower() for key in left_out["b"]["unmatched_keys"]] == ["zone1", "zone2", "zone3"]


def heaped(usual):
    """Twenty thousand people with one code for their area, and five areas of the usual size."""
    areas = ["Q99"] * 20_000 + [f"area{n // usual}" for n in range(5 * usual)]
    rows = [row | {"area": area} for row, area in zip(people(len(areas), 1, ""), areas, strict=True)]
    return pa.Table.from_pylist(rows).select(["id", "area", "surname", "name"])


def test_a_placeholder_key_is_reported_first_and_run_in_bounded_memory(census, capsys):
    table = heaped(100)
    fastlink.link(census.a, census.b, block="area")  # compiling takes memory of its own
    tracemalloc.start()
    try:
        run = fastlink.link(table, table, block="area", workers=1, progress=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    said = capsys.readouterr().err
    assert said.index("holds 20,000 × 20,000 records") < said.index("comparing: ")
    assert "Q99" not in said.upper()
    assert len(run.links) == len(table)
    assert peak < run.summary["pairs_compared"] / 2


def test_a_placeholder_stands_out_among_large_blocks_too():
    table = heaped(1500)
    (warning,) = fastlink.plan(table, table, block="area")["warnings"]
    assert "holds 20,000 × 20,000 records" in warning


def test_the_commonest_of_many_names_is_no_placeholder():
    names = np.arange(1, 3001).repeat(np.ceil(1500 / np.arange(1, 3001)).astype(int))
    table = pa.table({"name": names, "other": np.arange(len(names))})
    assert fastlink.plan(table, table, block="name")["warnings"] == []


def test_the_loss_is_estimated_and_the_pass_that_is_named_recovers_it(movers):
    run = fastlink.link(movers.a, movers.b, on=ON, block="area")
    scores = fastlink.evaluate(run, movers.truth)
    lost = (1 - scores["blocking_recall"]) * scores["true_pairs"]
    assert lost > 100 and run.summary["expected_missed_by_blocking"] == pytest.approx(lost, rel=0.15)
    (warning,) = warned(run, "in no pass's blocks")
    again = fastlink.link(movers.a, movers.b, on=ON, block=["area", re.search("--block '(.*)'", warning)[1]])
    assert fastlink.evaluate(again, movers.truth)["missed_links"] < lost / 5


@pytest.mark.parametrize("block", ["area", "none"])
def test_no_loss_is_claimed_where_nobody_moved(census, block):
    run = fastlink.link(census.a, census.b, on=ON, block=block)
    assert run.summary["expected_missed_by_blocking"] < 3


def test_a_loss_that_the_fields_cannot_see_is_not_reported_as_none_at_all(census):
    run = fastlink.link(census.a, census.b, on="sex,birth_year", block="surname,name")
    assert run.summary["expected_missed_by_blocking"] is None and warned(run, "cannot be estimated")


@pytest.mark.parametrize(
    "block",
    [["surname,name,birth_year", "surname,name,birth_day"], ["surname,name,birth_year:band(5)"]],
    ids=str,
)
def test_a_key_that_every_pass_has_still_counts_as_evidence(movers, block):
    run = fastlink.link(movers.a, movers.b, on="sex,birth_day,birth_year", block=block)
    scores = fastlink.evaluate(run, movers.truth)
    assert scores["precision"] > 0.99 and scores["recall"] > 0.99 * scores["blocking_recall"]
