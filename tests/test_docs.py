"""The manual's examples are run, page by page, and its links are followed.

`console` blocks must print what they show, where ... stands for anything. `sh`, `python` and `toml` blocks
must work on the files made here. A comment before a block can say why it is not run.
"""

import doctest
import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv

import fastlink
from bench.analysis import linked_cohort
from bench.clerk import filled
from bench.deliveries import Country
from bench.scores import read_pairs
from fastlink.verbs.demo.files import make_census

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: .*? -->\n)?^```(console|sh|python|toml)\n(.*?)^```", re.M | re.S)


@pytest.fixture
def town(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    town, rng = make_census(areas=8, area_size=60, duplicates=0.03, noise=3), np.random.default_rng(0)
    for name, table in (("a", town.a), ("b", town.b)):
        order = ("day", "month", "year") if name == "a" else ("month", "day", "year")
        parts = [table[f"birth_{part}"].cast(pa.string()) for part in order]
        born = pc.binary_join_element_wise(*parts, "/")
        weight = [rng.uniform(1, 2, len(table))]
        table = table.append_column("born", born)
        csv.write_csv(table.append_column("weight", weight) if name == "b" else table, f"{name}.csv")
    csv.write_csv(town.truth, "truth.csv")
    csv.write_csv(town.duplicates, "duplicates.csv")
    traits, ids = rng.normal(size=(40, 3)), np.arange(40)
    for name in ("release", "outside"):
        columns = {f"{name}{k}": trait + rng.normal(size=40) / 10 for k, trait in enumerate(traits.T)}
        csv.write_csv(pa.table({"id": ids, "region": ["north"] * 40, **columns}), f"{name}.csv")
    csv.write_csv(pa.table({"id_a": ids, "id_b": ids}), "same.csv")
    return town


def fill_in(sheet):
    book, truth = openpyxl.load_workbook(sheet), read_pairs(Path("truth.csv"))
    for [cell], verdict in zip(
        book.active.iter_rows(4, None, 2, 2), filled(Path(sheet), truth)["verdict"].to_pylist(), strict=False
    ):
        cell.value = verdict
    book.save(sheet)


def visit(sheet):
    book = openpyxl.load_workbook(sheet)
    for row in book.active.iter_rows(4):
        row[1].value = "erroneous" if row[-2].value else "correct"
    book.save(sheet)


def output_of(line, command):
    words = shlex.split(line, comments=True)
    if words[0] == "cd":
        return os.chdir(words[1]) or ""
    if words[0] != "fastlink":
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout
    status, output, errors = command(*words[1:])
    assert status == 0, f"{line}\n{errors}"
    if words[1] == "review" and "--audit" in words:
        fill_in(words[words.index("--out") + 1])
    if words[1] == "review" and "--follow-up" in words:
        visit(words[words.index("--out") + 1])
    return output


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples(page, town, command):
    if page.name == "register.md":
        country = Country(areas=2)
        country.deliver(Path("jan"))
        country.live_a_month()
        country.deliver(Path("feb"))
    variables = {"fastlink": fastlink, "run": linked_cohort(0, 3)[0] if page.name == "analysis.md" else None}
    for not_run, language, text in BLOCK.findall(page.read_text()):
        if language == "python":
            code = compile(text, page.name, "exec")
            if not not_run:
                exec(code, variables)
        elif language == "toml":
            Path("example.toml").write_text(text)
            assert len(fastlink.link("a.csv", "b.csv", config="example.toml").links) > len(town.b) / 2
        elif language == "sh":
            for line in [] if not_run else text.splitlines():
                output_of(line, command)
        else:
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
                printed = output_of(line, command)
                flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
                assert doctest.OutputChecker().check_output(shown, printed, flags), f"$ {line}\n{printed}"


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "bench" / "README.md"], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_and_paths_lead_somewhere(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
    folders = ROOT, page.parent, ROOT / "fastlink", ROOT / "kernels" / "fastlink_kernels"
    for path in re.findall(r"`([\w/]+\.(?:py|sh))`", text):
        assert any((folder / path).exists() for folder in folders), path
