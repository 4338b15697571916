"""Bad input ends in one message that names the cause, and leaves an earlier run as it was."""

import errno
import gzip
import os
import subprocess
import sys

import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from fastlink import InputError
from fastlink.cli import main
from tests.read.town import HEADERS, link, saved, text, town

A, B = town()
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))
LONG = "id,name,town\n" + "".join(f"{number},Ann,Rome\n" for number in range(20_000))


def parquet_bytes():
    sink = pa.BufferOutputStream()
    parquet.write_table(pa.Table.from_pylist(A), sink)
    return sink.getvalue().to_pybytes()


BAD_FILES = {
    "truncated.parquet": (parquet_bytes()[:-200], "Check that it is whole"),
    "truncated.csv.gz": (gzip.compress(LONG.encode())[:-200], "Check that it is whole"),
    "truncated.csv": (text(A)[:-20], "line 61 of"),
    "picture.csv": (PICTURE, "is not text"),
    **{
        f"picture.{end}": (PICTURE, "cannot read")
        for end in ("xlsx", "arrow", "sav", "sas7bdat", "zip", "xz")
    },
    "empty.csv": ("", "is empty"),
    "blank.csv": ("\n ,, \n", "is empty"),
    "western.csv": (text(A).encode("cp1252"), "--encoding"),
    "late western.csv": ((LONG + "x,Zoë,Rome\n").encode("cp1252"), "--encoding"),
    "late western and ragged.csv": ((LONG + "x,Zoë\n").encode("cp1252"), "--encoding"),
    "utf-16.csv": (text(A).encode("utf-16"), "--encoding"),
    "bare utf-16.csv": (LONG.encode("utf-16-le"), "--encoding"),
    "long row.csv": (LONG + "x,Lee, Ann,Rome\n", "line 20,002 of"),
    "short header.csv": ("name,town\n1,Ann,Rome\n2,Bo,Pisa\n", "3 cells under a header of 2"),
    "quote in the last column.csv": (LONG + 'x,Al,"Rome\ny,Bo,Pisa\n', "line 20,002 of"),
    "quote in the middle.csv": ('id,name,town\n1,"Al,Rome\n2,Bo,Pisa\n', "line 2 of"),
    "quote in the header.csv": ('id,name,"town\n1,Al,Rome\n', "line 1 of"),
    "quote closed by a later one.csv": ('id,name,town\n1,"Al,Rome\n2,"Bo",Pisa\n', "opens a quote"),
    "ditto marks.csv": ('id,name,town\n1,Al,Rome\n2,",Pisa\n3,",Bari\n', "opens a quote"),
    "quote before megabytes.csv": ('id,name,town\nx,Al,"Rome\n' + LONG * 30, "line 2 of"),
    "endless line.csv": (LONG + "x,Al," + "a" * 9_000_000 + "\n", "over a million characters"),
}


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@pytest.fixture
def refused(tmp_path, capfd):
    """Makes a run. Returns a function that tries to replace it, checks the failure and gives the message."""
    a, b = saved(tmp_path / "a.csv", text(A)), saved(tmp_path / "b.csv", text(B))
    run = tmp_path / "runs" / "run"
    link(a, b, out=run, method="beta")  # the quickest
    before = contents(run.parent)

    def attempt(a=a, out=run):
        assert main(["link", str(a), str(b), "--out", str(out), "--overwrite", "--quiet"]) == 2
        printed = capfd.readouterr()
        [message] = printed.err.splitlines()
        assert not printed.out
        assert contents(run.parent) == before
        return message

    return attempt


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file(name, refused, tmp_path):
    content, words = BAD_FILES[name]
    message = refused(saved(tmp_path / name, content))
    assert words in message
    assert name in message


@pytest.mark.parametrize("ending", ["sav", "dta", "xpt"])
def test_a_truncated_statistical_file(ending, refused, tmp_path):
    path = tmp_path / f"a.{ending}"
    getattr(pyreadstat, "write_" + ending.replace("xpt", "xport"))(pd.DataFrame(A), path)
    assert "Check that it is whole" in refused(saved(path, path.read_bytes()[:-700]))


def test_paths_that_hold_no_table(refused, tmp_path):
    (tmp_path / "folder").mkdir()
    assert "no file in the folder" in refused(tmp_path / "folder")
    assert "there is no file" in refused(tmp_path / "absent.csv")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe(refused, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "Save it as a file" in refused(tmp_path / "pipe")


def test_records_on_two_sheets(refused, tmp_path):
    book = openpyxl.Workbook()
    for sheet, rows in ((book.active, A[:40]), (book.create_sheet("More"), A[40:])):
        for row in [HEADERS, *(list(row.values()) for row in rows)]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert "sheets 'Sheet' and 'More'" in refused(tmp_path / "a.xlsx")


def test_a_missing_extra(refused, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "pip install pyreadstat" in refused(saved(tmp_path / "a.dta", ""))


def test_a_folder_that_cannot_be_written(refused, tmp_path, monkeypatch):
    assert "cannot write" in refused(out=tmp_path / "a.csv" / "run")

    # Permissions do not bind root, as whom tests often run.
    def denied(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(os, "mkdir", denied)
    assert "Permission denied" in refused()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
@pytest.mark.parametrize("format", ["arrow", "parquet", "csv"])
def test_a_full_disk(format, tmp_path):
    a, b = saved(tmp_path / "a.csv", text(A)), saved(tmp_path / "b.csv", text(B))
    link(a, b, out=tmp_path / "run")
    before = contents(tmp_path)
    # A first run compiles the kernels. Then real writes fail part of the way, as on a full disk.
    script = f"""
import resource, sys, fastlink, fastlink.cli
fastlink.link("a.csv", "b.csv")
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
sys.exit(fastlink.cli.main("link a.csv b.csv --out run --overwrite --quiet --format {format}".split()))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    [message] = done.stderr.splitlines()
    assert done.returncode == 2
    assert "Free some space" in message
    assert contents(tmp_path) == before


def test_a_pandas_column_of_mixed_types():
    with pytest.raises(InputError, match="one type"):
        link(pd.DataFrame({"name": [1, "Ann"]}), B)
