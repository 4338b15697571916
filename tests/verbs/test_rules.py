"""An office's rules: a verdict outranks --never, which outranks --always, which outranks the model."""

import random
from itertools import combinations, product

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastlink
from tests.engine.small import partitions_of
from tests.read.town import people

RULES = {"always": [["number"]], "never": ["sex", "born:2"]}
table = pa.Table.from_pylist


def unruly(seed, prefixes):
    """Files of the same people, in which numbers are borrowed and mistyped, and sexes and births differ."""
    draw, everybody = random.Random(seed), people(40, seed, "")

    def written(row, prefix, number):
        year = int(row["born"][:4]) + draw.choice([0] * 8 + [2, 3, -2])
        return row | {
            "id": f"{prefix}{number}",
            "number": draw.choice([f"N{row['id']}"] * 4 + ["", f"N{draw.randint(1, 40)}"]),
            "sex": draw.choice([row["sex"]] * 8 + ["", "M", "F"]),
            "born": draw.choice([f"{year}-03-15"] * 9 + [""]),
        }

    return [
        [written(row, prefix, n) for n, row in enumerate(draw.choices(everybody, k=45))]
        for prefix in prefixes
    ]


def is_forbidden(a, b):
    def both(name):
        return a[name] and b[name]

    return (both("sex") and a["sex"] != b["sex"]) or (
        both("born") and abs(int(a["born"][:4]) - int(b["born"][:4])) > 2
    )


def check(pairs, linked, conflicts):
    """`linked` and `conflicts` hold each pair as a set of its ids."""
    for a, b in pairs:
        pair = frozenset((a["id"], b["id"]))
        assert not (pair in linked and is_forbidden(a, b))
        is_asked = bool(a["number"]) and a["number"] == b["number"]
        assert (pair in conflicts) == (is_asked and pair not in linked)


def unordered(pairs):
    return {frozenset((row["id_a"], row["id_b"])) for row in pairs.to_pylist()}


def within(clusters):
    return {frozenset((a, b)) for (a, one), (b, other) in combinations(clusters, 2) if one == other}


shapes = given(seed=st.integers(0, 10**6), records=st.sampled_from([10**6, 60, 35]))


@pytest.mark.parametrize("relation", ["one-to-one", "many-to-one"])
@settings(max_examples=5)
@shapes
def test_links_keep_the_rules(relation, seed, records):
    a, b = unruly(seed, "ab")
    with partitions_of(records):
        run = fastlink.link(table(a), table(b), relation=relation, block="area", **RULES)
    check(product(a, b), unordered(run.links), unordered(run.conflicts))


@settings(max_examples=5)
@shapes
def test_clusters_keep_the_rules(seed, records):
    [rows] = unruly(seed, "a")
    with partitions_of(records):
        run = fastlink.dedupe(table(rows), block="area", **RULES)
    clusters = [(row["id"], row["cluster"]) for row in run.clusters.to_pylist()]
    check(combinations(rows, 2), within(clusters), unordered(run.conflicts))


@settings(max_examples=2)
@shapes
def test_a_register_keeps_the_rules_when_it_is_built_and_updated(seed, records):
    files = dict(zip("abc", unruly(seed, "xxx"), strict=True))
    with partitions_of(2 * records):
        first = fastlink.resolve({name: table(files[name]) for name in "ab"}, block="area", **RULES)
        run = fastlink.resolve({"c": table(files["c"])}, register=first)
    rows = [row | {"id": f"{name}:{row['id']}"} for name in files for row in files[name]]
    persons = [(f"{row['source']}:{row['id']}", row["person"]) for row in run.people.to_pylist()]
    check(combinations(rows, 2), within(persons), unordered(run.conflicts))


@pytest.fixture(scope="module")
def files():
    """The first two of B have swapped numbers, the third has another sex, and the fourth no number."""
    a = [row | {"number": f"N{row['id']}"} for row in people(80, 1, "")]
    b = [row | {"id": f"b{row['id']}"} for row in a[:70]]
    b[0]["number"], b[1]["number"] = b[1]["number"], b[0]["number"]
    a[1]["sex"] = b[1]["sex"] = a[0]["sex"]
    b[2]["sex"] = "M" if a[2]["sex"] == "F" else "F"
    b[3]["number"] = ""
    return {"a": table(a), "b": table(b)}


@pytest.fixture(scope="module")
def ruled(files):
    return fastlink.link(**files, always="number", never="sex")


def test_the_model_judges_the_rules_and_the_ranges_count_its_doubts(ruled, tmp_path):
    assert ruled.summary["rules"] == [
        {"rule": "always number", "links": 68, "refused": 1, "doubted": 2},
        {"rule": "never sex", "links": 0, "refused": 1, "doubted": 1},
    ]
    assert ruled.summary["expected_false_links"] > 1.9 and ruled.summary["false_links_range"][1] >= 2
    assert ruled.summary["missed_links_range"][1] >= 3
    assert ruled.conflicts.select(["id_a", "id_b", "reason"]).to_pylist() == [
        {"id_a": "3", "id_b": "b3", "reason": "never sex"}
    ]
    fastlink.report(ruled, out=tmp_path / "page.html")
    assert "always number" in (tmp_path / "page.html").read_text()


def test_explain_names_who_decided(ruled, files):
    assert "Linked by the rule always number" in fastlink.explain(ruled, "1", "b2", **files)["reason"]
    assert "never sex forbids it" in fastlink.explain(ruled, "3", "b3", **files)["reason"]
    [link] = [row for row in ruled.links.to_pylist() if row["id_b"] == "b4"]
    assert link["decided_by"] == "model"


def test_a_clerk_sees_a_conflict_first_and_overrules_it_with_a_remark(ruled, files, tmp_path):
    sheet = tmp_path / "cases.xlsx"
    fastlink.review(ruled, out=sheet, **files)
    book = openpyxl.load_workbook(sheet)
    assert [book.active[cell].value for cell in ("D4", "D5")] == ["b3", "3"]
    book.active["B4"], book.active.cell(4, book.active.max_column).value = "1", "Seen the passport"
    book.save(sheet)
    run = fastlink.link(**files, always="number", never="sex", decisions=sheet)
    explained = fastlink.explain(run, "3", "b3", **files)
    assert (explained["outcome"], explained["remark"]) == ("linked", "Seen the passport")
    assert not len(run.conflicts)


@pytest.mark.parametrize(("dummy", "every"), [("999999999", 100), ("400123987", 5)])
def test_a_placeholder_satisfies_no_rule(dummy, every):
    a = [
        row | {"number": f"{7919 * n + 10**8}" if n % every else dummy}
        for n, row in enumerate(people(300, 1, ""))
    ]
    run = fastlink.link(table(a), table([row | {"id": f"b{row['id']}"} for row in a]), always="number")
    assert run.summary["rules"][0]["links"] == 300 - 300 // every and not len(run.conflicts)


def test_rules_are_kept_in_the_job_file(ruled, files, tmp_path):
    ruled.save(tmp_path / "run")
    assert fastlink.link(config=tmp_path / "run" / "job.toml", **files).links == ruled.links


def test_columns_that_a_rule_pairs_are_compared(census):
    run = fastlink.link(census.a, census.b.rename_columns({"sex": "gender"}), never="sex=gender")
    assert "sex=gender" in [field["name"] for field in run.model["fields"]]


@pytest.mark.parametrize(("years", "is_refused"), [(2, False), (3, True)])
def test_a_difference_of_just_the_tolerance_breaks_no_rule(census, years, is_refused):
    rows = census.a.to_pylist()[:200]
    changed = [rows[0] | {"birth_year": rows[0]["birth_year"] + years}, *rows[1:]]
    run = fastlink.link(*map(pa.Table.from_pylist, (rows, changed)), never="birth_year:2")
    assert (rows[0]["id"] not in run.links["id_a"].to_pylist()) == is_refused


@pytest.mark.parametrize(("day", "is_refused"), [("1981-02-10", False), ("1981-07-10", True)])
def test_a_part_of_a_year_is_measured_across_new_year(census, day, is_refused):
    rows = [
        row | {"seen": f"{1900 + n % 90}-12-{n % 28 + 1:02}"}
        for n, row in enumerate(census.a.to_pylist()[:200])
    ]
    files = ([rows[0] | {"seen": seen}, *rows[1:]] for seen in ("1980-12-20", day))
    run = fastlink.link(*map(pa.Table.from_pylist, files), never="seen:0.5")
    assert (rows[0]["id"] not in run.links["id_a"].to_pylist()) == is_refused
