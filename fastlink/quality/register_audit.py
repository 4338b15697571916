"""An audit of a register. Its cases are merges and near misses, each shown by its best pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.text import hashed
from fastlink.job.options import Input
from fastlink.quality.audit import audit_figures, judged_cases
from fastlink.quality.strata import SALT, STRATA, Design
from fastlink.read.cells import joined
from fastlink.read.sheet import UNSURE
from fastlink.run.finished import Run
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Merges:
    """A register's links, and then its candidates."""

    pairs: pa.Table  # id_a, id_b, probability
    is_linked: Array

    @classmethod
    def of(cls, run: Run) -> "Merges":
        tables = [table.select(["id_a", "id_b", "probability"]) for table in (run.links, run.candidates)]
        return cls(pa.concat_tables(tables), np.repeat([True, False], list(map(len, tables))))

    @property
    def doubt(self) -> Array:
        probability = self.pairs["probability"].to_numpy()
        return np.where(self.is_linked, 1 - probability, probability)

    @property
    def names(self) -> pa.Array:
        return joined(self.pairs["id_a"].combine_chunks(), "\n", self.pairs["id_b"].combine_chunks())

    @property
    def design(self) -> Design:
        return Design.graded(0, self.is_linked, self.doubt, np.ones(len(self.pairs), np.bool_))

    def draw(self, cases: int, seed: int) -> Array:
        """The places of a stratified sample, in random order."""
        if not len(self.pairs):
            raise InputError("the register has no links or candidates, so there is nothing to audit.")
        design, queue = self.design, np.argsort(hashed(self.names, SALT + seed))
        counts = design.allocate(cases)
        drawn = [queue[design.stratum[queue] == number][: counts[number]] for number in range(len(STRATA))]
        return np.random.default_rng(seed).permutation(np.concatenate(drawn))


def audited_register(run: Run, sheets: Input | Sequence[Input], encoding: str = "utf-8") -> dict[str, Any]:
    """The figures of `audited`. For pairs that were never candidates, the run's own figure stands."""
    merges = Merges.of(run)
    judged, blank = judged_cases(run, sheets, encoding, by_pair=True)
    asked = pa.array(
        ["\n".join([case.record, *case.candidates.values()]) for case in judged], merges.names.type
    )
    places = np.asarray(pc.index_in(asked, merges.names).fill_null(-1))
    if (places < 0).any():
        raise InputError(
            f"the case in {judged[int(places.argmin())].place} is no pair of this register. Restore its ids."
        )
    is_same = np.array([case.verdict in case.candidates for case in judged])
    is_unsure, is_linked = np.array([case.verdict == UNSURE for case in judged]), merges.is_linked[places]
    errors = is_linked & ~is_same & ~is_unsure, ~is_linked & is_same
    unseen = (
        run.summary["expected_missed_by_blocking"] or 0.0,
        (run.summary["missed_links_range"] or [0, 0])[1],
    )
    figures = audit_figures(merges.design, places, errors, is_unsure, len(run.links), unseen=unseen)
    return figures | {"blank": blank}
