"""Forms in which a library, left to itself, would misread a file."""

import gzip
import os
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import fastlink
from fastlink.read.formats import table_hash
from fastlink.read.source import read_source


def cells(path, column):
    return read_source(path, "A").column(column).to_pylist()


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
    run.summary["inputs"]["a"]["sha256"] = table_hash(source.headers, [source.table], with_lists=False)
    assert run.summary["inputs"]["a"]["sha256"] != source.sha256 and fastlink.explain(run, 1, 1)["fields"]
