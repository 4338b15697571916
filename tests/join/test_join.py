"""Which rows `join` gives, and under which names."""

import json
import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv, parquet

import fastlink
from fastlink.job.options import FORMATS
from fastlink.verbs.join.names import column_names
from tests.engine.small import partitions_of
from tests.read.town import HEADERS, link, town

RELEASE = Path(__file__).parent.parent / "release" / "1.0"
LONG = 2**53 + 1  # no float holds it
A, B = town()


@pytest.fixture(scope="module")
def run():
    return link(A, B, exclude_a=pa.table({"id": ["3"]}))


def record(row, file):
    return {name: row[f"{name}_{file}"] for name in HEADERS}


def test_each_link_has_its_two_records(run):
    joined = fastlink.join(run)
    leading = ["id_a", "id_b", "probability", "tied", "found_by", "decided_by", "match_weight"]
    assert joined.column_names == leading + [f"{name}_{file}" for file in "ab" for name in HEADERS[1:]]
    assert joined.select(leading).rename_columns(run.links.column_names).to_pylist() == run.links.to_pylist()
    assert all(record(row, "a") in A and record(row, "b") in B for row in joined.to_pylist())


def test_with_the_unlinked_every_record_comes_once(run):
    rows = fastlink.join(run, unlinked=True).to_pylist()
    for file, records in (("a", A), ("b", B)):
        found = [record(row, file) for row in rows if row[f"id_{file}"]]
        assert sorted(found, key=str) == sorted(records, key=str)
    assert all((row["unlinked_reason"] is None) == bool(row["id_a"] and row["id_b"]) for row in rows)
    assert [row["unlinked_reason"] for row in rows if row["id_a"] == "3"] == ["excluded"]


def test_the_evidence_is_that_of_explain_and_sums_to_the_weight(run):
    rows = fastlink.join(run, evidence=True).to_pylist()
    for field in fastlink.explain(run, rows[-1]["id_a"], rows[-1]["id_b"])["fields"]:
        assert rows[-1][f"match_weight_{field['field']}"] == field["weight"]
    for row in rows:
        parts = [weight for name, weight in row.items() if name.startswith("match_weight_")]
        assert sum(parts) + row["prior_weight"] + row["other_weight"] == pytest.approx(
            row["match_weight"], abs=1e-3
        )


@pytest.mark.parametrize("format", FORMATS)
def test_pieces_on_disk_give_the_same_table(run, format, tmp_path):
    run.save(tmp_path / "run", format=format)
    given = {"a": pa.Table.from_pylist(A), "b": pa.Table.from_pylist(B), "unlinked": True, "evidence": True}
    with partitions_of(35), pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastlink.read.source.PIECE_ROWS", 25)
        fastlink.join(tmp_path / "run", out=tmp_path / "j.arrow", work_dir=tmp_path / "work", **given)
    assert pa.ipc.open_file(tmp_path / "j.arrow").read_all().equals(fastlink.join(run, **given))
    assert not list((tmp_path / "work").iterdir())


@pytest.fixture(scope="module")
def numbered():
    a, b = (pd.DataFrame(rows).assign(id=range(LONG, LONG + 2 * len(rows), 2)) for rows in (A, B))
    return a, b, fastlink.link(a, b, workers=1)


@pytest.mark.parametrize("unlinked", [False, True])
def test_integer_ids_merge_back_in_pandas_and_polars(numbered, unlinked, tmp_path):
    a, b, run = numbered
    expected = len(a) if unlinked else len(run.links)
    fastlink.join(run, unlinked=unlinked, out=tmp_path / "j.parquet")
    for joined in (
        fastlink.join(run, unlinked=unlinked).to_pandas(),
        pd.read_parquet(tmp_path / "j.parquet"),
    ):
        merged = a.merge(joined, left_on="id", right_on="id_a", validate="one_to_many")
        assert len(merged) == expected and (merged["surname"] == merged["surname_a"]).all()
    a, b = (pl.from_arrow(pa.table(given)) for given in (a, b))
    joined = pl.from_arrow(fastlink.join(run, unlinked=unlinked, a=a, b=b))
    merged = a.join(joined, left_on="id", right_on="id_a")
    assert len(merged) == expected and (merged["surname"] == merged["surname_a"]).all()


def test_row_numbers_count_records_and_a_named_id_keeps_its_column():
    a = pa.Table.from_pylist([*A[:5], dict.fromkeys(HEADERS), *A[5:]])
    b = pa.Table.from_pylist(B).drop_columns("id")
    for row in fastlink.join(link(a.drop_columns("id"), b)).to_pylist():
        assert (row["height_a"], row["height_b"]) == (
            A[row["id_a"] - 1]["height"],
            B[row["id_b"] - 1]["height"],
        )
    joined = fastlink.join(link(A, B, id="surname"))
    assert joined["id_a"] == joined["surname_a"] and joined["id_a_a"][0].as_py().isdigit()


def test_names_never_clash():
    headers = {"a": ["Age", "age_a", "tied", "x", "X"], "b": ["age", "age_b", "weight"]}
    assert column_names(["tied"], headers) == {
        "a": {"Age": "Age_a_a", "age_a": "age_a", "tied": "tied_a", "x": "x_a", "X": "X_a_a"},
        "b": {"age": "age_b_b", "age_b": "age_b", "weight": "weight"},
    }


def test_many_to_one_repeats_the_record_of_b():
    again = [row | {"id": f"again{row['id']}"} for row in A[:9]]
    rows = fastlink.join(link(A + again, B, relation="many-to-one")).to_pylist()
    assert len({row["id_b"] for row in rows}) < len(rows)
    assert all(record(row, "a") in A + again and record(row, "b") in B for row in rows)


def test_dedupe_gives_every_record_with_its_cluster():
    records = [row | {"id": number} for number, row in enumerate(A + A[:4] + A[:1] + B[:10])]
    run = fastlink.dedupe(pa.Table.from_pylist(records), workers=1)
    with partitions_of(40):
        joined = fastlink.join(run, unlinked=True, evidence=True)
    assert joined.select(HEADERS).sort_by("id").to_pylist() == records
    assert joined["cluster"].to_pylist() == list(map(int, run.clusters["cluster"].to_pylist()))
    surplus = joined.filter(pc.field("surplus"))
    assert surplus["id"].to_pylist() == list(map(int, run.surplus["id"].to_pylist())) != []
    assert surplus["probability"] == run.links["probability"]
    assert len(joined) - joined["unlinked_reason"].null_count == len(run.unlinked_a)


@pytest.mark.parametrize("format", FORMATS)
def test_no_links_give_the_columns_and_no_row(format, tmp_path):
    run, out = link(pa.Table.from_pylist(A)[:0], B), tmp_path / f"j.{format}"
    figures = fastlink.join(run, out=out)
    read = {"csv": csv.read_csv, "parquet": parquet.read_table}.get(format, pa.ipc.open_file)
    assert (figures["rows"], figures["columns"]) == (0, read(out).schema.names)
    assert len(fastlink.join(run, unlinked=True)) == len(B)


@pytest.mark.parametrize("name", ["link", "beta", "dedupe"])
def test_runs_of_the_first_release(name, command, tmp_path):
    call = "join", RELEASE / name, "--out", tmp_path / "j.csv"
    assert "--a" in command(*call)[2]
    call += ("--a", RELEASE / "a.csv", *(() if name == "dedupe" else ("--b", RELEASE / "b.csv")))
    assert ("fieldwise method" if name == "beta" else "release 1.0") in command(*call, "--evidence")[2]
    stored = fastlink.load(RELEASE / name).summary
    expected = stored["inputs"]["a"]["records"] if name == "dedupe" else stored["links"]
    assert json.loads(command(*call, "--json")[1])["rows"] == expected


def test_reidentify():
    a, b = (
        pa.table({f"{file}{k}": [n * n % (7 + k) + n for n in range(9)] for k in range(2)}) for file in "ab"
    )
    joined = fastlink.join(fastlink.reidentify(a, b, method="distance"))
    assert joined.column_names == ["id_a", "id_b", "confidence", "tied", "a0", "a1", "b0", "b1"]
    assert joined["b1"] == b["b1"].take(pc.subtract(joined["id_b"], 1))


def test_what_cannot_be_joined_is_refused(run, tmp_path):
    with pytest.raises(fastlink.InputError, match="differs from the input B"):
        fastlink.join(run, b=pa.Table.from_pylist(B[1:]))
    folder, inputs = (
        shutil.copytree(RELEASE / "beta", tmp_path / "run"),
        [RELEASE / "a.csv", RELEASE / "b.csv"],
    )
    header, first, *rest = (folder / "links.csv").read_text().splitlines()
    (folder / "links.csv").write_text("\n".join([header, f'"nobody{first[1:]}', *rest]))
    with pytest.raises(fastlink.InputError, match=r"names records that .*a\.csv lacks"):
        fastlink.join(folder, a=inputs[0], b=inputs[1])
    (folder / "links.csv").unlink()
    with pytest.raises(fastlink.InputError, match=r"links\.csv is damaged"):
        fastlink.join(folder, a=inputs[0], b=inputs[1])
