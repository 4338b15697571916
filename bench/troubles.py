"""A census and its survey with the troubles of real ones. Each is a share, and none is there by default."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastlink.verbs.demo.enumeration import enumerate_people
from fastlink.verbs.demo.files import Census, household_numbers
from fastlink.verbs.demo.population import CENSUS_YEAR, area_sizes, draw_names, draw_people
from fastlink_kernels.jit import Array

People = dict[str, pa.Array]
PLACE, BIRTH = ("area", "address"), ("birth_day", "birth_month", "birth_year")


@dataclass(frozen=True)
class Troubles:
    areas: int = 120
    noise: float = 1.0
    overlap: float = 0.9  # the chance that a file holds a given person
    places: bool = False  # add a postcode, a town and a district, which follow from the address
    movers: float = 0.0  # people whom the survey finds in another household
    turnover: float = 0.0  # households that have moved into one another's homes
    bad_areas: float = 0.0  # areas with ten times the errors
    proxies: float = 0.0  # households for which a neighbour answered
    placeholders: float = 0.0  # records with the name NN and the birth 9, 9, 9999
    duplicates: float = 0.0  # people who are in the census twice
    successors: float = 0.0  # homes whose household has left the country, and been followed by a new one
    brides: float = 0.0  # women who have taken another's surname and address
    barracks: float = 0.0  # people who live in one of two homes for young men
    guessed: float = 0.0  # records whose birthday was entered as 1 July, with the right year
    missed_homes: float = 0.0  # households that a file lacks altogether
    households: bool = False  # add each file's own numbers for them
    seed: int = 0


def troubled_census(troubles: Troubles) -> Census:
    rng = np.random.default_rng(troubles.seed)
    people = _with_barracks(draw_people(1, area_sizes(troubles.areas, 175, rng), rng), troubles.barracks, rng)
    count, homes = (
        len(people["area"]),
        _codes(pc.binary_join_element_wise(people["area"], people["address"], " ")),
    )

    def by_home(share: float) -> Array:
        return (rng.random(homes.max() + 1) < share)[homes]

    replaced = by_home(troubles.successors)
    later = _changed(
        people, replaced, [name for name in people if name not in PLACE], _others(people, homes, rng)
    )
    later = _moved(later, homes, by_home(troubles.turnover), troubles, rng)
    careless = (rng.random(troubles.areas) < troubles.bad_areas)[_codes(people["area"])]
    tables, listed = [], []
    for prefix, found, share in (("a", people, 1), ("b", later, 1), ("c", people, troubles.duplicates)):
        seen = _enumerated(found, careless, by_home(troubles.proxies), troubles, rng)
        ids = pc.binary_join_element_wise(prefix, pa.array(rng.permutation(count)).cast(pa.string()), "")
        tables.append(
            pa.table(
                {
                    "id": ids,
                    **seen,
                    **({"household": household_numbers(found, prefix)} if troubles.households else {}),
                }
            )
        )
        listed.append((rng.random(count) < troubles.overlap * share) & ~by_home(troubles.missed_homes))
    listed[2] &= listed[0]

    def pairs(one: int, other: int, same: Array | bool = True) -> pa.Table:
        return pa.table([tables[one]["id"], tables[other]["id"]], ["id_a", "id_b"]).filter(
            listed[one] & listed[other] & same
        )

    a, b, copies = (table.filter(mask) for table, mask in zip(tables, listed, strict=True))
    truth = pa.concat_tables([pairs(0, 1, ~replaced), pairs(2, 1, ~replaced)])
    return Census(pa.concat_tables([a, copies]), b, truth, count, pairs(0, 2))


def write_troubled(folder: Path, troubles: Troubles) -> None:
    census = troubled_census(troubles)
    for name in ("a", "b", "truth"):
        csv.write_csv(getattr(census, name), folder / f"{name}.csv")


def _codes(values: pa.Array) -> Array:
    return values.dictionary_encode().indices.to_numpy()


def _changed(
    people: People, where: Array, names: list[str] | tuple[str, ...], new: dict[str, object]
) -> People:
    return people | {name: pc.if_else(where, new[name], people[name]) for name in names}


def _taken(people: People, places: Array) -> dict[str, object]:
    return {name: values.take(places) for name, values in people.items()}


def _others(people: People, homes: Array, rng: np.random.Generator) -> dict[str, object]:
    """Strangers for the same homes, with one surname in each."""
    others = draw_people(1, np.array([2.0 * len(homes)]), rng)
    return _taken(others, np.arange(len(homes))) | {
        "surname": draw_names("surnames", homes.max() + 1, rng).take(homes)
    }


def _with_barracks(people: People, share: float, rng: np.random.Generator) -> People:
    count = len(people["area"])
    soldiers = np.asarray(pc.equal(people["sex"], "M")) & (rng.random(count) < 2 * share)
    new = _taken(people, rng.integers(count, size=2)[rng.integers(2, size=count)])
    return _changed(
        people,
        soldiers,
        (*PLACE, "birth_year"),
        new | {"birth_year": CENSUS_YEAR - rng.integers(18, 22, count)},
    )


def _moved(
    people: People, homes: Array, leaving: Array, troubles: Troubles, rng: np.random.Generator
) -> People:
    count, heads = len(homes), np.unique(homes, return_index=True)[1]
    swapped = heads.copy()
    swapped[leaving[heads]] = rng.permutation(heads[leaving[heads]])
    people = _changed(people, leaving, PLACE, _taken(people, swapped[homes]))
    hosts = _taken(people, rng.integers(count, size=count))
    brides = np.asarray(pc.equal(people["sex"], "F")) & (rng.random(count) < troubles.brides)
    return _changed(
        _changed(people, rng.random(count) < troubles.movers, PLACE, hosts),
        brides,
        (*PLACE, "surname"),
        hosts,
    )


def _enumerated(
    people: People, careless: Array, by_proxy: Array, troubles: Troubles, rng: np.random.Generator
) -> People:
    count, seen = len(careless), enumerate_people(people, troubles.noise, rng)
    seen = _changed(seen, careless, list(seen), dict(enumerate_people(people, 10 * troubles.noise, rng)))
    roughly = pc.add(seen["birth_year"], rng.normal(0, 2, count).round().astype(int))
    seen = _changed(seen, by_proxy, BIRTH, {"birth_day": None, "birth_month": None, "birth_year": roughly})
    seen = _changed(seen, by_proxy & (rng.random(count) < 0.5), ["name"], {"name": None})
    seen = _changed(seen, rng.random(count) < troubles.guessed, BIRTH[:2], {"birth_day": 1, "birth_month": 7})
    unknown = dict(zip(("name", *BIRTH), ("NN", 9, 9, 9999), strict=True))
    seen = _changed(seen, rng.random(count) < troubles.placeholders, list(unknown), dict(unknown))
    return seen | (_places(people) if troubles.places else {})


def _places(people: People) -> People:
    area = people["area"].cast(pa.int64()).to_numpy()
    streets = [address.split(" ", 1)[1] for address in people["address"].to_pylist()]
    return {
        "postcode": pa.array(
            [f"{code:04}-{sum(street.encode()) % 89:02}" for code, street in zip(area, streets, strict=True)]
        ),
        "town": pa.array([f"T{code // 4}" for code in area]),
        "district": pa.array([f"D{code // 20}" for code in area]),
    }
