import json
import pickle

import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.verbs.report.waterfall import waterfall
from tests.model.test_fieldwise_fit import coded, fitted


def record(table, identifier):
    return table.filter(pc.field("id") == identifier).to_pylist()[0]


@pytest.fixture(scope="module")
def run(census):
    return fastlink.link(census.a, census.b, on="surname,sex,birth_year,birth_month", block="area")


def test_a_link_shows_both_records_and_weights_that_follow_the_runs(census, run):
    links = run.links.to_pylist()[:25]
    told = [fastlink.explain(run, link["id_a"], link["id_b"]) for link in links]
    for link, explained in zip(links, told, strict=True):
        assert (explained["outcome"], explained["probability"]) == ("linked", link["probability"])
        [surname] = [field for field in explained["fields"] if field["field"] == "surname"]
        assert surname["a"] == (record(census.a, link["id_a"])["surname"] or "")
        assert surname["b"] == (record(census.b, link["id_b"])["surname"] or "")


def test_the_weights_sum_to_the_pairs_own_where_no_fields_agree_together():
    run = fitted(*coded(), "area")
    for link in run.links.to_pylist()[:25]:
        told = fastlink.explain(run, link["id_a"], link["id_b"])
        total = told["prior"] + sum(field["weight"] or 0 for field in told["fields"])
        assert total == pytest.approx(link["weight"], abs=0.05)


def test_a_beaten_pair_names_its_rival(run):
    partners = dict(zip(run.links["id_a"].to_pylist(), run.links["id_b"].to_pylist(), strict=True))
    pair = next(pair for pair in run.candidates.to_pylist() if pair["id_a"] in partners)
    told = fastlink.explain(run, pair["id_a"], pair["id_b"])
    assert (told["outcome"], told["probability"]) == ("lost_to_rival", pair["probability"])
    assert f"{pair['id_a']} is linked to {partners[pair['id_a']]}" in told["reason"]
    assert told["rivals"][0]["linked"]


def test_a_pair_that_was_never_compared_names_the_keys(census, census_folder, method, command, tmp_path):
    passes = [["area", "sex"], ["surname:prefix(2)"]]
    fastlink.link(
        census_folder / "a.csv", census_folder / "b.csv", block=passes, method=method, out=tmp_path / "run"
    )
    a = census.a.drop_null().to_pylist()[0]
    b = next(
        b
        for b in census.b.drop_null().to_pylist()
        if b["sex"] == a["sex"] and b["area"] != a["area"] and b["surname"][0] != a["surname"][0]
    )
    status, printed, _ = command("explain", tmp_path / "run", a["id"], b["id"])
    assert status == 0 and printed.startswith(
        "Never compared: they were kept apart by area, surname:prefix(2)."
    )
    assert a["address"] in printed and b["address"] in printed


def test_beta_gives_each_fields_distance(census):
    run = fastlink.link(census.a, census.b, block="area", method="beta")
    a, b = census.a.drop_null().to_pylist()[0], census.b.drop_null().to_pylist()[0]
    distances = {
        field["field"]: field["distance"] for field in fastlink.explain(run, a["id"], b["id"])["fields"]
    }
    assert distances["area"] is None and distances["sex"] == (a["sex"] != b["sex"])


def test_an_excluded_record_was_never_compared(census):
    run = fastlink.link(census.a, census.b, block="area", exclude_b=census.b.select(["id"])[:1])
    assert fastlink.explain(run, "a1", "b1")["reason"] == "Never compared: b1 of B was excluded."


def test_an_unknown_id_is_refused(run):
    with pytest.raises(fastlink.InputError, match="input A has no record with the id 'b1'"):
        fastlink.explain(run, "b1", "a1")


def test_the_waterfall_ends_at_the_pairs_weight_and_keeps_values_as_text(run, tmp_path):
    [link] = run.links[:1].to_pylist()
    told = fastlink.explain(run, link["id_a"], link["id_b"], out=tmp_path / "pair.html")
    assert told == json.loads(json.dumps(told)) == pickle.loads(pickle.dumps(told))
    (*steps, total), place = waterfall(told)
    assert total.weight == pytest.approx(link["weight"]) and total.left == place
    for step in steps:
        ends = [step.left, step.left + step.width][:: -1 if (step.weight or 0) < 0 else 1]
        assert ends[0] == pytest.approx(place)
        place = ends[1]
    assert place == pytest.approx(total.left + total.width)
    assert told["reason"] in (tmp_path / "pair.html").read_text(encoding="utf-8")
    told["fields"][0]["a"] = "<script>"
    assert "<script>" not in told._repr_html_() and "&lt;script&gt;" in told._repr_html_()
