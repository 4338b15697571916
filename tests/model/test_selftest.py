"""The run's test of its own model, and the ranges that follow."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy.stats import poisson

import fastlink
from fastlink.model.fieldwise import method
from fastlink.quality.ranges import error_range
from fastlink.verbs.demo.files import make_census
from fastlink_kernels.evidence import MATCH
from tests.model.troubled import files, link, pairs, ranges_hold, some
from tests.read.town import warned


@pytest.mark.parametrize("expected", [0, 0.4, 3, 40, 900])
@pytest.mark.parametrize("factor", [0.5, 1, 2])
def test_a_range_holds_a_count_whose_mean_is_out_by_a_factor_of_two(expected, factor):
    low, high = error_range(expected, 0, 10**6)
    assert poisson.cdf(high, factor * expected) - poisson.cdf(low - 1, factor * expected) > 0.97


def test_a_range_reaches_what_the_test_found_and_no_more_than_there_can_be():
    assert error_range(2, 100, 1000)[1] > 120 and error_range(500, 0, 30) == [30, 30]


def test_clean_files_get_narrow_ranges_and_no_warning():
    a, b, truth = files()
    run = link(a, b)
    assert ranges_hold(run, truth) and not run.summary["warnings"]


def test_duplicates_are_not_taken_for_decoys():
    a, b, _ = files(areas=60)
    for seed, rows in enumerate((a, b)):
        rows += [row | {"id": f"{row['id']}x"} for row in some(rows, 0.02, seed)]
    run = link(a, b)
    assert not warned(run, "self-test")
    assert run.summary["false_links_range"][1] < 2.5 * run.summary["expected_false_links"]


def with_model(fitted, model, pool):
    """The fit as if it had ended in this model, and had found no other as good."""
    for number in range(10):
        pool.expected.next_round(model, number)
    objective = replace(fitted.objective, training=pool.draw())
    return replace(fitted, last=objective.climb(model, 0), objective=objective, other_fits=[])


def test_decoys_show_a_model_that_takes_housemates_for_matches(monkeypatch):
    def credulous(*arguments):
        fitted = fit_model(*arguments)
        classes = fitted.model.classes[[fitted.model.classes.main, -1]]
        classes.sharing[0] = np.array([0.4, 0.99, 0.5, 0.99, 0.4])[:, None]
        return with_model(fitted, fitted.model.with_classes(classes), arguments[0])

    fit_model = method.fit_model
    monkeypatch.setattr(method, "fit_model", credulous)
    a, b, truth = files(overlap=0.6)
    run = link(a, b)
    false, (_, high) = len(pairs(run) - truth), run.summary["false_links_range"]
    assert 2 * run.summary["expected_false_links"] < false <= high
    assert re.search("agree in surname, (sex, )?address", warned(run, "self-test")[0])


def test_known_matches_show_a_model_that_is_too_strict_about_a_field(monkeypatch):
    def strict(*arguments):
        fitted = fit_model(*arguments)
        fitted.model.classes.sharing[fitted.model.classes.roles == MATCH, 3] = 1 - 1e-12
        return with_model(fitted, fitted.model, arguments[0])

    fit_model = method.fit_model
    monkeypatch.setattr(method, "fit_model", strict)
    a, b, truth = files()
    for row, host in zip(some(b, 0.1), some(b, 0.1, seed=1), strict=True):
        row["address"] = host["address"]
    run = link(a, b)
    missed, (_, high) = len(truth - pairs(run)), run.summary["missed_links_range"]
    assert 3 * run.summary["expected_missed_links"] < missed <= high
    assert "address" in warned(run, "were refused for")[0]


def test_dedupes_ranges_count_surplus_records():
    town = make_census(areas=60, duplicates=0.05, noise=3)
    run = fastlink.dedupe(town.a)
    scores = fastlink.evaluate(run, town.duplicates)
    for kind in ("false_links", "missed_links"):
        low, high = run.summary[f"{kind}_range"]
        assert low <= scores[kind] <= high < 0.3 * len(run.surplus)


def test_the_summary_and_the_report_give_the_ranges(command, census_folder, tmp_path):
    printed = command("link", census_folder / "a.csv", census_folder / "b.csv", "--out", tmp_path / "run")[1]
    words = "{} to {} ".format(*fastlink.load(tmp_path / "run").summary["false_links_range"])
    assert (
        words in printed and words in fastlink.report(tmp_path / "run", out=tmp_path / "page.html")["verdict"]
    )


def test_an_area_with_too_many_gaps_for_any_link_is_in_the_range(census):
    def spoilt(table):
        for name in ("name", "birth_year", "sex"):
            values = pc.if_else(pc.equal(table["area"], "000001"), None, table[name])
            table = table.drop_columns(name).append_column(name, values)
        return table

    run = fastlink.link(spoilt(census.a), spoilt(census.b), block="area", on="surname,name,birth_year,sex")
    missed = fastlink.evaluate(run, census.truth)["missed_links"]
    assert 200 < missed <= run.summary["missed_links_range"][1]


@pytest.mark.parametrize("seed", [1, 2])
def test_a_few_doubtful_links_put_no_bound_on_the_missed_ones(seed):
    rng = np.random.default_rng(seed)
    herds = rng.poisson(rng.gamma(1, 40, 600))
    surnames = make_census(areas=3, seed=seed).a["surname"].take(rng.integers(60, size=600))
    a, b = (
        pa.table({"id": range(600), "surname": surnames, "cattle": (herds + change).clip(0)})
        for change in (0, rng.normal(0, 8, 600).round().astype(int))
    )
    run = fastlink.link(a, b)
    missed = 600 - pc.equal(run.links["id_a"], run.links["id_b"]).combine_chunks().true_count
    assert len(run.links) > 5
    assert 5 * run.summary["expected_missed_links"] < missed <= run.summary["missed_links_range"][1]
