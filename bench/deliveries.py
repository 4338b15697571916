"""A register that is fed twelve monthly snapshots of four sources, beside one that is built afresh."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

import fastlink
from bench.report import Row, make_parser, report
from fastlink.verbs.demo.enumeration import enumerate_people
from fastlink.verbs.demo.population import CENSUS_YEAR, area_sizes, draw_people

Person = dict[str, Any]

IDS = {"population": "id", "tax": "taxpayer", "health": "patient", "school": "pupil"}
# In a month, for each person or record. Births and deaths are several times a real country's.
_BIRTHS, _DEATHS, _MOVES, _MARRIAGES, _CORRECTIONS = 0.003, 0.003, 0.008, 0.002, 0.005
_HEARD = 0.6  # the chance that a source learns of a change in a given month
_AGES = {"population": (0, 200), "tax": (18, 200), "health": (0, 200), "school": (6, 17)}
_COVERED, _WITH_NUMBER = 0.9, 0.7


def _born(person: Person) -> str | None:
    parts = [person[f"birth_{part}"] for part in ("year", "month", "day")]
    return None if None in parts else "{}-{:02}-{:02}".format(*parts)


def _columns(*names: str, **renamed: str) -> Callable[[Person], Person]:
    sources = dict(zip(names, names, strict=True)) | renamed
    return lambda person: {header: person[name] for header, name in sources.items()}


_FORMS = {
    "population": _columns("nin", "surname", "name", "sex", "born", "address", "area"),
    "tax": _columns("full_name", "born", "address", "area", tin="nin"),
    "health": _columns("nin", "sex", "address", family_name="surname", forename="name", dob="born"),
    "school": _columns("surname", "name", "sex", "born", "area"),
}


class Country:
    """Its people, and what each source has on record of them."""

    def __init__(self, areas: int, noise: float = 1, seed: int = 0) -> None:
        self._rng, self._noise = np.random.default_rng(seed), noise
        self.people: dict[int, Person] = {}
        self.records: dict[str, dict[int, Person]] = {source: {} for source in IDS}
        self._outdated: dict[str, set[int]] = {source: set() for source in IDS}
        self._numbered = 0
        self._add(pa.table(draw_people(1, area_sizes(areas, 175, self._rng), self._rng)).to_pylist())
        self._record(heard=1)

    def _add(self, people: list[Person]) -> None:
        for number, person in enumerate(people, self._numbered):
            self.people[number] = person | {"nin": str(self._rng.integers(10**8, 10**9))}
            for source, (youngest, oldest) in _AGES.items():
                if youngest <= CENSUS_YEAR - person["birth_year"] <= oldest and self._rng.random() < _COVERED:
                    self._outdated[source].add(number)
        self._numbered += len(people)

    def _some(self, numbers: Any, rate: float) -> list[int]:
        return [number for number in sorted(numbers) if self._rng.random() < rate]

    def _record(self, heard: float) -> None:
        """Each source hears of some changes, and writes those people down anew."""
        for source, records in self.records.items():
            numbers = self._some(self._outdated[source], heard)
            self._outdated[source].difference_update(numbers)
            for number in set(numbers) - self.people.keys():
                records.pop(number, None)
            living = [number for number in numbers if number in self.people]
            for number, seen in zip(living, self._enumerated(living), strict=True):
                nin = self.people[number]["nin"] if self._rng.random() < _WITH_NUMBER else None
                whole = ", ".join(filter(None, (seen["surname"], seen["name"])))
                seen |= {"nin": nin, "born": _born(seen), "full_name": whole}
                own_id = records[number][IDS[source]] if number in records else self._rng.bytes(5).hex()
                records[number] = {IDS[source]: own_id, **_FORMS[source](seen)}

    def _enumerated(self, numbers: list[int]) -> list[Person]:
        if not numbers:
            return []
        people = pa.Table.from_pylist([self.people[number] for number in numbers]).drop_columns("nin")
        columns = {name: people[name].combine_chunks() for name in people.column_names}
        return list(pa.table(enumerate_people(columns, self._noise, self._rng)).to_pylist())

    def _change(self, number: int, **values: Any) -> None:
        self.people[number] |= values
        for source, records in self.records.items():
            if number in records:
                self._outdated[source].add(number)

    def live_a_month(self) -> None:
        numbers = sorted(self.people)

        def anybody() -> Person:
            return self.people[numbers[self._rng.integers(len(numbers))]]

        homes = {(person["area"], person["address"]): None for person in self.people.values()}
        moves = {home: anybody().copy() for home in homes if self._rng.random() < _MOVES}
        for number, person in self.people.items():
            if to := moves.get((person["area"], person["address"])):
                self._change(number, area=to["area"], address=f"1{to['address']}")
        for number in self._some(numbers, _MARRIAGES):
            self._change(number, **{name: anybody()[name] for name in ("surname", "area", "address")})
        babies = []
        for parent in self._some(numbers, _BIRTHS):
            like = anybody()
            of_baby = {name: like[name] for name in ("name", "sex", "birth_day", "birth_month")}
            babies.append(self.people[parent] | of_baby | {"birth_year": CENSUS_YEAR})
        for number in self._some(numbers, _DEATHS):
            self._change(number)
            del self.people[number]
        self._add(babies)
        for source, records in self.records.items():
            self._outdated[source].update(self._some(records, _CORRECTIONS))
        self._record(_HEARD)

    def deliver(self, folder: Path) -> list[Path]:
        """Write a snapshot of each source, and clusters.csv."""
        folder.mkdir(parents=True, exist_ok=True)
        truth = []
        for source, records in self.records.items():
            csv.write_csv(pa.Table.from_pylist(list(records.values())), folder / f"{source}.csv")
            truth += [
                {"source": source, "id": record[IDS[source]], "cluster": number}
                for number, record in records.items()
            ]
        csv.write_csv(pa.Table.from_pylist(truth), folder / "clusters.csv")
        return [folder / f"{source}.csv" for source in IDS]

    def held(self) -> dict[int, list[tuple[str, Person]]]:
        """Each person's records, with their sources."""
        held: dict[int, list[tuple[str, Person]]] = {}
        for source, records in self.records.items():
            for number, record in records.items():
                held.setdefault(number, []).append((source, record))
        return held


def _persons(register: fastlink.Run) -> dict[tuple[str, str], str]:
    return {(row["source"], row["id"]): row["person"] for row in register.people.to_pylist()}


def next_month(country: Country, register: fastlink.Run, folder: Path) -> tuple[fastlink.Run, Row]:
    before, was = country.held(), _persons(register)
    country.live_a_month()
    updated = fastlink.resolve(country.deliver(folder), register=register, snapshot=list(IDS))
    now, after = _persons(updated), country.held()
    moved = {record for record in was if now.get(record) != was[record]}
    listed = {(row["source"], row["id"]) for row in updated.changes.to_pylist()}
    untouched = [records for number, records in before.items() if after.get(number) == records]
    with_new_id = sum(
        any((source, record[IDS[source]]) in moved for source, record in records) for records in untouched
    )
    return updated, {
        "records": len(now),
        "F": fastlink.evaluate(updated, folder / "clusters.csv")["f_measure"],
        "untouched people": len(untouched),
        "with another id": with_new_id,
        "changes not listed": len(moved - listed),
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--areas", type=int, default=60, help="of about 175 people each")
    options = parser.parse_args()
    country, ids, rows = Country(options.areas), list(IDS.values()), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        register = fastlink.resolve(country.deliver(folder), id=ids)
        for month in range(1, 13):
            register, row = next_month(country, register, folder)
            rows.append({"month": month, **row})
        fresh = fastlink.resolve(country.deliver(folder), id=ids)
        score = fastlink.evaluate(fresh, folder / "clusters.csv")["f_measure"]
        rows.append(dict.fromkeys(rows[0]) | {"month": "afresh", "records": len(fresh.people), "F": score})
    report(rows, options.json, [], decimals=4)


if __name__ == "__main__":
    main()
