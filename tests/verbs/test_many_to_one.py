from collections import Counter

import pyarrow as pa
import pytest

import fastlink
from bench.clerk import filled
from fastlink.verbs.demo.files import make_census
from tests.engine.small import partitions_of

MANY = {"relation": "many-to-one"}


@pytest.fixture(scope="module")
def events():
    """Two records of each person, against a register that lacks a tenth of them."""
    return make_census(areas=30, area_size=100, overlap=0.9, duplicates=1, elsewhere=0.1, noise=2, seed=2)


@pytest.fixture(scope="module")
def run(events):
    return fastlink.link(events.a, events.b, **MANY)


@pytest.mark.parametrize("records", [500_000, 3000], ids=["whole", "partitioned"])
@pytest.mark.parametrize("block", [None, ["area", "surname,birth_year", "name,birth_day,birth_month"]])
def test_both_copies_reach_the_register(events, block, records):
    with partitions_of(records):
        run = fastlink.link(events.a, events.b, block=block, **MANY)
    assert fastlink.evaluate(run, events.truth)["f_measure"] > 0.99
    for side, given, left in (("a", events.a, run.unlinked_a), ("b", events.b, run.unlinked_b)):
        linked = run.links[f"id_{side}"].to_pylist()
        listed = [*(linked if side == "a" else set(linked)), *left["id"].to_pylist()]
        assert sorted(listed) == sorted(given["id"].to_pylist())
        assert run.summary["unlinked"][side] == len(left)


def test_probabilities_sum_to_one_at_most_for_a_and_not_for_b(run):
    totals = {"id_a": Counter(), "id_b": Counter()}
    for pair in (*run.links.to_pylist(), *run.candidates.to_pylist()):
        for column, total in totals.items():
            total[pair[column]] += pair["probability"]
    assert max(totals["id_a"].values()) <= 1 + 1e-9 and max(totals["id_b"].values()) > 1.99


@pytest.mark.parametrize("block", [None, "area"])
def test_a_small_register_does_not_take_in_whole_households(block):
    census = make_census(areas=20, area_size=100, seed=2)
    run = fastlink.link(census.a, census.b[:100], block=block, **MANY)
    assert 90 < len(run.links) < 115  # with their households they would be 250
    assert "households" in fastlink.link(census.a, census.b[:10], block=block, **MANY).summary["warnings"][0]


def test_a_record_with_two_equal_partners_gets_one(events):
    twin = events.b[:1].set_column(0, "id", pa.array(["twin"]))
    run = fastlink.link(events.a, pa.concat_tables([events.b, twin]), **MANY)
    links = [link for link in run.links.to_pylist() if link["id_b"] in ("twin", events.b["id"][0].as_py())]
    assert len({link["id_a"] for link in links}) == len(links) == 2
    assert all(link["tied"] and link["probability"] == pytest.approx(0.5, abs=0.01) for link in links)


def test_a_clerks_link_leaves_the_registers_record_free(events, run):
    partner = Counter(run.links["id_b"].to_pylist()).most_common(1)[0][0]
    strays = run.unlinked_a["id"].to_pylist()[:2]
    decisions = pa.table({"id_a": strays, "id_b": [partner] * 2, "verdict": ["match"] * 2})
    ruled = fastlink.link(events.a, events.b, decisions=decisions, **MANY)
    assert ruled.links["id_b"].to_pylist().count(partner) == run.links["id_b"].to_pylist().count(partner) + 2


def test_the_verbs_on_a_finished_run(events, run, tmp_path):
    link = run.links[:1].to_pylist()[0]
    assert fastlink.explain(run, link["id_a"], link["id_b"])["outcome"] == "linked"
    assert fastlink.explain(run, run.unlinked_a["id"][0].as_py(), link["id_b"])["outcome"] == "no_match"
    assert f"{len(events.b):,} of B" in fastlink.report(run, out=tmp_path / "page.html")["verdict"]
    assert fastlink.review(run, out=tmp_path / "sheet.xlsx")["file"] == "A"
    mended = fastlink.link(
        events.a, events.b, decisions=filled(tmp_path / "sheet.xlsx", events.truth), **MANY
    )
    assert (
        fastlink.evaluate(mended, events.truth)["f_measure"]
        > fastlink.evaluate(run, events.truth)["f_measure"]
    )
    with pytest.raises(fastlink.InputError, match="one-to-one"):
        fastlink.coverage(run)


@pytest.mark.parametrize("option", [{"method": "beta"}, {"solver": "evolution"}])
def test_the_papers_methods_are_one_to_one(events, option):
    with pytest.raises(fastlink.OptionError, match="one to one only"):
        fastlink.link(events.a, events.b, **option, **MANY)
