"""A warning names its cure. Each case here draws one, does as it says, and sees it go."""

import pytest

import fastlink
from tests.model.troubled import files, some, table

SMALL = {"areas": 6, "area_size": 120}


def changed(rows, **changes):
    return [row | {name: change(row) for name, change in changes.items()} for row in rows]


def with_job_file(folder, text):
    (folder / "job.toml").write_text(text)
    return {"config": folder / "job.toml"}


def duplicates(a, b, _):
    a = a + changed(some(a, 0.1), id=lambda row: row["id"] + "again")
    return a, b, {}, "--exclude-a", {"exclude_a": fastlink.dedupe(table(a)).surplus}


def lost_to_blocking(a, b, _):
    for row in some(b, 0.2):
        row["address"] = "1 ELSEWHERE " + row["id"]
    return a, b, {"block": "address"}, "--block", {"block": [["address"], ["born"], ["surname", "name"]]}


def no_key(a, b, _):
    for row in some(a, 0.2):
        row["born"] = None
    return a, b, {"block": "born"}, "pass", {"block": [["born"], ["surname"], ["name"], ["address"]]}


def empty_pass(a, b, _):
    a, b = changed(a, office=lambda _: "north"), changed(b, office=lambda _: "south")
    return a, b, {"block": "office"}, "another --block", {"block": "sex"}


def families_confounded(a, b, _):
    return a, b, {"on": "surname,address"}, "Compare such a field", {"on": "surname,address,born"}


def many_in_doubt(a, b, _):
    a, b = (changed(rows, year=lambda row: row["born"] and row["born"][:4]) for rows in (a, b))
    a, b = (changed(rows, initial=lambda row: row["name"] and row["name"][0]) for rows in (a, b))
    return a, b, {"on": "initial,year,sex"}, "Compare more fields", {"on": "initial,year,sex,surname,address"}


def values_apart(a, b, folder):
    a, on = a[:12], {"on": "name,surname,sex"}  # too few to learn the codes from
    b = changed(a, sex=lambda row: {"M": "1", "F": "2"}.get(row["sex"]))
    cure = with_job_file(folder, '[[field]]\nname = "sex"\ncodes_b = { "1" = "M", "2" = "F" }')
    return a, b, on, "codes_b", on | cure


def unclear_values(a, b, folder):
    a, b = (changed(rows, seen=lambda row: f"{len(row['name'] or 'x') % 12 + 1}/3/2020") for rows in (a, b))
    cure = with_job_file(folder, '[[field]]\nname = "seen"\ndate_format = "%d/%m/%Y"')
    return a, b, {}, "date_format", cure


def rule_doubted(a, b, _):
    for row in some(b, 0.3):
        row["address"] = "1 ELSEWHERE " + row["id"]
    return a, b, {"never": "address"}, "right columns", {"never": "sex"}


@pytest.mark.parametrize(
    "trouble",
    [
        duplicates,
        lost_to_blocking,
        no_key,
        empty_pass,
        families_confounded,
        many_in_doubt,
        values_apart,
        unclear_values,
        rule_doubted,
    ],
)
def test_the_cure_ends_the_warning(trouble, tmp_path):
    a, b, options, words, cured = trouble(*files(**SMALL)[:2], tmp_path)
    before, after = (fastlink.link(table(a), table(b), **given).summary for given in (options, cured))
    assert words in before["warnings"][before["warning_codes"].index(trouble.__name__)]
    assert trouble.__name__ not in after["warning_codes"]


@pytest.mark.parametrize("relation", ["one-to-one", "many-to-one"])
def test_a_clean_job_gives_no_warning(relation):
    a, b, _ = files()
    assert fastlink.link(table(a), table(b), relation=relation).summary["warnings"] == []


def test_a_snapshot_that_is_cut_short_is_warned_of_and_the_whole_one_is_not():
    a = table(files(**SMALL)[0])
    register = fastlink.resolve({"tax": a})
    short, whole = (
        fastlink.resolve({"tax": rows}, register=register, snapshot="tax") for rows in (a[200:], a[5:])
    )
    assert (
        "many_absent" in short.summary["warning_codes"]
        and "many_absent" not in whole.summary["warning_codes"]
    )
