"""One lasting id for each person."""

from collections import defaultdict
from functools import cache
from itertools import combinations

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import csv

import fastlink
from fastlink.fields.rules import NO_RULE
from fastlink.run.register import Catalogue, Comparison
from fastlink.verbs.resolve import comparing
from fastlink.verbs.resolve.people import Comparable, Edges, Members, Verdicts, cluster
from tests.pairing.office import as_survey, files, table
from tests.read.town import people, saved, text, warned

EVERYBODY = people(160, 5, "")


def lists():
    """Three lists with ids of their own, which clash. Some names are mistyped."""
    spans = {"tax": EVERYBODY[:100], "health": EVERYBODY[40:140], "school": EVERYBODY[80:]}
    return {
        name: [
            row | {"id": str(n), "name": row["name"][: -1 if (n + k) % 7 == 0 else None]}
            for n, row in enumerate(rows)
        ]
        for k, (name, rows) in enumerate(spans.items())
    }


def resolve(sources=None, **options):
    return fastlink.resolve({name: table(rows) for name, rows in (sources or {}).items()}, **options)


@cache
def built():
    return resolve(lists())


def ids(run):
    return {f"{row['source']}:{row['id']}": row["person"] for row in run.people.to_pylist()}


def groups(run):
    found = defaultdict(set)
    for record, person in ids(run).items():
        found[person].add(record)
    return set(map(frozenset, found.values()))


def verdicts(*rows):
    return pa.table(list(zip(*rows, strict=True)), ["id_a", "id_b", "verdict"])


def test_people_and_the_sources_that_have_them():
    run = built()
    assert frozenset({"tax:85", "health:45", "school:5"}) in groups(run) and run.summary["people"] == 160
    counts = {"+".join(entry["sources"]): entry["people"] for entry in run.summary["people_by_sources"]}
    assert counts == {"tax": 40, "health+tax": 40, "health+school+tax": 20, "health+school": 40, "school": 20}
    assert run.summary["false_links_range"][0] == 0 and not len(run.changes)


def test_the_order_of_files_and_rows_and_the_workers_change_nothing(client, tmp_path):
    turned = {name: rows[::-1] for name, rows in reversed(lists().items())}
    assert resolve(turned, workers=1).people.equals(built().people)
    two = {name: lists()[name] for name in ("tax", "health")}
    assert resolve(two, client=client, distinct="tax,health", out=tmp_path / "r").summary["people"] == 140


@pytest.mark.parametrize("format", ["arrow", "csv"])
def test_a_register_stands_alone_and_earlier_people_keep_their_ids(format, tmp_path, command):
    paths = [saved(tmp_path / f"{name}.csv", text(rows)) for name, rows in lists().items()]
    assert command("resolve", *paths[:2], "--out", tmp_path / "1", "--format", format)[0] == 0
    before = {path: path.read_bytes() for path in (tmp_path / "1").iterdir()}
    for path in paths[:2]:
        path.unlink()
    update = ("resolve", f"school={paths[2]}", "--register", tmp_path / "1", "--out")
    assert "160 people among 280 records" in command(*update, tmp_path / "2")[1]
    first, second = (fastlink.load(tmp_path / name) for name in "12")
    assert groups(second) == groups(built()) and ids(first).items() <= ids(second).items()
    assert fastlink.resolve(config=tmp_path / "2" / "job.toml").people.equals(second.people)
    assert fastlink.resolve(paths[2], register=tmp_path / "2").people.equals(second.people)
    assert "never changes" in command(*update, tmp_path / "1")[2]
    with pytest.raises(fastlink.OptionError, match="never changes"):
        fastlink.resolve(paths[2], register=first, out=tmp_path / "1", overwrite=True)
    assert before == {path: path.read_bytes() for path in (tmp_path / "1").iterdir()}


def test_a_merge_keeps_the_older_id_a_split_the_larger_part_and_verdicts_stay():
    was = ids(built())
    parted = [("tax:85", other, "no") for other in ("health:45", "school:5")]
    run = resolve(register=built(), decisions=verdicts(("tax:1", "school:79", "match"), *parted))
    older, younger = sorted(("tax:1", "school:79"), key=was.get)
    changes = {f"{row['source']}:{row['id']}": row for row in run.changes.to_pylist()}
    assert {name: change["reason"] for name, change in changes.items()} == {
        younger: "merged",
        "tax:85": "split",
    }
    assert changes[younger]["person"] == was[older] and changes["tax:85"]["person"] not in was.values()

    later = resolve({"tax": [lists()["tax"][85] | {"height": "150"}]}, register=run)
    assert later.people.equals(run.people)
    undone = resolve(register=later, decisions=verdicts(("school:79", "tax:1", "no")))
    assert was[younger] not in ids(undone).values() and undone.summary["people"] == 161


def test_a_withdrawn_persons_id_is_never_used_again():
    gone = pa.table({"source": ["tax", "tax"], "id": ["0", "85"]})
    run = resolve(register=built(), withdraw=gone)
    assert [(row["id"], row["person"], row["reason"]) for row in run.changes.to_pylist()] == [
        *(("0", None, "withdrawn"), ("85", None, "withdrawn"))
    ]
    assert EVERYBODY[0]["surname"] not in str([run._table(name).to_pylist() for name in run._tables])
    newcomer = resolve({"tax": people(1, 9, "new")}, register=run)
    assert ids(newcomer)["tax:new1"] not in ids(built()).values()


def test_a_record_that_comes_again_replaces_the_old_one():
    run = resolve(
        {"tax": [EVERYBODY[150] | {"id": "85"}, lists()["tax"][3] | {"area": "9"}]}, register=built()
    )
    assert [row["reason"] for row in run.changes.to_pylist()] == ["moved"]
    assert ids(run)["tax:85"] == ids(run)["school:70"] and len(run.people) == 280
    assert warned(run, "1 records of tax replace ones with the same id that look like other people")


def test_duplicates_within_a_source_unless_it_has_none():
    sources = lists()
    sources["tax"] += [row | {"id": f"again{row['id']}"} for row in sources["tax"][35:45]]
    del sources["school"]
    assert {"tax:42", "tax:again42", "health:2"} in groups(run := resolve(sources))
    assert run.summary["people"] == 140 and resolve(sources, distinct="tax").summary["people"] == 150


def test_a_full_record_joins_two_thin_ones():
    def only(*columns):
        return [{key: row[key] for key in ("id", *columns)} for row in EVERYBODY]

    run = resolve(
        {"full": EVERYBODY, "names": only("name", "surname"), "rest": only("born", "postcode", "height")}
    )
    assert groups(run) == {
        frozenset(f"{name}:{row['id']}" for name in ("full", "names", "rest")) for row in EVERYBODY
    }
    assert warned(run, "between names (A) and rest (B): they have no column in common")


def clusters_of(sources, found, header="name"):
    """`found` has the linked pairs of each two sources, with their probabilities."""
    model = {"fields": [{"a": header, "b": header}]}
    catalogue = Catalogue(comparisons=dict.fromkeys(found, Comparison({}, model, {}, [])))
    records = {(name, row["id"]): row for name, source in sources.items() for row in source.to_pylist()}
    filled = [sum(1 << bit for bit, cell in enumerate(row.values()) if cell) for row in records.values()]
    members = Members(
        np.array([list(sources).index(name) for name, _ in records]), np.array(filled, np.uint64)
    )
    number = list(records).index
    edges = [
        (number((a, one)), number((b, other)), chance, NO_RULE)
        for (a, b), rows in found.items()
        for one, other, chance in rows
    ]
    comparable = Comparable.of({name: source.column_names for name, source in sources.items()}, catalogue)
    no_verdicts = Verdicts(*np.zeros((2, 0), int), np.zeros(0, bool))
    return cluster(
        members, Edges(*map(np.array, zip(*edges, strict=True))), no_verdicts, comparable, None, 0.0
    ).clusters.tolist()


def test_a_chain_of_near_misses_does_not_join_two_people():
    """Father and son are each in two lists, and a vague record of a third is close to both."""
    found = {("a", "b"): [("father", "father", 0.9999), ("son", "son", 0.9999)]}
    found |= {("a", "c"): [("father", "vague", 0.9)], ("b", "c"): [("son", "vague", 0.99)]}
    found |= {("a", "a"): [], ("b", "b"): []}
    both, one = (pa.table({"id": names, "name": names}) for names in (["father", "son"], ["vague"]))
    assert clusters_of({"a": both, "b": both, "c": one}, found) == [0, 1, 0, 1, 1]


@pytest.mark.parametrize("header", ["Prénom", "pre\N{COMBINING ACUTE ACCENT}nom"])
@pytest.mark.parametrize(("name", "clusters"), [("", [0, 0, 0]), ("Eve", [0, 1, 1])])
def test_only_a_filled_field_speaks_against_a_merge_however_its_header_is_spelt(header, name, clusters):
    found = {("a", "b"): [], ("a", "c"): [("1", "1", 0.7)], ("b", "c"): [("1", "1", 0.99)]}
    ann = pa.table({"id": ["1"], "prénom": ["Ann"]})
    sources = {"a": ann, "b": pa.table({"id": ["1"], header: [name]}), "c": ann}
    assert clusters_of(sources, found, "prénom") == clusters


def test_a_small_update_of_large_sources_compares_only_what_is_new(monkeypatch):
    monkeypatch.setattr(comparing, "FEW_RECORDS", 0)
    a, b, truth = files()
    a, b = table([*a, a[0] | {"id": "again"}]), as_survey(b)
    first = fastlink.resolve({"a": a[:-30], "b": b[:-30]})
    sizes, prepare = [], comparing.driver.prepare
    monkeypatch.setattr(
        comparing.driver,
        "prepare",
        lambda job, files, *more: (
            sizes.append([file.source.records for file in files]) or prepare(job, files, *more)
        ),
    )
    run = fastlink.resolve({"a": a[-30:], "b": b[-30:]}, register=first)
    assert [min(records) for records in sizes if len(records) == 2] == [30] * 2
    true_pairs = {(f"a:{one}", f"b:{other}") for one, other in truth}
    errors, errors_at_once = (
        len({pair for group in groups(tried) for pair in combinations(sorted(group), 2)} ^ true_pairs)
        for tried in (run, fastlink.resolve({"a": a, "b": b}))
    )
    assert errors <= errors_at_once + 1 < 0.015 * len(truth)
    assert ids(run)["a:again"] == ids(run)[f"a:{a['id'][0]}"] and len(run.changes) <= 2


def test_the_verbs_on_a_register(tmp_path, command):
    a, b, truth = files()
    noisy = [row | {"name": "", "birth_year": ""} if n % 9 == 0 else row for n, row in enumerate(b)]
    fastlink.resolve(
        {"a": table(a), "b": table(noisy)}, ignore="address,birth_day,birth_month", out=tmp_path / "r"
    )
    csv.write_csv(pa.table(list(zip(*truth, strict=True)), ["id_a", "id_b"]), tmp_path / "truth.csv")
    assert fastlink.evaluate(tmp_path / "r", tmp_path / "truth.csv")["f_measure"] > 0.9
    one, other = min(truth)
    said = command("explain", tmp_path / "r", f"b:{other}", f"a:{one}")[1]
    assert "One person, P" in said and "surname" in said and "address" not in said
    fastlink.report(tmp_path / "r", out=tmp_path / "r.html")
    assert (
        "People, by the sources" in (page := (tmp_path / "r.html").read_text())
        and a[0]["surname"] not in page
    )

    assert fastlink.review(tmp_path / "r", out=tmp_path / "r.xlsx", cases=1)["cases"] == 1
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    book.active["B4"], names = "1", [book.active[cell].value for cell in ("D4", "D5")]
    book.save(tmp_path / "r.xlsx")
    run = fastlink.resolve(register=tmp_path / "r", decisions=tmp_path / "r.xlsx")
    assert fastlink.explain(run, *names)["reason"].endswith("Linked by a clerk's verdict.")


@pytest.mark.parametrize(
    ("sources", "options", "words"),
    [
        ({"x": [{"name": "Ann"}]}, {}, "a row number would be somebody else's"),
        ({"tax": [{"id": "1", "name": "Ann"}]}, {}, "earlier records differ in area, born"),
        ({"a:b": [{"id": "1"}]}, {}, "cannot name a source"),
        ({"x": [{"id": "1", "key": "k"}]}, {"id": "kye"}, "--id names 'kye', which no file has"),
        ({}, {"distinct": "tux"}, "the sources are health, school, tax"),
        ({}, {"decisions": verdicts(("1", "2", "match"))}, "Write source:id"),
        ({}, {"withdraw": pa.table({"id": ["1"]})}, "the columns source and id"),
    ],
)
def test_refusals(sources, options, words):
    with pytest.raises(fastlink.FastlinkError, match=words):
        resolve(sources, register=built(), **options)


def test_a_register_of_a_later_release_is_refused():
    run = resolve(register=built())
    run.summary["register_version"] += 1
    with pytest.raises(fastlink.InputError, match="later fastlink"):
        resolve(register=run)


def test_a_column_ignored_later_does_not_lock_out_a_source_that_has_it():
    run = resolve({"tax": lists()["tax"]}, register=resolve(register=built(), ignore="height"))
    assert run.people.equals(built().people)


def test_an_update_replays_though_its_file_lacks_an_inherited_column(tmp_path):
    resolve({"a": [{"key": "1", "note": "x"}]}, id="key", ignore="note", out=tmp_path / "1")
    run = fastlink.resolve(saved(tmp_path / "b.csv", "id\n1\n"), register=tmp_path / "1", out=tmp_path / "2")
    assert fastlink.resolve(config=tmp_path / "2" / "job.toml").people.equals(run.people)


def test_a_small_update_takes_a_record_too_thin_for_a_fine_key(monkeypatch):
    first = resolve({"a": EVERYBODY})
    monkeypatch.setattr(comparing, "FEW_RECORDS", 0)
    monkeypatch.setattr("fastlink.verbs.resolve.nearby._LEAST_PAIRS", 5)
    run = resolve({"a": [dict.fromkeys(EVERYBODY[0], "") | {"id": "thin", "sex": "M"}]}, register=first)
    assert run.summary["people"] == 161


def test_a_register_in_many_ranges_gives_the_same_people_and_changes(client, tmp_path, monkeypatch):
    a, b, _ = files()
    a, b = table([*a, a[0] | {"id": "again"}]), as_survey(b)
    ids_a, ids_b = a["id"].to_pylist(), b["id"].to_pylist()
    update = {
        "files": {"a": pa.concat_tables([a[-200:], a[5:9].set_column(0, "id", a["id"][:4])])},
        "withdraw": pa.table({"source": ["a", "b"], "id": [ids_a[20], ids_b[30]]}),
        "decisions": pa.table({"id_a": [f"a:{ids_a[40]}"], "id_b": [f"b:{ids_b[50]}"], "verdict": ["match"]}),
    }

    def months(folder, **options):
        first = fastlink.resolve({"a": a[:-200], "b": b}, out=folder / "first", **options)
        return first, fastlink.resolve(register=folder / "first", out=folder / "second", **update, **options)

    whole = months(tmp_path / "whole")
    # Only the register is cut up, since the results of `link` depend on its own partitions.
    for module in ("intake", "edges"):
        monkeypatch.setattr(
            f"fastlink.verbs.resolve.{module}.count_partitions", lambda records: records // 700 + 1
        )
    monkeypatch.setattr("fastlink.verbs.resolve.earlier.PIECE_ROWS", 170)
    cut = months(tmp_path / "cut", client=client)
    for run, expected in zip(cut, whole, strict=True):
        assert all(run._table(name).equals(expected._table(name)) for name in ("people", "changes", "links"))
        assert run.summary["people_by_sources"] == expected.summary["people_by_sources"]
    assert {"withdrawn", "merged"} <= set(cut[1].summary["changes"])
