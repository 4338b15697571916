"""Passes chosen from the data, with no fit.

Imagine matches in which every field is sometimes wrong or missing. Then add, again and again, the key that
reaches most of those not yet reached for what it costs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastlink.blocking.passes import derive
from fastlink.errors import InputError
from fastlink.fields.columns import Column
from fastlink.fields.kinds import detect_kind
from fastlink.job.settings import Key, Rule
from fastlink_kernels.jit import Array

PAIRS_PER_RECORD = 400
LEAST_BUDGET = 100_000_000
MOST_PASSES = 10

_MOST_FIELDS = 12  # the most telling ones
_MOST_PARTS = 5
_MOST_EXTENDED = 150  # keys of one length that get a further part
_IMAGINED = 1 << 15
_RIGHT = {"text": 0.6}  # the chance that a match agrees on a field of this kind
_USUALLY_RIGHT = 0.8
# Each kind's looser keys, with the share of a field's errors that they survive.
_LOOSER = {
    "name": (("prefix", 3, 0.5), ("prefix", 1, 0.8)),
    "text": (("prefix", 8, 0.4), ("prefix", 4, 0.6)),
    "identifier": (("prefix", 4, 0.4),),
    "date": (("year", None, 0.6),),
    "number": (("band", 10, 0.5),),
}


def default_budget(records: int) -> int:
    return max(LEAST_BUDGET, PAIRS_PER_RECORD * records)


@dataclass(frozen=True)
class Files:
    """The records in hand, which may be a sample."""

    columns: Sequence[Column]
    keys: tuple[Array, Array]
    present: tuple[Array, Array]
    totals: tuple[int, int]  # the records of the whole files
    budget: int  # the most pairs that all passes may compare
    within: bool

    @property
    def scale(self) -> float:
        """The pairs of the whole files for each one in hand."""
        return self.totals[0] * self.totals[1] / max(len(self.keys[0]) * len(self.keys[1]), 1)

    def pairs_among(self, a: int, b: int) -> int:
        return a * (a - 1) // 2 if self.within else a * b

    @property
    def pairs(self) -> float:
        return self.scale * self.pairs_among(*(int(side.sum()) for side in self.present))


@dataclass(frozen=True)
class Choice:
    """A key that a pass could have."""

    rule: Rule
    field: int  # that of its last part
    pairs: float  # estimated
    codes: Array  # uint64, for the sampled records of A and then of B; 0 without a key
    reaches: Array  # one bit for each imagined match


class Choices:
    """The keys that fit a budget of pairs, with costs estimated on a sample of the records."""

    def __init__(self, files: Files) -> None:
        # This many records a side hold a few hundred pairs of a pass that is too small to matter.
        size = int(max(4000, 12 * np.sqrt(max(files.totals))))
        self._sample = []
        for keys, present in zip(files.keys, files.present, strict=True):
            last = min(size, int(present.sum())) - 1
            self._sample.append(np.flatnonzero(present & (keys <= np.partition(keys[present], last)[last])))
        self._scale = files.pairs / max(files.pairs_among(*map(len, self._sample)), 1)
        self._budget, self._within = files.budget, files.within
        telling = sorted(
            files.columns,
            key=lambda column: (
                (column.counts[0, 1:] * column.counts[1, 1:]).sum()
                / (column.counts[:, 1:].sum(axis=1).prod() + 1)
            ),
        )
        self.fitting = list(self._grow(list(self._parts(telling[:_MOST_FIELDS]))))

    def _parts(self, columns: Sequence[Column]) -> Iterator[Choice]:
        rng = np.random.default_rng(0)
        carelessness = rng.gamma(3, 1 / 3, _IMAGINED)  # errors come together
        for number, column in enumerate(columns):
            kind, luck = detect_kind(column), rng.random(_IMAGINED)
            known = rng.random(_IMAGINED) < (1 - column.counts[:, 0] / column.counts.sum(axis=1)).prod()
            wrong = (1 - _RIGHT.get(kind, _USUALLY_RIGHT)) * carelessness
            for transform, size, survives in ((None, None, 0.0), *_LOOSER.get(kind, ())):
                if transform in ("band", "year") and column.form != kind:
                    continue
                key = Key(column.field, transform, size)
                derived = derive(column, key)
                if (
                    len(derived.values) > 2
                    and (transform is None or 3 * len(derived.values) < 2 * len(column.values))
                    and (transform != "band" or len(derived.values) > 6)
                ):
                    codes = np.concatenate(
                        [side[sample] for side, sample in zip(derived.codes, self._sample, strict=True)]
                    )
                    yield self._choice(
                        (key,),
                        number,
                        codes.astype(np.uint64),
                        np.packbits(known & (luck >= wrong * (1 - survives))).view(np.uint64),
                    )

    def _choice(self, rule: Rule, field: int, codes: Array, reaches: Array) -> Choice:
        a, b = np.split(codes, [len(self._sample[0])])
        a, b = np.sort(a[a > 0]), np.sort(b)
        pairs = (np.searchsorted(b, a, "right") - np.searchsorted(b, a)).sum()
        pairs = (pairs - len(a)) // 2 if self._within else pairs
        return Choice(rule, field, pairs * self._scale, codes, reaches)

    def _grow(self, parts: list[Choice]) -> Iterator[Choice]:
        """A key gets a further part only while it is costly, which is also how a heaped one is refined."""
        current = parts
        for length in range(1, _MOST_PARTS + 1):
            yield from (choice for choice in current if choice.pairs <= self._budget)
            costly = [choice for choice in current if choice.pairs > self._budget / MOST_PASSES]
            current = [
                self._choice(
                    (*choice.rule, *part.rule),
                    part.field,
                    np.where(
                        (choice.codes > 0) & (part.codes > 0),
                        choice.codes * np.uint64(0x9E3779B97F4A7C15) + part.codes,
                        0,
                    ),
                    choice.reaches & part.reaches,
                )
                for choice in sorted(costly, key=lambda choice: choice.pairs)[
                    : _MOST_EXTENDED * (length < _MOST_PARTS)
                ]
                for part in parts
                if part.field > choice.field
            ]


def choose_passes(files: Files, pairs_of: Callable[[Rule], int]) -> tuple[Rule, ...]:
    """`pairs_of` counts a rule's pairs among the records in hand."""
    if files.pairs <= files.budget:
        return ((),)
    choices = Choices(files).fitting
    reaches = np.array([choice.reaches for choice in choices], np.uint64).reshape(
        len(choices), _IMAGINED // 64
    )
    pairs = np.array([choice.pairs for choice in choices], np.float64)
    chosen: list[Rule] = []
    left = files.budget
    while len(chosen) < MOST_PASSES and len(choices):
        # A pass also uses up one of the few that there may be, which is worth its share of the budget.
        share = left / (MOST_PASSES - len(chosen))
        worth = np.bitwise_count(reaches).sum(axis=1) * (pairs <= left) / (pairs + 4 * share + 1)
        best = int(worth.argmax())
        if worth[best] == 0:
            break
        pairs[best] = pairs_of(choices[best].rule) * files.scale
        if pairs[best] <= left:
            chosen.append(choices[best].rule)
            left -= int(pairs[best])
            reaches &= ~reaches[best]
    if not chosen:
        raise InputError(
            f"no key of the compared fields brings the pairs under {files.budget:,}. Raise --max-pairs, "
            "compare more fields, or give --block."
        )
    return tuple(chosen)
