"""The chance that a stranger's name would have met each word of a name as the pair's other name did."""

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import Column
from fastlink.fields.pairs import Pairs
from fastlink.model.constants import LETTER_SHARE, LOOSE_SHARE, NEAR_WORDS, PRIOR_BEARERS, PRIOR_FOLLOWERS
from fastlink_kernels.alignment import (
    DROPPED,
    EQUAL,
    INITIALS,
    JOINED,
    LOOSE,
    MISTYPED,
    MOST_LETTERS,
    MOST_WORDS,
    RESPELT,
    SOME_INITIALS,
    Aligned,
    Words,
    align,
)
from fastlink_kernels.commonness import SHRINK
from fastlink_kernels.fates import REPLACED, WordPairs
from fastlink_kernels.jit import Array

_FIRST, _LAST = 1, 2  # bits of a word's place in its name
_LENGTHS = (2, 4)  # that part initials from short words, and those from the rest
SITUATIONS = 2 * 4 * 3  # sides, places and lengths


class WordCounts:
    """How many records of each side have each word, first letter and number of words."""

    def __init__(self, column: Column, words: Words, one_file: bool) -> None:
        self.words, self._codes, self._one_file = words, column.codes, one_file
        self._sizes, self._lengths = np.diff(words.starts), np.diff(words.strings.starts)
        self.distinct, records = len(self._lengths), column.counts[:, 1:].sum(axis=1, keepdims=True) + 1.0
        holders = np.repeat(column.counts.astype(np.float64), self._sizes, axis=1)
        counts, self._records = _by_side(words.codes, holders, self.distinct), records
        # Good and Turing's estimate of the bearers of a word that nobody else was seen to have.
        self._floor = min((2 * (counts == 2).sum() + 1) / ((counts == 1).sum() + 2), SHRINK) / records.max()
        # In all but equality, the words that sound alike count as one.
        sounds = words.spellings.sounds
        self._sounds = np.where(sounds > 0, sounds, np.arange(self.distinct) + sounds.max(initial=0) + 1)
        alike = _by_side(self._sounds, counts, 1)[:, self._sounds]
        self._others = (alike - 1 - one_file).clip(0)
        self._shares, self._pooled = self._shares_of(alike), self._others.sum(axis=0) / records.sum()
        self._exact_shares = self._shares_of(counts)
        first_letters = words.strings.symbols[words.strings.starts[:-1]]
        letters = _by_side(first_letters, counts, words.strings.alphabet) + SHRINK
        self._letter_shares = (letters / letters.sum(axis=1, keepdims=True))[:, first_letters]
        self._size_shares = (_by_side(self._sizes, column.counts, MOST_WORDS + 1) + 1) / records
        self._ends, filled = np.zeros(len(words.codes), np.uint8), self._sizes > 0
        self._ends[words.starts[:-1][filled]] = _FIRST
        self._ends[words.starts[1:][filled] - 1] |= _LAST
        self._following = self._shares_of_followers(holders)
        self._in_place = self._shares_in_place(holders)

    def _shares_of(self, counts: Array) -> Array:
        """[side, word]: the share of the other records that bear it, from the counts of all."""
        others = (counts - 1 - self._one_file).clip(0)
        pooled = others.sum(axis=0) / self._records.sum()
        return (others + PRIOR_BEARERS * pooled) / (self._records + PRIOR_BEARERS) + self._floor

    def _shares_in_place(self, holders: Array) -> Array:
        """[place]: the share of other words of its sound that stand as it does: first, last or between."""
        sounds, bearers = self._sounds[self.words.codes], holders.sum(axis=0)
        by_ends = np.bincount(4 * sounds + self._ends, bearers)[4 * sounds + self._ends]
        in_all = np.bincount(sounds, bearers)[sounds]
        return ((by_ends - 2).clip(0) + PRIOR_FOLLOWERS) / ((in_all - 2).clip(0) + PRIOR_FOLLOWERS)

    def _shares_of_followers(self, holders: Array) -> Array:
        """[side, place]: of the others who have the word before this one, those who have both."""
        later, codes = np.flatnonzero(~self._ends & _FIRST), self.words.codes
        sounds = self._sounds[codes].astype(np.int64)
        runs = pa.array(sounds[later - 1] << 32 | sounds[later]).dictionary_encode()
        run, shares = runs.indices.to_numpy(), np.zeros((2, len(codes)), np.float32)
        both = (_by_side(run, holders[:, later], len(runs.dictionary)) - 1 - self._one_file).clip(0)
        shares[:, later] = both[:, run] / (self._others[:, codes[later - 1]] + PRIOR_FOLLOWERS)
        return shares

    def aligned(self, pairs: Pairs) -> tuple[WordPairs, Aligned]:
        """Neither name of a pair may be missing."""
        a, b = self._codes[0][pairs.a], self._codes[1][pairs.b]
        aligned = places, fates, met = align(self.words, a, b)
        sizes = np.column_stack([self._sizes[a], self._sizes[b]]).ravel()
        names = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        word, ends, side = self.words.codes[places], self._ends[places], (names & 1).astype(np.uint8)

        equal = fates <= RESPELT
        # Words that come together, as `van der`, count little more than one.
        follows = equal & np.roll(equal, 1) & (np.roll(met, 1) == met - 1)
        chance = np.where(equal, self._shares[1 - side, word], 1)
        chance = np.where(fates == EQUAL, self._exact_shares[1 - side, word], chance)
        chance = np.maximum(chance, self._following[1 - side, places] * follows)
        changed = np.flatnonzero(~equal & (fates != DROPPED))
        chance[changed] = self._of_changes(names[changed], Aligned(*(array[changed] for array in aligned)))
        moved = ends * self._ends[met] == _FIRST * _LAST
        in_place = (ends == self._ends[met]) & (fates <= MISTYPED) & ~follows
        chance[in_place] *= self._in_place[places[in_place]]
        fates = _with_replaced(fates, names, self._lengths[word])
        chance[np.cumsum(sizes) - sizes] *= self._size_shares[np.arange(len(sizes)) & 1, sizes]

        side *= not self._one_file
        length = np.digitize(self._lengths, _LENGTHS).astype(np.uint8)[word]
        words = names >> 1, word + side * np.uint32(self.distinct), (side * 4 + ends) * 3 + length
        return WordPairs(*words, 2 * fates + moved, -np.log(chance, dtype=np.float32)), aligned

    def _of_changes(self, names: Array, aligned: Aligned) -> Array:
        side, fates = names & 1, aligned.fates
        word, other = self.words.codes[aligned.places], self.words.codes[aligned.met]
        ours, theirs = self._shares[side, word] + self._floor, self._shares[1 - side, other] + self._floor
        rarer, commoner = np.sort([self._pooled[word], self._pooled[other]], axis=0)
        # A typo is as telling as the word that it came from, unless other people bear it too.
        near = 2 * self._floor + 0.2 * commoner + NEAR_WORDS * rarer
        # Several words may meet one: the parts of a joined word, or the words of its initials.
        targets = (names.astype(np.int64) ^ 1) << 32 | aligned.met
        met, sought = np.sort(targets), names.astype(np.int64) << 32 | aligned.places
        meetings = np.searchsorted(met, sought, "right") - np.searchsorted(met, sought)
        initials = np.isin(fates, (INITIALS, SOME_INITIALS))
        longer = self._lengths[word] > self._lengths[other]
        cases = (
            (initials & ((meetings > 1) | ~longer), ours / LETTER_SHARE ** (self._lengths[word] - meetings)),
            (initials, self._letter_shares[side, word]),
            ((fates == JOINED) & (targets == np.roll(targets, 1)), 1),  # the first part has spoken for it
            (fates == JOINED, 2 * np.where(longer, ours, theirs)),
            (fates == MISTYPED, near),
            (fates == LOOSE, NEAR_WORDS * near + LOOSE_SHARE),
        )
        chances = np.select([where for where, _ in cases], [chance for _, chance in cases], 2 * theirs)
        return chances.clip(max=1)


def _with_replaced(fates: Array, names: Array, lengths: Array) -> Array:
    """The fates, with as many dropped words of each name REPLACED as both names have, the longest first."""
    dropped = np.flatnonzero(fates == DROPPED)
    dropped = dropped[
        np.argsort(
            names[dropped].astype(np.int64) * MOST_LETTERS - lengths[dropped].clip(max=MOST_LETTERS),
            kind="stable",
        )
    ]
    of_name = np.bincount(names[dropped], minlength=names.max(initial=0) + 2)
    rank = np.arange(len(dropped)) - (np.cumsum(of_name) - of_name)[names[dropped]]
    fates = fates.copy()
    fates[dropped[rank < of_name[names[dropped] ^ 1]]] = REPLACED
    return fates


def _by_side(codes: Array, weights: Array, size: int) -> Array:
    return np.array([np.bincount(codes, of_side, size) for of_side in weights])
