"""The true population, drawn household by household as whole arrays.

Members of a household share a surname and an address, so many unmatched pairs look alike. Twins, and
children named after a parent, are the hard cases.
"""

from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastlink_kernels.jit import Array

CENSUS_YEAR = 2021
_CHILDREN = (0.27, 0.24, 0.25, 0.13, 0.11)  # chances of none to four, for a head of working age
_PEOPLE_PER_HOUSEHOLD = 2.62


@cache
def _name_list(name: str) -> tuple[pa.Array, Array]:
    table = csv.read_csv(Path(__file__).parents[2] / "fields" / "names" / f"{name}.csv")
    counts = table["count"].to_numpy()
    return pc.utf8_upper(table["name"]).combine_chunks(), np.cumsum(counts) / counts.sum()


def draw_names(name_list: str, count: int, rng: np.random.Generator) -> pa.Array:
    names, cumulative = _name_list(name_list)
    return names.take(np.searchsorted(cumulative, rng.random(count)))


def draw_given_names(female: Array, rng: np.random.Generator) -> pa.Array:
    return pc.if_else(female, draw_names("female", len(female), rng), draw_names("male", len(female), rng))


def area_sizes(areas: int, mean_size: int, rng: np.random.Generator) -> Array:
    """Skewed as the paper's enumeration areas are: 1,098 of them hold about 86 million pairs."""
    shares = np.sort(rng.lognormal(0, 1.08, (50, areas)).clip(max=25)).mean(axis=0)
    return rng.permutation(shares) * mean_size / shares.mean()


def draw_people(first_area: int, sizes: Array, rng: np.random.Generator) -> dict[str, pa.Array]:
    """The columns of about sizes[k] people in each area from `first_area` on."""
    area = np.repeat(
        np.arange(len(sizes)), np.maximum(np.round(sizes / _PEOPLE_PER_HOUSEHOLD), 1).astype(int)
    )
    homes = len(area)
    head_age = rng.integers(22, 89, homes)
    has_partner = rng.random(homes) < 0.65
    children = rng.choice(len(_CHILDREN), homes, p=_CHILDREN) * (head_age < 62)
    members = 1 + has_partner + children

    home = np.repeat(np.arange(homes), members)
    people, head = len(home), (np.cumsum(members) - members)[home]
    place = np.arange(people) - head
    partner, child = (place == 1) & has_partner[home], place > has_partner[home]
    female = rng.random(people) < np.where(place == 0, 1 / 3, 0.5)
    female = np.where(partner, ~female[head], female)
    age = head_age[home] + partner * rng.integers(-4, 5, people) - child * rng.integers(20, 41, people)

    everyone = np.arange(people)
    twin = child & np.roll(child, 1) & (rng.random(people) < 0.025)
    born_with = everyone - twin
    named_after = np.where(child & (female == female[head]) & (rng.random(people) < 0.06), head, everyone)

    # A fifth of the households belong to one of their area's five large families.
    surnames = draw_names("surnames", people + 5 * len(sizes), rng)
    family = np.where(
        rng.random(homes) < 0.2, people + 5 * area + rng.integers(0, 5, homes), np.cumsum(members) - members
    )
    bearer = np.where(partner & (rng.random(people) < 0.5), everyone, family[home])
    return {
        "area": pc.utf8_lpad(pa.array(first_area + area[home]).cast(pa.string()), 6, "0"),
        "surname": surnames.take(bearer),
        "name": draw_given_names(female, rng).take(named_after),
        "sex": pc.if_else(female, "F", "M"),
        "birth_day": pa.array(rng.integers(1, 29, people)[born_with]),
        "birth_month": pa.array(rng.integers(1, 13, people)[born_with]),
        "birth_year": pa.array(CENSUS_YEAR - age.clip(0)[born_with]),
        "address": _draw_addresses(area, sizes, rng).take(home),
    }


def _draw_addresses(area: Array, sizes: Array, rng: np.random.Generator) -> pa.Array:
    streets = 1 + sizes.astype(int) // 40
    street = (np.cumsum(streets) - streets)[area] + rng.integers(0, streets[area])
    names = draw_names("surnames", streets.sum(), rng)
    kinds = pa.array(["STREET", "ROAD", "AVENUE"]).take(rng.integers(0, 3, streets.sum()))
    numbers = pa.array(rng.integers(1, 121, len(area))).cast(pa.string())
    return pc.binary_join_element_wise(numbers, names.take(street), kinds.take(street), " ")
