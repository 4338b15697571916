"""What people have settled before the run, by number: who is out of scope, and verdicts on pairs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.dataset import Dataset, News, raise_fates
from fastlink.engine.scheduler import Stage
from fastlink.errors import InputError
from fastlink.fields.pairs import Pairs, Sides
from fastlink.fields.records import Records
from fastlink.read.verdicts import Lists
from fastlink.run.tables import Fate, clerks_links
from fastlink_kernels.graph import first_connected
from fastlink_kernels.jit import Array


def apply_verdicts(lists: Lists, dataset: Dataset) -> tuple[Dataset, Stage[Sides], pa.Table]:
    """The dataset with the clerks' pairs, each record's fate so far, and the links that need no comparing."""
    verdicts, relation = lists.verdicts, dataset.job.relation
    match, excluded, ruled = verdicts["match"].to_numpy(), [], []
    for side, file in enumerate(relation.sides(relation.files.__getitem__)):
        excluded.append(_numbers(lists.excluded["ab".index(file)], "id", dataset, file))
        ruled.append(_numbers(verdicts, f"id_{'ab'[side]}", dataset, file))
        if (clashes := np.flatnonzero(match & np.isin(ruled[side], excluded[side]))).size:
            raise InputError(
                f"{verdicts['place'][int(clashes[0])]} links a record that --exclude-{file} leaves out. "
                "Remove the verdict, or the exclusion."
            )
    pairs = Pairs(*ruled)
    dataset = dataset.changed(forbidden=pairs[~match], required=pairs[match])
    if not relation.exclusive:  # a match is only the start of a cluster
        _check_transitive(verdicts, pairs, match)
        match = np.zeros_like(match)
    settled = (
        _news_of((excluded[0], excluded[1]), Fate.excluded),
        _news_of((pairs.a[match], pairs.b[match]), Fate.linked),
    )
    by_home = zip(*(news.by_home(dataset.setting) for news in settled), strict=True)
    fates = raise_fates(dataset, None, list(map(list, by_home)))
    return dataset, fates, clerks_links(verdicts.filter(match), pairs[match])


def _news_of(numbers: Sides, fate: Fate) -> News:
    a, b = map(np.unique, numbers)
    return News((a, b), {"fates": (np.full(len(a), fate, np.uint8), np.full(len(b), fate, np.uint8))})


def _check_transitive(verdicts: pa.Table, pairs: Pairs, match: Array) -> None:
    records, (a, b) = np.unique([pairs.a, pairs.b], return_inverse=True)
    people = first_connected(a[match], b[match], len(records))
    if (clashes := np.flatnonzero(~match & (people[a] == people[b]))).size:
        raise InputError(
            f"{verdicts['place'][int(clashes[0])]} parts two records that other verdicts join through a "
            f"third ({len(clashes):,} such verdicts in all). Change or clear one of them."
        )


def _numbers(listed: pa.Table, column: str, dataset: Dataset, file: str) -> Array:
    numbers = np.full(len(listed), -1, np.int64)
    shared = {"ids": listed[column].combine_chunks(), "side": "ab".index(file)}
    found = dataset.scheduler.map("find-ids", _find, dataset.homes if len(listed) else [], **shared)
    for places, found_numbers in dataset.scheduler.values(found):
        numbers[places] = found_numbers
    if (unknown := np.flatnonzero(numbers < 0)).size:
        first = int(unknown[0])
        raise InputError(
            f"{listed['place'][first]} has the id {listed[column][first].as_py()!r}, which input "
            f"{file.upper()} does not have ({len(unknown):,} such rows in all). Check that it belongs to "
            "these files."
        )
    return numbers


def _find(records: Records, ids: pa.Array, side: int) -> Sides:
    found = np.asarray(pc.index_in(ids, records.ids[side]).fill_null(-1))
    return np.flatnonzero(found >= 0), records.numbers[side][found[found >= 0]]
