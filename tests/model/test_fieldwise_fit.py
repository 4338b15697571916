"""The fit against known parameters, its own estimate of its errors, and its warnings."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.model.fieldwise.partners import partner_odds
from fastlink.verbs.demo.files import make_census
from tests.read.town import link, people, warned

PEOPLE, VALUES = 3000, 60
AGREEMENT = {"f0": 0.95, "f1": 0.9, "f2": 0.85, "f3": 0.8, "f4": 0.9, "f5": 0.7}
NO_ADDRESS = "surname,name,sex,birth_day,birth_month,birth_year"


def coded(household=1):
    """Evenly drawn codes, on which a match agrees as AGREEMENT says. A household shares f0 and f1."""
    rng = np.random.default_rng(0)
    a = {"id": np.arange(PEOPLE), "area": np.arange(PEOPLE) // 100}
    b = dict(a)
    for name, chance in AGREEMENT.items():
        size = household if name in ("f0", "f1") else 1
        a[name] = rng.integers(0, VALUES, PEOPLE // size).repeat(size)
        b[name] = (a[name] + (rng.random(PEOPLE) > chance) * rng.integers(1, VALUES, PEOPLE)) % VALUES
    return (pa.table(side).filter(rng.random(PEOPLE) < 0.85) for side in (a, b))


def fitted(a, b, block):
    return fastlink.link(a, b, on=[f"{name}:category" for name in AGREEMENT], block=block)


def equal_shares(run, among):
    return {field["name"]: field["levels"][0][among] for field in run.model["fields"]}


@pytest.mark.parametrize("block", ["area", "none", ["f0", "f1", "f2", "f3", "f4"]], ids=str)
def test_known_shares_are_recovered_even_for_fields_that_passes_block_on(block):
    run = fitted(*coded(), block)
    assert equal_shares(run, "match") == pytest.approx(AGREEMENT, abs=0.025)
    assert equal_shares(run, "non_match") == pytest.approx(dict.fromkeys(AGREEMENT, 1 / VALUES), rel=0.15)
    assert run.model["non_match_classes"] == []


def test_a_household_class_is_recovered():
    run = fitted(*coded(household=4), "area")
    (household,) = run.model["non_match_classes"]
    assert household["share"] == pytest.approx(3 / 99, rel=0.2)
    assert household["shared"] == pytest.approx(dict.fromkeys(AGREEMENT, 0) | {"f0": 1, "f1": 1}, abs=0.12)
    assert equal_shares(run, "match") == pytest.approx(AGREEMENT, abs=0.025)


def test_the_expected_errors_are_near_the_real_ones():
    census = make_census(areas=40, noise=5, overlap=0.8)
    run = fastlink.link(census.a, census.b, on=NO_ADDRESS, block="area")
    scores = fastlink.evaluate(run, census.truth)
    assert scores["f_measure"] > 0.98
    for errors in ("false_links", "missed_links"):
        assert scores[errors] > 10
        assert (
            run.summary[f"expected_{errors}"] / 2 <= scores[errors] <= run.summary[f"expected_{errors}"] * 2
        )


def test_only_a_value_that_foretells_a_partner_changes_the_odds():
    rng = np.random.default_rng(0)
    telling, idle = rng.integers(0, 2, (2, 4000))
    partnered, everyone = (rng.random(4000) < np.where(telling, 0.8, 0.2)) * 1.0, np.ones(4000, np.bool_)
    assert not partner_odds([idle], partnered, everyone, [True]).log_odds.any()
    for fields in ([telling], [telling, idle, telling]):
        log_odds = partner_odds(fields, partnered, everyone, [True] * 3).log_odds
        assert log_odds == pytest.approx(np.log(np.where(telling, 4, 1 / 4)), abs=0.15)


def test_a_block_with_other_people_is_flagged_by_its_number():
    census, other = (make_census(areas=8, area_size=200, seed=seed) for seed in (0, 1))
    third = pc.field("area") == "000003"
    strangers = other.b.filter(third)
    strangers = strangers.set_column(0, "id", pc.utf8_upper(strangers["id"]))
    run = fastlink.link(census.a, pa.concat_tables([census.b.filter(~third), strangers]), block="area")
    assert warned(run, "under half the usual share of matches (3;")
    (flagged,) = run.blocks.filter(pc.field("flag") == "low_overlap").to_pylist()
    assert (flagged["block"], flagged["links"]) == (3, 0)


def test_weak_fields_get_a_warning(census):
    assert warned(fastlink.link(census.a, census.b, on="surname,sex", block="area"), "many pairs in doubt")


def test_a_handful_of_links_gets_a_warning():
    run = link(people(12, 1, "a"), people(12, 1, "b"))
    assert len(run.links) == 12 and warned(run, "only 12 links")
