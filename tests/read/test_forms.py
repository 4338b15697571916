"""One census, saved in every format and every ordinary way, gives the links of the clean copy."""

import bz2
import csv
import gzip
import lzma
import unicodedata
import zipfile
from datetime import date
from functools import cache

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import feather, parquet

from fastlink.job.options import METHODS
from fastlink.read import statistical
from tests.read.town import HEADERS, TRUE_PAIRS, changed, link, pairs, saved, text, town, typed, warned


def dated(spelling):
    return lambda rows: text(changed(rows, born=lambda born: date.fromisoformat(born).strftime(spelling)))


def headed(respell):
    return lambda rows: text([{respell(name): cell for name, cell in row.items()} for row in rows])


TEXTS = {
    "semicolons": lambda rows: text(rows, delimiter=";"),
    "tabs": lambda rows: text(rows, delimiter="\t"),
    "bars": lambda rows: text(rows, delimiter="|"),
    "crlf": lambda rows: text(rows, lineterminator="\r\n"),
    "cr": lambda rows: text(rows, lineterminator="\r"),
    "no last line end": lambda rows: text(rows).rstrip(),
    "ctrl-z": lambda rows: text(rows) + "\x1a",
    "bom": lambda rows: "\ufeff" + text(rows, quoting=csv.QUOTE_ALL),
    "title": lambda rows: "Census of 2021, final\n\n" + text(rows),
    "padded title": lambda rows: "Census,,,,,,,\r\nSaved:,today,,,,,,\r\n,,,,,,,\r\n\r\n" + text(rows),
    "title of two lines": lambda rows: '"Census\nof 2021",,,,,,,\n' + text(rows),
    "sep line": lambda rows: "sep=;\n" + text(rows, delimiter=";"),
    "empty rows": lambda rows: text(rows).replace("\n", "\n\n,,,,,,,\n  \n"),
    "stray spaces": lambda rows: text(rows).replace(",", " ,\u00a0 ").replace("\n", " \n"),
    "trailing separators": lambda rows: text(rows).replace("\n", ",,\n"),
    "row index": lambda rows: pd.DataFrame(rows).to_csv(),
    "capital headers": headed(str.upper),
    "capitals": lambda rows: text(changed(rows, surname=str.upper, name=str.lower, sex=str.lower)),
    "decomposed": lambda rows: unicodedata.normalize("NFD", text(rows)),
    "decimal commas": lambda rows: text(rows, delimiter=";").replace(".", ","),
    "quoted decimal commas": lambda rows: text(changed(rows, height=lambda cell: cell.replace(".", ","))),
    "padded numbers": lambda rows: text(changed(rows, area="0{}".format, height="{}0".format)),
    "floats": lambda rows: text(changed(rows, area=float, postcode=float)),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%Y"),
    "short years": dated("%d.%m.%y"),
    "compact dates": dated("%Y%m%d"),
    "compact day first": dated("%d%m%Y"),
    "named months": dated("%d%b%Y"),
    "midnight": dated("%Y-%m-%dT00:00:00"),
}


def workbook(rows, path, above=(), notes=False):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("People")
    for row in [*above, HEADERS, *(list(row.values()) for row in rows)]:
        sheet.append(row)
    if notes:
        book.active.append(["About this file"])
    book.save(path)


def zipped(rows, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("census.csv", text(rows))


def arrow_stream(rows, path):
    table = pa.Table.from_pylist(rows)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


def partitioned(rows, path):
    parquet.write_to_dataset(pa.Table.from_pylist(rows), path, ["area"])
    (path / "_SUCCESS").touch()


def package(write, **options):
    return lambda rows, path: write(pd.DataFrame(typed(rows)), path, **options)


FILES = {
    "census.csv.gz": lambda rows, path: saved(path, gzip.compress(text(rows).encode())),
    "census.csv.bz2": lambda rows, path: saved(path, bz2.compress(text(rows).encode())),
    "census.csv.xz": lambda rows, path: saved(path, lzma.compress(text(rows).encode())),
    "census.csv.zst": lambda rows, path: saved(path, pa.compress(text(rows).encode(), "zstd", asbytes=True)),
    "census.zip": zipped,
    "census.parquet": lambda rows, path: parquet.write_table(pa.Table.from_pylist(typed(rows)), path),
    "folder": partitioned,
    "census.feather": lambda rows, path: feather.write_feather(pa.Table.from_pylist(typed(rows)), path),
    "stream.arrow": arrow_stream,
    "text.xlsx": workbook,
    "TYPED.XLSX": lambda rows, path: workbook(typed(rows), path, above=[[], ["Census"], []], notes=True),
    "mixed.xlsx": lambda rows, path: workbook(typed(rows)[:30] + rows[30:], path),
    "census.xpt": package(pyreadstat.write_xport),
    "census.sav": package(pyreadstat.write_sav, variable_value_labels={"area": {1: "North"}}),
    "census.zsav": package(pyreadstat.write_sav, compress=True),
    "census.dta": package(pyreadstat.write_dta),
}

TABLES = {
    "pandas": lambda rows: pd.DataFrame(typed(rows)),
    "pandas, shuffled": lambda rows: pd.DataFrame(rows).sample(frac=1, random_state=0),
    "pandas, indexed": lambda rows: pd.DataFrame(rows).set_index("id"),
    "pandas, categories": lambda rows: pd.DataFrame(typed(rows)).astype("category"),
    "pandas, zoned times": lambda rows: pd.DataFrame(rows).assign(
        born=lambda frame: (pd.to_datetime(frame["born"]) + pd.Timedelta(hours=3)).dt.tz_localize("Etc/GMT-9")
    ),
    "polars": lambda rows: pl.DataFrame(typed(rows)).with_columns(pl.col("sex").cast(pl.Categorical)),
    "stream": lambda rows: pa.Table.from_pylist(rows).to_reader(7),
}


@cache
def clean(method):
    return link(*town(), block="area", method=method)


def assert_as_clean(make, side, method, **options):
    inputs = list(town())
    inputs[side] = make(inputs[side])
    run = link(*inputs, block="area", method=method, **options)
    assert run.links == clean(method).links
    assert run.unlinked_a == clean(method).unlinked_a
    assert run.unlinked_b == clean(method).unlinked_b
    return run


# Reading is the same for both methods, so each file is tried with one.
on_each_side = pytest.mark.parametrize(("side", "method"), list(enumerate(METHODS)))


def test_the_clean_copy_is_linked_right_and_without_warnings(method):
    assert pairs(clean(method)) == TRUE_PAIRS
    assert not clean(method).summary["warnings"]


@on_each_side
@pytest.mark.parametrize("form", TEXTS)
def test_text_as_people_save_it(form, side, method, tmp_path):
    assert_as_clean(lambda rows: saved(tmp_path / "census.csv", TEXTS[form](rows)), side, method)


@on_each_side
@pytest.mark.parametrize("name", FILES)
def test_formats(name, side, method, tmp_path):
    FILES[name](town()[side], tmp_path / name)
    assert_as_clean(lambda _: tmp_path / name, side, method)


@on_each_side
@pytest.mark.parametrize("form", TABLES)
def test_tables(form, side, method):
    assert_as_clean(TABLES[form], side, method)


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-16-le"])
def test_a_stated_encoding(encoding, method, tmp_path):
    path = saved(tmp_path / "b.csv", ("Città\n" + text(town()[1])).encode(encoding))
    assert_as_clean(lambda _: path, 1, method, encoding=f"utf-8={encoding}")


@pytest.mark.parametrize("name", ["census.xpt", "census.sav", "census.zsav", "census.dta"])
@pytest.mark.parametrize("batch_rows", [25, 30])
def test_a_statistical_file_of_several_batches(name, batch_rows, tmp_path, monkeypatch):
    monkeypatch.setattr(statistical, "_BATCH_ROWS", batch_rows)
    FILES[name](town()[0], tmp_path / name)
    assert_as_clean(lambda _: tmp_path / name, 0, METHODS[0])


def test_a_sheet_that_is_passed_over_is_named(tmp_path):
    workbook(town()[0], tmp_path / "a.xlsx", notes=True)
    assert warned(link(tmp_path / "a.xlsx", town()[1]), "'People', was read, and not 'Sheet'")


def test_partition_values_keep_their_zeros(tmp_path):
    a, b = town()
    a = changed(a[:5], id="00{}".format)
    parquet.write_to_dataset(pa.Table.from_pylist(a), tmp_path / "a", ["id"])
    run = link(tmp_path / "a", b)
    assert {*run.links["id_a"].to_pylist(), *run.unlinked_a["id"].to_pylist()} == {row["id"] for row in a}


def test_row_indexes_are_not_compared():
    a, b = (pd.DataFrame(rows).sample(frac=1, random_state=0) for rows in town())
    assert [name.partition(":")[0] for name in link(a, b).job["on"]] == HEADERS[1:]


@pytest.mark.parametrize("top", ["", "Census\n", "Census,\n"])
def test_one_column_beside_a_row_index(top, tmp_path):
    a, b = town()
    run = link(saved(tmp_path / "a.csv", top + pd.DataFrame(a)[["name"]].to_csv()), b)
    assert run.summary["inputs"]["a"]["records"] == 60
