"""A run that is read in pieces, and shown through an excerpt, answers as one that is held whole."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv
from python_calamine import CalamineWorkbook

import fastlink
from bench.clerk import filled
from fastlink.read.sheet import read_cases, read_rows
from fastlink.run import index
from fastlink.verbs.demo.files import household_numbers, make_census

ON = "surname,name,sex,birth_day,birth_month,birth_year"
JOBS = {
    "plain": {"block": "area"},
    "households": {"block": "area", "household": "home"},
    "beta, by row numbers": {"block": ["birth_year", "surname"], "method": "beta", "format": "csv"},
    "dedupe": {"block": "area", "format": "parquet"},
}


@pytest.fixture(scope="module", params=JOBS)
def job(request, tmp_path_factory):
    """The run's folder, and its truth."""
    one_file, folder = request.param == "dedupe", tmp_path_factory.mktemp("job")
    town = make_census(areas=12, area_size=90, noise=6, duplicates=0.2 * one_file, seed=3)
    truth, options = town.duplicates if one_file else town.truth, JOBS[request.param]
    for name, file in (("a", town.a), ("b", town.b)):
        file = file.append_column(
            "home",
            household_numbers(
                {header: file[header].combine_chunks() for header in ("area", "address")}, name
            ),
        )
        file = file.append_column("share", pa.array(1 + np.arange(len(file)) % 3))
        csv.write_csv(file.drop_columns("id") if "method" in options else file, folder / f"{name}.csv")
    if "method" in options:
        truth = pa.table(
            {name: [record_id[1:] for record_id in ids] for name, ids in truth.to_pydict().items()}
        )
    if request.param == "plain":
        options = options | {"exclude_b": town.b.select(["id"])[:50]}
    files = [folder / f"{name}.csv" for name in ("a" if one_file else "ab")]
    (fastlink.dedupe if one_file else fastlink.link)(*files, on=ON, out=folder / "run", **options)
    return folder / "run", truth


def both_ways(answer):
    whole = answer()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastlink.read.partitions.PARTITION_RECORDS", 600)
        patch.setattr("fastlink.read.source.PIECE_ROWS", 400)
        patch.setattr("fastlink.quality.reach._KEYS_AT_ONCE", 80)
        patch.setattr("fastlink.quality.scores._AT_ONCE", 100)
        return whole, answer()


def rounded(value):
    if isinstance(value, dict):
        return {name: rounded(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return pytest.approx(value, rel=1e-7) if isinstance(value, float) else value


def test_evaluate(job):
    run, truth = job
    whole, streamed = both_ways(lambda: fastlink.evaluate(run, pa.concat_tables([truth, truth[:9]])))
    assert streamed == rounded(whole) and whole["missed_links"]


def test_explain(job):
    run = fastlink.load(job[0])
    for table in (run.links, run.candidates):
        pair = table["id_a"][-1].as_py(), table["id_b"][-1].as_py()
        whole, streamed = both_ways(lambda pair=pair: fastlink.explain(job[0], *pair))
        assert streamed == whole


def test_a_pair_that_was_not_kept_is_weighed_by_the_samples_counts(job):
    pair = job[1]["id_a"][0].as_py(), job[1]["id_b"][-1].as_py()
    whole, streamed = both_ways(lambda: fastlink.explain(job[0], *pair))
    for field in whole["fields"]:
        field["weight"] = field["weight"] and pytest.approx(field["weight"], abs=1)
    assert streamed == whole


def test_review(job, tmp_path):
    def sheet():
        (path := tmp_path / "sheet.xlsx").unlink(missing_ok=True)
        figures = fastlink.review(job[0], out=path, cases=4)
        return figures, CalamineWorkbook.from_path(path).get_sheet_by_index(
            0, load_merged_cells=False
        ).to_python()

    whole, streamed = both_ways(sheet)
    assert streamed == (rounded(whole[0]), whole[1]) and whole[0]["cases"] == 4


def test_an_audit_draws_the_same_records_and_shows_their_partners(job, tmp_path):
    def audit():
        (path := tmp_path / "sheet.xlsx").unlink(missing_ok=True)
        fastlink.review(job[0], out=path, audit=60)
        cases = [
            (case.record, len(case.candidates)) for case in read_cases(read_rows(path, "sheet", "utf-8"))
        ]
        return cases, fastlink.evaluate(job[0], audit=filled(path, job[1]))

    whole, streamed = both_ways(audit)
    assert streamed == whole


@pytest.mark.parametrize("job", list(JOBS)[:-1], indirect=True)  # dedupe has no coverage
def test_coverage(job, tmp_path):
    fastlink.review(job[0], out=tmp_path / "sheet.xlsx", audit=60)
    design = {"weight": "share", "area": "area", "design_strata": "area:prefix(5)"}
    for options in ({}, design | {"audit": filled(tmp_path / "sheet.xlsx", job[1])}):
        whole, streamed = both_ways(
            lambda bound=options: fastlink.coverage(job[0], by="sex,birth_month", **bound)
        )
        assert streamed == rounded(whole)


def test_a_budget_that_is_too_small_is_refused(job, command, monkeypatch):
    monkeypatch.setattr("fastlink.read.partitions.PARTITION_RECORDS", 600)
    for verb, *arguments in (
        ["evaluate", "t.csv"],
        ["explain", 1, 2],
        ["review", "--out", "s.xlsx"],
        ["coverage"],
    ):
        status, _, error = command(verb, job[0], *arguments, "--memory", "500MB")
        assert status == 2 and "need --memory" in error


def test_ids_that_share_a_hash_get_another(monkeypatch):
    hashed, ids = index.hashed, pa.array(["a", "b", "c"], pa.large_string())
    monkeypatch.setattr(index, "hashed", lambda texts, seed: hashed(texts, seed) * (seed != index._SEEDS[0]))
    asked = pa.array(["c", "x", "a"], pa.large_string())
    assert index.Index.listing(ids).numbers(asked).tolist() == [2, -1, 0]
