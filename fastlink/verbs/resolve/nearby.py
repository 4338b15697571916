"""The records of a large source that a few new ones might match. Only these are then compared with them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.columns import encode
from fastlink.fields.keys import derive, key_hashes
from fastlink.fields.partition import Profile
from fastlink.fields.profiling import profile_sample
from fastlink.job.checks import Options
from fastlink.job.journal import Journal
from fastlink.job.parse import parse_job
from fastlink.job.settings import Key, Rule
from fastlink.job.threads import parallel_map
from fastlink.read.source import PIECE_ROWS
from fastlink.run.register import as_text_records
from fastlink.search.automatic import choose_passes
from fastlink_kernels.jit import Array

_KEYS = 40  # each so fine that it brings few strangers, and so many that errors seldom spoil all
_PAIRS_PER_RECORD, _LEAST_PAIRS = 10, 50_000
_SAMPLE = 50_000  # records, on which the keys are chosen


def nearby(new: pa.Table, old: pa.Table, side: int, reading: dict[str, Any]) -> pa.Table:
    """Those of `old` that share a fine key with one of `new`. `side` is that of `old` in `reading`."""
    budget = max(_PAIRS_PER_RECORD * len(new), _LEAST_PAIRS)
    if len(old) <= budget:
        return old
    files = [as_text_records(new), as_text_records(old).spaced(_SAMPLE)][:: 2 * side - 1]
    sample = profile_sample(
        parse_job(Options(reading | {"block": "none", "max_pairs": budget})), files, Journal()
    )
    try:
        rules = choose_passes(sample, _KEYS)
    except InputError:  # the new records are too thin for any fine key
        return old
    if () in rules:
        return old
    parts = {key: key_hashes([sample.key_column(key)], 1 - side, len(new)) for rule in rules for key in rule}
    keys = {rule: pa.array(own[own > 0]) for rule in rules if len(own := _joint(parts, rule))}
    pieces = [old.slice(at, PIECE_ROWS) for at in range(0, len(old), PIECE_ROWS)]
    return old.filter(np.concatenate(parallel_map(partial(_have_keys, sample.profile, side, keys), pieces)))


def _joint(parts: dict[Key, Array], rule: Rule) -> Array:
    """A key's hashes, from those of its parts, which serve all keys; 0 where a part is missing."""
    hashes, known = parts[rule[0]], parts[rule[0]] > 0
    for key in rule[1:]:
        hashes, known = hashes * np.uint64(0x9E3779B97F4A7C15) + parts[key], known & (parts[key] > 0)
    return hashes * known


def _have_keys(profile: Profile, side: int, keys: dict[Rule, pa.Array], piece: pa.Table) -> Array:
    records, found = as_text_records(piece), np.zeros(len(piece), np.bool_)
    parts: dict[Key, Array] = {}
    wanted = {key for rule in keys for key in rule}
    for place in {profile.place(key.field) for key in wanted}:
        field, readings, kind = profile.spellings[place]
        column = encode(
            records, records, replace(field, a=(field.a, field.b)[side]), (readings[side],) * 2, kind
        )
        parts |= {
            key: key_hashes([derive(column, key)], 0, len(piece))
            for key in wanted
            if profile.place(key.field) == place
        }
    for rule, hashes in keys.items():
        found |= np.asarray(pc.is_in(_joint(parts, rule), hashes))
    return found
