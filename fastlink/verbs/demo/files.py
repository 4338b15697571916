"""The census (a), its coverage survey (b) and the true pairs."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastlink.fields.text import hashed
from fastlink.verbs.demo.enumeration import enumerate_people
from fastlink.verbs.demo.population import area_sizes, draw_people
from fastlink_kernels.jit import Array

_AREAS_AT_ONCE = 1098  # one region, which has the areas of the paper's PES_full


class Census(NamedTuple):
    a: pa.Table
    b: pa.Table
    truth: pa.Table
    population: int
    duplicates: pa.Table  # the pairs within a


def regions(
    areas: int = 1098,
    area_size: int = 175,
    noise: float = 1.0,
    overlap: float = 0.952,
    movers: float = 0.0,
    duplicates: float = 0.0,
    elsewhere: float = 0.5,
    households: bool = False,
    seed: int = 0,
) -> Iterator[Census]:
    """A country, a region at a time. The defaults give the shape of the paper's PES_full.

    `area_size` is the people of an average area, and `noise` multiplies the rates of errors and gaps.
    `overlap` is the chance that a file holds a given person, and `movers` the share of people whom the
    survey finds at another address of their region. The census counts a share `duplicates` of its people
    twice. Of those second records, a share `elsewhere` has another address. The truth has both records.
    With `households`, each file numbers them in its own way.
    """
    written = {"a": 0, "b": 0}

    def household_column(people: dict[str, pa.Array], side: str) -> dict[str, pa.Array]:
        return {"household": household_numbers(people, side)} if households else {}

    for first in range(0, areas, _AREAS_AT_ONCE):
        rng = np.random.default_rng([seed, first])
        people = draw_people(first + 1, area_sizes(min(_AREAS_AT_ONCE, areas - first), area_size, rng), rng)
        count = len(people["area"])
        moved = _moved(people, movers, rng)
        tables, ids = {}, {}
        for side, found in (("a", people), ("b", moved)):
            listed = rng.permutation(np.flatnonzero(rng.random(count) < overlap))
            ids[side] = _ids(side, written[side], listed, count)
            written[side] += len(listed)
            columns = enumerate_people(found, noise, rng) | household_column(found, side)
            tables[side] = pa.table({"id": ids[side], **columns}).take(listed)
        twice = np.flatnonzero(np.asarray(ids["a"].is_valid()) & (rng.random(count) < duplicates))
        second_ids = _ids("a", written["a"], twice, count)
        written["a"] += len(twice)
        if len(twice):
            found = _moved(people, elsewhere, rng)
            again = enumerate_people(found, noise, rng) | household_column(found, "a")
            tables["a"] = pa.concat_tables([tables["a"], pa.table({"id": second_ids, **again}).take(twice)])
        truth = pa.concat_tables([_pairs(ids["a"], ids["b"]), _pairs(second_ids, ids["b"])])
        yield Census(tables["a"], tables["b"], truth, count, _pairs(ids["a"], second_ids))


def household_numbers(people: dict[str, pa.Array], file: str) -> pa.Array:
    homes = pc.binary_join_element_wise(file, people["area"], people["address"], " ")
    return pa.array(hashed(homes, 0).view(np.uint64) % 10**12)


def _moved(people: dict[str, pa.Array], share: float, rng: np.random.Generator) -> dict[str, pa.Array]:
    count = len(people["area"])
    moves = rng.random(count) < share
    home = np.where(moves, rng.integers(0, count, count), np.arange(count))  # a mover takes anybody's address
    return people | {field: people[field].take(home) for field in ("area", "address")}


def _ids(prefix: str, before: int, listed: Array, count: int) -> pa.Array:
    """Each person's id; null for those who are not listed."""
    numbers = np.zeros(count, np.int64)
    numbers[listed] = before + 1 + np.arange(len(listed))
    return pc.binary_join_element_wise(prefix, pa.array(numbers, mask=numbers == 0).cast(pa.string()), "")


def _pairs(a: pa.Array, b: pa.Array) -> pa.Table:
    return pa.table([a, b], ["id_a", "id_b"]).drop_null()


def make_census(**shape: Any) -> Census:
    """The whole country in memory; the keywords are those of `regions`."""
    a, b, truth, people, duplicates = zip(*regions(**shape), strict=True)
    return Census(
        pa.concat_tables(a),
        pa.concat_tables(b),
        pa.concat_tables(truth),
        sum(people),
        pa.concat_tables(duplicates),
    )


def write_census(folder: Path, **shape: Any) -> int:
    """Write a.csv, b.csv, truth.csv and any duplicates.csv, and return the true population."""
    folder.mkdir(parents=True, exist_ok=True)
    plain = csv.WriteOptions(include_header=False, quoting_style="none")  # Arrow would quote the header
    population, files = 0, {}
    names = ["a", "b", "truth"]
    if shape.get("duplicates"):
        names.append("duplicates")
    with ExitStack() as stack:
        for region in regions(**shape):
            population += region.population
            for name in names:
                table = getattr(region, name)
                if name not in files:
                    files[name] = stack.enter_context((folder / f"{name}.csv").open("wb"))
                    files[name].write(f"{','.join(table.column_names)}\n".encode())
                csv.write_csv(table, files[name], plain)
    return population
