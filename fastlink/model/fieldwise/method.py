"""The fieldwise method as the pipeline calls it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastlink.blocking.batches import Batch
from fastlink.blocking.passes import Pass
from fastlink.compare.grading import make_grader
from fastlink.compare.scoring import gather_values
from fastlink.compare.sweep import Swept, sweep_batch, sweep_pass
from fastlink.fields.columns import Column
from fastlink.job.settings import Field, Rule
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.fieldwise.fit import Fit, Fitted
from fastlink.model.fieldwise.lost import probe
from fastlink.model.fieldwise.offsets import find_offset, without_offset
from fastlink.model.fieldwise.partners import Strata
from fastlink.model.fieldwise.saved import describe, saved_matches
from fastlink.model.fieldwise.search import Search, Searcher
from fastlink.model.fieldwise.trust import low_overlap, warn_of_doubts
from fastlink.model.method import LEAST_PROBABILITY, Candidates, Lost, Weighed
from fastlink.scheduler import Scheduler
from fastlink_kernels.jit import Array


class Fieldwise:
    summed_log_odds = False
    _overlap_by_block = True

    def __init__(self, linkage: Linkage, scheduler: Scheduler, journal: Journal) -> None:
        self._linkage, self._scheduler, self._journal = linkage, scheduler, journal
        rules = linkage.job.block or ()
        self._apart = {
            key: linkage.key_column(key)
            for rule in rules
            for key in rule
            if not any(linkage.column(key.field) is column for column in linkage.compared)
        }
        self._many_to_one = linkage.job.relation == "many-to-one"
        self._by_block = (
            self._overlap_by_block and len(rules) == 1 and all(key in self._apart for key in rules[0])
        )
        # Where the prior is that of the whole files, that a pair shares a key is evidence like any other.
        keys = [_as_category(str(key), column) for key, column in self._apart.items() if not self._by_block]
        self._columns = [*linkage.compared, *keys]
        self._kinds = [*linkage.kinds, *("category" for _ in keys)]
        self._set_up([0] * len(self._columns))

    def _set_up(self, offsets: list[int]) -> None:
        self._offsets = offsets
        self._grader = make_grader(
            gather_values(list(map(without_offset, self._columns, offsets))), self._kinds
        )
        self._start = np.array([ladder.start for ladder in self._grader.ladders])
        self._searcher = Searcher.of(self._linkage, self._grader, self._start, self._scheduler, self._journal)
        self._fixed = np.zeros(len(offsets), np.bool_)
        if self._linkage.job.model:
            self._start, self._fixed = saved_matches(
                self._linkage.job.model.content, self._grader, self._start
            )
        self._matches = self._start

    @staticmethod
    def rounds(rules: Sequence[Rule]) -> list[Sequence[Rule]]:
        return [rules]

    def rehearse(self, batch: Batch) -> None:
        self._grader.levels(sweep_batch(self._searcher.scorer, self._searcher.sweep([]), batch).kept)

    def weigh(self, passes: Sequence[Pass]) -> Weighed:
        strata = self._strata(passes)
        found, fit = self._search_and_fit(passes, strata)
        with self._journal.stage("model"):
            offsets = self._find_offsets(found, fit)
        if any(offsets):
            self._set_up(offsets)
            found, fit = self._search_and_fit(passes, strata)
        return self._weighed(passes, strata, found, fit)

    def _weighed(self, passes: Sequence[Pass], strata: Strata, found: Search, fit: Fitted) -> Weighed:
        pairs, listed = found.candidates, fit.probability >= LEAST_PROBABILITY
        stratum = strata.of[0][pairs.a]
        matches = np.bincount(stratum, fit.probability, strata.sizes.shape[1])
        warn_of_doubts(fit, self._grader, strata, matches, self._linkage.within, self._journal)
        self._matches = fit.matches
        return Weighed(
            Candidates(pairs.a, pairs.b, pairs.found_by, stratum, fit.log_weights, fit.probability)[listed],
            unlisted_matches=fit.probability[~listed].sum(),
            compared=found.compared,
            blocks=[
                _block_columns(blocking, number, found, fit, strata) for number, blocking in enumerate(passes)
            ],
            model=describe(fit, self._grader, self._kinds, self._offsets, len(self._linkage.compared)),
        )

    def sweep(self, blocking: Pass, earlier: Sequence[Pass], best: tuple[Array, Array]) -> Swept:
        """One pass's candidates by their rough scores, with no fit."""
        sweep = self._searcher.sweep(earlier, best)
        return sweep_pass(self._searcher.scorer, blocking, sweep, self._scheduler, self._journal)

    def probe(self, passes: Sequence[Pass], unlinked: tuple[Array, Array]) -> Lost:
        # After automatic passes it finds only a lower bound, which is not worth more than a few of them.
        most_pairs = self._linkage.files.budget / 3 if self._linkage.job.chosen else np.inf
        return probe(
            self._searcher, self._matches, passes, unlinked, self._many_to_one, most_pairs, self._may_be_lost
        )

    def _may_be_lost(self, levels: Array) -> Array:
        return np.ones(len(levels), np.bool_)

    def _strata(self, passes: Sequence[Pass]) -> Strata:
        """One pass's blocks each have their own overlap, unless their key is counted as evidence already."""
        if self._by_block:
            return Strata(passes[0].blocks, passes[0].sizes, are_blocks=True, many_to_one=self._many_to_one)
        a, b = (filled.astype(np.int32) - 1 for filled in self._linkage.present)
        return Strata(
            (a, b),
            np.array([[filled.sum()] for filled in self._linkage.present]),
            are_blocks=False,
            shards=self._linkage.shards,
            many_to_one=self._many_to_one,
        )

    def _search(self, passes: Sequence[Pass], strata: Strata) -> Search:
        with self._journal.stage("compare"):
            found = self._searcher.search(passes, strata)
            return replace(found, candidates=found.candidates[self._linkage.allows(found.candidates)])

    def _search_and_fit(self, passes: Sequence[Pass], strata: Strata) -> tuple[Search, Fit]:
        found = self._search(passes, strata)
        with self._journal.stage("model"):
            return found, Fit(self._grader, found, strata, self._start, self._fixed)

    def _find_offsets(self, found: Search, fit: Fitted) -> list[int]:
        links = found.candidates[fit.probability > 0.5]
        offsets = [
            find_offset(column, links) if kind == "number" and not column.field.distance else 0
            for column, kind in zip(self._columns, self._kinds, strict=True)
        ]
        for column, offset in zip(self._columns, offsets, strict=True):
            if offset:
                self._journal.warn(
                    f"field {column.field.name} is {abs(offset):,} {'higher' if offset > 0 else 'lower'} "
                    "in B than in A. It was compared with that offset taken off."
                )
        return offsets


def _as_category(name: str, column: Column) -> Column:
    return replace(column, field=Field(name, column.field.a, column.field.b, kind="category"))


def _block_columns(
    blocking: Pass, number: int, found: Search, fit: Fitted, strata: Strata
) -> dict[str, Array]:
    own, count = found.candidates.found_by == number, blocking.sizes.shape[1]
    matches = np.bincount(blocking.blocks[0][found.candidates.a[own]], fit.probability[own], count)
    low = low_overlap(strata, matches) if strata.are_blocks else np.zeros(count, np.bool_)
    return {
        "expected_matches": matches.astype(np.float64),  # an empty sum is an integer
        "flag": np.array(["fitted", "low_overlap"], object)[low.astype(np.int8)],
    }
