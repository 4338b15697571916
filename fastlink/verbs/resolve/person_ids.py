"""Each cluster's id: that of an earlier person if it is their heir, or one that was never issued."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.scheduler import Loaders
from fastlink.fields.pairs import Pairs
from fastlink.read.cells import TEXT, joined
from fastlink.run.tables import labels
from fastlink.verbs.resolve.earlier import SERIAL
from fastlink.verbs.resolve.holdings import Standing
from fastlink_kernels.jit import Array

REASONS = ("withdrawn", "merged", "split", "replaced", "moved")
_WITHDRAWN, _MERGED, _SPLIT, _REPLACED, _MOVED = range(len(REASONS))
_NO_HEIR = -1
_LAST = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Issued:
    """For each record of one range."""

    serials: Array
    reasons: Array  # why that is another than before, if it is


def clusters_of(members: Loaders[Pairs], records: int) -> Array:
    """For each record, the first of its cluster. `members` pairs those that are not the first with it."""
    clusters = np.arange(records, dtype=np.int32)
    for load in members:
        pairs = load()
        clusters[pairs.a] = pairs.b
    return clusters


def issue_ids(
    members: Loaders[Pairs], standings: Loaders[Standing], starts: Array, issued: int
) -> Iterator[tuple[object, Any]]:
    """What is Issued in each range, and as the part "new" the count of new ids.

    Unchanged records have the first claim to an id, and strangers have none. Ids count up, so the lower is
    the older. New ones follow a hash, so their order tells nothing.
    """
    clusters, ranges = clusters_of(members, starts[-1]), [slice(*bounds) for bounds in pairwise(starts)]
    claims, is_unchanged = np.zeros(len(clusters), np.int32), np.zeros(len(clusters), np.bool_)
    for records, load in zip(ranges, standings, strict=True):
        standing = load()
        claims[records] = np.where(standing.is_stranger, 0, standing.serials)
        is_unchanged[records] = ~standing.is_changed
    heirs, is_firm = _heirs(claims, clusters, is_unchanged, issued)
    serials = _inherited(heirs, is_firm, len(clusters))

    is_new = (serials == 0) & (clusters == np.arange(len(clusters), dtype=np.int32))
    hashes = np.concatenate(
        [load().hashes[is_new[records]] for records, load in zip(ranges, standings, strict=True)]
    )
    serials[np.flatnonzero(is_new)[np.argsort(hashes, kind="stable")]] = issued + 1 + np.arange(len(hashes))
    yield "new", len(hashes)

    for number, (records, load) in enumerate(zip(ranges, standings, strict=True)):
        standing, now = load(), serials[clusters[records]]
        causes = {
            _MERGED: heirs[standing.serials] == clusters[records],
            _REPLACED: standing.is_stranger & (now > issued),
            _SPLIT: now > issued,
        }
        yield number, Issued(now, np.select(list(causes.values()), list(causes), _MOVED).astype(np.uint8))


def _heirs(claims: Array, clusters: Array, is_unchanged: Array, issued: int) -> tuple[Array, Array]:
    """[serial] twice: the cluster that inherits it, if any; and whether by an unchanged record.

    That is the one with most of the person's unchanged records, then with most of all, and then the first.
    """
    heirs, is_firm = np.full(issued + 1, _NO_HEIR, np.int32), np.zeros(issued + 1, np.bool_)
    heirs[claims], is_firm[claims[is_unchanged]] = clusters, True  # which is right unless the person is split
    is_split = np.zeros(issued + 1, np.bool_)
    is_split[claims[heirs[claims] != clusters]] = True
    heirs[0], is_split[0] = _NO_HEIR, False  # 0 claims nothing

    records = np.flatnonzero(is_split[claims])
    keys = claims[records].astype(np.int64) << 32 | clusters[records]
    parts, part, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    order = np.lexsort((-sizes, -np.bincount(part, is_unchanged[records], len(parts)), parts >> 32))
    serials, of_parts = np.divmod(parts[order], 1 << 32)
    is_best = np.diff(serials, prepend=-1) != 0
    heirs[serials[is_best]] = of_parts[is_best]
    return heirs, is_firm


def _inherited(heirs: Array, is_firm: Array, records: int) -> Array:
    """[cluster]: the oldest id that it inherits by an unchanged record, or else by any; 0 if none."""
    serials = np.flatnonzero(heirs != _NO_HEIR)
    ranks = np.full(records, _LAST)
    np.minimum.at(ranks, heirs[serials], np.where(is_firm[serials], serials, serials + len(heirs)))
    ranks[ranks == _LAST] = 0
    ranks %= len(heirs)
    return ranks.astype(np.int32)


def people_tables(
    source: str, index: pa.Table, standing: Standing, issued: Issued, withdrawn: pa.Table
) -> Iterator[tuple[str, Any]]:
    """One range's rows of `people` and of `changes`, and the count of each reason."""

    def named(ids: pa.ChunkedArray) -> pa.Table:
        return pa.table({"source": pa.repeat(pa.scalar(source, TEXT), len(ids)), "id": ids})

    yield "people", named(index["id"]).append_column("person", _spelt(issued.serials))
    rows = np.flatnonzero((standing.serials > 0) & (standing.serials != issued.serials))
    ids = pa.chunked_array([*index["id"].take(rows).chunks, *withdrawn["id"].chunks], TEXT)
    was = np.append(standing.serials[rows], withdrawn[SERIAL].to_numpy())
    now = pa.concat_arrays([_spelt(issued.serials[rows]), pa.nulls(len(withdrawn), TEXT)])
    reasons = np.append(issued.reasons[rows], np.full(len(withdrawn), _WITHDRAWN))
    changes = named(ids).append_column("was", _spelt(was)).append_column("person", now)
    yield "changes", changes.append_column("reason", labels(REASONS, reasons)).sort_by("id")
    yield "reasons", np.bincount(reasons, minlength=len(REASONS))


def _spelt(serials: Array) -> pa.Array:
    """The letter keeps a spreadsheet from taking it for a number."""
    return joined("P", pc.utf8_lpad(pa.array(serials).cast(TEXT), 9, "0"))
