"""Groups of rivals: records that are candidates for each other, and so are sampled and decided together.

A group's records share a lot, a small number by which samples are drawn.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset, Setting, deal_pairs, still_free
from fastlink.engine.scheduler import Loaders, OneByOne, Stage, Stored
from fastlink.engine.shuffle import Route, shuffle
from fastlink.fields.households import MOST_MEMBERS
from fastlink.fields.pairs import NO_PAIRS, Pairs, Sides
from fastlink.fields.partition import Partition, rule_hashes
from fastlink.fields.records import Records
from fastlink.job.settings import Key
from fastlink.model.constants import FITTED_RECORDS
from fastlink.read import partitions
from fastlink.search.candidates import Found
from fastlink.search.passes import Pass
from fastlink.search.retirement import Progress
from fastlink.search.rough import shortlist_of
from fastlink_kernels.graph import join_up_to, roots
from fastlink_kernels.jit import Array
from fastlink_kernels.scan import UNSEEN

LARGEST_GROUP = 20_000
# Doubtful records gather in a few large groups. A sample of whole ones would hold too many of them, or none.
_LARGEST_DRAWN = 300
LOTS = 1 << 15
ALONE = LOTS  # added to the lot of a record that is in no pair
# Pairs are joined in bands of their rough score, less its mean shortfall from their records' best.
_BANDS = (np.inf, 16.0, 10.0, 6.0, 3.0, 0.0, -4.0)  # a pair below the last is no match


@dataclass(frozen=True)
class Cuts:
    """The pairs between groups. Those whose groups share a partition are kept, and stand for the others."""

    likely: int = 0  # that are both records' best, and were dropped
    kept: Pairs = NO_PAIRS  # by records' numbers
    dropped_for_each: float = 0.0


@dataclass(frozen=True)
class Groups:
    """Partitions of whole groups."""

    partitions: Stage[Partition]
    found: Sequence[Any]  # for each partition: a list of its pairs, by records' numbers
    lots: Sequence[Stored[Sides]] | None  # for each home; None if the job is small enough to be fitted whole
    cuts: Stored[Cuts] | None = None  # with a part for each partition, which has only its own kept pairs


@dataclass(frozen=True)
class _Ranked(Found):
    best_of_a: Array


@dataclass(frozen=True)
class _Banded(Pairs):
    is_likely: Array  # whether it is the best of both its records, and good enough to be a link


def sample_size(dataset: Dataset) -> int:
    return min(FITTED_RECORDS, partitions.PARTITION_RECORDS // len(dataset.job.relation.files))


def is_sampled(dataset: Dataset) -> bool:
    """Whether the model is fitted on only some of the groups."""
    return len(dataset.homes) > 1 or sum(dataset.profile.totals) > 2 * sample_size(dataset)


def _lots(leaders: Array, alone: Array) -> Array:
    """From the number of one record of each group."""
    mixed = leaders.astype(np.uint32) * np.uint32(0x9E3779B1)
    return ((mixed >> 17) + alone * np.uint32(ALONE)).astype(np.uint16)


def lots_by_block(partition: Partition, blocking: Pass) -> Sides:
    """Each record's lot, where each block is one group."""
    numbers, leaders = partition.records.numbers, np.zeros(blocking.sizes.shape[1] + 1, np.uint32)
    inside = blocking.blocks[0] >= 0
    leaders[blocking.blocks[0][inside]] = numbers[0][inside]
    a, b = (
        _lots(np.where(blocks < 0, of_side, leaders[blocks.clip(0)]), blocks < 0)
        for of_side, blocks in zip(numbers, blocking.blocks, strict=True)
    )
    return a, b


def group_rivals(
    dataset: Dataset,
    found: list[Stage[Found]],
    progress: Stage[Progress],
    fates: Stage[Sides],
    copies: list[Stage[Pairs]],
    asked: list[Stage[Pairs]],
) -> Groups:
    """The groups of the pairs that each pass has left at the home of their record of A.

    A pair learns its records' best scores at their homes. Joining them into groups is the one step that
    must see all records, and it takes a task 8 bytes for each.
    """
    scheduler, setting, count = dataset.scheduler, dataset.stored_setting, len(dataset.homes)
    homes, of_homes = range(count), (list(of_passes) for of_passes in zip(*found, strict=True))
    ranked = scheduler.map("rank", _rank, homes, of_homes, progress, setting=setting)
    banded = scheduler.map("band", _band, homes, ranked.dealt(count), progress, setting=setting)
    housed = (
        scheduler.map("homes", _household_hashes, dataset.homes, setting=setting)
        if dataset.job.household
        else []
    )
    shared = {
        "bands": OneByOne([banded.part(band) for band in _BANDS[1:]]),
        "copies": OneByOne([*copies] if dataset.job.relation.one_file else []),
        "asked": OneByOne([*asked]),
        "households": housed,
        "setting": setting,
        "largest": LARGEST_GROUP,
    }
    drawn, grouped = scheduler.call("lots", _draw_lots, **shared), scheduler.call("group", _group, **shared)
    destinations = [grouped.part(f"destinations {home}") for home in homes]
    sent = scheduler.map("send-pairs", _send, homes, banded.part("all"), destinations, setting=setting)
    shuffled, _ = shuffle(dataset, count, _route_by_group, [fates, destinations], {})
    return Groups(shuffled, sent.dealt(count), [drawn.part(home) for home in homes], grouped.part(""))


def _rank(
    home: int, found: list[Found], progress: Progress, setting: Setting
) -> Iterator[tuple[int, _Ranked]]:
    """The pairs with the best score of their record of A, for the homes of their record of B."""
    pairs = Found.joined(found)
    ranked = _Ranked(**vars(pairs), best_of_a=progress.best[0][pairs.a - setting.starts[0][home]])
    best = ranked.best_of_a, np.full(len(pairs), UNSEEN)
    yield from enumerate(
        setting.by_home(ranked[~shortlist_of(setting.profile).outranked(pairs.scores, best)], 1)
    )


def _band(
    home: int, ranked: list[_Ranked], progress: Progress, setting: Setting
) -> Iterator[tuple[object, Pairs]]:
    """All pairs that no better one rules out, and those of each band."""
    profile, pairs = setting.profile, _Ranked.joined(ranked)
    best = pairs.best_of_a, progress.best[1][pairs.b - setting.starts[1][home]]
    kept = ~shortlist_of(profile).outranked(pairs.scores, best)
    yield "all", Found(pairs.a, pairs.b, pairs.scores, pairs.found_by, pairs.block)[kept]
    merit, least = 2 * pairs.scores - (best[0] + best[1]) / 2, 0.0
    if profile.job.relation.one_file:  # where most records have no duplicate, and so a poor best pair
        merit, least = pairs.scores, np.log(profile.totals[0])
    banded = _Banded(pairs.a, pairs.b, pairs.scores >= np.maximum(*best).clip(least))
    merit = np.where(banded.is_likely, _BANDS[1], merit)  # so that no full group shuts them out
    for above, lowest in pairwise(_BANDS):
        yield lowest, banded[kept & (merit >= lowest) & (merit < above)]


def _household_hashes(records: Records, setting: Setting) -> Sides:
    assert setting.profile.job.household
    return rule_hashes(records, setting.profile, (Key(setting.profile.job.household),))


class _Forest:
    """A tree for each group. B's records follow A's, unless they are the same."""

    def __init__(
        self,
        copies: Loaders[Pairs],
        asked: Loaders[Pairs],
        households: list[Sides],
        setting: Setting,
        largest: int,
    ) -> None:
        """It starts with what must stay together: copies, housemates, and the pairs of clerks and rules."""
        relation, self._setting = setting.profile.job.relation, setting
        self.first_b = 0 if relation.one_file else setting.profile.totals[0]
        self.parents = np.full(self.first_b + setting.profile.totals[1], -1, np.int32)
        for load in asked:
            self.join(load(), len(self.parents))
        if relation.one_file:
            for pairs in chain([setting.required], (load() for load in copies)):
                join_up_to(self.parents, pairs.a, pairs.b, len(self.parents))
            # However many copies a record has, its group keeps room for the few of them that were compared.
            np.maximum(self.parents, -(largest // 2), out=self.parents)
        for side in range(len(relation.files)) if households else ():
            one, other = (
                _housemates(np.concatenate([hashes[side] for hashes in households])) + side * self.first_b
            )
            join_up_to(self.parents, one, other, largest)

    def join(self, pairs: Pairs, largest: int) -> Array:
        """Which of the pairs were refused, since their group would have outgrown `largest`."""
        return join_up_to(self.parents, pairs.a, pairs.b.astype(np.int64) + self.first_b, largest)

    def of_homes(self) -> Iterator[tuple[slice, slice]]:
        """Where each home's records of A and of B stand."""
        for (a, end_a), (b, end_b) in zip(*map(pairwise, self._setting.starts), strict=True):
            yield slice(a, end_a), slice(self.first_b + b, self.first_b + end_b)


def _housemates(hashes: Array) -> Array:
    """Two rows of records, each with the next of its household."""
    order = np.argsort(hashes, kind="stable")
    households, sizes = np.unique(hashes, return_counts=True)
    is_home = np.repeat((sizes <= MOST_MEMBERS) & (households > 0), sizes)
    together = is_home[1:] & (np.diff(hashes[order]) == 0)
    return np.array([order[:-1][together], order[1:][together]])


def _draw_lots(bands: Loaders[_Banded], **start: Any) -> Iterator[tuple[int, Sides]]:
    """Each home's lots."""
    forest = _Forest(**start)
    for load in bands:
        forest.join(load(), _LARGEST_DRAWN)
    leaders = roots(forest.parents)
    for home, sides in enumerate(forest.of_homes()):
        a, b = (_lots(leaders[records], forest.parents[records] == -1) for records in sides)
        yield home, (a, b)


def _group(
    bands: Loaders[_Banded], setting: Setting, largest: int, **start: Any
) -> Iterator[tuple[object, Any]]:
    """The partitions that each home's records go to, and the cuts."""
    forest = _Forest(setting=setting, largest=largest, **start)
    refused = _Banded.joined([pairs[forest.join(pairs, largest)] for pairs in (load() for load in bands)])
    destinations = roots(forest.parents)
    destinations %= setting.homes
    for home, (a, b) in enumerate(forest.of_homes()):
        yield f"destinations {home}", (destinations[a].astype(np.int16), destinations[b].astype(np.int16))
    together = destinations[refused.a] == destinations[refused.b + forest.first_b]
    kept, dropped = Pairs(refused.a, refused.b)[together], refused[~together]
    cuts = Cuts(int(dropped.is_likely.sum()), NO_PAIRS, len(dropped) / len(kept) if len(kept) else 0.0)
    yield "", cuts
    for partition, pairs in enumerate(deal_pairs(kept, destinations[kept.a], setting.homes)):
        yield partition, replace(cuts, kept=pairs)


def _send(home: int, pairs: Found, destinations: Sides, setting: Setting) -> Iterator[tuple[int, Found]]:
    """Each pair goes with its record of B, and is dropped there if its other record went elsewhere."""
    yield from enumerate(deal_pairs(pairs, destinations[1][pairs.b - setting.starts[1][home]], setting.homes))


def _route_by_group(records: Records, setting: Setting, fates: Sides, destinations: Sides) -> Route:
    return Route(still_free(setting.profile.job, fates), destinations if setting.homes > 1 else None)
