"""The one way for records into other partitions: each home deals them into pieces, which are then joined."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.engine.dataset import Dataset, Setting
from fastlink.engine.scheduler import Stage, Stored
from fastlink.fields.columns import Column, vocabulary
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Partition, Profile
from fastlink.fields.records import Records
from fastlink_kernels.dealing import recode_groups
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array

NOWHERE = -1  # the destination of a record that is left out
_REPEATING = 0.75  # values for each record, below which it pays to drop the repeats before they are sorted


@dataclass(frozen=True)
class Route:
    """Where a home's records go, and what they take along."""

    free: Sides  # which are still to be linked
    destinations: Sides | None  # None if the only home's records all stay, with what was derived from them
    best: Sides | None = None  # their best scores so far


@dataclass(frozen=True)
class Piece:
    """A's records and then B's. Every partition sends one to every other, so it has few arrays."""

    numbers: Array
    ids: pa.Array
    keys: Array
    free: Sides
    best: Sides | None
    codes: Array  # [column, record]
    values: pa.Array  # each column's in turn, and only those that these records hold
    sizes: list[int]  # of each column's values


def shuffle(
    dataset: Dataset,
    count: int,
    router: Callable[..., Route],
    by_home: Sequence[Sequence[Any]],
    arguments: dict[str, Any],
    with_ids: bool = True,
) -> tuple[Stage[Partition], Sequence[Stored[Any]]]:
    """`count` new partitions, each with a part "best"; and the pieces, to discard once those are made.

    The `router` gets a home's records, the setting, that home's items of `by_home`, and the `arguments`.
    """
    scheduler, shared = dataset.scheduler, {"setting": dataset.stored_setting, **arguments}
    if len(dataset.homes) == count == 1:
        return scheduler.map("join", partial(_stay, router), dataset.homes, *by_home, **shared).part(""), ()
    pieces = scheduler.map(
        "split", partial(_split, router, count, with_ids), dataset.homes, *by_home, **shared
    )
    joined = scheduler.map("join", _joined, pieces.dealt(count), setting=dataset.stored_setting)
    return joined.part(""), pieces


def _split(
    router: Callable[..., Route],
    pieces: int,
    with_ids: bool,
    records: Records,
    *known: Any,
    setting: Setting,
    **arguments: Any,
) -> Iterator[tuple[int, Piece]]:
    yield from enumerate(deal(records, router(records, setting, *known, **arguments), pieces, with_ids))


def _stay(
    router: Callable[..., Route], records: Records, *known: Any, setting: Setting, **arguments: Any
) -> Iterator[tuple[str, Any]]:
    route = router(records, setting, *known, **arguments)
    if route.destinations is None:
        yield from _partition(records, route, setting)
    else:
        yield from _joined(list(deal(records, route, 1, with_ids=True)), setting)


def _joined(pieces: list[Piece], setting: Setting) -> Iterator[tuple[str, Any]]:
    yield from _partition(*join(pieces, setting.profile), setting)


def _partition(records: Records, route: Route, setting: Setting) -> Iterator[tuple[str, Any]]:
    yield "", Partition.of(setting.profile, records, route.free, setting.forbidden, setting.required)
    yield "best", route.best


def deal(records: Records, route: Route, count: int, with_ids: bool) -> Iterator[Piece]:
    """A piece for each of `count` destinations."""
    assert route.destinations
    free, destinations, best = route.free, route.destinations, route.best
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
    for k, run in enumerate(map(slice, starts[:-1], starts[1:])):
        a, b = np.split(places[run], [np.searchsorted(places[run], records.sizes[0])])
        b = a if files == 1 else b - records.sizes[0]
        yield Piece(
            numbers[run],
            ids[run],
            keys[run],
            (free[0][a], free[1][b]),
            best and (best[0][a], best[1][b]),
            codes[:, run],
            values[firsts[k] : firsts[k + 1]],
            sizes[k].tolist(),
        )


def join(pieces: Sequence[Piece], profile: Profile) -> tuple[Records, Route]:
    """The records of these pieces, and what they took along."""
    relation, records = profile.job.relation, sum(len(piece.numbers) for piece in pieces)
    spans = [(slice(len(piece.free[0])), slice(len(piece.free[0]), None)) for piece in pieces]
    firsts = [np.cumsum([0, *piece.sizes]).tolist() for piece in pieces]

    def by_side(parts: Sequence[Any], concatenate: Any = np.concatenate) -> Any:
        return relation.sides(
            lambda side: concatenate([part[span[side]] for part, span in zip(parts, spans, strict=True)])
        )

    def column(place: int) -> Column:
        held = [
            piece.values[starts[place] : starts[place + 1]]
            for piece, starts in zip(pieces, firsts, strict=True)
        ]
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
    bests = [piece.best for piece in pieces if piece.best]
    return joined, Route(
        _end_to_end([piece.free for piece in pieces]), None, _end_to_end(bests) if bests else None
    )


def _end_to_end(parts: Sequence[Sides]) -> Sides:
    return np.concatenate([a for a, _ in parts]), np.concatenate([b for _, b in parts])


def _merged(strings: pa.Array, records: int) -> tuple[pa.Array, Array]:
    """The same as `vocabulary`, and quicker where the pieces hold mostly the same values."""
    if len(strings) > _REPEATING * records:
        return vocabulary(strings)
    distinct = strings.dictionary_encode()
    values, codes = vocabulary(distinct.dictionary)
    return values, codes[distinct.indices.to_numpy()]
