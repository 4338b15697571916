"""The design of an audit. It follows from the run alone, so a sheet need not give it away."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastlink.errors import InputError, OptionError
from fastlink.fields.text import hashed
from fastlink.run.outcome import Outcome, id_pieces
from fastlink.run.reopen import NO_IDS
from fastlink_kernels.jit import Array

# A filled sheet is weighed by the strata that it was drawn from, so to change them is to change its format.
_DOUBTS = (0.002, 0.1)  # expected errors of a record, which part the three grades
_GRADES = ("sure", "likely", "doubtful")
STRATA = tuple(f"{state}, {grade}" for state in ("linked", "unlinked") for grade in _GRADES)
SALT = 0x5A17  # keeps the sample apart from the run's own tie-breaks, which hash the same ids


@dataclass(frozen=True)
class Design:
    side: int
    stratum: Array  # of each record of that file; -1 if it was excluded
    sizes: Array
    doubt: Array  # each stratum's mean

    @classmethod
    def of(cls, outcome: Outcome, doubt: Array) -> "Design":
        """`doubt` is that of each record of the cases' file."""
        side = outcome.case_side
        return cls.graded(side, outcome.partners(side) >= 0, doubt, outcome.in_scope(side))

    @classmethod
    def graded(cls, side: int, is_linked: Array, doubt: Array, in_scope: Array) -> "Design":
        stratum = np.where(is_linked, np.int8(0), np.int8(len(_GRADES)))
        for limit in _DOUBTS:
            stratum += doubt >= limit
        stratum[~in_scope] = -1
        sizes = np.array([np.count_nonzero(stratum == number) for number in range(len(STRATA))])
        doubts = np.array([doubt.sum(where=stratum == number) for number in range(len(STRATA))])
        return cls(side, stratum, sizes, doubts / sizes.clip(1))

    def allocate(self, cases: int) -> Array:
        """Neyman's allocation, with a case for each stratum first.

        The model is what is being audited, so no stratum is believed to have fewer errors than the whole
        sample could rule out: 3 in `cases`.
        """
        taken = self.sizes.clip(max=1)
        if not taken.any():
            raise InputError(f"input {'AB'[self.side]} has no records, so there is nothing to audit.")
        if cases < taken.sum():
            raise OptionError(f"an audit of this run needs at least {taken.sum()} cases. Raise --audit.")
        spread = self.sizes * np.sqrt(self.doubt.clip(max=0.25) + 3 / cases)
        for _ in range(min(cases, self.sizes.sum()) - taken.sum()):
            taken[np.argmax(np.where(taken < self.sizes, spread / (taken + 0.5), -1))] += 1
        return taken


def draw(outcome: Outcome, doubt: Array, cases: int, seed: int) -> pa.Array:
    """The sample's ids in random order, so that the top of an unfinished sheet is a fair sample too."""
    design, drawn = Design.of(outcome, doubt), NO_IDS
    counts = design.allocate(cases)
    for piece in id_pieces(outcome.run, design.side):
        ids = pa.concat_arrays([drawn, piece])
        queue = np.argsort(hashed(ids, SALT + seed))
        stratum = design.stratum[outcome.numbers(design.side, ids)[queue]]
        drawn = ids.take(
            np.concatenate([queue[stratum == number][:count] for number, count in enumerate(counts)])
        )
    return drawn.take(np.random.default_rng(seed).permutation(len(drawn)))
