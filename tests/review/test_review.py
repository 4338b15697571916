import shutil
import subprocess

import openpyxl
import pyarrow as pa
import pytest
from openpyxl.cell.rich_text import TextBlock

import fastlink
from bench.clerk import filled
from fastlink.read.sheet import read_cases, read_rows
from fastlink.read.verdicts import read_verdicts

FEW_FIELDS = {"on": "surname,sex,birth_year,birth_month", "block": "area"}
AWKWARD = pa.table(
    {
        "id": ["007", "1e5", "=2+2", "2021-03-04"],
        "name": ["=1+1", "<r>Ann & Bo</r>", "mailto:x_x0041_", "Catherine"],
        "verdict": ["0012", "+44 20", "TRUE", "1/2"],
    }
)


def cases_of(sheet):
    return read_cases(read_rows(sheet, "sheet", "utf-8"))


@pytest.fixture
def awkward_sheet(tmp_path):
    other = AWKWARD.set_column(1, "name", pa.array([*AWKWARD["name"].to_pylist()[:3], "Katherine"]))
    fastlink.review(
        fastlink.link(AWKWARD, other, on="name:name,verdict:text"), out=tmp_path / "s.xlsx", audit=4
    )
    return tmp_path / "s.xlsx"


def test_the_most_doubtful_records_come_first(census, tmp_path):
    run = fastlink.link(census.a, census.b, **FEW_FIELDS)
    figures = fastlink.review(run, out=tmp_path / "sheet.xlsx", cases=30)
    cases, column, doubt = cases_of(tmp_path / "sheet.xlsx"), f"id_{figures['file'].lower()}", {}
    for table, right in ((run.links, 1), (run.candidates, 0)):
        for pair in table.to_pylist():
            doubt[pair[column]] = doubt.get(pair[column], 0) + abs(right - pair["probability"])
    assert [doubt[case.record] for case in cases] == pytest.approx(sorted(doubt.values())[:-31:-1])
    assert all(case.candidates for case in cases)


def test_verdicts_on_a_sheet_remove_most_errors(census, method, tmp_path):
    first = fastlink.link(census.a, census.b, method=method, **FEW_FIELDS)
    fastlink.review(first, out=tmp_path / "sheet.xlsx", cases=300)
    verdicts = filled(tmp_path / "sheet.xlsx", census.truth)
    second = fastlink.link(census.a, census.b, method=method, decisions=[verdicts], **FEW_FIELDS)
    before, after = (1 - fastlink.evaluate(run, census.truth)["f_measure"] for run in (first, second))
    assert after < 0.7 * before
    # The verbs go on working on a run with verdicts, and no settled record is asked about again.
    settled = {
        pair["id_a"]: pair["id_b"] for pair in second.links.to_pylist() if pair["decided_by"] == "clerk"
    }
    fastlink.review(second, out=tmp_path / "again.xlsx")
    assert not {case.record for case in cases_of(tmp_path / "again.xlsx")} & {*settled, *settled.values()}
    assert "clerk" in fastlink.explain(second, *settled.popitem())["reason"]
    fastlink.report(second, out=tmp_path / "page.html")
    assert "by the clerk" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_values_stay_text_and_differences_are_marked(awkward_sheet):
    sheet = openpyxl.load_workbook(awkward_sheet, rich_text=True).active
    cells = [cell for row in sheet.iter_rows(min_row=4) for cell in row if cell.value is not None]
    assert {cell.data_type for cell in cells} == {"s"}
    heads = [row for row in sheet.iter_rows(min_row=4) if row[2].value == "A"]
    [head] = [row for row in heads if row[5].value == "Catherine"]
    [marked] = [
        row[5].value for row in sheet[head[0].row + 1 : head[0].row + 4] if str(row[5].value) == "Katherine"
    ]
    assert [run.text for run in marked if isinstance(run, TextBlock) and run.font.u] == ["K"]
    lists = {str(rule.sqref): rule.formula1 for rule in sheet.data_validations.dataValidation}
    # They share one validation, as Excel takes 65,534 at most.
    assert lists == {" ".join(row[1].coordinate for row in heads): '"1,2,3,4,none of these,unsure"'}
    assert not any(row[1].protection.locked for row in heads)


@pytest.mark.skipif(not shutil.which("localc"), reason="LibreOffice Calc is not installed")
def test_a_filled_sheet_saved_by_libreoffice_reads_back_whole(awkward_sheet, tmp_path):
    book = openpyxl.load_workbook(awkward_sheet, rich_text=True)
    for row in book.active.iter_rows(min_row=4):
        if row[2].value == "A":
            head = row
        elif row[3].value == head[3].value:
            head[1].value = int(row[2].value)
    book.save(tmp_path / "filled.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    for form in ("xlsx", "ods"):
        command = ["localc", profile, "--headless", "--convert-to", form, "--outdir", "saved", "filled.xlsx"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        saved = tmp_path / "saved" / f"filled.{form}"
        verdicts = read_verdicts([saved], "utf-8").to_pydict()
        assert verdicts["id_a"] == verdicts["id_b"] == sorted(AWKWARD["id"].to_pylist())
        shown = {cells[5] for cells in read_rows(saved, "sheet", "utf-8").cells.values()}
        assert {"=1+1", "<r>Ann & Bo</r>", "Katherine"} < shown


def test_every_value_reads_back_as_typed(awkward_sheet):
    rows = read_rows(awkward_sheet, "sheet", "utf-8").cells.values()
    shown = sorted((cells[3], *cells[5:-1]) for cells in rows if cells[2] == "A")
    assert shown == sorted(tuple(record.values()) for record in AWKWARD.to_pylist())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out taken.xlsx", "may hold a clerk's work"),
        ("--out sheet.csv", "must end in .xlsx"),
        ("--out taken.xlsx/sheet.xlsx", "cannot write"),
        ("--out sheet.xlsx --audit 0", "1 or more"),
        ("--out sheet.xlsx --audit 1", "needs at least"),
        ("--out sheet.xlsx --audit 9 --cases 9", "Give one of them"),
        ("--out sheet.xlsx --cases 100001", "at most"),
    ],
)
def test_a_wrong_call_is_refused(census_folder, command, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    fastlink.link(census_folder / "a.csv", census_folder / "b.csv", out="run", block="area")
    (tmp_path / "taken.xlsx").write_text("a day's work")
    status, _, error = command("review", "run", *flags.split())
    assert status == 2 and message in error
    assert (tmp_path / "taken.xlsx").read_text() == "a day's work"


@pytest.mark.parametrize(
    "call",
    ["report --out p.html", "review --out s.xlsx", "explain 1 1", "coverage", "evaluate --audit s.xlsx"],
)
def test_a_run_of_reidentify_is_refused(command, tmp_path, monkeypatch, call):
    monkeypatch.chdir(tmp_path)
    a, b = (
        {name: [k**power for k in range(9)] for power, name in enumerate(names, 1)} for names in ("uv", "xy")
    )
    fastlink.reidentify(pa.table(a), pa.table(b), out="run")
    verb, *rest = call.split()
    status, _, error = command(verb, "run", *rest)
    assert status == 2 and "needs a run of `link`" in error
