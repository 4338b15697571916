"""A register's run folder: the catalogue that an update starts from, and all of it for a review."""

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
VERDICT_COLUMNS = ["id_a", "id_b", "match", "remark"]
_NO_VERDICTS = pa.schema(zip(VERDICT_COLUMNS, (TEXT, TEXT, pa.bool_(), TEXT), strict=True)).empty_table()

Sources = tuple[str, str]  # the names of the two that are compared, in order


def as_text_records(records: pa.Table, of_total: int | None = None) -> TextRecords:
    """A source's records, or a sample `of_total` so many, as if they had just been read."""
    source = Source("a source", records, records.column_names, of_total or len(records), None, "")
    return TextRecords(source, records["id"].combine_chunks(), np.arange(len(records)))


@dataclass(frozen=True)
class Comparison:
    """What `link` learned between two sources, or `dedupe` within one."""

    job: dict[str, Any]  # the options that say how the fields are read; they hold values
    model: dict[str, Any]
    tally: dict[str, float]  # links, the upper ends of their ranges of errors, and matches lost to blocking
    warnings: list[str]
    never: dict[str, Any] = field(default_factory=dict)  # how its --never rules read the records


@dataclass(frozen=True)
class Catalogue:
    """Whatever of a register does not grow with its records."""

    distinct: tuple[str, ...] = ()  # the sources that hold nobody twice
    comparisons: dict[Sources, Comparison] = field(default_factory=dict)
    verdicts: pa.Table = field(default_factory=lambda: _NO_VERDICTS)
    ids_issued: int = 0

    @classmethod
    def of(cls, run: Run) -> "Catalogue":
        summary = run.summary
        if summary["verb"] != "resolve":
            raise InputError(f"a register is a run of `resolve`, and this is one of `{summary['verb']}`.")
        if summary["register_version"] > REGISTER_FORMAT:
            raise InputError("this register was written by a later fastlink. Upgrade to read it.")
        jobs = run._table("comparisons").to_pylist()
        if len(jobs) != len(run.model.get("comparisons", ())):
            raise damaged(run._files["comparisons"].path, "it and model.json list different comparisons")
        comparisons = {
            (entry["a"], entry["b"]): Comparison(
                json.loads(row["job"]),
                entry["model"],
                entry["tally"],
                entry["warnings"],
                json.loads(row.get("never", "{}")),
            )
            for entry, row in zip(run.model["comparisons"], jobs, strict=True)
        }
        distinct = tuple(name for name, source in summary["sources"].items() if source["distinct"])
        return cls(distinct, comparisons, run._table("verdicts"), summary["ids_issued"])

    def tables(self) -> dict[str, pa.Table]:
        rows = [
            {"a": a, "b": b, "job": json.dumps(found.job), "never": json.dumps(found.never)}
            for (a, b), found in self.comparisons.items()
        ]
        listed = pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(("a", "b", "job", "never"), TEXT)))
        return {"verdicts": self.verdicts, "comparisons": listed}

    def model(self) -> dict[str, Any]:
        comparisons = [
            {"a": a, "b": b, "model": found.model, "tally": found.tally, "warnings": found.warnings}
            for (a, b), found in self.comparisons.items()
        ]
        return {"method": "fieldwise", "comparisons": comparisons}


@dataclass(frozen=True)
class Register:
    """All of it in memory. A record is named `source:id`, and numbered in the order of both."""

    catalogue: Catalogue
    sources: dict[str, pa.Table]  # by name; text, in the order of `id`
    pairs: dict[
        Sources, pa.Table
    ]  # id_a, id_b, probability, weight, linked, and each field's part of the weight
    people: pa.Table

    @classmethod
    def of(cls, run: Run) -> "Register":
        catalogue = Catalogue.of(run)
        sources = {name: run._table(f"records_{at}") for at, name in enumerate(run.summary["sources"], 1)}
        pairs = {names: run._table(f"pairs_{at}") for at, names in enumerate(catalogue.comparisons, 1)}
        return cls(catalogue, sources, pairs, run.people)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *map(len, self.sources.values())])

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
            is_of_source = np.asarray(pc.starts_with(names, f"{source}:"))
            numbers[is_of_source] = self.numbers_in(
                source, pc.utf8_slice_codeunits(names.filter(is_of_source), len(source) + 1)
            )
        return numbers

    def names(self, numbers: Array) -> pa.ChunkedArray:
        records = self.people.take(numbers)
        return joined(records["source"], ":", records["id"])
