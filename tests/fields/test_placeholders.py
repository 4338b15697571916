"""Values that stand for "not known", and fields that go together."""

import pytest

import fastlink
from tests.model.test_troubles import placed
from tests.model.troubled import files, link, pairs, some, table
from tests.read.town import noted, warned


def planned(a, b, **options):
    return fastlink.plan(table(a), table(b), **options)


def with_value(column, value, share=0.04):
    a, b, _ = files()
    for row in some(a + b, share):
        row[column] = value
    return a, b


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("name", "nomen nescio"),
        ("surname", "без фамилии"),
        ("born", "1899-12-31"),
        ("address", "no fixed abode"),
    ],
)
def test_a_value_that_the_persons_other_record_lacks_is_one_in_any_language(column, value):
    assert planned(*with_value(column, value))["placeholders"] == [{column: value.replace("-", "")}]


def test_a_surname_that_a_fifth_of_the_people_bear_is_none():
    a, b, _ = files()
    for row in a + b:
        if (row["surname"] or "Z")[0] in "ABC":
            row["surname"] = "KIM"
    assert planned(a, b)["placeholders"] == []


def test_the_job_can_overrule_the_guess_both_ways(tmp_path):
    a, b = with_value("name", "NN")
    run = link(a, b, out=tmp_path / "run")
    assert run.job["placeholders"] == [{"name": "nn"}]
    assert "nn" not in "".join(
        (tmp_path / "run" / name).read_text() for name in ("run.json", "model.json")
    ).replace("nnn", "").split('"')
    assert pairs(link(a, b, config=tmp_path / "run" / "job.toml")) == pairs(run)
    assert not warned(link(a, b, placeholders=[]), "taken for a gap")
    stated = link(a, b, placeholders=[{"name": "NN"}, {"sex": "F", "born": "1950-01-01"}])
    assert pairs(stated) == pairs(run)
    with pytest.raises(fastlink.OptionError, match="a placeholder names 'nam'"):
        link(a, b, placeholders=[{"nam": "NN"}])


def test_a_placeholder_in_a_key_is_no_block_and_is_noted():
    run = link(*with_value("surname", "UNKNOWN"), block="surname")
    assert "block" in noted(run, "placeholder")[0]
    assert run.unlinked_a["reason"].to_pylist().count("no_key") > 80


def test_a_field_follows_the_coarser_one_that_it_implies():
    a, b = (placed(rows, ["postcode", "zip", "town"]) for rows in files()[:2])
    parents = {field["name"]: field["parent"] for field in link(a, b).model["fields"]}
    del parents["surname"]  # in so small a town, it nearly tells the street
    assert parents == {
        "address": "postcode",
        "postcode": "zip",
        "zip": "town",
        "name": "sex",
    } | dict.fromkeys(["sex", "born", "town"])


@pytest.mark.parametrize(
    "value", [{"born": "1990-01-01"}, {"phone": "5559999", "address": "1 BARRACKS LANE"}]
)
def test_a_heap_that_the_persons_other_record_has_too_is_none(value):
    a, b, truth = files()
    records = {row["id"]: row for row in a + b}
    for number, pair in enumerate(sorted(truth)):
        for record in pair:
            records[record] |= {"phone": str(5550000 + 13 * (number // 2))} | (
                value if number % 25 == 0 else {}
            )
    assert planned(a, b)["placeholders"] == []


def test_a_runs_placeholders_do_not_keep_it_from_a_replay_on_fewer_fields():
    a, b = with_value("name", "unknown")
    assert planned(a, b, on="surname,born", placeholders=[{"name": "unknown"}])["placeholders"] == []


def test_a_common_name_of_one_file_that_meets_a_few_strangers_is_none():
    """As women's names do, against a list of soldiers."""
    names = [row["name"] for row in files()[0] if row["name"] not in (None, "ELIZABETH")]
    a = [{"name": names[k % len(names)], "home": f"H{k}"} for k in range(2000)]
    b = a[:40] + [
        {"name": "ELIZABETH" if k < 640 else a[k]["name"], "home": f"H{k}" if k < 49 else f"K{k}"}
        for k in range(40, 2000)
    ]
    assert planned(a, b)["placeholders"] == []
