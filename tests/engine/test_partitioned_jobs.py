"""A job of several partitions gives the same run wherever it is done, and about the same as in one."""

from collections import Counter

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.verbs.demo.files import make_census
from tests.engine.small import partitions_of

TABLES = ("links", "candidates", "unlinked_a", "unlinked_b", "blocks")
PASSES = ["area", "surname,birth_year", "name,birth_day,birth_month"]
JOBS = {
    "one pass": {"block": "area"},
    "several passes": {"block": PASSES},
    "automatic passes": {"max_pairs": 600_000},
    "beta": {"method": "beta", "block": ["area", "birth_month"], "solver": "exact"},
}


@pytest.fixture(scope="module")
def country():
    return make_census(areas=60, area_size=100, movers=0.05, seed=3)


@pytest.fixture(scope="module", params=JOBS)
def job(request):
    return {"ignore": "address", **JOBS[request.param]}


def link_in_partitions(a, b, records=3000, **options):
    with partitions_of(records):
        return fastlink.link(a, b, **options)


@pytest.fixture(scope="module")
def partitioned(country, job):
    run = link_in_partitions(country.a, country.b, **job)
    assert run.summary["shards"] == 4
    return run


def assert_same(run, other):
    for name in TABLES:
        assert getattr(run, name).equals(getattr(other, name)), name
    assert run.model == other.model


def pairs(table):
    return list(zip(table["id_a"].to_pylist(), table["id_b"].to_pylist(), strict=True))


def test_every_record_is_accounted_for_once_and_in_order(country, partitioned):
    assert pairs(partitioned.links) == sorted(pairs(partitioned.links))
    for side, given, left in (
        ("a", country.a, partitioned.unlinked_a),
        ("b", country.b, partitioned.unlinked_b),
    ):
        listed = partitioned.links[f"id_{side}"].to_pylist() + left["id"].to_pylist()
        assert sorted(listed) == sorted(given["id"].to_pylist())
    assert (
        pc.sum(partitioned.blocks["links"]).as_py() == len(partitioned.links) == partitioned.summary["links"]
    )


def test_it_is_as_good_as_one_partition(country, job, partitioned):
    whole = fastlink.link(country.a, country.b, **job)
    one, many = (fastlink.evaluate(run, country.truth)["f_measure"] for run in (whole, partitioned))
    assert many == pytest.approx(one, abs=0.002)
    if "block" in job and "method" not in job:
        assert partitioned.summary["pairs_compared"] == whole.summary["pairs_compared"]
        assert partitioned.blocks.schema == whole.blocks.schema
        sizes = [Counter(map(str, run.blocks.select([0, 2, 3]).to_pylist())) for run in (whole, partitioned)]
        assert sizes[0] == sizes[1]
        assert sorted(partitioned.blocks["block"].to_pylist()) == sorted(whole.blocks["block"].to_pylist())


def test_on_disk_with_one_thread_and_shuffled_rows(country, job, partitioned, tmp_path):
    rng = np.random.default_rng(0)
    a, b = (table.take(rng.permutation(len(table))) for table in (country.a, country.b))
    run = link_in_partitions(
        a, b, work_dir=tmp_path / "work", out=tmp_path / "run", workers=1, format="csv", **job
    )
    assert_same(run, partitioned)
    assert not any((tmp_path / "work").iterdir())


def test_on_a_cluster(country, job, partitioned, client):
    assert_same(link_in_partitions(country.a, country.b, client=client, **job), partitioned)


def test_the_movers_that_blocking_lost_are_estimated(country):
    run = link_in_partitions(country.a, country.b, ignore="address", block="area")
    lost = fastlink.evaluate(run, country.truth)["missed_links"]
    assert lost / 1.5 < run.summary["expected_missed_by_blocking"] < lost * 1.5
    assert any("--block" in warning for warning in run.summary["warnings"])


def test_plan_counts_pairs_exactly(country, monkeypatch):
    whole = fastlink.plan(country.a, country.b, block=PASSES)["passes"]
    monkeypatch.setattr("fastlink.read.partitions.PARTITION_RECORDS", 3000)
    partitioned = fastlink.plan(country.a, country.b, block=PASSES)["passes"]
    assert [(described["blocks"], described["pairs"]) for described in partitioned] == [
        (described["blocks"], described["pairs"]) for described in whole
    ]


def test_row_numbers_serve_as_ids(country):
    run = link_in_partitions(country.a.drop_columns("id"), country.b.drop_columns("id"), block="area")
    rows = [int(number) for number in run.links["id_a"].to_pylist()]
    assert rows == sorted(rows)
    named = {(f"a{a}", f"b{b}") for a, b in pairs(run.links)}
    assert len(named - set(pairs(country.truth))) < 10 and len(named) > 4500


def test_a_repeated_id_is_refused_with_its_rows(country):
    a = pa.concat_tables([country.a, country.a[10:11]])
    with pytest.raises(fastlink.InputError, match=f"'a11' to records 11 and {len(a)}"):
        link_in_partitions(a, country.b, block="area")


@pytest.mark.parametrize("records", [0, 3])
@pytest.mark.parametrize("block", ["area", PASSES], ids=["one", "several"])
def test_a_large_file_against_next_to_none(country, method, records, block):
    survey = country.a[:records]
    run = link_in_partitions(country.a, survey, 2000, block=block, method=method)
    assert pairs(run.links) == [(name, name) for name in survey["id"].to_pylist()]
    assert len(run.unlinked_a) == len(country.a) - records


def test_a_group_that_is_too_large_is_cut_and_reported(country, monkeypatch):
    twice = pa.concat_tables([country.b, country.b.set_column(0, "id", pc.utf8_upper(country.b["id"]))])
    monkeypatch.setattr("fastlink.engine.stages.groups.LARGEST_GROUP", 2)
    run = link_in_partitions(country.a, twice, 6000, block=PASSES)
    # Each match has a copy in another group, and two in three of those lie in another partition.
    assert run.summary["pairs_cut"] == pytest.approx(2 / 3 * len(country.truth), rel=0.05)
    assert any("decided in parts" in warning for warning in run.summary["warnings"])
    assert len(run.links) > 0.98 * len(country.truth)


def test_the_matches_that_were_cut_apart_count_as_missed(country, monkeypatch):
    monkeypatch.setattr("fastlink.engine.stages.groups.LARGEST_GROUP", 1)
    run = link_in_partitions(country.a, country.b, 6000, block=PASSES)
    missed = fastlink.evaluate(run, country.truth)["missed_links"]
    assert missed > 1000 and run.summary["expected_missed_links"] == pytest.approx(missed, rel=0.25)


@pytest.mark.parametrize("records", [3000, 500_000], ids=["shards", "whole"])
def test_verdicts_and_exclusions_are_honoured(country, method, records):
    job = {"block": "area", "method": method, "solver": "exact"}
    (a1, b1), (a2, b2), (a3, b3), (a4, b4) = pairs(
        link_in_partitions(country.a, country.b, records, **job).links
    )[::1000][:4]
    verdicts = pa.table({"id_a": [a1, a3], "id_b": [b2, b3], "verdict": ["match", "non-match"]})
    run = link_in_partitions(
        country.a, country.b, records, decisions=[verdicts], exclude_b=pa.table({"id": [b4]}), **job
    )
    links = {(row["id_a"], row["id_b"]): row for row in run.links.to_pylist()}
    assert links[a1, b2]["decided_by"] == "clerk" and links[a1, b2]["probability"] == 1
    assert not {(a1, b1), (a2, b2), (a3, b3), (a4, b4)} & set(links)
    assert {"id": b4, "reason": "excluded"} in run.unlinked_b.to_pylist()
    assert len(links) + len(run.unlinked_b) == len(country.b)


def test_an_unknown_id_in_a_list_is_refused_with_its_row(census):
    with pytest.raises(fastlink.InputError, match=r"record 2 of .* 'b1', which input A"):
        fastlink.link(census.a, census.b, block="area", exclude_a=pa.table({"id": ["a1", "b1"]}))


def test_polars_frames_sliced_and_with_categories_and_lists(country):
    a, b = (
        pl.from_arrow(table).with_columns(pl.col("sex").cast(pl.Categorical), tags=pl.concat_list("name"))
        for table in (country.a, country.b)
    )
    job = {"block": "area", "ignore": "tags"}
    assert_same(
        link_in_partitions(a[5:], b, **job), link_in_partitions(country.a[5:], country.b, block="area")
    )


def test_a_heap_seen_in_the_sample_is_given_as_the_files_count(country):
    heaped = country.a.append_column("f", pa.array(np.arange(len(country.a)).clip(2000)))
    with partitions_of(3000):
        notes = fastlink.plan(heaped, heaped, on="surname,f", block="area", placeholders=[])["notes"]
    [count] = [note.split()[1] for note in notes if "records of A" in note and "one value of f" in note]
    assert int(count.replace(",", "")) == pytest.approx(2000, rel=0.1)
