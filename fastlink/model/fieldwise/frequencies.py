"""Value frequencies: agreement on a rare value is less likely by chance, and so counts for more."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastlink.fields.columns import Column
from fastlink.fields.dependence import Dependence
from fastlink.fields.evidence import aligned_words, evidence_columns
from fastlink.fields.grading import kind_of, level_table
from fastlink.fields.households import Households
from fastlink.fields.kinds.kind import Kind
from fastlink.fields.lasting import BIRTH, Traits
from fastlink.fields.pairs import Pairs, Sides, in_runs, runs_of
from fastlink.fields.partition import Partition
from fastlink.job.relations import Relation
from fastlink.job.threads import parallel_map
from fastlink.model.constants import PRIOR_PAIRS
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.word_counts import WordCounts
from fastlink.search.rough import neighbours
from fastlink_kernels.commonness import SHRINK, Frequencies, near_scales, raw_commonness, rescale
from fastlink_kernels.counts import count_levels
from fastlink_kernels.evidence import PARENT_ALIKE, PARENT_DIFFERS, Observed
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS, MISSING, SWAPPED


@dataclass(frozen=True)
class Commonness:
    """How much likelier than usual a pair's own values are to meet by chance, in each field."""

    codes: Sides  # [record, field]
    fields: list[Frequencies]
    weights: Sides  # of the records
    usual: Array  # [field, level]: the share of all non-matches, or 0 if the counts do not tell it
    scales: Array

    def of(self, pairs: Pairs, levels: Array) -> Array:
        raw = _raw(self.codes, self.fields, self.weights, pairs, levels)
        rescale(raw, levels, self.scales)
        return raw


def _raw(codes: Sides, fields: list[Frequencies], weights: Sides, pairs: Pairs, levels: Array) -> Array:
    def of_run(run: slice) -> Array:
        records = [pairs.of(side)[run].astype(np.intp) for side in (0, 1)]
        own_codes, own_weights = (
            np.array([by_side[side].take(records[side], axis=0) for side in (0, 1)])
            for by_side in (codes, weights)
        )
        return raw_commonness(fields, own_codes, own_weights, levels[run])

    return in_runs(of_run, len(pairs))


@dataclass(frozen=True)
class Fields:
    """The columns that count as evidence, without the text that only grading needs."""

    columns: Sequence[Column]
    codes: Sides  # [record, field]
    kinds: list[Kind]
    tables: list[Array | None]  # see level_table
    dependence: Dependence
    traits: Traits
    names: dict[int, WordCounts]  # of the fields that are aligned word by word
    households: Households | None = None  # with them, the last field is the housemates'

    @classmethod
    def of(cls, partition: Partition) -> "Fields":
        columns, words = evidence_columns(partition), aligned_words(partition)
        a, b = (np.column_stack([column.codes[side] for column in columns]) for side in (0, 1))
        return cls(
            columns,
            (a, b),
            list(map(kind_of, columns)),
            list(map(level_table, columns)),
            partition.profile.dependence,
            partition.profile.traits,
            {
                field: WordCounts(columns[field], of_field, partition.relation.one_file)
                for field, of_field in words.items()
            },
            partition.households,
        )

    def observe(self, levels: Array, commonness: Array) -> Observed:
        """A field is seen given its nearest known ancestor, among whose bearers its own value is commoner."""
        observed = Observed(levels.copy(), commonness.copy())
        parallel_map(
            lambda run: self._allow_for_ancestors(levels[run], commonness[run], observed.at(run)),
            runs_of(len(levels)),
        )
        return observed

    def _allow_for_ancestors(self, levels: Array, commonness: Array, observed: Observed) -> None:
        cells, given = observed
        for field in range(len(self.columns)):
            for ancestor in reversed(self.dependence.ancestors(field)):
                theirs = levels[:, ancestor]
                states = np.where(
                    np.arange(LEVELS) <= self.kinds[ancestor].alike, PARENT_ALIKE, PARENT_DIFFERS
                ).astype(np.uint8)
                np.copyto(
                    cells[:, field], levels[:, field] + LEVELS * states[theirs], where=theirs != MISSING
                )
                np.divide(
                    commonness[:, field],
                    commonness[:, ancestor],
                    given[:, field],
                    where=(theirs == 0) & (levels[:, field] == 0) & (ancestor not in self.names),
                )
            if self.columns[field].kind.is_numbered_within_parent:
                # Codes are numbered within their parents, so near ones in near parents are one accident.
                apart = (cells[:, field] > LEVELS * PARENT_DIFFERS) & (levels[:, field] < FAR)
                cells[apart, field], given[apart, field] = LEVELS * PARENT_DIFFERS + FAR, 1

    @cached_property
    def nominal(self) -> Array:
        """Which fields hold codes, as an area does."""
        coded = [column.kind.is_code for column in self.columns]
        return coded & ~self.traits.mask(BIRTH)

    def beliefs(self, relation: Relation) -> Beliefs:
        filled = np.prod(
            [np.count_nonzero(codes, axis=0) / max(len(codes), 1) for codes in self.codes], axis=0
        )
        return Beliefs(self.traits, self.kinds, self.dependence.parents, filled, bool(relation.exclusive))

    @property
    def start(self) -> Array:
        """[field, level]: how matches agree before any data."""
        return np.array([kind.start for kind in self.kinds])


def count_values(
    evidence: Fields,
    pairs: Pairs,
    levels: Array,
    probability: Array,
    weights: Sides,
    one_file: bool = False,
) -> tuple[Commonness, Array]:
    """The commonness of any pair, and that of these.

    `probability` is that of the first pairs, the candidates. `weights` are those of the records. Within one
    file, each pair is met from both ends, and each record meets itself.
    """
    listed = pairs[: len(probability)]
    matched = count_levels(
        levels, (1 + one_file) * probability * (weights[0][listed.a] * weights[1][listed.b])
    )
    usual, fields = np.zeros(matched.shape), []
    for field, (column, table) in enumerate(zip(evidence.columns, evidence.tables, strict=True)):
        mass = np.array(
            [np.bincount(*side, len(column.values)) for side in zip(column.codes, weights, strict=True)]
        )
        present, near = mass[:, 1:].sum(axis=1), np.zeros(LEVELS, np.bool_)
        if table is None:
            around, meetings = np.zeros((0, 0, 0)), (mass[0, 1:] * mass[1, 1:]).sum(keepdims=True)
            near[list(evidence.kinds[field].near)] = True
        else:
            around = neighbours(table, mass)
            meetings = (mass[0, :, None] * around[0]).sum(axis=0)[:SWAPPED]
        if one_file:
            meetings[0] -= (weights[0][column.codes[0] > 0] ** 2).sum()
        known = slice(len(meetings))
        usual[field, known] = ((meetings - matched[field, known]).clip(0) + SHRINK) / (present.prod() + 1)
        fields.append(Frequencies(mass, around, np.outer(present[::-1], usual[field]), near, float(one_file)))
    raw = _raw(evidence.codes, fields, weights, pairs, levels)
    scales = near_scales(fields, levels, probability, raw)
    rescale(raw, levels, scales)
    if evidence.households:
        raw[:, -1], usual[-1] = 1, 0
    return Commonness(evidence.codes, fields, weights, usual, scales), raw


def near_scales_of_strangers(fields: Fields, levels: Array, commonness: Array, strangers: Array) -> Array:
    """[field, level]: what holds the strangers' mean of 1 / commonness to 1, at each near level of a name.

    `strangers` says for how many each pair stands.
    """
    scales = np.ones((len(fields.columns), LEVELS))
    for field, kind in enumerate(fields.kinds):
        if kind.near and fields.tables[field] is None and not kind.by_words:
            rows = np.flatnonzero((levels[:, field] > 0) & (levels[:, field] <= max(kind.near)))
            at_level, pairs = levels[rows, field], strangers[rows]
            total = np.bincount(at_level, pairs / commonness[rows, field], LEVELS) + PRIOR_PAIRS
            means = total / (np.bincount(at_level, pairs, LEVELS) + PRIOR_PAIRS)
            scales[field, list(kind.near)] = means[list(kind.near)].clip(1)
    return scales
