"""Groups of rivals: records that are candidates for each other, and so are sampled and decided together.

A group's records share a lot, a small number by which samples are drawn.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fastlink.engine.dataset import NOWHERE, Dataset
from fastlink.engine.scheduler import Stored
from fastlink.engine.stages.blocks import Blocking
from fastlink.fields.households import MOST_MEMBERS
from fastlink.fields.keys import key_hashes
from fastlink.fields.pairs import NO_PAIRS, Pairs, Scored, Sides
from fastlink.fields.partition import Partition, Profile
from fastlink.fields.records import Records
from fastlink.model.constants import FITTED_RECORDS
from fastlink.read import partitions
from fastlink.search.candidates import NONE_FOUND, Found
from fastlink.search.rough import shortlist_of
from fastlink_kernels.graph import group_by, join_up_to, roots
from fastlink_kernels.jit import Array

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


def sample_size(dataset: Dataset) -> int:
    return min(FITTED_RECORDS, partitions.PARTITION_RECORDS // len(dataset.job.relation.files))


def is_sampled(dataset: Dataset) -> bool:
    """Whether the model is fitted on only some of the groups."""
    return len(dataset.partitions) > 1 or sum(dataset.profile.totals) > 2 * sample_size(dataset)


def _lots(leaders: Array, alone: Array) -> Array:
    """From the number of one record of each group."""
    mixed = leaders.astype(np.uint32) * np.uint32(0x9E3779B1)
    return ((mixed >> 17) + alone * np.uint32(ALONE)).astype(np.uint16)


def lots_by_block(dataset: Dataset, blocking: Blocking) -> Sides:
    lots = dataset.by_record(0, np.uint16)
    for own in dataset.scheduler.values(blocking.summaries):
        leaders, inside = np.zeros(own.sizes.shape[1] + 1, np.uint32), own.blocks[0] >= 0
        leaders[own.blocks[0][inside]] = own.numbers[0][inside]
        for side, (numbers, blocks) in enumerate(zip(own.numbers, own.blocks, strict=True)):
            lots[side][numbers] = _lots(np.where(blocks < 0, numbers, leaders[blocks.clip(0)]), blocks < 0)
    return lots


def group_rivals(
    dataset: Dataset, found: list[list[Stored[Found]]], best: Sides, free: Sides, copies: list[Stored[Pairs]]
) -> tuple[list[Stored[Partition]], list[list[Stored[Found]]], Sides, Cuts]:
    """Partitions of whole groups, their pairs, the lots, and the pairs between groups."""
    scheduler, count, sides = dataset.scheduler, len(dataset.partitions), dataset.job.relation.sides
    bests = (_of_pairs(Found.joined([NONE_FOUND, *scheduler.values(own)]), best) for own in found)
    banded = scheduler.map("band", _band, found, bests, profile=dataset.profile)
    one_file = dataset.job.relation.one_file
    first_b = 0 if one_file else len(best[0])  # B's records follow A's in the forest
    forest = np.full(first_b + len(best[1]), -1, np.int32)
    if one_file:
        for pairs in (dataset.required, *scheduler.values(copies)):
            join_up_to(forest, pairs.a, pairs.b, len(forest))
        # However many copies a record has, its group keeps room for the few of them that were compared.
        np.maximum(forest, -(LARGEST_GROUP // 2), out=forest)
    if dataset.job.household:
        for side in range(len(dataset.job.relation.files)):
            one, other = _housemates(dataset, side) + side * first_b
            join_up_to(forest, one, other, LARGEST_GROUP)
    drawn, parts = forest.copy(), [own.part(band) for band in _BANDS[1:] for own in banded]
    refused = []
    for pairs in scheduler.values(parts):
        b = pairs.b.astype(np.int64) + first_b
        join_up_to(drawn, pairs.a, b, _LARGEST_DRAWN)
        refused.append(pairs[join_up_to(forest, pairs.a, b, LARGEST_GROUP)])
    places, leaders, numbered = (slice(len(best[0])), slice(first_b, None)), roots(drawn), roots(forest)
    groups = sides(lambda side: numbered[places[side]])
    destinations = sides(lambda side: (groups[side] % count).astype(np.int16))
    lots = sides(lambda side: _lots(leaders[places[side]], drawn[places[side]] == -1))
    cuts = _cuts(Scored.joined(refused), best, np.log(len(forest)) if one_file else 0, groups, count)

    def destinations_of(pairs: Found) -> Array:
        a, b = _of_pairs(pairs, destinations)
        return np.where(a == b, a, NOWHERE)

    kept = [own.part("all") for own in banded]
    sent = scheduler.map("send-pairs", _send, kept, map(destinations_of, scheduler.values(kept)), count=count)
    partitions = (
        dataset.join(dataset.split(free, destinations, count)) if count > 1 else dataset.undivided(free)
    )
    return partitions, [[own.part(k) for own in sent] for k in range(count)], lots, cuts


def _cuts(refused: Scored, best: Sides, least: float, groups: Sides, partitions: int) -> Cuts:
    """A record's best pair is likely from the score `least` on: in one file, most have no duplicate."""
    a, b = _of_pairs(refused, groups)
    together = a % partitions == b % partitions
    kept, dropped = Pairs(refused.a, refused.b)[together], refused[~together]
    likely = np.count_nonzero(dropped.scores >= np.maximum(*_of_pairs(dropped, best)).clip(least))
    return Cuts(int(likely), kept, len(dropped) / len(kept) if len(kept) else 0.0)


def _household_hashes(records: Records, profile: Profile, side: int) -> Array:
    assert profile.job.household
    return key_hashes([records.columns[profile.place(profile.job.household)]], side, records.sizes[side])


def _housemates(dataset: Dataset, side: int) -> Array:
    """Two rows of records, each with the next of its household."""
    scheduler = dataset.scheduler
    parts = scheduler.map("homes", _household_hashes, dataset.partitions, profile=dataset.profile, side=side)
    hashes = np.concatenate(list(scheduler.values(parts)))
    order = np.argsort(hashes, kind="stable")
    homes, sizes = np.unique(hashes, return_counts=True)
    together = np.repeat((sizes <= MOST_MEMBERS) & (homes > 0), sizes)[1:] & (np.diff(hashes[order]) == 0)
    return np.array([order[:-1][together], order[1:][together]])


def _of_pairs(pairs: Pairs, by_record: Sides) -> Sides:
    return by_record[0][pairs.a], by_record[1][pairs.b]


def _band(found: list[Found], best: Sides, profile: Profile) -> Iterator[tuple[object, Scored]]:
    """`best` is that of each pair's two records."""
    pairs = Found.joined([NONE_FOUND, *found])
    kept = ~shortlist_of(profile).outranked(pairs.scores, best)
    pairs, merit = pairs[kept], (2 * pairs.scores - (best[0] + best[1]) / 2)[kept]
    yield "all", pairs
    merit = merit if profile.job.relation.exclusive else pairs.scores
    for above, least in pairwise(_BANDS):
        yield least, Scored(pairs.a, pairs.b, pairs.scores)[(merit >= least) & (merit < above)]


def _send(pairs: Found, destinations: Array, count: int) -> Iterator[tuple[int, Found]]:
    order, starts = group_by(destinations, count)
    return ((k, pairs[order[starts[k] : starts[k + 1]]]) for k in range(count))
