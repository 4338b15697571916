"""The search for candidates, by a rough weight of evidence that the tile kernels can compute."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastlink.blocking.pairs import Pairs
from fastlink.blocking.passes import Pass
from fastlink.compare.grading import Grader
from fastlink.compare.scoring import FieldScore, Scorer, make_scorer
from fastlink.compare.sweep import Mark, Scored, Sweep, sweep_pass
from fastlink.fields.columns import row_digests
from fastlink.job.settings import Job
from fastlink.journal import Journal
from fastlink.linkage import Linkage
from fastlink.model.fieldwise.frequencies import neighbours
from fastlink.model.fieldwise.partners import Strata
from fastlink.scheduler import Scheduler
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING, NAME, TEXT
from fastlink_kernels.scan import EXCLUDED, SAMPLE_BOOST, UNSEEN

_KEEP, _KEEP_WITHIN = 10, 20  # candidates for each record
_WINDOW = 12.0  # nats
_FEW = 1000  # records, among which the households are too few to be learnt from their likeliest pairs alone
_HOPELESS = 8.0  # nats short of what singles a record out of its file
SAMPLE = 80_000  # pairs that the non-matches are fitted on
_UNLIKE = -3.0  # a field's score when its values are simply different
_HIGHEST_PEAK = 9.0  # a value that occurs once may be a typo of a common one
_SWAP_BONUS = _COPY_BONUS = 12.0


@dataclass(frozen=True)
class Reach:
    """Which pairs are candidates."""

    keep: int
    windows: tuple[float, float]  # how far a pair may lie below the best of its record of A, and of B
    least: float = -np.inf

    @classmethod
    def of(cls, job: Job, records: int) -> "Reach":
        """A better pair rules another out only through a record that can have no second partner."""
        a, b = (_WINDOW if side in job.exclusive else np.inf for side in (0, 1))
        if job.within:
            return cls(
                _KEEP_WITHIN, (a, b), float(np.log(records + 1)) - _HOPELESS if records > _FEW else -np.inf
            )
        return cls(_KEEP, (a, b))

    def rivalled(self, pairs: Scored, best: tuple[Array, Array]) -> Array:
        a, b = (best[side][pairs.of(side)] - np.float32(self.windows[side]) for side in (0, 1))
        return pairs.scores < np.maximum(a, b)


@dataclass(frozen=True)
class Found(Scored):
    found_by: Array  # the number of the pass
    levels: Array  # [pair, field]


@dataclass(frozen=True)
class Sampled(Pairs):
    levels: Array
    stands_for: Array  # how many pairs


@dataclass(frozen=True)
class Search:
    candidates: Found  # sorted by a
    sample: Sampled  # of all pairs within strata
    compared: int


def rough_scorer(grader: Grader, matches: Array) -> Scorer:
    scores = []
    for column, ladder, table, match in zip(
        grader.values.columns, grader.ladders, grader.tables, matches, strict=True
    ):
        if table is not None:
            near = neighbours(table, column.counts)[0]
            weights = np.log(match * (near[:, :MISSING].sum(axis=1, keepdims=True) + 1) / (near + 0.5))
            weights[:, MISSING] = 0
            scores.append(FieldScore(table=np.take_along_axis(weights, table.astype(np.intp), axis=1)))
        else:
            share = column.counts.sum(axis=0).clip(1) / column.counts[:, 1:].sum()
            peak = np.log(match[0] / share).clip(0, _HIGHEST_PEAK)
            scores.append(
                FieldScore(None, ladder.code == TEXT, peak, (peak - _UNLIKE) / ladder.reach, _UNLIKE)
            )
    return make_scorer(grader.values, scores, grader.vocabulary.terms)


def swap_marks(grader: Grader) -> list[Mark]:
    """Two names in each other's place would otherwise score as two that differ."""
    vocabulary, marks = grader.vocabulary, []
    for one, other in vocabulary.siblings[vocabulary.kinds[vocabulary.siblings[:, 0]] == NAME]:
        sides = []
        for side, fields in enumerate(((one, other), (other, one))):
            left, right = (grader.values.columns[field].codes[side] for field in fields)
            first, second = (
                vocabulary.hashes[vocabulary.first[field] :][codes]
                for field, codes in zip(fields, (left, right), strict=True)
            )
            joint = ((first + 3 * second) >> 33).astype(np.int32)
            sides.append(np.where((left > 0) & (right > 0) & (first != second), joint, -1 - side))
        marks.append(Mark((sides[0], sides[1]), _SWAP_BONUS))
    return marks


def copy_mark(grader: Grader) -> Mark:
    """Records that are equal in several fields are candidates, though the file hold no other values."""
    codes = (row_digests(grader.values.columns, 0) >> 33).astype(np.int32)
    several = (grader.values.codes[0] > 0).sum(axis=1) > 1
    return Mark((np.where(several, codes, -1), np.where(several, codes, -2)), _COPY_BONUS)


def exclusion(blocking: Pass) -> Mark:
    """Leaves out the pairs that this pass has compared."""
    a, b = blocking.blocks
    return Mark((np.maximum(a, -1), np.where(b < 0, -2, b)), float(EXCLUDED))


@dataclass(frozen=True)
class Searcher:
    grader: Grader
    scorer: Scorer
    marks: tuple[Mark, ...]
    reach: Reach
    keys: tuple[Array, Array]
    scheduler: Scheduler
    journal: Journal

    @classmethod
    def of(
        cls, linkage: Linkage, grader: Grader, matches: Array, scheduler: Scheduler, journal: Journal
    ) -> "Searcher":
        marks = (*swap_marks(grader), *([copy_mark(grader)] if linkage.within else ()))
        scorer = rough_scorer(grader, matches)
        return cls(
            grader,
            scorer,
            marks,
            Reach.of(linkage.job, linkage.files.totals[0]),
            linkage.keys,
            scheduler,
            journal,
        )

    def sweep(
        self, earlier: Sequence[Pass], best: tuple[Array, Array] | None = None, rate: float = 0
    ) -> Sweep:
        marks = (*self.marks, *map(exclusion, earlier))
        return Sweep(self.keys, **vars(self.reach), marks=marks, best=best, sample_rate=rate)

    def search(
        self, passes: Sequence[Pass], strata: Strata, earlier: Sequence[Pass] = (), sample: int = SAMPLE
    ) -> Search:
        """A pair belongs to the first pass that reaches it, and to none if an `earlier` one did."""
        best = np.full(len(self.keys[0]), UNSEEN), np.full(len(self.keys[1]), UNSEEN)
        rates = np.minimum(sample / len(passes) / np.maximum([blocking.pairs for blocking in passes], 1), 1)
        swept = []
        for number, (blocking, rate) in enumerate(zip(passes, rates, strict=True)):
            sweep = self.sweep([*earlier, *passes[:number]], best, rate)
            activity = "looking for lost matches" if earlier else "comparing"
            swept.append(sweep_pass(self.scorer, blocking, sweep, self.scheduler, self.journal, activity))
            np.maximum.at(best[0], swept[-1].kept.a, swept[-1].kept.scores)
            np.maximum.at(best[1], swept[-1].kept.b, swept[-1].kept.scores)

        kept, kept_by = _in_one([done.kept for done in swept])
        still = np.flatnonzero(~self.reach.rivalled(kept, best))
        a, b = (_among_best(kept.of(side)[still], kept.scores[still], self.reach.keep) for side in (0, 1))
        still = still[a | b]
        still = still[group_by(kept.a[still], len(best[0]))[0]]
        kept = kept[still]
        sampled, sampled_by = _in_one([done.sampled for done in swept])
        chances = np.minimum(rates[sampled_by] * np.where(sampled.scores > 0, SAMPLE_BOOST, 1), 1)
        if strata.shards > 1:
            # Placement brought these pairs together; any other is here only once in so many times.
            chances[sampled.places_among(kept[kept.scores > 0]) >= 0] *= strata.shards
        others, each = self._uncompared(passes, strata, 0 if strata.are_blocks else sample)
        both = Pairs.joined([kept, sampled, others])
        levels, rest = self.grader.grade(both, self.scheduler), slice(len(kept), None)
        return Search(
            Found(kept.a, kept.b, kept.scores, kept_by[still], levels[: len(kept)]),
            Sampled(
                both.a[rest], both.b[rest], levels[rest], np.append(1 / chances, np.full(len(others), each))
            ),
            sum(done.compared for done in swept),
        )

    def _uncompared(self, passes: Sequence[Pass], strata: Strata, size: int) -> tuple[Pairs, float]:
        """A sample of the pairs that no pass reaches, and how many each stands for.

        With them the non-matches are those of the whole files, so a pass cannot bias the field of its key.
        """
        rng = np.random.default_rng([int(keys.min()) for keys in self.keys])
        drawn = Pairs(*(rng.choice(np.flatnonzero(side >= 0), size).astype(np.uint32) for side in strata.of))
        reached = np.any([blocking.reaches(drawn.a, drawn.b) for blocking in passes], axis=0)
        each = strata.sizes.prod(axis=0).sum() / max(size, 1)
        if passes[0].within:  # each pair can be drawn from either end
            return drawn[~reached & (drawn.a != drawn.b)], each / 2
        return drawn[~reached], each


def _in_one(by_pass: Sequence[Scored]) -> tuple[Scored, Array]:
    return Scored.joined(by_pass), np.repeat(np.arange(len(by_pass)), list(map(len, by_pass)))


def _among_best(records: Array, scores: Array, keep: int) -> Array:
    """Passes, and the parts of a giant block, each kept their own best few. Equal scores stay together."""
    crowded = np.flatnonzero(np.bincount(records)[records] > keep)
    crowded = crowded[np.lexsort((-scores[crowded], records[crowded]))]
    first = np.searchsorted(records[crowded], records[crowded])
    among = np.ones(len(records), np.bool_)
    among[crowded] = scores[crowded] >= scores[crowded[first + keep - 1]]
    return among
