"""The data sets. Each is a folder of a.csv and b.csv, with a column `id`, and truth.csv, of `id_a,id_b`."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import fastlink
from fastlink.census.files import write_census

ORIGINS = {
    "restaurants": "Sheila Tejada's Zagat and Fodor's guides, as in github.com/dimkar121/LSBlock",
    "parks": "SecondString (Cohen, Ravikumar, Fienberg), github.com/TeamCohen/secondstring",
    "cens": "William Winkler's synthetic census, as in github.com/TeamCohen/secondstring",
}


@dataclass(frozen=True)
class Case:
    name: str
    folder: str  # in the data folder, and a key of ORIGINS
    on: str
    block: str = "none"

    def link(self, folder: Path, **options: Any) -> "fastlink.Run":
        return fastlink.link(folder / "a.csv", folder / "b.csv", on=self.on, block=self.block, **options)


PAPER = (
    Case("Rest1", "restaurants", "name,address,city,type"),
    Case("Rest2", "restaurants", "name"),
    Case("Parks", "parks", "name"),
    Case("Cens", "cens", "surname,name,middle_initial,house_number,street"),
)
CENSUS = Case("census", "", "surname,name,sex,birth_day,birth_month,birth_year", "area")


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help=f"a folder that holds the sets: {', '.join(ORIGINS)}")


def add_census(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--census", type=Path, metavar="DIR", help="a census and its survey, made earlier")
    source.add_argument("--areas", type=int, default=1098, help="of the generated census (default: 1098)")


@contextmanager
def census_folder(given: Path | None, areas: int) -> Iterator[Path]:
    if given:
        yield given
        return
    with tempfile.TemporaryDirectory() as scratch:
        write_census(Path(scratch), areas=areas)
        yield Path(scratch)


def paper_cases(data: Path, census: Path) -> list[tuple[Case, Path]]:
    """The paper's public instances and the census job, each with its folder."""
    cases = [(case, data / case.folder) for case in PAPER]
    for case, folder in cases:
        if not (folder / "truth.csv").exists():
            raise SystemExit(f"{folder} needs a.csv, b.csv and truth.csv, from {ORIGINS[case.folder]}.")
    return [*cases, (CENSUS, census)]
