import numpy as np
import pyarrow as pa
import pytest

import fastlink
from fastlink.verbs.demo.files import make_census, write_census

SHAPE = {"areas": 20, "area_size": 100, "movers": 0.05, "noise": 2}
BUDGET = 100_000


@pytest.fixture(scope="module")
def movers():
    return make_census(**SHAPE)


@pytest.fixture(scope="module")
def run(movers):
    return fastlink.link(movers.a, movers.b, max_pairs=BUDGET, workers=1)


def test_small_files_are_compared_whole(census):
    run = fastlink.link(census.a, census.b)
    assert run.job["block"] == [["none"]] and run.summary["pairs_compared"] == len(census.a) * len(census.b)
    assert fastlink.evaluate(run, census.truth)["f_measure"] > 0.995


def test_the_passes_find_those_who_moved(movers, run):
    scores = fastlink.evaluate(run, movers.truth)
    assert len(run.job["block"]) > 1 and run.summary["automatic_passes"]
    assert scores["blocking_recall"] > 0.998 and scores["f_measure"] > 0.995


@pytest.mark.parametrize("budget", [5_000, 50_000, 1_000_000])
def test_the_budget_holds(movers, budget):
    passes = fastlink.plan(movers.a, movers.b, max_pairs=budget)["passes"]
    assert 0 < sum(described["pairs"] for described in passes) <= budget


def test_a_budget_that_no_key_meets_is_refused(movers):
    with pytest.raises(fastlink.InputError, match="--max-pairs"):
        fastlink.link(movers.a, movers.b, on="sex,birth_month", max_pairs=1000)


def test_a_heaped_key_is_refined_or_skipped(movers):
    a, b = (
        table.set_column(1, "area", pa.array(np.where(np.arange(len(table)) % 2, table["area"], "999999")))
        for table in movers[:2]
    )
    run = fastlink.link(a, b, max_pairs=BUDGET)
    assert ["area"] not in run.job["block"] and run.summary["pairs_compared"] <= BUDGET
    assert fastlink.evaluate(run, movers.truth)["f_measure"] > 0.99


def test_any_workers_and_any_order_of_the_rows(movers, run):
    rng = np.random.default_rng(0)
    a, b = (table.take(rng.permutation(len(table))) for table in movers[:2])
    other = fastlink.link(a, b, max_pairs=BUDGET, workers=3)
    assert other.job == run.job and other.links.equals(run.links) and other.candidates.equals(run.candidates)
    assert other.summary["expected_missed_by_blocking"] == run.summary["expected_missed_by_blocking"]


def test_the_passes_are_printed_and_the_job_file_replays_them(method, command, tmp_path):
    write_census(tmp_path, **SHAPE)
    files, first, second = (tmp_path / "a.csv", tmp_path / "b.csv"), tmp_path / "first", tmp_path / "second"
    status, summary, said = command("link", *files, "--max-pairs", BUDGET, "--method", method, "--out", first)
    assert status == 0 and (method == "beta" or "a lower bound" in summary)
    assert all(f"pass {','.join(rule)}:" in said for rule in fastlink.load(first).job["block"])
    assert command("link", *files, "--config", first / "job.toml", "--out", second)[0] == 0
    assert fastlink.load(second).links.equals(fastlink.load(first).links)
