"""A census and its survey as rows of text, and the ways in which offices write them."""

import random
from datetime import date, timedelta
from functools import cache

import pyarrow as pa

from fastlink.verbs.demo.files import make_census

PARTS = ("birth_day", "birth_month", "birth_year")


@cache
def files():
    census = make_census(areas=12, area_size=90, noise=1, seed=3)
    a, b = (
        [
            {key: "" if value is None else str(value) for key, value in row.items()}
            for row in table.to_pylist()
        ]
        for table in (census.a, census.b)
    )
    return a, b, set(zip(census.truth["id_a"].to_pylist(), census.truth["id_b"].to_pylist(), strict=True))


def table(rows):
    return pa.Table.from_pylist(rows)


def rewritten(rows, drop=(), **columns):
    return table(
        [
            {key: row[key] for key in row if key not in drop}
            | {key: how(row) for key, how in columns.items()}
            for row in rows
        ]
    )


def born(row):
    return "-".join(row[part] for part in PARTS[::-1]) if all(map(row.get, PARTS)) else ""


def age_on(year, month, day):
    def age(row):
        if not born(row):
            return ""
        late = (int(row["birth_month"]), int(row["birth_day"])) > (month, day)
        return str(max(year - int(row["birth_year"]) - late, 0))

    return age


def as_survey(rows, day=(2030, 12, 31)):
    return rewritten(
        rows,
        (*PARTS, "name", "surname"),
        full_name=lambda row: f"{row['surname']}, {row['name']}",
        sex=lambda row: {"M": "1", "F": "2"}.get(row["sex"], "9"),
        age=age_on(*day),
    )


def numbered(file):
    return file.rename_columns(["id", *(f"V{number}" for number in range(1, file.num_columns))])


def with_unrelated(file, prefix, seed):
    draw = random.Random(seed)
    kinds = [
        lambda: draw.choice("12"),
        lambda: draw.choice("ABCDE"),
        lambda: draw.randint(1, 12),
        lambda: draw.randrange(100),
        lambda: draw.randrange(1930, 2020),
        lambda: date(1930, 1, 1) + timedelta(draw.randrange(33_000)),
    ]
    for number, kind in enumerate(kinds):
        file = file.append_column(f"{prefix}{number}", [[str(kind()) for _ in range(len(file))]])
    return file
