"""Which fields a person keeps: what the values show, and what `lasting` in a job file says."""

import random
import tomllib

import pytest
from pyarrow import csv

import fastlink
from fastlink.fields.lasting import BIRTH, CHANGING, OTHER_LASTING, OTHER_NAME, OWN_NAME, PERSONAL_NUMBER, SEX
from fastlink.fields.profiling import profile_sample
from fastlink.job.checks import Options
from fastlink.job.journal import Journal
from fastlink.job.parse import parse_job
from fastlink.read.records import identify
from fastlink.read.source import read_source
from fastlink.verbs.demo.files import make_census
from tests.model.troubled import files, pairs, some, table

TOWNS = ("Ashford", "Basildon", "Carlisle", "Dunstable", "Exeter", "Falmouth", "Gateshead", "Harrogate")


def digits(owner, count):
    return str(random.Random(str(owner)).randrange(10 ** (count - 1), 10**count))


COLUMNS = {
    "given name": lambda person: person["name"],
    "initial": lambda person: person["name"][0],
    "surname": lambda person: person["surname"],
    "whole name": lambda person: f"{person['name']} {person['surname']}",
    "date": lambda person: "{birth_year}-{birth_month:02}-{birth_day:02}".format(**person),
    "day": lambda person: person["birth_day"],
    "month": lambda person: person["birth_month"],
    "year": lambda person: person["birth_year"],
    "age": lambda person: 2021 - person["birth_year"],
    "visit": lambda person: f"202{int(digits(person['id'], 3)) % 3}-0{digits(person['id'], 1)}-15",
    "sex": lambda person: person["sex"],
    "coded sex": lambda person: 1 if person["sex"] == "M" else 2,
    "tenure": lambda person: ("owns", "rents")[int(digits(person["address"], 2)) % 2],
    "personal number": lambda person: digits(person["id"], 9),
    "telephone": lambda person: digits((person["area"], person["address"]), 9),
    "house number": lambda person: person["address"].split()[0],
    "street": lambda person: person["address"].split(maxsplit=1)[1],
    "address": lambda person: person["address"],
    "town": lambda person: TOWNS[int(person["area"]) % len(TOWNS)],
}


@pytest.fixture(scope="module")
def people():
    rows = make_census(areas=12, area_size=120, noise=0).a.to_pylist()
    return [row for row in rows if all(row.values())]


def traits_of(people, columns, lasting=None):
    """Each column's trait, where two files hold most of these people under headers that mean nothing."""
    headers = {column: f"v{place}" for place, column in enumerate(columns)}
    rows = [
        {"id": person["id"]} | {header: str(COLUMNS[column](person)) for column, header in headers.items()}
        for person in people
    ]
    stated = [{"name": headers[column], "lasting": lasts} for column, lasts in (lasting or {}).items()]
    job = parse_job(Options({"on": list(headers.values()), "field": stated}), one_file=False)
    records = [identify(read_source(table(some(rows, 0.9, seed)), "A"), "id") for seed in (0, 1)]
    return dict(zip(columns, profile_sample(job, records, Journal()).profile.traits.of_fields, strict=True))


NAMES = {"given name": OWN_NAME, "surname": OTHER_NAME}
LAYOUTS = {
    "a date": NAMES | {"date": BIRTH, "sex": SEX, "address": CHANGING, "town": CHANGING},
    "a date in parts": NAMES | {"day": BIRTH, "month": BIRTH, "year": BIRTH, "address": CHANGING},
    "a year": NAMES | {"year": BIRTH, "coded sex": SEX, "town": CHANGING},
    "an age": NAMES | {"age": BIRTH, "address": CHANGING},
    "a later date": NAMES | {"visit": CHANGING, "date": BIRTH},
    "a whole name": {"whole name": OWN_NAME, "date": BIRTH, "address": CHANGING, "town": CHANGING},
    "an initial": {"initial": OWN_NAME, "surname": OTHER_NAME, "year": BIRTH, "town": CHANGING},
    "a surname alone": {"surname": OTHER_NAME, "date": BIRTH, "sex": SEX, "address": CHANGING},
    "two values that are no sexes": NAMES | {"date": BIRTH, "tenure": CHANGING},
    "two numbers": NAMES | {"date": BIRTH, "personal number": PERSONAL_NUMBER, "telephone": CHANGING},
    "a house number": NAMES | {"house number": CHANGING, "street": CHANGING},
    "a house number and a date": NAMES | {"house number": CHANGING, "street": CHANGING, "date": BIRTH},
    "a house number and a year": NAMES | {"house number": CHANGING, "street": CHANGING, "year": BIRTH},
    "a house number and an age": NAMES | {"house number": CHANGING, "street": CHANGING, "age": BIRTH},
    "a house number and a whole name": {"whole name": OWN_NAME, "house number": CHANGING, "street": CHANGING},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_values_show_each_fields_trait_in_any_order(people, layout):
    traits = LAYOUTS[layout]
    assert traits_of(people, list(traits)) == traits
    assert traits_of(people, list(reversed(traits))) == traits


@pytest.mark.parametrize(
    ("column", "lasts", "trait"),
    [
        ("surname", False, CHANGING),
        ("date", False, CHANGING),
        ("sex", False, CHANGING),
        ("tenure", True, OTHER_LASTING),
        ("telephone", True, PERSONAL_NUMBER),
        ("given name", True, OWN_NAME),
    ],
)
def test_a_stated_choice_overrules_the_values_of_that_field_alone(people, column, lasts, trait):
    shown = NAMES | {"date": BIRTH, "sex": SEX, "tenure": CHANGING, "telephone": CHANGING}
    assert traits_of(people, list(shown), {column: lasts}) == shown | {column: trait}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stating_what_the_values_show_changes_no_trait(people, layout):
    traits = LAYOUTS[layout]
    lasting = {column: trait != CHANGING for column, trait in traits.items()}
    assert traits_of(people, list(traits), lasting) == traits


SHOWN = {"name": True, "surname": True, "sex": True, "address": False, "born": True}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lasting")
    paths = folder / "a.csv", folder / "b.csv"
    for rows, path in zip(files(areas=6, noise=2, movers=0.1), paths, strict=False):
        csv.write_csv(table(rows), path)
    return paths


def job_file(folder, **lasting):
    path = folder / "stated.toml"
    path.write_text(
        "".join(f'[[field]]\nname = "{name}"\nlasting = {text}\n' for name, text in lasting.items())
    )
    return path


def lasting_in(run_folder):
    tables = tomllib.loads((run_folder / "job.toml").read_text())["field"]
    return {field["name"]: field["lasting"] for field in tables}


def lasting_as_printed(printed):
    lines = dict(line.split(": ") for line in printed.splitlines() if line.startswith("people "))
    headings = {"people keep": True, "people may change": False}
    return {name: lasts for heading, lasts in headings.items() for name in lines[heading].split(", ")}


def test_plan_shows_the_choice(inputs, command):
    assert fastlink.plan(*inputs)["lasting"] == SHOWN
    status, printed, _ = command("plan", *inputs)
    assert status == 0
    assert lasting_as_printed(printed) == SHOWN


def test_plan_shows_a_stated_choice(inputs, command, tmp_path):
    config = job_file(tmp_path, surname="false", address="true")
    stated = SHOWN | {"surname": False, "address": True}
    assert fastlink.plan(*inputs, config=config)["lasting"] == stated
    assert lasting_as_printed(command("plan", *inputs, "--config", config)[1]) == stated


def test_a_method_that_has_no_such_belief_shows_none(inputs):
    assert not fastlink.plan(*inputs, method="beta")["lasting"]


@pytest.mark.parametrize("stated", [{}, {"surname": False, "address": True}], ids=["shown", "stated"])
def test_the_job_file_holds_the_choice_and_replays_to_the_same_links(inputs, tmp_path, stated):
    config = job_file(tmp_path, **{name: str(lasts).lower() for name, lasts in stated.items()})
    run = fastlink.link(*inputs, config=config, out=tmp_path / "run")
    again = fastlink.link(config=tmp_path / "run" / "job.toml", out=tmp_path / "again")
    assert lasting_in(tmp_path / "run") == lasting_in(tmp_path / "again") == SHOWN | stated
    assert pairs(run) and again.links.equals(run.links)


def test_dedupes_job_file_holds_the_choice(inputs, tmp_path):
    fastlink.dedupe(inputs[0], out=tmp_path / "run")
    assert lasting_in(tmp_path / "run") == SHOWN


def test_a_field_that_is_said_to_last_is_shared_by_more_of_the_matches(inputs, tmp_path):
    def sharing_an_address(lasts):
        classes = fastlink.link(*inputs, config=job_file(tmp_path, address=lasts)).model["match_classes"]
        return sum(members["share"] * members["shared"]["address"] for members in classes)

    assert sharing_an_address("true") > sharing_an_address("false")


@pytest.mark.parametrize("text", ['"yes"', '"false"', "1", "0", "[true]"])
def test_only_true_or_false_is_taken(inputs, command, tmp_path, text):
    config = job_file(tmp_path, surname=text)
    with pytest.raises(fastlink.FastlinkError, match=r"lasting.*true or false"):
        fastlink.plan(*inputs, config=config)
    status, _, error = command("link", *inputs, "--config", config, "--out", tmp_path / "run")
    assert status != 0 and "true or false" in error and not (tmp_path / "run").exists()
