"""Where the fieldwise method differs within one file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fastlink.blocking.passes import Pass
from fastlink.model.duplicates.fit import DuplicateFit
from fastlink.model.duplicates.kinship import Kinship
from fastlink.model.fieldwise.method import Fieldwise
from fastlink.model.method import Weighed
from fastlink_kernels.jit import Array


class Duplicates(Fieldwise):
    # Households and duplicates both thin out as a block grows, so only one prior keeps their ratio right.
    _overlap_by_block = False

    @cached_property
    def _kinship(self) -> Kinship:
        start = np.array([ladder.start for ladder in self._grader.ladders])
        return Kinship(self._columns, self._kinds, self._linkage.present[0], start)

    def weigh(self, passes: Sequence[Pass]) -> Weighed:
        if self._kinship.worth < np.log(self._linkage.files.totals[0]) / 2:
            self._journal.warn(
                "the compared fields are far too weak to single out a person, so records that agree on all "
                "of them may be different people. Compare more fields if there are any."
            )
        strata = self._strata(passes)
        found = self._search(passes, strata)
        with self._journal.stage("model"):
            fit = DuplicateFit(self._grader, self._kinship, found, strata, self._start, self._fixed)
        return replace(self._weighed(passes, strata, found, fit), weigh_groups=fit.weigh_groups)

    def _may_be_lost(self, levels: Array) -> Array:
        """The neighbours that no pass reached are too few to be learnt, and would pass for duplicates."""
        return self._kinship.may_be_one_person(levels)
