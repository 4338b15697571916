"""The known pairs, read a piece at a time and turned into record numbers."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.pairs import Pairs
from fastlink.fields.text import hashed
from fastlink.job.options import Input
from fastlink.job.settings import TextForm
from fastlink.read.cells import joined
from fastlink.read.partitions import locate
from fastlink.read.source import Source
from fastlink.run.index import Index, distinct, flat, places_in
from fastlink.run.reopen import source_pieces
from fastlink.run.tables import HOUSEHOLDS
from fastlink_kernels.jit import Array

_IDS = ("id_a", "id_b")


def read_truth(given: Input, encoding: str, by_source: bool = False) -> Iterator[pa.Table]:
    """One piece at least, of id_a and id_b: from columns so named, or from a file that has only two.

    The columns id and cluster give records as id_a and id_b, with their `cluster`. Pairs of households keep
    their own headers. `by_source`, a column source makes each id `source:id`.
    """
    return (
        _true_rows(piece, by_source) for piece in source_pieces(locate(given, "truth", TextForm(encoding)))
    )


def _true_rows(source: Source, by_source: bool) -> pa.Table:
    if source.find("id") and source.find("cluster"):
        ids, clusters = (source.column(name) for name in ("id", "cluster"))
        ids = joined(source.column("source"), ":", ids) if by_source and source.find("source") else ids
        return pa.table([ids, ids, clusters], [*_IDS, "cluster"]).filter(pc.not_equal(clusters, ""))
    if all(map(source.find, HOUSEHOLDS)):
        return pa.table(list(map(source.column, HOUSEHOLDS)), HOUSEHOLDS)
    headers = [source.find(name) for name in _IDS]
    if not all(headers):
        if source.table.num_columns != 2:
            raise InputError(
                f"{source.label} must have the columns id_a and id_b, with one true pair in each row."
            )
        headers = source.table.column_names
    return pa.table([source.column(header or "") for header in headers], _IDS)


def true_pairs(truth: Iterable[pa.Table], ids: Sequence[Index], excluded: Sequence[Array] = ()) -> Array:
    """The `numbers` of the distinct pairs, in order. A record of a cluster is paired with the first.

    `ids` has an index for each file, and `excluded` a mask of the records whose pairs do not count.
    """
    numbers, clusters = [], []
    unknown: list[list[tuple[int, str]]] = [[], []]
    for piece in truth:
        pairs = Pairs(ids[0].numbers(piece["id_a"]), ids[-1].numbers(piece["id_b"]))
        kept = np.ones(len(pairs), np.bool_)
        for side, gone in enumerate(excluded):
            known = pairs.of(side) >= 0
            kept[known] &= ~gone[pairs.of(side)[known]]
        for side, name in enumerate(_IDS):
            if len(lacking := piece[name].filter(kept & (pairs.of(side) < 0))):
                unknown[side].append((len(lacking), lacking[0].as_py()))
        numbers.append(pairs[kept].numbers)
        if "cluster" in piece.column_names:
            clusters.append(hashed(flat(piece["cluster"]), 0)[kept])
    for file, lacked in zip("AB" if len(ids) > 1 else "AA", unknown, strict=True):
        if lacked:
            raise InputError(
                f"the truth names {sum(count for count, _ in lacked):,} ids that input {file} does not have, "
                f"such as {lacked[0][1]!r}. Check that id_a and id_b are the right way round, and spelt "
                "as in the inputs."
            )
    if clusters:
        _pair_with_firsts(numbers, clusters)
    return distinct(np.concatenate(numbers))


def _pair_with_firsts(numbers: list[Array], clusters: list[Array]) -> None:
    labels = distinct(np.concatenate(clusters))
    firsts = np.full(len(labels), -1, np.int32)
    for of_piece, hashes in zip(numbers, clusters, strict=True):
        pairs, cluster = as_pairs(of_piece), places_in(labels, hashes)
        met, first = np.unique(cluster, return_index=True)
        firsts[met] = np.where(firsts[met] < 0, pairs.b[first], firsts[met])
        of_piece[:] = Pairs(pairs.a, firsts[cluster]).numbers


def as_pairs(numbers: Array) -> Pairs:
    return Pairs((numbers >> 32).astype(np.int32), numbers.astype(np.int32))
