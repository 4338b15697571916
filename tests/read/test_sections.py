"""However an input is cut, it gives the rows, the counts and the faults of one reading from the top."""

import gzip
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pyarrow import parquet

import fastlink
from fastlink.engine.scheduler import Scheduler
from fastlink.engine.stages.read import stream
from fastlink.engine.store import DiskStore, MemoryStore
from fastlink.job.settings import TextForm
from fastlink.job.threads import local_threads
from fastlink.read.byte_ranges import byte_range, keeps_ascii
from fastlink.read.files import find_files
from fastlink.read.sections import sections_of
from fastlink.read.source import read_source
from fastlink.read.stream import Share

ENDS = st.sampled_from(["\n", "\r\n", "\r"])
PLAIN = st.sampled_from(["", " ", "Zoë", "x", "5'10\"", 'a""b', '"a"b"', "ïle"])
QUOTED = st.lists(st.sampled_from(["a", ",", '""', "\n", "\r\n", "\r"]), max_size=4).map(
    lambda parts: f'"{"".join(parts)}"'
)
ROW = st.lists(PLAIN | QUOTED, min_size=4, max_size=4).map(",".join)
BLANK = st.sampled_from(["", " ", ",,,", ","])
RUNS = st.lists(st.tuples(ROW | BLANK | st.just("1,2,3,4"), st.sampled_from([1, 1, 2, 60])), max_size=12)


@contextmanager
def sections_of_bytes(size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fastlink.read.sections.SECTION_BYTES", size)
        patch.setattr("fastlink.read.delimited._BLOCK_BYTES", 128)
        patch.setattr("fastlink.read.fixed_width._LINE_BYTES", 40)
        yield


def in_sections(path, form=TextForm(), store=None):  # noqa: B008
    with local_threads(2) as threads:
        scheduler = Scheduler(store or MemoryStore(), threads)
        [file] = stream([find_files(path, form)], scheduler)
        pieces = list(scheduler.values(file.pieces))
    assert list(map(len, pieces)) == file.sizes
    return replace(file.source, table=pa.concat_tables(pieces))


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except fastlink.InputError as error:
        return str(error)


def assert_as_uncut(path, size, encoding="utf-8", layout=None):
    form = TextForm(encoding, layout)
    with sections_of_bytes(size):
        uncut = outcome(read_source, path, "A", form)
        assert outcome(in_sections, path, form) == uncut
    return uncut


@given(
    RUNS,
    ENDS,
    st.sampled_from([[], ["The 6' \" census", ""]]),
    st.sampled_from(["a,b,c,d", '"a","b\nb","c","d"']),
    st.sampled_from(["utf-8", "utf-8-sig", "windows-1252", "utf-16"]),
    st.booleans(),
    st.integers(50, 900),
)
@example(
    [("1,2,3,4", 60), (',,"\n","a"b"', 1), ("1,2,3,4", 60), (" ", 1)], "\n", [], "a,b,c,d", "utf-8", True, 300
)
def test_any_cutting_of_text(tmp_path_factory, runs, end, title, header, encoding, ended, size):
    path = tmp_path_factory.getbasetemp() / "cut.csv"
    lines = [*title, header, *["1,2,3,4"] * 100, *(row for row, times in runs for _ in range(times))]
    path.write_bytes((end.join(lines) + end * ended).encode(encoding))
    assert_as_uncut(path, size, encoding.removesuffix("-sig"))


@given(st.lists(st.tuples(ROW, ENDS), min_size=5, max_size=40), st.integers(2, 30))
def test_the_ranges_meet_at_the_starts_of_rows(tmp_path_factory, rows, count):
    path, starts, text = tmp_path_factory.getbasetemp() / "ranges.csv", {0}, b""
    for row in rows:
        starts.add(len(text := text + "".join(row).encode()))
    path.write_bytes(text)
    ranges = [byte_range(path, Share(number, count), ",", 50) for number in range(count)]
    assert [byte for span in ranges for byte in span] == list(range(len(text)))
    assert {span.start for span in ranges} <= starts


@pytest.mark.parametrize("row", ["1,2,3\n", '"1","2\r\n2",""\r\n', "1,5'10\",3\r", '1,"",3\n'])
def test_usual_files_are_shared_evenly(row, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(row.encode() * 1000)
    assert all(len(byte_range(path, Share(k, 10), ",", 50)) > 90 * len(row) for k in range(10))


@given(
    st.lists(
        st.tuples(st.integers(110, 599), st.sampled_from([b"1,2", b'1,2,"3', b'"1,2,3', b"1,\xff,3"])),
        min_size=1,
        max_size=3,
    ),
    st.integers(50, 1500),
)
def test_the_first_fault_is_named_by_its_line(tmp_path_factory, faults, size):
    path, lines = tmp_path_factory.getbasetemp() / "faulty.csv", [b"a,b,c", *[b"1,2,3"] * 650]
    for line, fault in faults:
        lines[line] = fault
    path.write_bytes(b"\n".join(lines))
    assert isinstance(assert_as_uncut(path, size), str)


@given(
    st.lists(st.sampled_from(['"1 Zoë ', "2  x   ", "", "n  name", "3  too long"]), max_size=8),
    ENDS,
    st.integers(40, 900),
)
def test_any_cutting_of_fixed_width_text(tmp_path_factory, odd, end, size):
    path, layout = (tmp_path_factory.getbasetemp() / name for name in ("cut.dat", "layout.csv"))
    layout.write_text("name,start,width\nn,1,3\nname,4,4\n")
    lines = [
        "Census",
        "n  name",
        *(text_line for line in [*odd, ""] for text_line in [*["1  Anna"] * 30, line]),
    ]
    path.write_bytes(end.join(lines).encode())
    uncut = assert_as_uncut(path, size, layout=str(layout))
    assert "is longer" in uncut if "3  too long" in odd else uncut.records >= 30


def test_a_mark_within_the_text_is_kept(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(("a,b\n" + '\ufeff1,"2"\n' * 50).encode())
    assert set(assert_as_uncut(path, 50).table["a"].to_pylist()) == {"\ufeff1"}


@given(st.integers(0, 60), st.integers(1, 70), st.integers(500, 9000))
def test_any_cutting_of_parquet(tmp_path_factory, rows, group, size):
    path = tmp_path_factory.getbasetemp() / "cut.parquet"
    table = pa.table({"n": pa.array([k if k % 7 else None for k in range(rows)], pa.int32())})
    parquet.write_table(table, path, row_group_size=group)
    assert assert_as_uncut(path, size).table == table.drop_null()


@pytest.mark.parametrize("size", [60, 700, 10_000])
def test_any_cutting_of_several_files(size, tmp_path):
    for area, rows in enumerate([3, 200, 0, 5, 90]):
        (folder := tmp_path / "a" / f"area={area}").mkdir(parents=True)
        text = ("ID,name\n" if area % 2 else "name,id\n") + "".join(f'{k},"x"\n' for k in range(rows))
        (folder / "part.csv").write_text(text)
    (folder / "rest.csv.gz").write_bytes(gzip.compress(text.encode()))
    with sections_of_bytes(size):
        assert in_sections(tmp_path / "a", store=DiskStore(tmp_path, "")) == read_source(tmp_path / "a", "A")


def test_only_text_that_can_be_entered_anywhere_is_cut(tmp_path):
    assert all(map(keeps_ascii, ["utf-8", "UTF8", "latin-1", "windows-1251", "cp850", "mac-roman"]))
    assert not any(map(keeps_ascii, ["utf-16", "utf-32-le", "utf-7", "shift-jis", "iso2022-jp", "cp037"]))
    for name, count in (("a.csv", 10), ("a.csv.gz", 1), ("a.xlsx", 1)):
        (tmp_path / name).write_bytes(b"x" * 1000)
        with sections_of_bytes(100):
            assert len(sections_of(find_files(tmp_path / name, TextForm()))) == count


def test_a_partitioned_job_does_not_depend_on_the_cutting(census_folder, monkeypatch):
    monkeypatch.setattr("fastlink.read.partitions.PARTITION_RECORDS", 800)
    files = census_folder / "a.csv", census_folder / "b.csv"
    uncut = fastlink.link(*files, block="area")
    with sections_of_bytes(7000):
        cut = fastlink.link(*files, block="area")
    assert (cut.links, cut.blocks, cut.summary["inputs"]) == (
        uncut.links,
        uncut.blocks,
        uncut.summary["inputs"],
    )
