"""Records on their way between partitions: how they are dealt into pieces, and joined again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import Column, vocabulary
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Profile
from fastlink.fields.records import Records
from fastlink_kernels.dealing import recode_groups
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array

_REPEATING = 0.75  # values for each record, below which it pays to drop the repeats before they are sorted


@dataclass(frozen=True)
class Piece:
    """A's records and then B's. Every partition sends one to every other, so it has few arrays."""

    numbers: Array
    ids: pa.Array
    keys: Array
    free: Sides  # which are still to be linked
    codes: Array  # [column, record]
    values: pa.Array  # each column's in turn, and only those that these records hold
    sizes: list[int]  # of each column's values


def deal(records: Records, free: Sides, destinations: Sides, count: int, with_ids: bool) -> Iterator[Piece]:
    """A piece for each of `count` destinations. A record whose destination is -1 is left out."""
    files, columns = len(records.relation.files), records.columns
    order, starts = group_by(np.concatenate(destinations[:files]), count)
    places = order.astype(np.intp)

    def dealt(by_record: Sides) -> Array:
        return np.concatenate(by_record[:files]).take(places)

    numbers, keys = dealt(records.numbers), dealt(records.keys)
    ids = pa.concat_arrays(list(records.ids[:files])).take(order) if with_ids else pa.nulls(len(order))
    codes = np.array([dealt(column.codes) for column in columns], np.uint32)
    kept, sizes = recode_groups(codes, starts, np.array([len(column.values) for column in columns]))
    values = pa.concat_arrays([column.values for column in columns]).take(kept)
    firsts = np.append(0, sizes.sum(axis=1).cumsum())
    for k, own in enumerate(map(slice, starts[:-1], starts[1:])):
        a, b = np.split(places[own], [np.searchsorted(places[own], records.sizes[0])])
        yield Piece(
            numbers[own],
            ids[own],
            keys[own],
            (free[0][a], free[1][a if files == 1 else b - records.sizes[0]]),
            codes[:, own],
            values[firsts[k] : firsts[k + 1]],
            sizes[k].tolist(),
        )


def join(pieces: Sequence[Piece], profile: Profile) -> tuple[Records, Sides]:
    """The records of these pieces, and which of them are still to be linked."""
    relation, records = profile.job.relation, sum(len(piece.numbers) for piece in pieces)
    spans = [(slice(len(piece.free[0])), slice(len(piece.free[0]), None)) for piece in pieces]
    firsts = [np.cumsum([0, *piece.sizes]).tolist() for piece in pieces]

    def by_side(parts: Sequence[Any], concatenate: Any = np.concatenate) -> Any:
        return relation.sides(
            lambda side: concatenate([part[own[side]] for part, own in zip(parts, spans, strict=True)])
        )

    def column(place: int) -> Column:
        held = [piece.values[own[place] : own[place + 1]] for piece, own in zip(pieces, firsts, strict=True)]
        values, codes = _merged(pa.concat_arrays(held), records)
        runs = pairwise(np.cumsum([0, *map(len, held)]))
        recoded = [
            codes[slice(*run)].take(piece.codes[place]) for piece, run in zip(pieces, runs, strict=True)
        ]
        field, readings, kind = profile.spellings[place]
        return Column(field, readings[0].result, values, by_side(recoded), kind)

    joined = Records(
        relation,
        by_side([piece.numbers for piece in pieces]),
        by_side([piece.ids for piece in pieces], pa.concat_arrays),
        by_side([piece.keys for piece in pieces]),
        tuple(map(column, range(len(profile.spellings)))),
    )
    a, b = (np.concatenate([piece.free[side] for piece in pieces]) for side in (0, 1))
    return joined, (a, b)


def _merged(strings: pa.Array, records: int) -> tuple[pa.Array, Array]:
    """The same as `vocabulary`, and quicker where the pieces hold mostly the same values."""
    if len(strings) > _REPEATING * records:
        return vocabulary(strings)
    distinct = strings.dictionary_encode()
    values, codes = vocabulary(distinct.dictionary)
    return values, codes[distinct.indices.to_numpy()]
