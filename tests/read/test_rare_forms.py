"""Forms in which a library, left to itself, would misread a file."""

import gzip
import os
import struct
import uuid
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import feather, parquet

import fastlink
from fastlink.job.settings import TextForm
from fastlink.read.source import read_source
from fastlink.read.statistical import _records_encoding
from fastlink.read.table_hash import table_hash


def cells(path, column, encoding="utf-8"):
    return read_source(path, "A", TextForm(encoding)).column(column).to_pylist()


@pytest.mark.parametrize("name", ["A.CSV.GZ", os.fsdecode(b"a\xf1o.csv.gz")], ids=["capitals", "latin-1"])
def test_a_files_name_may_be_in_capitals_or_in_another_encoding(name, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(b"id,name\n1,Ann\n"))
    assert cells(tmp_path / name, "name") == ["Ann"]


@pytest.mark.parametrize("read", ["part.parquet", "."])
def test_an_int96_timestamp_past_the_range_of_nanoseconds(read, tmp_path):
    table = pa.table({"until": [datetime(9999, 12, 31)]})
    parquet.write_table(
        table, tmp_path / "part.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert cells(tmp_path / read, "until") == ["9999-12-31"]


def test_a_partition_column_with_an_accent(tmp_path):
    (tmp_path / "regi%C3%B3n=sur").mkdir()
    parquet.write_table(pa.table({"name": ["Ann"]}), tmp_path / "regi%C3%B3n=sur" / "part.parquet")
    assert cells(tmp_path, "región") == ["sur"]


def test_a_stata_float_is_its_shortest_decimal(tmp_path):
    pd.DataFrame({"rent": np.array([793.35, np.nan, 2], np.float32), "n": 1}).to_stata(tmp_path / "a.dta")
    assert cells(tmp_path / "a.dta", "rent") == ["793.35", "", "2"]


def test_a_run_whose_hash_left_out_a_column_of_lists_opens():
    table = pa.table({"name": ["Ann", "Bob"], "tags": [["x"], ["y", "z"]]})
    run, source = fastlink.link(table, table, on="name"), read_source(table, "A")
    run.summary["inputs"]["a"]["sha256"] = table_hash(source.headers, [source.table], as_of_old=True)
    assert run.summary["inputs"]["a"]["sha256"] != source.sha256 and fastlink.explain(run, 1, 1)["fields"]


DAYS = (date(1955, 3, 7) - date(1960, 1, 1)).days
SPSS_SECONDS = (date(1955, 3, 7) - date(1582, 10, 14)).days * 86400
WRITERS = {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}


@pytest.mark.parametrize(
    ("ending", "displays", "number", "text"),
    [
        ("dta", "%td %tdDD/NN/CCYY %-tdMonth_dd,_CCYY %d %dD_m_Y", DAYS, "1955-03-07"),
        ("dta", "%tc %tC %tcDDmonCCYY_HH:MM", DAYS * 864e5 + 9e6, "1955-03-07 02:30:00.000000"),
        ("dta", "%tcHH:MM %tchh:MM_am", 9e6, "02:30:00.000000"),
        ("dta", "%tw", -51, "1959-01-08"),
        ("dta", "%tm %tmMon_CCYY", -58, "1955-03"),
        ("dta", "%tq", -1, "1959-10"),
        ("dta", "%th", 3, "1961-07"),
        ("dta", "%ty %9.0g", 1955, "1955"),
        ("dta", "%td %tm", 99999999, "99999999"),
        ("xpt", "DATE9. WORDDATE18. EURDFDD10. DEUDFDD. NLDATE. MONYY7. JULIAN. YYQ6.", DAYS, "1955-03-07"),
        ("xpt", "DATETIME20.3 NLDATM. EURDFDT. DTDATE9. E8601DN.", DAYS * 86400, "1955-03-07"),
        ("xpt", "TIME8. NLTIME.", 9000, "02:30:00.000000"),
        ("xpt", "BEST12. YEARGRP. DAYS.", 12, "12"),
        ("sav", "DATE11 EDATE10 JDATE7 MOYR8 QYR8 WKYR10 DATETIME20", SPSS_SECONDS, "1955-03-07"),
        ("sav", "F8.2 MONTH9 WKDAY9", 3, "3"),
    ],
)
def test_a_display_format_says_what_a_number_counts(ending, displays, number, text, tmp_path):
    formats = {f"c{place}": display for place, display in enumerate(displays.split())}
    frame = pd.DataFrame({name: [np.nan, number] for name in formats}).assign(name="Ann")
    WRITERS[ending](frame, tmp_path / f"a.{ending}", variable_format=formats)
    source = read_source(tmp_path / f"a.{ending}", "A")
    assert [source.column(name).to_pylist() for name in formats] == [["", text]] * len(formats)


def test_a_stata_date_stored_as_a_float(tmp_path):
    frame = pd.DataFrame({"born": np.array([DAYS], np.float32), "died": np.array([np.nan], np.float32)})
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    (tmp_path / "a.dta").write_bytes((tmp_path / "a.dta").read_bytes().replace(b"%9.0g", b"%td\0\0"))
    assert (cells(tmp_path / "a.dta", "born"), cells(tmp_path / "a.dta", "died")) == (["1955-03-07"], [""])


@pytest.mark.parametrize("version", [114, 117, 118])
def test_the_encoding_applies_to_stata_13_and_older(version, tmp_path):
    name = "Dvořák" if version == 118 else "Dvořák".encode("cp1250").decode("latin-1")
    pd.DataFrame({"name": [name]}).to_stata(tmp_path / "a.dta", version=version)
    assert cells(tmp_path / "a.dta", "name", "cp1250") == ["Dvořák"]
    assert cells(tmp_path / "a.dta", "name", "") == cells(tmp_path / "a.dta", "name", "utf-16") == [name]


def test_the_encoding_applies_to_spss_and_sas_only_where_they_record_none(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"name": ["Dvořák"]}), path := tmp_path / "a.sav")
    assert cells(path, "name", "cp1250") == ["Dvořák"]
    old = path.read_bytes().replace(struct.pack("<i", 65001), struct.pack("<i", 2))
    path.write_bytes(old.replace("Dvořák".encode(), "Dvořák  ".encode("cp1250")))
    assert cells(path, "name", "cp1250") == ["Dvořák"]
    assert [_records_encoding("SAS", bytes(70) + bytes([code])) for code in (0, 62)] == [False, True]


@pytest.mark.parametrize(
    ("frame", "headers"),
    [
        (pd.DataFrame({"n": [7, 8, 9]}), ["n"]),
        (pd.DataFrame({"n": [7, 8, 9]}, [2, 0, 1]), ["n"]),
        (pd.DataFrame({"index": [0, 1, 2]}), ["index"]),
        (pd.DataFrame({"index": [5, 5, 1], "n": 7}).set_index("index"), ["index", "n"]),
        (pd.DataFrame({"n": [7, 8, 9]}, [1, 4, 6]), ["n"]),
    ],
    ids=["plain", "shuffled", "beside a real one", "real", "filtered"],
)
def test_the_row_index_of_pandas_in_a_stata_file(frame, headers, tmp_path):
    frame.to_stata(tmp_path / "a.dta")
    source = read_source(tmp_path / "a.dta", "A")
    compared = [header for header in source.headers if header != source.row_index]
    assert (compared, source.records) == (headers, 3)


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_of_two_members_is_refused(version, tmp_path):
    pyreadstat.write_xport(
        pd.DataFrame({"n": [1, 2]}), path := tmp_path / "a.xpt", file_format_version=version
    )
    path.write_bytes(path.read_bytes() + path.read_bytes()[240:])  # all but the library's header
    with pytest.raises(fastlink.InputError, match="holds 2 data sets"):
        read_source(path, "A")


def test_dates_before_a_workbooks_calendar_are_refused_and_times_are_not(tmp_path):
    book = openpyxl.Workbook()
    for row in (["seen", "born"], [time(0), date(1901, 5, 6)], [time(9), datetime(1850, 3, 4, 10, 30)]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(fastlink.InputError, match=r"1 cells in column 2 .* \.ods"):
        read_source(tmp_path / "a.xlsx", "A")


@pytest.mark.parametrize(
    ("kind", "value", "text"),
    [
        (pa.uuid(), uuid.UUID(int=255).bytes, "00000000-0000-0000-0000-0000000000ff"),
        (pa.decimal32(5, 2), Decimal("1.25"), "1.25"),
        (pa.decimal64(12, 2), Decimal("7.00"), "7"),
        (pa.json_(), "[1]", "[1]"),
        (pa.bool8(), 1, "1"),
        (pa.opaque(pa.string(), "citext", "postgres"), "Ann", "Ann"),
    ],
    ids=["uuid", "decimal32", "decimal64", "json", "bool8", "opaque"],
)
@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_arrows_rarer_types(kind, value, text, name, tmp_path):
    table = pa.table({"cell": pa.array([value, None, value], kind), "n": [1, 2, 3]})
    try:
        (parquet.write_table if name == "a.parquet" else feather.write_feather)(table, tmp_path / name)
    except pa.ArrowNotImplementedError:
        pytest.skip("this version of Arrow cannot write the type")
    source = read_source(tmp_path / name, "A")
    distinct, places = source.distinct("cell")
    assert source.column("cell").to_pylist() == distinct.take(places).to_pylist() == [text, "", text]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_quoted_line_end_is_whole_wherever_a_block_ends(encoding, tmp_path, monkeypatch):
    monkeypatch.setattr("fastlink.read.delimited._BLOCK_BYTES", 32)
    notes = ["é\r\nxy"] * 99  # rows of 13 bytes, which meet the end of a block at every place
    rows = "".join(f'{number},"{note}"\r\n' for number, note in enumerate(notes))
    (tmp_path / "a.csv").write_bytes(f"n,note\r\n{rows}".encode(encoding))
    assert cells(tmp_path / "a.csv", "note", encoding) == notes
