"""A register: all that `resolve` needs to go on, as a value and as the tables of its run folder."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.read.cells import TEXT, joined
from fastlink.read.records import TextRecords
from fastlink.read.source import Source
from fastlink.run.finished import Run
from fastlink.run.stored_tables import damaged
from fastlink_kernels.jit import Array

REGISTER_FORMAT = 2
NO_PEOPLE = pa.table({name: pa.array([], TEXT) for name in ("source", "id", "person")})
NO_VERDICTS = pa.table(
    {"id_a": pa.array([], TEXT), "id_b": pa.array([], TEXT), "match": pa.array([], pa.bool_())}
)


def as_text_records(records: pa.Table) -> TextRecords:
    """A source's records, or some of them, as if they had just been read."""
    source = Source("a source", records, records.column_names, len(records), None, "")
    return TextRecords(source, records["id"].combine_chunks(), np.arange(len(records)))


@dataclass(frozen=True)
class Comparison:
    """What `link` found between two sources, or `dedupe` within one."""

    pairs: pa.Table  # id_a, id_b, probability, weight, linked, and each field's part of the weight
    job: dict[str, Any]  # the options that say how the fields are read; they hold values
    model: dict[str, Any]
    tally: dict[str, float]  # links, the upper ends of their ranges of errors, and matches lost to blocking
    warnings: list[str]


@dataclass(frozen=True)
class Register:
    """Across sources a record is named `source:id`, and numbered in the order of both."""

    sources: dict[str, pa.Table] = field(default_factory=dict)  # by name; text, in the order of `id`
    distinct: tuple[str, ...] = ()  # the sources that hold nobody twice
    comparisons: dict[tuple[str, str], Comparison] = field(default_factory=dict)
    verdicts: pa.Table = field(default_factory=lambda: NO_VERDICTS)
    people: pa.Table = field(default_factory=lambda: NO_PEOPLE)
    ids_issued: int = 0

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *map(len, self.sources.values())])

    @cached_property
    def records(self) -> pa.Table:
        """The `source` and `id` of all."""
        parts = (
            pa.table({"source": pa.repeat(pa.scalar(name, TEXT), len(own)), "id": own["id"]})
            for name, own in self.sources.items()
        )
        return pa.concat_tables([NO_PEOPLE.select([0, 1]), *parts]).combine_chunks()

    def source_of(self, numbers: Array) -> Array:
        return np.searchsorted(self.starts, numbers, "right") - 1

    def numbers_in(self, source: str, ids: pa.Array | pa.ChunkedArray) -> Array:
        """-1 for an id that it does not have."""
        known, start = self.sources[source]["id"], self.starts[list(self.sources).index(source)]
        if len(ids) < len(known) / 2:  # the smaller of the two is hashed
            rows = np.flatnonzero(pc.is_in(known, ids.unique()))
        else:
            rows = np.arange(len(known))
        places = np.asarray(pc.index_in(ids, known.take(rows).combine_chunks()).fill_null(-1))
        return np.append(rows + start, -1)[places]

    def numbers(self, names: pa.Array | pa.ChunkedArray) -> Array:
        """Likewise, for the names of records of any source."""
        numbers = np.full(len(names), -1)
        for source in self.sources if len(names) else ():
            own = np.asarray(pc.starts_with(names, f"{source}:"))
            numbers[own] = self.numbers_in(
                source, pc.utf8_slice_codeunits(names.filter(own), len(source) + 1)
            )
        return numbers

    def names(self, numbers: Array) -> pa.ChunkedArray:
        records = self.records.take(numbers)
        return joined(records["source"], ":", records["id"])

    def tables(self) -> dict[str, pa.Table]:
        """Those of sources and of comparisons go by their places, since a source's name may suit no file."""
        comparisons = [[*key, json.dumps(own.job)] for key, own in self.comparisons.items()]
        listed = {
            name: pa.array([row[at] for row in comparisons], TEXT)
            for at, name in enumerate(("a", "b", "job"))
        }
        return {
            "people": self.people,
            "verdicts": self.verdicts,
            "comparisons": pa.table(listed),
            **{f"records_{at}": own for at, own in enumerate(self.sources.values(), 1)},
            **{f"pairs_{at}": own.pairs for at, own in enumerate(self.comparisons.values(), 1)},
        }

    def figures(self) -> dict[str, Any]:
        return {
            "register_version": REGISTER_FORMAT,
            "ids_issued": self.ids_issued,
            "sources": {
                name: {"records": len(own), "distinct": name in self.distinct}
                for name, own in self.sources.items()
            },
        }

    def model(self) -> dict[str, Any]:
        comparisons = [
            {"a": a, "b": b, "model": own.model, "tally": own.tally, "warnings": own.warnings}
            for (a, b), own in self.comparisons.items()
        ]
        return {"method": "fieldwise", "comparisons": comparisons}

    @classmethod
    def of(cls, run: Run) -> "Register":
        summary = run.summary
        if summary["verb"] != "resolve":
            raise InputError(f"a register is a run of `resolve`, and this is one of `{summary['verb']}`.")
        if summary["register_version"] > REGISTER_FORMAT:
            raise InputError("this register was written by a later fastlink. Upgrade to read it.")
        jobs = run._table("comparisons")["job"].to_pylist()
        if len(jobs) != len(run.model.get("comparisons", ())):
            raise damaged(run._files["comparisons"].path, "it and model.json list different comparisons")
        return cls(
            {name: run._table(f"records_{at}") for at, name in enumerate(summary["sources"], 1)},
            tuple(name for name, own in summary["sources"].items() if own["distinct"]),
            {
                (own["a"], own["b"]): Comparison(
                    run._table(f"pairs_{at}"), json.loads(job), own["model"], own["tally"], own["warnings"]
                )
                for at, (own, job) in enumerate(zip(run.model["comparisons"], jobs, strict=True), 1)
            },
            run._table("verdicts"),
            run.people,
            summary["ids_issued"],
        )
