"""A register's --never rules, on any two of its records, as the comparison of their sources reads them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import Column, encode
from fastlink.fields.pairs import Pairs
from fastlink.fields.partition import Profile
from fastlink.fields.profiling import with_gaps
from fastlink.fields.reading import Reading
from fastlink.fields.rules import NO_RULE, breaks
from fastlink.fields.text import hashed
from fastlink.job.checks import Options
from fastlink.job.parse import job_options, parse_job
from fastlink.job.settings import Field, Job, Never
from fastlink.read.stream import caseless
from fastlink.run.register import as_text_records
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array


def stored_rules(profile: Profile, numbers: Sequence[int]) -> dict[str, Any]:
    """What a register keeps, to apply a comparison's rules to other records. They have these `numbers`."""
    job = profile.job
    if not job.never:
        return {}
    ruled = {profile.spellings[profile.place(rule.field)][0].name for rule in job.never}
    needed = ruled.union(*(placeholder for placeholder in job.placeholders or () if ruled & set(placeholder)))
    spellings = [
        {
            "name": field.name,
            "a": field.a,
            "b": field.b,
            "kind": kind,
            "readings": list(map(_stored, readings)),
        }
        for field, readings, kind in profile.spellings
        if field.name in needed
    ]
    return {"never": job_options(job)["never"], "numbers": numbers[len(job.always) :], "spellings": spellings}


def _stored(reading: Reading) -> dict[str, Any]:
    """Without the values, which the job's own options hold."""
    return {name: value for name, value in asdict(reading).items() if name not in ("codes", "missing")}


@dataclass(frozen=True)
class _Check:
    number: int
    rule: Never
    column: Column


class NeverRules:
    """Of some records, which pairs name by their places in all `tables` together."""

    def __init__(self, comparisons: Sequence[Any], tables: Mapping[str, pa.Table]) -> None:
        """Each of the `comparisons` is its two sources, its job and its `stored_rules`."""
        self._starts, names = np.cumsum([0, *map(len, tables.values())]), list(tables)
        self._checks = {
            (names.index(a), names.index(b)): _checks(options, stored, tables[a], tables[b])
            for (a, b), options, stored in comparisons
            if len(tables[a]) and len(tables[b])
        }
        self.digests = np.repeat(np.arange(len(names), dtype=np.uint64), np.diff(self._starts))
        for sources, checks in self._checks.items():
            for side, check in ((side, check) for side in (0, 1) for check in checks):
                records = self.digests[self._starts[sources[side]] : self._starts[sources[side] + 1]]
                records *= GOLDEN
                records += hashed(check.column.values, 0)[check.column.codes[side]]

    def broken(self, pairs: Pairs) -> Array:
        """For each pair, the number of a rule that it breaks, or NO_RULE."""
        pairs, broken = Pairs(*np.sort([pairs.a, pairs.b], axis=0)), np.full(len(pairs), NO_RULE)
        of_a, of_b = (np.searchsorted(self._starts, records, "right") - 1 for records in (pairs.a, pairs.b))
        for (a, b), checks in self._checks.items():
            rows = np.flatnonzero((of_a == a) & (of_b == b))
            within = Pairs(pairs.a[rows] - self._starts[a], pairs.b[rows] - self._starts[b])
            for check in checks:
                broken[rows[breaks(check.rule, check.column, within)]] = check.number
        return broken


def _checks(options: dict[str, Any], stored: Mapping[str, Any], a: pa.Table, b: pa.Table) -> list[_Check]:
    job = parse_job(Options(options | {"never": stored["never"]}))
    spellings = tuple(_spelling(job, entry) for entry in stored["spellings"])
    names = {field.name for field, *_ in spellings}
    job = replace(
        job, placeholders=tuple(values for values in job.placeholders or () if set(values) <= names)
    )
    places = {(field.a, field.b): place for place, (field, *_) in enumerate(spellings)}
    columns = [encode(as_text_records(a), as_text_records(b), *spelling) for spelling in spellings]
    columns = with_gaps(Profile(job, (len(a), len(b)), spellings, places), columns)[0]
    by_headers = {(caseless(a), caseless(b)): column for (a, b), column in zip(places, columns, strict=True)}
    return [
        _Check(number, rule, by_headers[caseless(rule.field.a), caseless(rule.field.b)])
        for number, rule in zip(stored["numbers"], job.never, strict=True)
    ]


def _spelling(job: Job, entry: Mapping[str, Any]) -> tuple[Field, tuple[Reading, ...], str]:
    declared = {field.name: field for field in job.declared}
    field = declared.get(entry["name"], Field(entry["name"], entry["a"], entry["b"]))
    readings = tuple(
        Reading(
            **stored | {"months": tuple(map(tuple, stored["months"]))}, missing=field.missing, codes=codes
        )
        for stored, codes in zip(entry["readings"], field.codes, strict=True)
    )
    return replace(field, kind=entry["kind"]), readings, entry["kind"]
