"""A small census and its survey, as rows of clean text, and the means to save and link them."""

import csv
import io
import random
from datetime import date, timedelta

import pyarrow as pa

import fastlink

HEADERS = ["id", "surname", "name", "sex", "born", "area", "height", "postcode"]


def people(count, seed, prefix):
    draw = random.Random(seed)

    def word():
        return "".join(draw.choice("bcdfglmnprstvz") + draw.choice("aeiouaeiouèò") for _ in range(4)).title()

    return [
        {
            "id": f"{prefix}{number}",
            "surname": word(),
            "name": word(),
            "sex": draw.choice("MF"),
            "born": str(date(1935, 1, 1) + timedelta(draw.randrange(30_000))),
            "area": str(draw.randint(1, 3)),
            "height": str(draw.randrange(1501, 1999, 2) / 10),
            "postcode": f"{draw.randrange(100, 30_000):05}",
        }
        for number in range(1, count + 1)
    ]


def town():
    """Sixty people a side. The first fifty are the same, some with a typo or a gap in B."""
    a = people(60, 1, "")
    b = [row | {"id": f"b{row['id']}"} for row in a[:50]] + people(10, 2, "new")
    for row in b[::5]:
        row["surname"] = row["surname"][:-1]
    for row, column in zip(b[1::9], ["name", "born", "height", "postcode", "sex"], strict=False):
        row[column] = ""
    return a, b


TRUE_PAIRS = {(str(number), f"b{number}") for number in range(1, 51)}


def changed(rows, **changes):
    """With a function applied to the filled cells of each named column."""
    return [
        row | {name: how(row[name]) if row[name] else None for name, how in changes.items()} for row in rows
    ]


def typed(rows):
    """As a statistical package holds them: every number a float, every date a date."""
    rows = changed(rows, born=date.fromisoformat, area=float, height=float, postcode=float)
    return changed(rows, id=float) if rows[0]["id"].isdigit() else rows


def text(rows, **dialect):
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]), **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def link(a, b, **options):
    a, b = (pa.Table.from_pylist(given) if isinstance(given, list) else given for given in (a, b))
    return fastlink.link(a, b, **{"solver": "exact", "workers": 1} | options)


def pairs(run):
    return set(zip(run.links["id_a"].to_pylist(), run.links["id_b"].to_pylist(), strict=True))


def warned(run, words):
    return [warning for warning in run.summary["warnings"] if words in warning]


def noted(run, words):
    return [note for note in run.summary["notes"] if words in note]
