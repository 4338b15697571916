"""A folder, a pattern or a list of files is one input; and fixed-width text."""

import uuid

import pyarrow as pa
import pytest
from pyarrow import parquet

import fastlink
from fastlink.job.settings import TextForm
from fastlink.read.source import read_source
from tests.read.town import HEADERS, link, saved, text, town

WIDTH = 12


@pytest.fixture
def provinces(tmp_path):
    """A in three files, one with its columns in another order and case."""
    a, b = town()
    (tmp_path / "census").mkdir()
    parts = [a[:20], [{key.upper(): row[key] for key in HEADERS[::-1]} for row in a[20:40]], a[40:]]
    paths = [
        saved(tmp_path / "census" / f"p{n}.csv", text(rows, delimiter=",;,"[n]))
        for n, rows in enumerate(parts)
    ]
    saved(tmp_path / "census" / "_SUCCESS", "")
    return paths, saved(tmp_path / "b.csv", text(b)), link(a, b).links


@pytest.mark.parametrize("form", ["folder", "pattern", "list"])
def test_they_give_the_links_of_one_file_and_the_run_opens_again(form, provinces, tmp_path):
    paths, b, links = provinces
    given = {"folder": paths[0].parent, "pattern": str(paths[0].parent / "p*.csv"), "list": paths}[form]
    run = fastlink.link(given, b, out=tmp_path / "run")
    assert run.links.equals(links) and fastlink.link(config=tmp_path / "run" / "job.toml").links.equals(links)
    assert fastlink.explain(tmp_path / "run", "25", "b25")["fields"]
    saved(paths[2], paths[2].read_text() + "99,,,,,,,\n")
    with pytest.raises(fastlink.InputError, match="differs from the input A"):
        fastlink.explain(tmp_path / "run", "25", "b25")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", "id,surname,nom\n70,x,y\n", r"a\.csv lacks name, .* and has nom"),
        ("z.csv", ",".join(HEADERS) + "\n70,x\n", r"line 2 of .*z\.csv"),
        ("z.xlsx", "PK", r"two formats, such as p0\.csv and z\.xlsx"),
    ],
)
def test_an_odd_file_is_refused_by_name(name, content, words, provinces):
    paths, b, _ = provinces
    saved(paths[0].parent / name, content)
    with pytest.raises(fastlink.InputError, match=words):
        fastlink.link(paths[0].parent, b)


def test_a_file_named_twice_and_a_pattern_that_fits_none(provinces, command, capsys):
    paths, b, _ = provinces
    for given, words in (([paths[0], paths[0].parent], "twice"), (paths[0].parent / "*.txt", "no file like")):
        with pytest.raises(fastlink.InputError, match=words):
            fastlink.link(given, b)
    with pytest.raises(SystemExit):
        command("link", *paths, b)
    assert "a pattern in quotes" in capsys.readouterr().err


def test_parquet_parts_of_different_types_and_with_a_new_column(tmp_path):
    key = uuid.UUID(int=7)
    one = {"name": pa.array(["Ann"]).dictionary_encode(), "n": [7], "key": pa.array([key.bytes], pa.uuid())}
    parquet.write_table(pa.table(one), tmp_path / "000000_0")
    parquet.write_table(pa.table({"name": ["Bob"], "n": [7.5]}), tmp_path / "000001_0")
    source = read_source(tmp_path, "A")
    assert [source.column(name).to_pylist() for name in one] == [["Ann", "Bob"], ["7", "7.5"], [str(key), ""]]
    assert "000001_0 lacks key" in source.warnings[0].finding


def fixed(rows, pad=str.ljust):
    return "".join("".join(pad(row[key], WIDTH) for key in HEADERS) + "\n" for row in rows)


@pytest.fixture
def layout(tmp_path):
    spans = "".join(f"{name};{WIDTH * n + 1};{WIDTH}\n" for n, name in enumerate(HEADERS))
    return saved(tmp_path / "layout.csv", "Name;Start;Width\n" + spans)


FIXED = {
    "plain": fixed,
    "right-aligned, with CRLF": lambda rows: fixed(rows, str.rjust).replace("\n", "\r\n") + "\x1a",
    "trimmed": lambda rows: "\n".join(line.rstrip() for line in fixed(rows).splitlines()),
    "title and header": lambda rows: "Census\n\n" + fixed([{key: key.upper() for key in HEADERS}, *rows]),
    "a header amid the records": lambda rows: fixed([*rows[:30], {key: key for key in HEADERS}, *rows[30:]]),
    "counted in bytes": lambda rows: fixed(rows, lambda cell, width: cell.encode().ljust(width).decode()),
}


@pytest.mark.parametrize("form", FIXED)
def test_fixed_width_text_gives_the_cells_of_the_csv(form, layout, tmp_path):
    a = town()[0]
    source = read_source(saved(tmp_path / "a.dat", FIXED[form](a)), "A", TextForm(layout=str(layout)))
    assert source.table.to_pylist() == a


def test_a_layout_applies_to_the_input_that_needs_it(layout, tmp_path, command):
    a, b = town()
    paths = saved(tmp_path / "a.txt", fixed(a)), saved(tmp_path / "b.txt", text(b))
    for number, given in enumerate((layout, f"{layout}=")):
        assert command("link", *paths, "--layout", given, "--out", tmp_path / str(number))[0] == 0
        assert fastlink.link(config=tmp_path / str(number) / "job.toml").links.equals(link(a, b).links)
    assert fastlink.explain(tmp_path / "0", "25", "b25")["fields"]
    assert "no input seems to be fixed-width" in command("plan", paths[1], paths[1], "--layout", layout)[2]


@pytest.mark.parametrize("given", ["=layout.csv", "layout.csv"])
def test_the_layouts_of_a_job_file_lie_beside_it(given, layout, tmp_path):
    a, b = town()
    paths = saved(tmp_path / "a.txt", text(a)), saved(tmp_path / "b.txt", fixed(b))
    config = saved(tmp_path / "job.toml", f'layout = "{given}"')
    assert fastlink.link(*paths, config=config).links.equals(link(a, b).links)


def test_resolve_takes_one_layout_and_one_encoding(layout, tmp_path):
    path = saved(tmp_path / "a.txt", fixed(town()[0]))
    run = fastlink.resolve([path], layout=[layout])
    assert len(run.people) == 60 and run.job["layout"] == str(layout)
    for two in ({"layout": f"={layout}"}, {"encoding": "windows-1252=utf-8"}):
        with pytest.raises(fastlink.OptionError, match="one --encoding and one --layout"):
            fastlink.resolve([path], **two)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda lines: "Census 2021\n" + lines, "line 1 .* shorter than the rest"),
        (lambda lines: lines.replace("\n30 ", "\n30" + " " * 20), "line 30 .* may have shifted"),
        (lambda lines: lines.replace("\n", ""), "one long line"),
    ],
)
def test_fixed_width_text_that_would_be_misread(spoil, words, layout, tmp_path):
    with pytest.raises(fastlink.InputError, match=words):
        read_source(saved(tmp_path / "a.dat", spoil(fixed(town()[0]))), "A", TextForm(layout=str(layout)))


@pytest.mark.parametrize(
    ("content", "words"),
    [("name,start,width\nid,0,4\n", "row 2 needs a name"), ("name,from,to\nid,1,4\n", "name, start, width")],
)
def test_a_faulty_layout(content, words, tmp_path):
    with pytest.raises(fastlink.InputError, match=words):
        fastlink.dedupe(saved(tmp_path / "a.dat", "1234\n"), layout=saved(tmp_path / "layout.csv", content))


@pytest.mark.parametrize(("encoding", "names"), [("utf-8", ["Иван", "Ян"]), ("gbk", ["Li", "王小明"])])
def test_widths_in_bytes_of_other_scripts(encoding, names, tmp_path):
    (tmp_path / "a.dat").write_bytes(
        b"".join(name.encode(encoding).ljust(9) + b"1961\n" for name in names * 3)
    )
    layout = saved(tmp_path / "layout.csv", "name,start,width\nname,1,9\nyear,10,4\n")
    source = read_source(tmp_path / "a.dat", "A", TextForm(encoding, str(layout)))
    assert source.table.to_pydict() == {"name": names * 3, "year": ["1961"] * 6}


def test_only_records_are_cut_by_a_layout(layout, tmp_path):
    a, form = town()[0], TextForm(layout=str(layout), shared=True)
    saved(tmp_path / "p.001", fixed(a[:20])), saved(tmp_path / "p.002", fixed(a[20:]))
    assert read_source(tmp_path, "A", form).table.to_pylist() == a
    saved(tmp_path / "readme.txt", "The census of 2021.\n")
    with pytest.raises(fastlink.InputError, match="two formats"):
        read_source(tmp_path, "A", form)
    for rows in ('1,F,"Elm"\n2,M,"Elm, 2"\n', "1,F,7\n2,M,8\n"):
        path = saved(tmp_path / "b.txt", "id,sex,street\n" + rows * 10)
        assert read_source(path, "B", form).headers == ["id", "sex", "street"]


def test_parquet_parts_whose_nested_columns_differ(tmp_path):
    for number, notes in enumerate(({"x": 1}, {"x": 1.5})):
        parquet.write_table(pa.table({"id": [number], "notes": [notes]}), tmp_path / f"{number}.parquet")
    assert read_source(tmp_path, "A").records == 2
