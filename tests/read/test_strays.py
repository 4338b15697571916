"""Rows that are no people, headers that are, and folders that hold more or less than they seem to."""

import gzip
import tomllib
from datetime import time
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import csv, parquet

import fastlink
from fastlink.job.settings import TextForm
from fastlink.read.source import read_source
from tests.read.town import TRUE_PAIRS, link, pairs, people, saved, text, town

A, B = town()


def rows_of(given, **form):
    return read_source(given, "A", TextForm(**form)).table.to_pylist()


@pytest.mark.parametrize(
    "columns",
    [list(A[0]), ["surname", "name", "born"], ["name", "sex"], ["postcode", "surname"], ["height", "born"]],
    ids="+".join,
)
def test_a_file_without_a_header_is_refused_and_nothing_is_written(columns, command, tmp_path):
    for name, rows in (("a.csv", A), ("b.csv", B)):
        lines = text([{column: row[column] for column in columns} for row in rows]).splitlines(True)
        saved(tmp_path / name, "".join(lines[1:]))
    status, _, said = command("link", tmp_path / "a.csv", tmp_path / "b.csv", "--out", tmp_path / "run")
    assert status == 2 and "no header" in said and A[0]["surname"] not in said
    assert not (tmp_path / "run").exists()


def test_names_and_addresses_alone_show_that_the_header_is_a_person(census):
    frame = census.a.select(["name", "surname", "address"]).drop_null().to_pandas()
    with pytest.raises(fastlink.InputError, match="no header"):
        rows_of(frame[1:].set_axis(frame.iloc[0].tolist(), axis=1))


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "ref,2019,2024x", "v1,v2,v3", "id,7,3"])
def test_a_header_may_hold_numbers(header, tmp_path):
    assert len(rows_of(saved(tmp_path / "a.csv", f"{header}\n1,2019,5\n2,7,3\n"))) == 2


@pytest.mark.parametrize(
    "row", ["Total,,,,,,10431.5,", ",TOTAL:,,,,,10431.5,", "Grand total,60,,,,,,", "Итого,,,,,,1,"]
)
def test_a_row_of_totals_is_left_out_and_counted(row, tmp_path):
    run = link(saved(tmp_path / "a.csv", f"{text(A)}{row}\n"), B)
    assert run.summary["inputs"]["a"].items() >= {"records": 60, "rows_of_totals": 1}.items()


def test_a_person_called_total_is_kept(tmp_path):
    assert len(rows_of(saved(tmp_path / "a.csv", "surname,name,age\nTotal,Ann,31\nSum,,40\n"))) == 2


def test_a_total_under_any_other_word_is_refused_as_a_weight():
    b = [row | {"weight": 3} for row in B] + [{"id": "Kopā", "weight": 3 * len(B)}]
    with pytest.raises(fastlink.InputError, match="row of totals"):
        fastlink.coverage(link(A, b), weight="weight")


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("quoting", [0, 1])
def test_the_header_of_an_appended_file_is_skipped(mark, quoting, tmp_path):
    both = text(A[:30], quoting=quoting) + mark + text(A[30:], quoting=quoting)
    assert rows_of(saved(tmp_path / "a.csv", both)) == A


def test_an_appended_file_with_its_columns_in_another_order_is_refused(tmp_path):
    both = text(A[:30]) + text([dict(reversed(row.items())) for row in A[30:]])
    with pytest.raises(fastlink.InputError, match="another order"):
        rows_of(saved(tmp_path / "a.csv", both))


def test_the_row_index_that_dask_writes_is_not_compared(tmp_path):
    import dask.dataframe as dd

    for name, seed in (("a", 1), ("b", 2)):
        names = pd.DataFrame(people(500, seed, ""))[["name", "surname"]]
        dd.from_pandas(names, npartitions=2).to_parquet(tmp_path / name)
    assert len(link(tmp_path / "a", tmp_path / "b").links) < 5


@pytest.mark.parametrize(
    "log",
    ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/hoodie.properties", "snapshot/snapshot-1"],
)
@pytest.mark.parametrize("named", ["table", "table/data", "table/**/*.parquet"])
def test_a_table_format_is_refused_with_the_cure(log, named, tmp_path):
    for name in ("data/part.parquet", log):
        (tmp_path / "table" / name).parent.mkdir(parents=True)
        parquet.write_table(pa.Table.from_pylist(A), tmp_path / "table" / name)
    with pytest.raises(fastlink.InputError, match=r"deleted and replaced rows\. Export"):
        rows_of(tmp_path / named)


@pytest.fixture
def by_area(tmp_path):
    for area in "123":
        rows = [
            {name: cell for name, cell in row.items() if name != "area"} for row in A if row["area"] == area
        ]
        (tmp_path / f"census/area={area}").mkdir(parents=True)
        saved(tmp_path / f"census/area={area}/part.csv", text(rows))
    return tmp_path / "census"


def are_everybody(rows):
    return sorted(rows, key=lambda row: int(row["id"])) == A


@pytest.mark.parametrize("named", ["", "**/*.csv"])
def test_a_partition_may_be_a_symbolic_link(by_area, named, tmp_path):
    (by_area / "area=2").rename(tmp_path / "elsewhere")
    (by_area / "area=2").symlink_to(tmp_path / "elsewhere")
    assert are_everybody(rows_of(by_area / named))


@pytest.mark.parametrize(("target", "cause"), [("gone", "there is no file"), (".", "a folder that holds it")])
def test_a_link_to_nowhere_or_in_a_circle_is_refused(by_area, target, cause):
    (by_area / "area=4").symlink_to(target)
    with pytest.raises(fastlink.InputError, match=cause):
        rows_of(by_area)


def test_what_programs_leave_in_a_folder_is_passed_over(by_area):
    left = {"~$m.xlsx": "lock", "desktop.ini": "[x]", "Thumbs.db": "x", "part.csv~": "x"}
    for name, content in (
        left | {"empty.csv": "", "blank.csv": "\r\n", "e.csv.gz": gzip.compress(b"")}
    ).items():
        saved(by_area / "area=1" / name, content)
    assert are_everybody(rows_of(by_area))


@pytest.mark.parametrize("pattern", ["*/*.csv", "*"])
def test_a_list_of_partitioned_files_keeps_their_column(by_area, pattern):
    assert are_everybody(rows_of(sorted(by_area.glob(pattern))))


@pytest.mark.parametrize("unit", ["bytes", "characters"])
def test_fixed_width_without_trailing_blanks_is_cut_in_its_own_unit(unit, tmp_path):
    widths = {"id": 4, "surname": 14, "born": 10, "sex": 1, "name": 14}
    rows = [
        {name: row[name] for name in widths} | {"name": row["name"][: 3 + len(row["postcode"].strip("0"))]}
        for row in A
    ]

    def padded(cell, width):
        return cell + " " * (width - len(cell.encode() if unit == "bytes" else cell))

    lines = ("".join(padded(row[name], width) for name, width in widths.items()).rstrip() for row in rows)
    spans = zip(widths, (1, 5, 19, 29, 30), widths.values(), strict=True)
    layout = saved(
        tmp_path / "layout.csv", "name,start,width\n" + "".join("{},{},{}\n".format(*span) for span in spans)
    )
    assert rows_of(saved(tmp_path / "a.dat", "\n".join(lines)), layout=str(layout)) == rows


def test_fixed_width_that_does_not_show_its_unit_is_refused(tmp_path):
    layout = saved(tmp_path / "layout.csv", "name,start,width\nsurname,1,7\nname,8,9\n")
    with pytest.raises(fastlink.InputError, match="bytes or characters"):
        rows_of(saved(tmp_path / "a.dat", "MüllersAnn\nSchmidtRobert\n"), layout=str(layout))


def test_no_pyreadstat_is_allowed_that_reads_the_deleted_rows_of_sas():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    [bound] = project["optional-dependencies"]["stats"]
    assert tuple(map(int, bound.partition(">=")[2].split("."))) >= (1, 3, 6)


def test_a_stated_encoding_is_obeyed_in_an_old_stata_file(tmp_path):
    pyreadstat.write_dta(pd.DataFrame({"name": ["Dvořák"]}), path := tmp_path / "a.dta", version=13)
    assert rows_of(path, encoding="utf-8") == [{"name": "Dvořák"}]
    fastlink.dedupe(path, encoding="utf-8", out=tmp_path / "run")
    assert fastlink.join(tmp_path / "run")["name"].to_pylist() == ["Dvořák"]


def test_a_transport_file_in_another_encoding_names_the_option(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"name": ["Muller"]}), path := tmp_path / "a.xpt")
    saved(path, path.read_bytes().replace(b"Muller", "Müller".encode("latin-1")))
    with pytest.raises(fastlink.InputError, match="--encoding"):
        rows_of(path)
    assert rows_of(path, encoding="iso8859-1") == [{"name": "Müller"}]


@pytest.mark.parametrize(
    ("ending", "write"), [("sav", pyreadstat.write_sav), ("xpt", pyreadstat.write_xport)]
)
def test_a_duration_keeps_its_hours_through_join(ending, write, tmp_path):
    frame = pd.DataFrame({"name": ["Ann", "Bob", "Cy", "Di"], "worked": [30 * 3600, 23_430, -5400, None]})
    write(frame, path := tmp_path / f"a.{ending}", variable_format={"worked": "TIME8"})
    worked = fastlink.join(fastlink.dedupe(path, on="name"))["worked"].to_pylist()
    assert [cell.partition(".")[0] for cell in worked] == ["30:00:00", str(time(6, 30, 30)), "-01:30:00", ""]


def test_unmarked_text_and_parts_of_two_widths_keep_their_types_through_join(tmp_path):
    (tmp_path / "a").mkdir()
    for part, kind in enumerate((pa.int32(), pa.int64())):
        rows = A[part::2]
        columns = {"id": pa.array([int(row["id"]) for row in rows], kind)}
        columns["surname"] = pa.array([row["surname"].encode() for row in rows])
        parquet.write_table(pa.table(columns), tmp_path / f"a/{part}.parquet", store_schema=False)
    joined = fastlink.join(fastlink.dedupe(tmp_path / "a")).sort_by("id")
    assert joined["id"].type == pa.int64() and joined["surname"].to_pylist() == [row["surname"] for row in A]


@pytest.mark.parametrize("line", [2, 9000])
def test_a_nul_is_named_with_its_line(line, tmp_path):
    lines = text(people(9000, 1, "")).splitlines(True)
    lines[line - 1] = lines[line - 1].replace(",", ",\0", 1)
    with pytest.raises(fastlink.InputError, match=f"line {line:,} .* NUL"):
        rows_of(saved(tmp_path / "a.csv", "".join(lines)))


def test_text_stays_text_in_a_joined_csv_and_numbers_are_untouched(tmp_path):
    formulas, plain = (
        ["=1+1", "@SUM(A1)", "+A1", "-cmd|x", "\t=1"],
        ["-3.5", "+1e5", "+44 (0)20 7946-0958", "-"],
    )
    a = [row | {"=note": note} for row, note in zip(A, formulas + plain, strict=False)]
    fastlink.join(fastlink.dedupe(pa.Table.from_pylist(a), on="surname"), out=tmp_path / "j.csv")
    assert csv.read_csv(tmp_path / "j.csv")["'=note"].to_pylist() == [f"'{cell}" for cell in formulas] + plain


def test_a_sheet_cuts_long_values_visibly_and_its_rows_are_as_high_as_their_text(tmp_path):
    a, b = (
        [
            row | {"note": "word " * 6600 + row["id"], "home": str(place // 15)}
            for place, row in enumerate(rows)
        ]
        for rows in (A, B)
    )
    run = link(a, b, ignore="note", household="home")
    assert pairs(run) == TRUE_PAIRS
    fastlink.review(run, audit=3, show="note", out=tmp_path / "sheet.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "sheet.xlsx").active
    headers = [cell.value for cell in sheet[3]]
    for row in sheet.iter_rows(min_row=4):
        note, roster = (row[headers.index(name)] for name in ("note", "housemates"))
        assert note.value.startswith("word word") and "[cut: 33,00" in note.value
        assert sheet.row_dimensions[note.row].height >= 15 * len(roster.value.splitlines()) >= 15 * 14


def test_a_list_of_ids_may_have_a_title(tmp_path):
    assert rows_of(saved(tmp_path / "ids.csv", "Out of scope\n\nID\n7\n8\n")) == [{"ID": "7"}, {"ID": "8"}]


def test_a_single_column_keeps_a_value_that_is_like_its_header(tmp_path):
    assert len(rows_of(saved(tmp_path / "a.csv", "surname\nSURNAME\nTotal\nSmith\n"))) == 3
