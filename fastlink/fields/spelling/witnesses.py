"""For each field, the people whom their other fields single out in both files. No model is needed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import numpy as np

from fastlink.fields.columns import Column, vocabulary
from fastlink.fields.pairing.sure_links import Shared
from fastlink.fields.pairs import NO_PAIRS, Pairs, alone_alike
from fastlink.fields.spelling.respelling import outline, respelt_words
from fastlink.fields.words import split_words
from fastlink.job.threads import parallel_map
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array

_MOST_CLUES, _MOST_KEYS = 10, 16
_MOST_RECORDS = 24_000  # that one key is tried on
_USUALLY = 0.75
_MARGIN = 1.0  # nats beyond what singles a record out of its file


@dataclass(frozen=True)
class _Clue:
    """A field, or one word of a whole name, in a form that survives most changes of spelling."""

    field: int
    is_word: bool
    codes: Array  # of the records of each file in turn; 0 for a gap
    evidence: float  # the nats that agreement on it is worth

    @cached_property
    def bearers(self) -> Array:
        """The records that have every so many of its values, so that few enough are left."""
        is_chosen = np.arange(self.codes.max(initial=0) + 1) % (len(self.codes) // _MOST_RECORDS + 1) == 0
        return np.flatnonzero(is_chosen[self.codes])


def find_witnesses(columns: Sequence[Column], to_latin: Sequence[bool], files: int) -> list[Pairs]:
    """For each column, the pairs of records that the others single out. Some are of housemates."""
    sizes = [len(codes) for codes in columns[0].codes[:files]]
    outlines = parallel_map(
        lambda field: list(outlined(columns[field], to_latin[field])), range(len(columns))
    )
    clues = [
        _Clue(field, column.kind.by_words, np.concatenate(shared.codes[:files]), shared.evidence)
        for field, column in enumerate(columns)
        for shared in outlines[field]
    ]
    clues = sorted(clues, key=lambda clue: -clue.evidence)[:_MOST_CLUES]
    first_of_b, enough = sum(sizes[:-1]), np.log(max(sizes) + 1) + _MARGIN
    keys = list(islice(_keys(clues, enough), _MOST_KEYS))
    found = Pairs.joined([NO_PAIRS, *parallel_map(lambda key: _by_key(key, first_of_b), keys)])
    links = found[np.unique(found.numbers, return_index=True)[1]]
    of_a, of_b = (np.array([clue.codes[records] for clue in clues]) for records in (links.a, links.b))
    is_known = (of_a > 0) & (of_b > 0)
    agrees = is_known & (of_a == of_b)
    support = np.array([clue.evidence for clue in clues])[:, None] * agrees
    # Fathers and sons share a name and a home, and would teach that Sr stands for Jr. Their births differ.
    is_usually_kept = agrees.sum(axis=1) > _USUALLY * is_known.sum(axis=1)
    objects = is_known & ~agrees & is_usually_kept[:, None]
    witnesses = []
    for field in range(len(columns)):
        # The words of a whole name vouch for each other.
        others = np.array([clue.field != field or clue.is_word for clue in clues])
        by_others = support[others].sum(axis=0)
        is_opposed = objects[[clue.field != field for clue in clues]].any(axis=0)
        sure = links[(by_others >= enough) & _is_best(links, by_others) & ~is_opposed]
        witnesses.append(Pairs(sure.a, sure.b - first_of_b))
    return witnesses


def outlined(column: Column, to_latin: bool) -> Iterator[Shared]:
    """The column itself; or of a name, the outline of its first word, and of its second and last if many."""
    if not column.kind.is_name:
        yield Shared(column.codes, column.counts)
        return
    spellings, words, starts = split_words(column.values)
    codes = np.append(vocabulary(respelt_words(spellings, outline(to_latin)))[1][words], np.uint32(0))
    sizes, none = np.diff(starts), len(words)
    places = [np.where(sizes > 0, starts[:-1], none)]
    if column.kind.by_words:
        places += [np.where(sizes > 2, starts[:-1] + 1, none), np.where(sizes > 1, starts[1:] - 1, none)]
    for of_value in (codes[place] for place in places):
        counts = np.array([np.bincount(of_value, of_side, codes.max() + 1) for of_side in column.counts])
        yield Shared((of_value[column.codes[0]], of_value[column.codes[1]]), counts)


def _keys(clues: Sequence[_Clue], enough: float) -> Iterator[Sequence[_Clue]]:
    """The sets of clues that have enough evidence and no clue to spare, the smallest first."""
    for size in range(1, len(clues) + 1):
        for key in combinations(clues, size):
            evidence = sum(clue.evidence for clue in key)
            if evidence >= enough > evidence - key[-1].evidence:
                yield key


def _by_key(key: Sequence[_Clue], first_of_b: int) -> Pairs:
    """The pairs of records that alone agree in these clues, among the bearers of some values of the first."""
    records = key[0].bearers
    digests = np.zeros(len(records), np.uint64)
    for clue in key:
        known = clue.codes[records] > 0
        records, digests = records[known], digests[known]
        digests = (digests ^ digests >> np.uint64(29)) * GOLDEN + clue.codes[records]
    return alone_alike(records, digests, first_of_b)


def _is_best(links: Pairs, support: Array) -> Array:
    """Which links have as much support as any other of their two records."""
    best = np.zeros(links.b.max(initial=0) + 1)
    for records in (links.a, links.b):
        np.maximum.at(best, records, support)
    return support >= np.maximum(best[links.a], best[links.b])
