"""How often matches give words each fate, and what that makes each word of a pair weigh."""

import math
from typing import NamedTuple

import numpy as np

from fastlink_kernels.alignment import DROPPED, EQUAL, FATES, RESPELT
from fastlink_kernels.jit import Array, Number, inlined, kernel

REPLACED = len(FATES)  # the fate of a dropped word in whose place the other name has one
OUTCOMES = 2 * (REPLACED + 1)  # a word's fate, and whether it has moved to the other end of the name
WAYS = KEPT, SPELT_OTHERWISE, CHANGED, LOST = range(4)


class WordPairs(NamedTuple):
    """An entry for each word of both names of some pairs."""

    pair: Array
    word: Array  # its code; B's come after all of A's
    situation: Array  # uint8: its side, its place in the name and its length
    outcome: Array  # uint8
    rarity: Array  # minus the log of the chance that a stranger's name would have met it so


class FateRates(NamedTuple):
    log_rates: Array  # [situation, outcome]
    usual: Array  # [situation, way]
    seen: Array  # [word, way]
    due: Array  # the same, had the word been like any other in its situations
    prior: float  # added to both


@inlined
def _way(outcome: Number) -> int:
    fate = outcome // 2
    if fate == EQUAL:
        return KEPT
    if fate == RESPELT:
        return SPELT_OTHERWISE
    return LOST if fate >= DROPPED else CHANGED


@kernel
def count_outcomes(words: WordPairs, probability: Array, counts: Array) -> None:
    for at in range(len(words.pair)):
        counts[words.situation[at], words.outcome[at]] += probability[words.pair[at]]


@kernel
def count_ways(words: WordPairs, probability: Array, rates: FateRates) -> None:
    """Fills `seen` and `due`."""
    for at in range(len(words.pair)):
        weight, word = probability[words.pair[at]], words.word[at]
        rates.seen[word, _way(words.outcome[at])] += weight
        for way in range(LOST + 1):
            rates.due[word, way] += weight * rates.usual[words.situation[at], way]


@kernel
def _weigh_words(words: WordPairs, probability: Array, rates: FateRates, out: Array) -> None:
    for at in range(len(out)):
        part, word, way = probability[words.pair[at]], words.word[at], _way(words.outcome[at])
        usual = rates.usual[words.situation[at], way]
        seen, due = max(rates.seen[word, way] - part, 0), max(rates.due[word, way] - part * usual, 0)
        habit = min((seen + rates.prior) / (due + rates.prior), 1 / usual)
        rate = rates.log_rates[words.situation[at], words.outcome[at]] + math.log(np.float32(habit))
        # A word that one name lacks was dropped in one reading, and added in the other.
        out[at] = (rate if words.outcome[at] // 2 == DROPPED else rate / 2) + words.rarity[at] / 2


def weigh_words(words: WordPairs, probability: Array, rates: FateRates) -> Array:
    """`probability` is the part that each pair had in the rates, which is taken out of its words' habits."""
    out = np.empty(len(words.pair))
    _weigh_words(words, probability, rates, out)
    return out
