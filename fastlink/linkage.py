"""A job with its inputs read and its fields encoded: where every verb on two files starts."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastlink.blocking.automatic import default_budget
from fastlink.blocking.keys import derive
from fastlink.blocking.passes import Pass, make_pass
from fastlink.fields.choose import choose_fields
from fastlink.fields.columns import Column, encode
from fastlink.fields.kinds import detect_kind
from fastlink.fields.review import describe_sources, describe_unused, review_columns
from fastlink.fields.text import hashed
from fastlink.job.settings import Field, Job, Key, Rule
from fastlink.journal import Journal
from fastlink.read.records import Records, id_field, identify
from fastlink.read.source import Input, read_source
from fastlink_kernels.jit import Array

Columns = tuple[str | None, str | None]


@dataclass(frozen=True)
class Linkage:
    job: Job
    records: tuple[Records, Records]
    compared: tuple[Column, ...]
    encoded: dict[Columns, Column]  # the compared fields and those of the block keys, by their headers

    @cached_property
    def keys(self) -> tuple[Array, Array]:
        """A hash of each record's id and the seed: the source of every sample and tie-break."""
        a, b = (hashed(records.ids, 2 * self.job.seed + side) for side, records in enumerate(self.records))
        return a, b

    @cached_property
    def filled(self) -> tuple[Array, Array]:
        """Which records have a value in some compared field."""
        a, b = (np.any([column.codes[side] for column in self.compared], axis=0) for side in (0, 1))
        return a, b

    @cached_property
    def kinds(self) -> list[str]:
        return [detect_kind(column) for column in self.compared]

    @property
    def resolved_job(self) -> Job:
        """The job with its fields and their kinds spelt out."""
        fields = [column.field for column in self.compared]
        if self.job.method == "fieldwise":
            fields = [replace(field, kind=kind) for field, kind in zip(fields, self.kinds, strict=True)]
        return replace(self.job, on=tuple(fields), ignore=())

    @property
    def budget(self) -> int:
        """The most pairs that automatic passes may compare."""
        return self.job.max_pairs or default_budget(*map(len, self.records))

    def column(self, field: Field) -> Column:
        return self.encoded[_headers(field, self.records)]

    def key_column(self, key: Key) -> Column:
        return derive(self.column(key.field), key)

    def blocked(self, rule: Rule, present: tuple[Array, Array] | None = None) -> Pass:
        return make_pass(rule, [self.key_column(key) for key in rule], present or self.filled)


def _headers(field: Field, records: Sequence[Records]) -> Columns:
    return records[0].source.find(field.a) or field.a, records[1].source.find(field.b) or field.b


def prepare(job: Job, a: Input, b: Input, journal: Journal, threads: int) -> Linkage:
    with ThreadPoolExecutor(threads) as pool:
        with journal.stage("read"):
            source_a, source_b = pool.map(read_source, (a, b), "AB", job.encoding)
            describe_sources((source_a, source_b), journal)
            id_columns = id_field(job.id, source_a, source_b)
            records_a, records_b = records = tuple(pool.map(identify, (source_a, source_b), id_columns))
        with journal.stage("fields"):
            fields = choose_fields(job, source_a, source_b, id_columns)
            keyed = [key.field for rule in job.block or () for key in rule]
            needed = {_headers(field, records): field for field in (*keyed, *fields)}
            columns = pool.map(lambda field: encode(field, records_a, records_b), needed.values())
            linkage = Linkage(job, (records_a, records_b), (), dict(zip(needed, columns, strict=True)))
            describe_unused((source_a, source_b), id_columns, list(linkage.encoded.values()), journal)
            review_columns(list(linkage.encoded.values()), journal)
            return replace(linkage, compared=_telling(linkage, fields))


def _telling(linkage: Linkage, fields: Sequence[Field]) -> tuple[Column, ...]:
    """The fields that can tell two compared pairs apart; all of them, if none can."""
    columns = [linkage.column(field) for field in fields]
    whole_keys = [
        {id(linkage.column(key.field)) for key in rule if key.transform is None}
        for rule in linkage.job.block or [()]
    ]
    telling = [
        column
        for column in columns
        if len(column.values) > 2
        and column.counts[:, 1:].any(axis=1).all()
        and not all(id(column) in keys for keys in whole_keys)
    ]
    return tuple(telling or columns)
