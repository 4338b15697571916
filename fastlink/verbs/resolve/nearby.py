"""The records of a large source that a few new ones might match. Only these are then compared with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.dataset import gathered
from fastlink.engine.scheduler import Scheduler
from fastlink.engine.stages.read import Streamed
from fastlink.errors import InputError
from fastlink.fields.columns import encode
from fastlink.fields.keys import part_hashes
from fastlink.fields.partition import Profile
from fastlink.fields.profiling import profile_sample
from fastlink.job.checks import Options
from fastlink.job.journal import Journal
from fastlink.job.parse import parse_job
from fastlink.job.settings import Key, Rule
from fastlink.run.register import as_text_records
from fastlink.search.automatic import choose_passes
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array

_KEYS = 40  # each so fine that it brings few strangers, and so many that errors seldom spoil all
_PAIRS_PER_RECORD, _LEAST_PAIRS = 10, 50_000
_SAMPLE = 50_000  # records, on which the keys are chosen


@dataclass(frozen=True)
class _FineKeys:
    profile: Profile
    hashes: dict[Rule, pa.Array]  # that the new records have


def those_of(
    scheduler: Scheduler, file: Streamed, is_chosen: Callable[..., Any], **arguments: Any
) -> Streamed:
    """The records that `is_chosen` marks. It gets a piece of them, and the `arguments`."""
    chosen = scheduler.map("choose", partial(_chosen, is_chosen), file.pieces, **arguments)
    sizes = gathered(scheduler, chosen.part("size"))
    return Streamed(replace(file.source, records=sum(sizes)), list(chosen), sizes, is_lent=True)


def _chosen(is_chosen: Callable[..., Any], records: pa.Table, **arguments: Any) -> Iterator[tuple[str, Any]]:
    chosen = records.filter(is_chosen(records, **arguments))
    yield from (("", chosen), ("size", len(chosen)))


def nearby(
    scheduler: Scheduler, new: Streamed, old: Streamed, side: int, reading: dict[str, Any]
) -> Streamed:
    """Those of `old` that share a fine key with one of `new`. `side` is that of `old` in `reading`."""
    budget, records = max(_PAIRS_PER_RECORD * new.source.records, _LEAST_PAIRS), old.source.records
    if records <= budget:
        return old
    sample = scheduler.map("space", _spaced, old.pieces, old.first_rows, step=records // _SAMPLE + 1)
    options = reading | {"block": "none", "max_pairs": budget}
    keys = scheduler.call(
        "fine-keys", _fine_keys, new=new.pieces, sample=sample, records=records, side=side, options=options
    )
    return those_of(scheduler, old, _have_keys, keys=keys, side=side)


def _spaced(piece: pa.Table, first_row: int, step: int) -> pa.Table:
    return piece.take(np.arange(-first_row % step, len(piece), step))


def _fine_keys(
    new: list[pa.Table], sample: list[pa.Table], records: int, side: int, options: dict[str, Any]
) -> _FineKeys | None:
    """None if no keys would leave out any of the old `records`, which the `sample` stands for."""
    of_new, of_old = (
        as_text_records(pa.concat_tables(new)),
        as_text_records(pa.concat_tables(sample), records),
    )
    partition = profile_sample(
        parse_job(Options(options)), [of_new, of_old] if side else [of_old, of_new], Journal(heard=False)
    )
    try:
        rules = choose_passes(partition, _KEYS)
    except InputError:  # the new records are too thin for any fine key
        return None
    if () in rules:
        return None
    rules = (*rules, *partition.job.rule_passes)
    wanted = {key for rule in rules for key in rule}
    parts = {key: part_hashes(partition.column(key.field), key)[1 - side] for key in wanted}
    hashes = ((rule, _joint(parts, rule)) for rule in rules)
    return _FineKeys(partition.profile, {rule: pa.array(values[values > 0]) for rule, values in hashes})


def _joint(parts: dict[Key, Array], rule: Rule) -> Array:
    """A key's hashes, from those of its parts, which serve all keys; 0 where a part is missing."""
    hashes, known = parts[rule[0]], parts[rule[0]] > 0
    for key in rule[1:]:
        hashes, known = hashes * GOLDEN + parts[key], known & (parts[key] > 0)
    return hashes * known


def _have_keys(piece: pa.Table, keys: _FineKeys | None, side: int) -> Array:
    if keys is None or not len(piece):
        return np.ones(len(piece), np.bool_)
    profile = keys.profile
    records, found = as_text_records(piece), np.zeros(len(piece), np.bool_)
    parts: dict[Key, Array] = {}
    wanted = {key for rule in keys.hashes for key in rule}
    for place in {profile.place(key.field) for key in wanted}:
        field, readings, kind = profile.spellings[place]
        column = encode(
            records, records, replace(field, a=(field.a, field.b)[side]), (readings[side],) * 2, kind
        )
        column = replace(column, respelling=(profile.job.respellings or {}).get(field.name))
        parts |= {key: part_hashes(column, key)[0] for key in wanted if profile.place(key.field) == place}
    for rule, hashes in keys.hashes.items():
        found |= np.asarray(pc.is_in(_joint(parts, rule), hashes))
    return found
