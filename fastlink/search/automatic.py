"""Passes chosen from the data, with no fit.

Imagine matches in which every field is sometimes wrong or missing. Then add, again and again, the key that
reaches most of those not yet reached for what it costs.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fastlink.errors import InputError
from fastlink.fields.columns import Column
from fastlink.fields.keys import derive
from fastlink.fields.pairs import Pairs
from fastlink.fields.partition import Partition, Profile
from fastlink.job.settings import Key, Rule, spell
from fastlink.search.passes import reached_share
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array

PAIRS_PER_RECORD = 400
LEAST_BUDGET = 100_000_000
MOST_PASSES = 10

_MOST_FIELDS = 12  # the most telling ones
_MOST_PARTS = 5
_MOST_EXTENDED = 150  # keys of one length that get a further part
_IMAGINED = 1 << 15
# These keys of one whole name go wrong apart from each other.
_WORDS, _MOST_WORDS = {"first": 1, "prefix": 1, "last": 2, "suffix": 2, "longest": 3}, 3
_CHANGED = 0.1  # the chance that fields which go together all change, as a mover's do


@dataclass(frozen=True)
class Choice:
    """A key that a pass could have."""

    rule: Rule
    field: int  # that of its last part; each word of a name counts as one
    pairs: float  # estimated
    codes: Array  # uint64, for the sampled records of A and then of B; 0 without a key
    reaches: Array  # one bit for each imagined match


def pair_budget(profile: Profile) -> int:
    """The most pairs that all passes may compare. One file gets half of what it would against a copy."""
    usual = max(LEAST_BUDGET, PAIRS_PER_RECORD * sum(profile.totals))
    return profile.job.max_pairs or usual * len(profile.job.relation.files) // 2


def _chance_of_agreeing(column: Column) -> float:
    counts = column.counts[:, 1:]
    return float(counts[0] @ counts[1] / (counts.sum(axis=1).prod() + 1))


def _all_pairs(sample: Partition) -> float:
    return sample.scale * sample.relation.pairs(*(int(side.sum()) for side in sample.present))


class Choices:
    """The keys that fit a budget of pairs, with costs estimated on a sample of the records."""

    def __init__(self, partition: Partition, passes: int = MOST_PASSES) -> None:
        self._passes = passes
        self._budget, self._relation = pair_budget(partition.profile), partition.relation
        # This many records a side hold a few hundred pairs of a pass that is too small to matter.
        size = int(max(4000, 12 * np.sqrt(max(partition.profile.totals))))
        self._sample = []
        for keys, present in zip(partition.records.keys, partition.present, strict=True):
            last = min(size, int(present.sum())) - 1
            self._sample.append(np.flatnonzero(present & (keys <= np.partition(keys[present], last)[last])))
        self._scale = _all_pairs(partition) / max(self._relation.pairs(*map(len, self._sample)), 1)
        self.fitting = list(self._grow(list(self._parts(partition))))

    def _parts(self, partition: Partition) -> Iterator[Choice]:
        rng, columns, dependence = np.random.default_rng(0), partition.compared, partition.profile.dependence
        carelessness = rng.gamma(3, 1 / 3, _IMAGINED)  # errors come together
        # So do gaps, as they do in the files.
        a, b = (rng.choice(np.flatnonzero(side), _IMAGINED) for side in partition.present)
        changed = rng.random((len(dependence.parents), _IMAGINED)) < _CHANGED
        most_telling = np.argsort(list(map(_chance_of_agreeing, columns)), kind="stable")[:_MOST_FIELDS]
        for number, field in enumerate(most_telling):
            column, luck = columns[field], rng.random(_IMAGINED)
            lucks = [luck, *(rng.random(_IMAGINED) for _ in range(_MOST_WORDS) if column.kind.by_words)]
            kind, known = column.kind, (column.codes[0][a] > 0) & (column.codes[1][b] > 0)
            if field in dependence.parents or dependence.parents[field] >= 0:
                known &= ~changed[dependence.root(field)]
            wrong = (1 - kind.equal) * carelessness
            for transform, size, survives in ((None, None, 0.0), *kind.keys_for(column.respelling)):
                if transform in ("band", "year") and column.form != column.kind_name:
                    continue
                key, word = (
                    Key(column.field, transform, size),
                    _WORDS.get(transform or "", 0) if kind.by_words else 0,
                )
                derived = derive(column, key)
                if (
                    len(derived.values) > 2
                    and derived.counts[:, 1:].all(axis=0).any()
                    and (transform is None or 3 * len(derived.values) < 2 * len(column.values))
                    and (transform != "band" or len(derived.values) > 6)
                ):
                    codes = np.concatenate(
                        [side[sample] for side, sample in zip(derived.codes, self._sample, strict=True)]
                    )
                    yield self._choice(
                        (key,),
                        number * (1 + _MOST_WORDS) + word,
                        codes.astype(np.uint64),
                        np.packbits(known & (lucks[word] >= wrong * (1 - survives))).view(np.uint64),
                    )

    def _choice(self, rule: Rule, field: int, codes: Array, reaches: Array) -> Choice:
        a, b = np.split(codes, [len(self._sample[0])])
        a, b = np.sort(a[a > 0]), np.sort(b)
        pairs = (np.searchsorted(b, a, "right") - np.searchsorted(b, a)).sum()
        pairs = (pairs - len(a)) // 2 if self._relation.one_file else pairs
        return Choice(rule, field, pairs * self._scale, codes, reaches)

    def _grow(self, parts: list[Choice]) -> Iterator[Choice]:
        """A key gets a further part only while it is costly, which is also how a heaped one is refined."""
        current = parts
        for length in range(1, _MOST_PARTS + 1):
            yield from (choice for choice in current if choice.pairs <= self._budget)
            if length == _MOST_PARTS:
                return
            costly = [choice for choice in current if choice.pairs > self._budget / self._passes]
            current = [
                self._choice(
                    (*choice.rule, *part.rule),
                    part.field,
                    np.where(
                        (choice.codes > 0) & (part.codes > 0),
                        choice.codes * GOLDEN + part.codes,
                        0,
                    ),
                    choice.reaches & part.reaches,
                )
                for choice in sorted(costly, key=lambda choice: choice.pairs)[:_MOST_EXTENDED]
                for part in parts
                if part.field > choice.field
            ]


def with_passes(sample: Partition) -> Partition:
    """The sample, with passes in its profile if the job stated none, and the share that each reaches."""
    job = replace(sample.job, block=sample.job.block or choose_passes(sample))
    job = job.with_rule_passes().with_crossings()
    reached = {spell(rule): reached_share(sample, rule) for rule in (job.block or ())[1:]}
    return replace(sample, profile=replace(sample.profile, job=job, reached_shares=reached))


def choose_passes(sample: Partition, most: int = MOST_PASSES) -> tuple[Rule, ...]:
    budget = pair_budget(sample.profile)
    if _all_pairs(sample) <= budget:
        return ((),)
    choices = Choices(sample, most).fitting
    reaches = np.array([choice.reaches for choice in choices], np.uint64).reshape(
        len(choices), _IMAGINED // 64
    )
    pairs = np.array([choice.pairs for choice in choices], np.float64)
    chosen: list[Rule] = []
    left, everyone = budget, sample.scale * sample.relation.pairs(*sample.records.sizes)
    while len(chosen) < most and len(choices):
        # A pass also uses up one of the few that there may be, which is worth its share of the budget.
        share = left / (most - len(chosen))
        worth = np.bitwise_count(reaches).sum(axis=1) * (pairs <= left) / (pairs + 4 * share + 1)
        best = int(worth.argmax())
        if worth[best] == 0:
            break
        pairs[best] = reached_share(sample, choices[best].rule) * everyone
        if pairs[best] <= left:
            chosen.append(choices[best].rule)
            left -= int(pairs[best])
            reaches &= ~reaches[best]
    if not chosen:
        raise InputError(
            f"no key of the compared fields brings the pairs under {budget:,}. Raise --max-pairs, "
            "compare more fields, or give --block."
        )
    return tuple(chosen)


def further_pass(partition: Partition, lost: Pairs) -> tuple[Rule, float] | None:
    """The affordable key that reaches most of these lost matches, and the share of them that it reaches."""
    choices = Choices(partition).fitting
    codes = {
        key: partition.key_column(key).codes for key in {key for choice in choices for key in choice.rule}
    }
    agree = {key: (a[lost.a] == b[lost.b]) & (a[lost.a] > 0) for key, (a, b) in codes.items()}
    shares = [
        round(float(np.all([agree[key] for key in choice.rule], axis=0).mean()), 2) for choice in choices
    ]
    best = max(zip(choices, shares, strict=True), key=lambda rated: (rated[1], -rated[0].pairs), default=None)
    return best and (best[0].rule, best[1])
