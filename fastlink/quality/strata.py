"""The design of an audit. It follows from the run alone, so a sheet need not give it away."""

from dataclasses import dataclass

import numpy as np

from fastlink.errors import InputError, OptionError
from fastlink.fields.text import hashed
from fastlink.finished.outcome import Outcome
from fastlink_kernels.jit import Array

# A filled sheet is weighed by the strata that it was drawn from, so to change them is to change its format.
_DOUBTS = (0.002, 0.1)  # expected errors of a record, which part the three grades
_GRADES = ("sure", "likely", "doubtful")
STRATA = tuple(f"{state}, {grade}" for state in ("linked", "unlinked") for grade in _GRADES)
_SALT = 0x5A17  # keeps the sample apart from the run's own tie-breaks, which hash the same ids


@dataclass(frozen=True)
class Design:
    side: int
    stratum: Array  # of each record of that file; -1 if it was excluded
    sizes: Array
    doubt: Array  # each stratum's mean

    @classmethod
    def of(cls, outcome: Outcome) -> "Design":
        side = outcome.case_side
        doubt, within = outcome.doubt(side), outcome.in_scope(side)
        stratum = np.digitize(doubt, _DOUBTS) + len(_GRADES) * (outcome.partners(side) < 0)
        sizes, doubts = (np.bincount(stratum[within], own, len(STRATA)) for own in (None, doubt[within]))
        return cls(side, np.where(within, stratum, -1), sizes, doubts / sizes.clip(1))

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


def draw(outcome: Outcome, cases: int, seed: int) -> Array:
    """The sampled records in random order, so that the top of an unfinished sheet is a fair sample too."""
    design = Design.of(outcome)
    ids = outcome.ids[design.side]
    queue = np.argsort(hashed(ids, _SALT + seed), kind="stable")
    drawn = [queue[design.stratum[queue] == own][:count] for own, count in enumerate(design.allocate(cases))]
    return np.random.default_rng(seed).permutation(np.concatenate(drawn))
