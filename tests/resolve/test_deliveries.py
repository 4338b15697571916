"""A register from month to month: snapshots, frozen settings, and the register as a table."""

from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import csv

import fastlink
from tests.pairing.office import table
from tests.resolve.test_resolve import built, groups, ids, lists, resolve

RELEASE = Path(__file__).parents[1] / "release" / "2.0"


def test_a_snapshot_withdraws_the_absent_and_one_who_returns_has_her_id_again():
    tax = lists()["tax"]
    without = resolve({"tax": tax[3:]}, register=built(), snapshot="tax")
    assert without.changes.select(["id", "reason"]).to_pylist() == [
        {"id": str(number), "reason": "withdrawn"} for number in range(3)
    ]
    stranger = lists()["school"][-1] | {"id": "2", "surname": "Zyx", "name": "Quo", "born": "1901-01-01"}
    back = resolve({"tax": [*tax[:2], stranger, *tax[3:]]}, register=without, snapshot="tax")
    assert ids(back).items() ^ ids(built()).items() == {
        ("tax:2", ids(run)["tax:2"]) for run in (back, built())
    }


def test_a_snapshot_that_lacks_most_of_its_source_is_refused():
    with pytest.raises(fastlink.InputError, match=r"lacks 70 .* --withdraw"):
        resolve({"tax": lists()["tax"][:30]}, register=built(), snapshot="tax")


def test_a_column_of_a_rule_cannot_be_ignored():
    tax, health = lists()["tax"], [row | {"gender": row.pop("sex")} for row in lists()["health"]]
    with pytest.raises(fastlink.OptionError, match="--never sex=gender needs 'gender'"):
        resolve({"tax": tax, "health": health}, never="sex=gender", ignore="gender")


def test_an_unchanged_snapshot_compares_nothing(monkeypatch):
    register = built()
    monkeypatch.delattr("fastlink.engine.driver.prepare")
    assert resolve(lists(), register=register, snapshot=list(lists())).people == register.people


def test_a_register_of_2_0_takes_a_snapshot_and_keeps_its_ids():
    survey = csv.read_csv(
        RELEASE / "b.csv", convert_options=csv.ConvertOptions(column_types={"area": "string"})
    )
    after = fastlink.resolve({"survey": survey[2:]}, register=RELEASE / "register", snapshot="survey")
    gone = {f"survey:{record}" for record in survey["id"][:2].to_pylist()}
    assert {
        record for record, _ in ids(after).items() ^ ids(fastlink.load(RELEASE / "register")).items()
    } == gone


def test_settings_are_frozen_until_a_rebuild_which_lists_the_ids_that_change():
    sources = lists()
    sources["health"][0]["sex"] = "X"
    first = resolve(sources, on="surname,name,born,sex")
    with pytest.raises(fastlink.OptionError, match="--rebuild"):
        resolve(register=first, never="sex")
    assert resolve({"tax": sources["tax"][:9]}, register=first).job["on"] == first.job["on"]
    rebuilt = resolve(register=first, on="surname,name,born,sex", never="sex", rebuild=True)
    assert rebuilt.changes["reason"].to_pylist() == ["split"]
    difference = fastlink.diff(first, rebuilt)
    assert (difference["added"], difference["removed"], difference["inputs"]) == (0, 1, [])
    assert {"name": "never", "old": None, "new": ["sex"]} in difference["settings"]


def test_a_rebuild_keeps_the_settings_unless_it_states_others_and_then_names_those_it_drops():
    first = resolve(lists(), never="sex", distinct="tax")
    again = resolve(register=first, rebuild=True)
    assert (again.job["never"], again.job["distinct"]) == (["sex"], ["tax"])
    assert fastlink.diff(first, again)["settings"] == []
    other = resolve(register=first, never="born:2", rebuild=True)
    assert not other.summary["sources"]["tax"]["distinct"]
    assert "no longer has its settings for distinct." in other.summary["warnings"][0]


def test_a_record_that_is_withdrawn_after_a_snapshot_lacked_it_leaves_no_trace():
    tax = lists()["tax"]
    without = resolve({"tax": tax[2:]}, register=built(), snapshot="tax")
    erased = resolve(register=without, withdraw=table([{"source": "tax", "id": "0"}]))
    assert not erased.summary["warnings"]
    back = ids(resolve({"tax": tax}, register=erased, snapshot="tax"))
    assert [back[record] == ids(built())[record] for record in ("tax:0", "tax:1")] == [False, True]


def test_a_distinct_source_with_many_duplicates_is_named(census):
    copies = [row | {"id": f"again {row['id']}"} for row in census.a.to_pylist()[::10]]
    sources = {"census": census.a.to_pylist() + copies, "survey": census.b.to_pylist()}
    sources = {name: pa.Table.from_pylist(rows) for name, rows in sources.items()}
    assert "not_distinct" in fastlink.resolve(sources, distinct="census").summary["warning_codes"]
    assert "not_distinct" not in fastlink.resolve(sources, distinct="survey").summary["warning_codes"]


def test_each_source_has_its_own_id_and_columns(tmp_path):
    headers = {"tax": {"id": "ref", "born": "x1"}, "health": {"id": "patient"}, "school": {}}
    for name, rows in lists().items():
        csv.write_csv(table(rows).rename_columns(headers[name]), tmp_path / f"{name}.csv")
    (tmp_path / "job.toml").write_text(
        'files = { tax = "tax.csv", health = "health.csv", school = "school.csv" }\n'
        'id = ["ref", "patient"]\n'
        'on = ["surname", "name", "born"]\n[[field]]\nname = "born"\ncolumns = { tax = "x1" }\n'
    )
    assert groups(fastlink.resolve(config=tmp_path / "job.toml")) == groups(built())
    plans = fastlink.plan(config=tmp_path / "job.toml")["comparisons"]
    assert [list(plan["fields"]) for plan in plans] == [["surname", "name", "born"]] * 6


def test_a_register_as_a_table_of_records_and_of_people():
    records, everybody = (fastlink.join(built(), people=people).to_pylist() for people in (False, True))
    assert {f"{row['source']}:{row['id']}": row["person"] for row in records} == ids(built())
    assert [row["person"] for row in everybody] == sorted(set(ids(built()).values()))
    # One of the three lists has mistyped some of these names.
    in_all = [row for row in everybody if row["sources"] == "health; school; tax"]
    assert [len(row["name"]) for row in in_all] == [8] * 20


def test_an_audit_of_a_register(tmp_path):
    fastlink.review(built(), out=tmp_path / "audit.xlsx", audit=30)
    book = openpyxl.load_workbook(tmp_path / "audit.xlsx")
    for row in range(4, 64, 2):
        book.active.cell(row, 2).value = "1" if row > 4 else "none of these"
    book.save(tmp_path / "audit.xlsx")
    figures = fastlink.evaluate(built(), audit=tmp_path / "audit.xlsx")
    assert figures["cases"] == 30 and 0.9 < figures["precision"] < 1
    assert fastlink.report(built(), out=tmp_path / "page.html", audit=tmp_path / "audit.xlsx")["verdict"]
