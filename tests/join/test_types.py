"""Each input's columns come back as they were."""

import csv
import json
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

import fastlink
from tests.read.town import HEADERS, link, saved, text, town, typed

A, B = town()
ON = "surname,name"
COLUMNS = {
    "day": pa.array([date(1961, 3, 7), None]),
    "moment": pa.array([datetime(2021, 3, 21, 8), None], pa.timestamp("ms", "Europe/Rome")),
    "income": pa.array([Decimal("1200.50"), None]),
    "rooms": pa.array([3, None], pa.uint8()),
    "owner": pa.array([True, None]),
    "size": pa.DictionaryArray.from_arrays(pa.array([1, None], pa.int8()), ["small", "big"], ordered=True),
    "phones": pa.array([["1", "2"], None], pa.large_list(pa.string())),
    "place": pa.array([{"x": 1.5, "on": date(2020, 1, 2)}, None]),
    "tags": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
    "photo": pa.array([b"\xff\x00", None]),
    "key": pa.array([UUID(int=7).bytes, None], pa.uuid()),
    "nothing": pa.nulls(2),
}


def records_of_a(run, **options):
    joined = fastlink.join(run, unlinked=True, **options)
    return joined.filter(joined["id_a"].is_valid()).sort_by("id_a")


def test_typed_columns_in_each_format(tmp_path):
    a = pa.Table.from_pylist(A).sort_by("id")
    for name, cells in COLUMNS.items():
        a = a.append_column(name, cells.take([0, 1] * 30))
    run = link(a, B, on=ON)
    assert records_of_a(run).select(list(COLUMNS)).equals(a.select(list(COLUMNS)))
    for ending in ("arrow", "parquet", "csv"):
        fastlink.join(run, out=tmp_path / f"j.{ending}")
    assert pa.ipc.open_file(tmp_path / "j.arrow").read_all().equals(fastlink.join(run))
    assert parquet.read_table(tmp_path / "j.parquet").to_pylist() == fastlink.join(run).to_pylist()
    first, second, *_ = csv.DictReader((tmp_path / "j.csv").read_text().splitlines())
    assert (first["income"], first["size"], first["photo"]) == ("1200.50", "big", "ff00")
    assert (json.loads(first["place"]), UUID(first["key"]).int) == ({"x": 1.5, "on": "2020-01-02"}, 7)
    assert not any(second[name] for name in COLUMNS)


def test_the_types_of_pandas_and_polars(tmp_path):
    a = pd.DataFrame(A).assign(rooms=pd.array([1, None] * 30), band=pd.cut(range(60), 3))
    b = pl.DataFrame(B).with_columns(
        kind=pl.lit("x").cast(pl.Enum(["y", "x"])), jobs=pl.lit(["x"]).cast(pl.List(pl.Categorical))
    )
    run = link(a, b, on=ON)
    joined = fastlink.join(run, work_dir=tmp_path)
    frame = joined.select(["rooms", "band"]).to_pandas()
    assert (frame["rooms"].dtype, frame["band"][0]) == ("Int64", a["band"][0])
    assert pl.from_arrow(joined.select(["kind", "jobs"])).row(0) == ("x", ["x"])
    assert pl.from_arrow(joined.select(["kind"]))["kind"].dtype == b["kind"].dtype
    with pytest.raises(fastlink.OutputError, match="cannot hold the column 'band'"):
        fastlink.join(run, out=tmp_path / "j.csv")
    assert not list(tmp_path.iterdir())


def test_categories_that_differ_between_files(tmp_path, monkeypatch):
    monkeypatch.setattr("fastlink.read.source.PIECE_ROWS", 40)
    a = pa.Table.from_pylist(A).sort_by("id")
    for start in (0, 30):
        codes = pa.array(range(30), pa.int8())
        jobs = pa.DictionaryArray.from_arrays(codes, [f"job {start}.{k}" for k in range(100)])
        parquet.write_table(a[start : start + 30].append_column("job", jobs), tmp_path / f"{start}.parquet")
    run = link(tmp_path, B, on=ON)
    assert records_of_a(run)["job"].to_pylist() == [
        f"job {start}.{k}" for start in (0, 30) for k in range(30)
    ]


def test_text_files_give_text_as_it_was_typed(tmp_path):
    lines = text([row | {"id": row["id"].zfill(3)} for row in A], delimiter=";").splitlines()
    a = saved(tmp_path / "a.csv", "\n".join(["Città", *lines[:9], ";" * 7, *lines[9:]]).encode("latin-1"))
    b = saved(
        tmp_path / "b.txt", "".join(f"{row['surname']:9}{row['name']:9}{row['postcode']:5}\n" for row in B)
    )
    layout = saved(tmp_path / "layout.csv", "name,start,width\nsurname,1,9\nname,10,9\npostcode,19,5\n")
    rows = fastlink.join(link(a, b, layout=layout, encoding="latin-1=utf-8")).to_pylist()
    assert rows[0]["id_a"] == "001"
    for row in rows:
        assert row["postcode_a"] == A[int(row["id_a"]) - 1]["postcode"]
        assert row["postcode_b"].strip() == B[row["id_b"] - 1]["postcode"]


def test_workbooks_keep_numbers_and_dates(tmp_path):
    rows = typed(A)
    rows[50] |= {"postcode": "00184", "born": None, "area": 2.5}
    for name, part in (("1", rows[:30]), ("2", rows[30:])):
        book = openpyxl.Workbook()
        for row in (["Census"], HEADERS, [], *(list(record.values()) for record in part)):
            book.active.append(row)
        book.save(tmp_path / f"{name}.xlsx")
    joined = records_of_a(link(tmp_path, B, on=ON))
    for name in ("id", "born", "area", "height"):
        assert joined[f"{name}_a"].to_pylist() == [row[name] for row in rows]
    assert (joined["id_a"].type, joined["postcode_a"][50].as_py()) == (pa.int64(), "00184")


@pytest.mark.parametrize("ending", ["dta", "sav"])
def test_statistical_files_keep_numbers_and_dates(ending, tmp_path):
    rows, path = typed(A), tmp_path / f"a.{ending}"
    frame = pd.DataFrame(rows).assign(died=[1e15, *[86400.0] * 59])
    formats = {"died": "%td" if ending == "dta" else "DATE11"}
    getattr(pyreadstat, f"write_{ending}")(frame, path, variable_format=formats)
    joined = records_of_a(link(path, B, on=ON))
    for name in ("id", "born", "height", "surname"):
        assert joined[f"{name}_a"].to_pylist() == [row[name] for row in rows]
    assert joined["died"][0].as_py() == "1000000000000000"  # no date, so the column stays text
