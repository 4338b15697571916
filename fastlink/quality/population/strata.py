"""The strata that `--by` names, and the one that each record is in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import Column, numbers_of, vocabulary
from fastlink.job.settings import Field
from fastlink.quality.population.keys import (
    Combinations,
    key_readers,
    numbered_pieces,
)
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Originals
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Strata:
    of: tuple[Array, Array]  # each record's number; -1 if it is out of scope
    labels: list[dict[str, str | None]]  # each stratum's value in each column; None where that is missing
    codes: Array  # the same as [stratum, column]; 0 where it is missing

    @classmethod
    def single(cls, within: tuple[Array, Array]) -> "Strata":
        return cls((within[0] - np.int8(1), within[1] - np.int8(1)), [{}], np.ones((1, 1), np.int64))


def stratify(
    outcome: Outcome, originals: Originals, names: Sequence[str], only_side: int | None = None
) -> Strata:
    """One stratum for each combination of values that occurs. With `only_side`, the other is out of scope."""
    sample, files = originals.sample, range(len(originals.files))
    met, within = Combinations(key_readers(sample, names, only_side)), list(map(outcome.in_scope, files))
    sides = files if only_side is None else [only_side]
    # The sample goes first. It is in the order of the ids, so its labels do not depend on that of the rows.
    for side in sides:
        counted = within[side][outcome.numbers(side, sample.texts[side].ids)]
        met.number(sample.texts, side, counted, labelled=True)
    of = [np.full(len(of_side), -1, np.int32) for of_side in within]
    for side in sides:
        for texts, records in numbered_pieces(outcome, originals, side):
            counted = within[side][records]
            of[side][records[counted]] = met.number(texts, side, counted, labelled=True)
    coded = [vocabulary(values) for values in met.values.values()]
    order = np.lexsort([_ranks(values)[codes] for values, codes in reversed(coded)])
    renumbered = np.append(np.argsort(order), -1).astype(np.min_scalar_type(-len(order) - 1))
    of = [renumbered[of_side] for of_side in of]
    codes = np.array([codes[order] for _, codes in coded], np.int64).T
    return Strata((of[0], of[-1]), [met.labels[stratum] for stratum in order], codes)


def _ranks(values: pa.Array) -> Array:
    """Numbers by size, then text, then the missing value."""
    none = np.zeros(0, np.uint32)
    numbers = numbers_of(Column(Field("", "", ""), "text", values, (none, none), "")).to_numpy(False)
    return np.argsort(np.lexsort((numbers, np.arange(len(numbers)) == 0)))
