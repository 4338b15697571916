"""The census (a), its coverage survey (b) and the true pairs."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastlink.census.enumeration import enumerate_people
from fastlink.census.population import area_sizes, draw_people

_AREAS_AT_ONCE = 1098


class Census(NamedTuple):
    a: pa.Table
    b: pa.Table
    truth: pa.Table
    population: int


def regions(
    areas: int = 1098,
    area_size: int = 175,
    noise: float = 1.0,
    overlap: float = 0.952,
    movers: float = 0.0,
    seed: int = 0,
) -> Iterator[Census]:
    """A country, a region at a time. The defaults give the shape of the paper's PES_full.

    `overlap` is the chance that a file holds a given person, and `movers` the share of people whom the
    survey finds at another address of their region.
    """
    written = {"a": 0, "b": 0}
    for first in range(0, areas, _AREAS_AT_ONCE):
        rng = np.random.default_rng([seed, first])
        people = draw_people(first + 1, area_sizes(min(_AREAS_AT_ONCE, areas - first), area_size, rng), rng)
        count = len(people["area"])
        home = np.where(rng.random(count) < movers, rng.integers(0, count, count), np.arange(count))
        moved = people | {field: people[field].take(home) for field in ("area", "address")}
        tables, ids = [], []
        for side, found in (("a", people), ("b", moved)):
            listed = rng.permutation(np.flatnonzero(rng.random(count) < overlap))
            numbers = np.zeros(count, np.int64)
            numbers[listed] = written[side] + 1 + np.arange(len(listed))
            written[side] += len(listed)
            ids.append(
                pc.binary_join_element_wise(side, pa.array(numbers, mask=numbers == 0).cast(pa.string()), "")
            )
            tables.append(pa.table({"id": ids[-1], **enumerate_people(found, noise, rng)}).take(listed))
        yield Census(tables[0], tables[1], pa.table(ids, ["id_a", "id_b"]).drop_null(), count)


def make_census(**shape: Any) -> Census:
    """The whole country in memory; the keywords are those of `regions`."""
    a, b, truth, people = zip(*regions(**shape), strict=True)
    return Census(pa.concat_tables(a), pa.concat_tables(b), pa.concat_tables(truth), sum(people))


def write_census(folder: Path, **shape: Any) -> int:
    """Write a.csv, b.csv and truth.csv, and return the true population."""
    folder.mkdir(parents=True, exist_ok=True)
    plain = csv.WriteOptions(quoting_style="none", quoting_header="none")
    population, writers = 0, {}
    with ExitStack() as stack:
        for region in regions(**shape):
            population += region.population
            for name, table in (("a", region.a), ("b", region.b), ("truth", region.truth)):
                if name not in writers:
                    writer = csv.CSVWriter(folder / f"{name}.csv", table.schema, write_options=plain)
                    writers[name] = stack.enter_context(writer)
                writers[name].write_table(table)
    return population
