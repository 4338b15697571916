"""Records with a sure partner leave the later passes, and no link or rival goes with them."""

from contextlib import nullcontext

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.model.fieldwise import training
from fastlink.search import retirement
from fastlink.verbs.demo.files import make_census
from tests.engine.small import partitions_of

PASSES = ["surname,name", "address", "birth_day,birth_month,birth_year", "surname:prefix(2),birth_day"]


@pytest.fixture(scope="module")
def census():
    return make_census(areas=40, movers=0.05, seed=5)


@pytest.fixture(scope="module")
def full(census):
    return fastlink.link(census.a, census.b, block=PASSES)


@pytest.fixture
def retiring(monkeypatch):
    monkeypatch.setattr(retirement, "_WHOLE_RECORDS", 1000)


def pairs(table):
    return set(zip(table["id_a"].to_pylist(), table["id_b"].to_pylist(), strict=True))


@pytest.mark.parametrize("records", [None, 3000])
def test_fewer_pairs_give_the_same_links(census, full, retiring, records):
    with partitions_of(records) if records else nullcontext():
        run = fastlink.link(census.a, census.b, block=PASSES)
    assert run.summary["pairs_compared"] < 0.45 * full.summary["pairs_compared"]
    assert len(pairs(run.links) ^ pairs(full.links)) <= 3
    assert pc.sum(run.blocks["links"]).as_py() == len(run.links)
    assert set(run.blocks["pass"].to_pylist()) == set(PASSES)


def test_the_sample_still_stands_for_the_pairs_that_were_spared(census, full, retiring, monkeypatch):
    samples, other_pairs = [], training.other_pairs
    monkeypatch.setattr(training, "other_pairs", lambda sample: samples.append(sample) or other_pairs(sample))
    fastlink.link(census.a, census.b, block=PASSES)
    assert samples[0].pairs.stands_for.sum() == pytest.approx(full.summary["pairs_compared"], rel=0.15)


def with_person(table, identifier, **changes):
    person = {"surname": "QUIXLEY", "name": "ISOLDE", "address": "9 ZENNOR ROW", "id": identifier}
    return pa.concat_tables(
        [table, pa.Table.from_pylist([table.drop_null().to_pylist()[0] | person | changes], table.schema)]
    )


@pytest.fixture(scope="module")
def text(census):
    return tuple(
        table.cast(pa.schema(dict.fromkeys(table.schema.names, pa.string()))) for table in census[:2]
    )


BORN = {"area": "000001", "sex": "F", "birth_day": "9", "birth_month": "9", "birth_year": "1950"}


def test_a_namesake_in_the_first_pass_does_not_hide_the_partner(text, retiring):
    a = with_person(text[0], "her", **BORN)
    b = with_person(text[1], "namesake", **BORN | {"address": "41 OTHER LANE", "area": "000030"})
    b = with_person(b, "herself", **BORN, surname="QUIXLY")
    assert ("her", "herself") in pairs(fastlink.link(a, b, block=PASSES).links)


def test_a_double_that_a_clerk_refused_retires_nobody(text, retiring):
    a = with_person(text[0], "her", **BORN)
    b = with_person(with_person(text[1], "double", **BORN), "herself", **BORN, surname="QUIXLY")
    refused = pa.table({"id_a": ["her"], "id_b": ["double"], "verdict": ["no"]})
    assert ("her", "herself") in pairs(fastlink.link(a, b, block=PASSES, decisions=refused).links)


def test_many_to_one_a_record_of_b_stays_for_its_other_partners(text, retiring):
    a = with_person(with_person(text[0], "her", **BORN), "again", **BORN, surname="QUIXLY")
    run = fastlink.link(a, with_person(text[1], "herself", **BORN), block=PASSES, relation="many-to-one")
    assert {("her", "herself"), ("again", "herself")} <= pairs(run.links)
