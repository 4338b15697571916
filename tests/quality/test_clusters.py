"""The verbs on a finished run of dedupe."""

import numpy as np
import pyarrow as pa
import pytest

import fastlink
from bench.clerk import filled
from fastlink.fields.pairs import Pairs
from fastlink.quality.scores import score_clusters
from fastlink.verbs.demo.files import make_census


@pytest.fixture(scope="module")
def town():
    return make_census(areas=20, area_size=100, duplicates=0.2, noise=5, seed=3)


@pytest.fixture(scope="module")
def run(town):
    return fastlink.dedupe(town.a)


@pytest.fixture(scope="module")
def both_ways(town):
    return pa.concat_tables(
        [town.duplicates, town.duplicates.select([1, 0]).rename_columns(["id_a", "id_b"])]
    )


def test_the_measures_of_a_small_case():
    scores = score_clusters(np.array([0, 0, 0, 0, 4]), Pairs(np.array([0, 2, 3]), np.array([1, 1, 4])))
    assert (scores["links"], scores["true_pairs"], scores["correct_links"]) == (6, 4, 3)
    assert scores["b_cubed"]["precision"] == pytest.approx((3 * 3 / 4 + 1 / 4 + 1) / 5)
    assert scores["b_cubed"]["recall"] == pytest.approx((3 + 1 / 2 + 1 / 2) / 5)


def test_the_truth_may_be_clusters(run):
    scores = fastlink.evaluate(run, run.clusters)
    assert scores["f_measure"] == scores["b_cubed"]["f_measure"] == 1


def test_explain_takes_a_pair_either_way_round(run):
    for table, outcome in ((run.links, "linked"), (run.candidates, "no_match")):
        pair = table[:1].to_pylist()[0]
        for ids in ((pair["id_a"], pair["id_b"]), (pair["id_b"], pair["id_a"])):
            explained = fastlink.explain(run, *ids)
            assert (explained["outcome"], explained["probability"]) == (outcome, pair["probability"])


def test_a_reviewed_sheet_removes_most_errors(town, run, both_ways, tmp_path):
    fastlink.review(run, out=tmp_path / "sheet.xlsx")
    mended = fastlink.dedupe(town.a, decisions=filled(tmp_path / "sheet.xlsx", both_ways))
    before, after = (1 - fastlink.evaluate(tried, town.duplicates)["f_measure"] for tried in (run, mended))
    assert after < before / 2


def test_an_audit_of_everyone_finds_the_errors(town, run, both_ways, tmp_path):
    fastlink.review(run, out=tmp_path / "audit.xlsx", audit=5000)
    audited = fastlink.evaluate(run, audit=filled(tmp_path / "audit.xlsx", both_ways))
    real = fastlink.evaluate(run, town.duplicates)
    assert real["missed_links"] > 10
    for name in ("false_links", "missed_links"):
        assert audited[name] == pytest.approx(real[name], abs=1, rel=0.4)  # records against pairs


def test_the_report_accounts_for_one_file(run, tmp_path):
    assert "surplus records" in fastlink.report(run, out=tmp_path / "page.html")["verdict"]
    page = (tmp_path / "page.html").read_text()
    assert "Duplicates in a table" in page and "B: " not in page
