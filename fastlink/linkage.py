"""A job with its records in memory and its fields encoded: the whole of a small job, or one shard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from fastlink.blocking.automatic import Files, choose_passes, default_budget
from fastlink.blocking.copies import later_copies
from fastlink.blocking.pairs import NO_PAIRS, Pairs
from fastlink.blocking.passes import Pass, derive, make_pass
from fastlink.fields.choose import choose_fields, find_composites
from fastlink.fields.columns import Column, encode
from fastlink.fields.kinds import detect_kind
from fastlink.fields.review import describe_unused, review_columns
from fastlink.fields.text import hashed
from fastlink.job.settings import Field, Job, Key, Rule
from fastlink.journal import Journal
from fastlink.read.records import Records, id_field
from fastlink.read.source import Source
from fastlink.scheduler import Scheduler
from fastlink_kernels.jit import Array

Headers = tuple[str, str]


@dataclass(frozen=True)
class Linkage:
    job: Job
    records: tuple[Records, Records]
    compared: tuple[Column, ...]
    encoded: dict[Headers, Column]  # the compared fields and those of the block keys
    free: tuple[Array, Array] | None = None  # which records are still to be linked, if not all
    forbidden: Pairs = NO_PAIRS  # by a clerk
    required: Pairs = NO_PAIRS  # within one file; between two, a clerk's links need no comparing
    shards: int = 1  # how many times closer together placement put this shard's candidates than chance would

    @property
    def within(self) -> bool:
        """Whether both sides are the same records."""
        return self.job.within

    @cached_property
    def keys(self) -> tuple[Array, Array]:
        """A hash of each record's id and the seed: the source of every sample and tie-break."""
        a = hashed(self.records[0].ids, 2 * self.job.seed)
        return a, a if self.within else hashed(self.records[1].ids, 2 * self.job.seed + 1)

    @cached_property
    def filled(self) -> tuple[Array, Array]:
        """Which records have a value in some compared field."""
        a, b = (np.any([column.codes[side] for column in self.compared], axis=0) for side in (0, 1))
        return a, b

    @cached_property
    def _open(self) -> tuple[Array, Array]:
        if self.free is None:
            return self.filled
        return self.filled[0] & self.free[0], self.filled[1] & self.free[1]

    @cached_property
    def copy_of(self) -> Array:
        """Within one file: the record that each follows without being compared, or -1."""
        eligible = self._open[0].copy()
        for ruled in (self.forbidden, self.required):
            eligible[ruled.a] = eligible[ruled.b] = False
        return later_copies(self.encoded.values(), eligible)

    @cached_property
    def present(self) -> tuple[Array, Array]:
        """Which records are compared."""
        if not self.within:
            return self._open
        compared = self._open[0] & (self.copy_of < 0)
        return compared, compared

    @cached_property
    def kinds(self) -> list[str]:
        return [detect_kind(column) for column in self.compared]

    @cached_property
    def files(self) -> Files:
        a, b = (own.source.records for own in self.records)
        budget = self.job.max_pairs or default_budget(a + b) // (1 + self.within)
        return Files(self.compared, self.keys, self.present, (a, b), budget, self.within)

    def column(self, field: Field) -> Column:
        return self.encoded[headers(field, self.records[0].source, self.records[1].source)]

    def key_column(self, key: Key) -> Column:
        return derive(self.column(key.field), key)

    def blocked(self, rule: Rule) -> Pass:
        return make_pass(rule, [self.key_column(key) for key in rule], self.present, self.within)

    def allows(self, pairs: Pairs) -> Array | slice:
        """An index of the pairs that no clerk ruled out."""
        return pairs.places_among(self.forbidden) < 0 if len(self.forbidden) else slice(None)


def headers(field: Field, a: Source, b: Source) -> Headers:
    return a.find(field.a) or field.a, b.find(field.b) or field.b


def needed_fields(job: Job, a: Source, b: Source) -> tuple[list[Field], dict[Headers, Field]]:
    """The fields to compare, and those together with the fields of the block keys."""
    fields = choose_fields(job, a, b, id_field(job.id, a, b))
    keyed = [key.field for rule in job.block or () for key in rule]
    return fields, {headers(field, a, b): field for field in (*keyed, *fields)}


def examine(job: Job, records: tuple[Records, Records], scheduler: Scheduler, journal: Journal) -> Linkage:
    """Settle what the job left open: how the values are spelt, the fields, their kinds and the passes."""
    sources = records[0].source, records[1].source
    with journal.stage("fields"):
        fields, needed = needed_fields(job, *sources)
        columns = scheduler.map(partial(_encode, job, records), list(needed.values()))
        linkage = Linkage(job, records, (), dict(zip(needed, columns, strict=True)))
        describe_unused(sources[: len(job.files)], id_field(job.id, *sources), columns, journal)
        review_columns(columns, job, journal)
        composites = {} if job.on else find_composites(list(map(linkage.column, fields)))
        for whole, parts in composites.items():
            journal.say(
                f"{whole} repeats {' and '.join(parts)}, and is left out. To compare it, name it in --on."
            )
        fields = [field for field in fields if field.name not in composites]
        linkage = replace(linkage, compared=_telling(linkage, fields))
        kinds = (
            linkage.kinds if job.method == "fieldwise" else [column.field.kind for column in linkage.compared]
        )
        on = tuple(
            replace(column.field, kind=kind) for column, kind in zip(linkage.compared, kinds, strict=True)
        )
        if job.method == "fieldwise":
            journal.say("comparing " + ", ".join(f"{field.name}:{field.kind}" for field in on))
    with journal.stage("blocking"):
        rules = job.block or choose_passes(linkage.files, lambda rule: linkage.blocked(rule).pairs)
    return replace(linkage, job=replace(job, on=on, ignore=(), block=rules, chosen=job.block is None))


def _encode(job: Job, records: tuple[Records, Records], field: Field) -> Column:
    column = encode(*records, field)
    if job.method != "fieldwise" or field.kind or detect_kind(column) != "identifier":
        return column
    # The kind decides whether leading zeros count, so it is read as a replay, which states it, will read it.
    banded = any(
        key.transform == "band" and key.field.a == field.a for rule in job.block or () for key in rule
    )
    return encode(*records, replace(field, kind="number" if banded else "identifier"))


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
