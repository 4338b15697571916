"""Three thousand people in households, as rows that a test can give any trouble."""

import random

import pyarrow as pa

import fastlink
from fastlink.verbs.demo.files import make_census


def files(seed=0, **shape):
    """Rows of A and of B, and the ids of the true pairs."""
    census = make_census(**{"areas": 18, "area_size": 170, "overlap": 0.85, "seed": seed} | shape)
    return rows(census.a), rows(census.b), set(zip(*census.truth.to_pydict().values(), strict=True))


def rows(table):
    def born(row):
        parts = [row[f"birth_{part}"] for part in ("year", "month", "day")]
        return "{}-{:02}-{:02}".format(*parts) if all(parts) else None

    kept = ("id", "name", "surname", "sex", "address")
    return [{name: row[name] for name in kept} | {"born": born(row)} for row in table.to_pylist()]


def table(rows):
    names = dict.fromkeys(name for row in rows for name in row)
    return pa.table({name: [row.get(name) for row in rows] for name in names})


def link(a, b, **options):
    return fastlink.link(table(a), table(b), **options)


def pairs(run):
    return set(zip(run.links["id_a"].to_pylist(), run.links["id_b"].to_pylist(), strict=True))


def some(rows, share, seed=0):
    return random.Random(seed).sample(rows, round(share * len(rows)))


def ranges_hold(run, truth):
    real = {"false": len(pairs(run) - truth), "missed": len(truth - pairs(run))}
    ranges = {kind: run.summary[f"{kind}_links_range"] for kind in real}
    return all(ranges[kind][0] <= count <= ranges[kind][1] <= 4 * count + 30 for kind, count in real.items())
