"""Whether a value is there again in the same person's other record, as a true value is."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.columns import Column, numbers_of
from fastlink.fields.pairs import alone_alike
from fastlink_kernels.jit import Array

FLEETING = 0.5  # a value is fleeting if it recurs half as often as its field's others
_STABLE = 0.6  # how often those others must recur, for that to tell
_MOST_RECORDS = 40_000  # that are searched for pairs
_FEWEST_PAIRS = 8
_FEW_CODES = 12  # among so few, slips into a rare one may be half of its records


class SurePairs:
    """Pairs of records that are surely one person, since they alone are equal in all fields but some."""

    def __init__(self, columns: Sequence[Column], codes: Array, first_of_b: int) -> None:
        """`first_of_b` is 0 within one file."""
        self._columns, self._codes, self._first_of_b = columns, codes.copy(), first_of_b
        self._digests = np.zeros(codes.shape[1], np.uint64)
        for field in range(len(codes)):
            self._digests += self._digest(field)

    def _digest(self, field: int) -> Array:
        values = np.random.default_rng(field).integers(
            2**64, size=len(self._columns[field].values), dtype=np.uint64
        )
        return values[self._codes[field]]

    def _pairs(self, fields: Sequence[int]) -> tuple[Array, Array]:
        """Each pair from both its ends."""
        digests = self._digests - sum(map(self._digest, fields))
        records = np.flatnonzero(digests <= (2**64 - 1) // max(len(digests) // _MOST_RECORDS, 1))
        pairs = alone_alike(records, digests[records], self._first_of_b)
        return np.append(pairs.a, pairs.b), np.append(pairs.b, pairs.a)

    def fleeting(self, field: int, counts: Array) -> Array:
        """The codes that a person's other record seldom has, and that say nothing of the value there."""
        one, other = (self._codes[field][end] for end in self._pairs([field]))
        one, other = one[(one > 0) & (other > 0)], other[(one > 0) & (other > 0)]
        seen, kept = np.bincount(one, minlength=len(counts)), np.bincount(one, one == other, len(counts))
        # People who are in one file only are paired seldom, and then with strangers.
        paired = seen - np.sqrt(seen) > FLEETING * counts * len(one) / counts[1:].sum().clip(1)
        usual = (kept.sum() - kept) / (seen.sum() - seen).clip(1)
        due = seen * (usual + seen / max(len(one), 1)) * FLEETING
        if len(counts) <= _FEW_CODES:
            due /= 2
        suspects = np.flatnonzero(
            (seen >= _FEWEST_PAIRS) & paired & (usual > _STABLE) & (kept < due - np.sqrt(due))
        )
        column = self._columns[field]
        unrelated = [
            _unrelated(column, other[(one == code) & (other != code)], other[other != code])
            for code in suspects
        ]
        return suspects[np.array(unrelated, np.bool_)]

    def recurrence(self, placeholder: Mapping[int, int]) -> dict[int, float]:
        """For each value, how often a holder's other record has it too; empty if too few pairs tell.

        What the field usually loses to errors is added back.
        """
        one, other = (
            self._codes[np.ix_(np.array([*placeholder]), end)] for end in self._pairs(list(placeholder))
        )
        known, holds = (one > 0) & (other > 0), (np.equal(one.T, list(placeholder.values()))).all(axis=1)
        of_holders, usual = (
            ((one == other) & known & among).sum(axis=1) / (known & among).sum(axis=1).clip(1)
            for among in (holds, ~holds)
        )
        enough = (known & holds).sum(axis=1).min() >= _FEWEST_PAIRS
        return dict(zip(placeholder, (of_holders + 1 - usual), strict=True)) if enough else {}


def _unrelated(column: Column, partners: Array, everyone: Array) -> bool:
    """Whether the values in place of this one are like any others, as those of an initial are not."""
    if column.form == "text":
        groups = pc.utf8_slice_codeunits(column.values, 0, 1).dictionary_encode().indices.to_numpy()
    else:
        order = np.argsort(np.argsort(numbers_of(column).to_numpy(zero_copy_only=False)))
        groups = np.searchsorted(np.quantile(order[everyone], np.arange(1, 8) / 8), order)
    of_holders, usual = (
        np.bincount(groups[codes], minlength=groups.max() + 1) / len(codes) for codes in (partners, everyone)
    )
    return bool((of_holders - usual).max() < 0.3 + 0.5 / np.sqrt(len(partners)))
