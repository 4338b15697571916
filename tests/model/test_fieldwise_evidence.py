"""What counts as evidence, and for how much."""

import random

import pyarrow as pa
import pytest

import fastlink
from tests.read.town import changed, link, noted, pairs, people, warned
from tests.reference.edits import relative_edits

ON = "surname,name,born,sex,postcode"


@pytest.fixture
def files():
    """Four hundred people a side, of whom the first three hundred are the same. B has a few errors."""
    a, strangers = people(400, 1, "a"), people(400, 2, "b")
    b = [row | {"id": other["id"]} for row, other in zip(a[:300], strangers, strict=False)] + strangers[300:]
    for start, column in enumerate(ON.split(","), 20):
        for number in range(start, 300, 19):
            b[number][column] = strangers[number][column]
    return a, b


def true_pairs():
    return {(f"a{number}", f"b{number}") for number in range(1, 301)}


def weights(run):
    return {(row["id_a"], row["id_b"]): row["weight"] for row in run.links.to_pylist()}


def test_blank_names_are_no_agreement(files):
    a, b = files
    a[-1] |= {"surname": None, "name": None, "sex": "F"}
    b[-1] |= {"surname": None, "name": None, "sex": "F"}
    a[0]["name"] = b[0]["name"] = a[1]["name"] = None
    a[0]["sex"] = b[0]["sex"] = a[1]["sex"] = b[1]["sex"] = "F"
    run = link(a, b, on=ON)
    assert pairs(run) == true_pairs()
    assert weights(run)["a1", "b1"] == pytest.approx(weights(run)["a2", "b2"], abs=0.01)


@pytest.mark.parametrize("copies", [2, 3, 12])
def test_indistinguishable_records_are_decided_as_one_candidate(files, copies):
    a, b = files
    plain = link(a, b, on=ON)
    run = link(a + [a[0] | {"id": f"copy{n}"} for n in range(1, copies)], b, on=ON)
    (tied,) = [row for row in run.links.to_pylist() if row["tied"]]
    assert tied["id_b"] == "b1" and tied["probability"] == pytest.approx(1 / copies, abs=1e-3)
    added = run.summary["expected_false_links"] - plain.summary["expected_false_links"]
    assert added == pytest.approx(1 - 1 / copies, abs=0.02)


def test_the_known_part_of_a_date_is_compared(files):
    a, b = files
    for row in b[:300:3]:
        row["born"] = row["born"][:4] + "----"
    # Two namesakes, whom only the year tells apart.
    a.append(a[0] | {"id": "namesake", "born": f"{int(a[0]['born'][:4]) + 9}-05-06"})
    run = link(a, b, on=ON)
    assert pairs(run) == true_pairs()
    assert run.links["probability"][0].as_py() > 0.95


@pytest.mark.parametrize(("column", "heaped"), [("born", "1970-01-01"), ("name", "Female Child")])
def test_a_heaped_value_is_weak_evidence(files, column, heaped):
    a, b = files
    for row in a[::4] + b[::4] + b[-1:] + a[-1:]:
        row[column] = heaped
    for row in (a[0], b[0], a[1], b[1], a[-1], b[-1]):
        row["sex"] = "F"
    run = link(a, b, on=ON)
    assert pairs(run) == true_pairs()
    # The whole weight cannot show it, since the chance of twins and namesakes bounds that.
    heap, usual = (
        {row["field"]: row["weight"] for row in fastlink.explain(run, f"a{number}", f"b{number}")["fields"]}
        for number in (1, 2)
    )
    assert heap[column] < usual[column] - 3


def test_the_first_of_january_of_any_year_is_weaker_than_a_birthday(files):
    a, b = files
    for row in a[::4] + b[::4]:
        row["born"] = f"{1950 + int(row['born'][:4]) % 10}-01-01"
    found = weights(link(a, b, on="surname,name,born"))
    assert found["a1", "b1"] < found["a2", "b2"] - 2


@pytest.mark.parametrize("offset", [10, -10, 0])
def test_an_offset_in_age_is_learned_and_reported(files, offset):
    a, b = ([row | {"age": 2030 - int(row["born"][:4])} for row in rows] for rows in files)
    run = link(a, changed(b, age=lambda age: age + offset), on="surname,name,postcode,age")
    age = run.model["fields"][-1]
    assert age["offset"] == offset and age["levels"][0]["match"] > 0.9
    assert len(noted(run, f"field age is 10 {'higher' if offset > 0 else 'lower'} in B")) == bool(offset)
    assert pairs(run) == true_pairs()


def test_swapped_names_are_linked_on_names_alone(files):
    a, b = files
    for row in b[:15]:
        row["surname"], row["name"] = row["name"], row["surname"]
    assert {(f"a{n}", f"b{n}") for n in range(1, 16)} <= pairs(link(a, b, on="surname,name"))


def test_a_field_of_noise_costs_nothing_and_is_named(files):
    draw = random.Random(0)
    a, b = ([row | {"noise": draw.choice("pqrstu")} for row in rows] for rows in files)
    run = link(a, b, on=f"{ON},noise")
    assert pairs(run) == true_pairs()
    assert warned(run, "field noise: linked records agree on it hardly more")


def test_one_field_is_enough(files):
    a, b = files
    found = pairs(link(a, changed(b, surname=lambda name: name[:-1]), on="surname"))
    assert len(found & true_pairs()) > 275 and len(found - true_pairs()) < 10


@pytest.mark.parametrize("size", [100, 400], ids=["few values", "many values"])
def test_the_users_own_distance(files, size):
    def backwards(of_a, of_b):
        assert of_a and of_b
        return relative_edits(of_a, of_b[::-1])

    a, b = files[0][:size], changed(files[1][:size], name=lambda name: name[::-1])
    a[5]["name"] = None
    custom, built_in = (
        pairs(link(a, b, on="name,sex", block="area", field=[{"name": "name", "distance": distance}]))
        & true_pairs()
        for distance in (backwards, None)
    )
    assert len(custom) > 0.85 * min(size, 300) and len(built_in) < 10


def test_costs_move_the_decision_and_not_the_probabilities(census):
    runs = [
        fastlink.link(census.a, census.b, on="surname,birth_year", block="area", false_link_cost=cost)
        for cost in (20, 1, 0.05)
    ]
    assert len(runs[0].links) < len(runs[1].links) < len(runs[2].links)
    listed = [
        sorted(
            pa.chunked_array(
                run.links["probability"].chunks + run.candidates["probability"].chunks
            ).to_pylist()
        )
        for run in runs
    ]
    assert listed[0] == listed[1] == listed[2]
