"""Weights that make the linked records of one file stand for all of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fastlink.errors import InputError
from fastlink.job.journal import Caution
from fastlink.quality.population.keys import sides_having
from fastlink.quality.population.strata import stratify
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Originals
from fastlink_kernels.jit import Array

_ROUNDS = 50  # of raking
_MOST_LEFT_OUT = 0.05  # of the records


@dataclass(frozen=True)
class LinkWeights:
    outcome: Outcome
    side: int
    groups: Array  # of each record
    weights: Array  # of each link of a group
    cautions: list[Caution]

    @classmethod
    def of(cls, outcome: Outcome, originals: Originals, names: Sequence[str]) -> "LinkWeights":
        """For A if it has these columns, and else for B. A group is a combination of their values."""
        side = next(iter(sides_having(originals.sample, names)), 0)
        strata, file = stratify(outcome, originals, names, only_side=side), "AB"[side]
        groups, links = strata.of[side], outcome.total(side, lambda pairs: pairs.linked)
        records, linked, rows = (
            np.bincount(groups[groups >= 0], counted[groups >= 0], len(strata.codes))
            for counted in (np.ones(len(groups)), links > 0, links)
        )
        has_links = np.all([np.bincount(codes, linked)[codes] > 0 for codes in strata.codes.T], axis=0)
        left_out, cautions = round(records[~has_links].sum()), []
        finding = f"{left_out:,} records of {file} have a value of --link-weights that no linked record has."
        cure = "Make wider groups, as with age:cut(18,35,65)."
        if left_out > _MOST_LEFT_OUT * records.sum():
            raise InputError(f"{finding} {cure}")
        if left_out:
            cautions.append(Caution("unweighted", f"{finding} No row stands for them.", cure))
        totals = _raked(records * (linked > 0), records * has_links, strata.codes)
        return cls(outcome, side, groups, totals / rows.clip(1), cautions)

    def added_to(self, rows: pa.Table) -> pa.Table:
        """These rows of the run's pairs with their `link_weight`, which is null but for a link."""
        records = self.outcome.numbers(self.side, rows[f"id_{'ab'[self.side]}"].fill_null(""))
        is_no_link = rows["decided_by"].is_null().to_numpy()
        return rows.append_column(
            "link_weight", pa.array(self.weights[self.groups[records]], mask=is_no_link)
        )


def _raked(totals: Array, records: Array, codes: Array) -> Array:
    """The groups' `totals`, scaled until they sum to the `records` with each value of each column.

    So a group without links is made up for by those that share its values. If there is none, nothing changes.
    """
    for _ in range(_ROUNDS):
        for values in codes.T:
            totals = totals * (np.bincount(values, records) / np.bincount(values, totals).clip(1e-12))[values]
    return totals
