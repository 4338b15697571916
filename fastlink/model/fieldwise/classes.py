"""The model: classes of pairs, each of which shares some fields, and how all others agree by chance."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace

import numpy as np

from fastlink.model.fieldwise.verdicts import Correction
from fastlink.model.fieldwise.word_weights import Wording
from fastlink_kernels.evidence import IMPOSTOR, MATCH, ROLES, STRANGER, Tables
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS, MISSING

BY_STATE = [0, 0, 1]  # which of its two sharings a field has, in each state of its parent
GAP_GROUPS = 3  # pairs that lack the usual number of fields at most, one more, and several more


@dataclass(frozen=True)
class Classes:
    """Parallel arrays with an entry for each class."""

    roles: Array
    sizes: Array  # its pairs among those that were fitted
    mix: Array  # [class, group of gaps]: its weight among the classes of matches
    sharing: Array  # [class, field, whether its parent differs]: the chance that the field is shared
    levels: Array  # [class, field, level]: how it agrees if it is
    apart: (
        Array  # [class, field]: whether its two people differ there, and are at most alike as relatives are
    )
    rare: Array  # whether it is of people such as twins, of whom a population has few
    held: Array  # [class, field]: whether its sharing and levels are given, and not fitted

    def __len__(self) -> int:
        return len(self.roles)

    def __getitem__(self, which: Array | Sequence[int]) -> "Classes":
        return Classes(*(getattr(self, array.name)[which] for array in fields(self)))

    @property
    def is_match(self) -> Array:
        return self.roles == MATCH

    @property
    def main(self) -> int:
        """The largest class of matches."""
        return int(np.argmax(np.where(self.is_match, self.sizes, -1)))

    @property
    def matches(self) -> float:
        return float(self.sizes[self.is_match].sum())

    @property
    def mix_of_matches(self) -> Array:
        """[group of gaps, class of matches]: their shares."""
        return shares(self.mix[self.is_match].T)

    def without(self, dropped: int) -> "Classes":
        return self[np.arange(len(self)) != dropped]

    def joined(self, *others: "Classes") -> "Classes":
        """These and the others, in the order of their roles. Chance, which shares nothing, is the last."""
        arrays = ([getattr(part, array.name) for part in (self, *others)] for array in fields(self))
        joined = Classes(*map(np.concatenate, arrays))
        is_chance = (joined.roles == STRANGER) & ~joined.rare & ~joined.apart.any(axis=1)
        return joined[np.lexsort((is_chance, joined.roles))]


def one_class(
    role: int,
    size: float,
    sharing: Array,
    levels: Array,
    apart: Array | bool = False,
    rare: bool = False,
    held: Array | bool = False,
) -> Classes:
    return Classes(
        roles=np.array([role]),
        sizes=np.array([size], np.float64),
        mix=np.full((1, GAP_GROUPS), size, np.float64),
        sharing=sharing[None].copy(),
        levels=levels[None].copy(),
        apart=np.full((1, len(levels)), apart),
        rare=np.array([rare]),
        held=np.full((1, len(levels)), held),
    )


def shares(counts: Array) -> Array:
    """The counts, scaled to sum to one along their last axis."""
    return counts / counts.sum(axis=-1, keepdims=True)


def levels_from(equal: Array, errors: Array) -> Array:
    """[..., level]: this share of equal values, and the other levels in the proportions of `errors`."""
    return np.concatenate([equal[..., None], (1 - equal[..., None]) * shares(errors[..., 1:])], axis=-1)


def by_state(cells: Array) -> Array:
    """[..., cell] as [..., state of the parent, level]."""
    return cells.reshape(*cells.shape[:-1], -1, LEVELS)


def by_sharing(states: Array) -> Array:
    """[..., state of the parent], summed to [..., whether the parent differs]."""
    return np.add.reduceat(states, [0, 2], axis=-1)


def gap_groups(gaps: Array, usual_gaps: int) -> Array:
    """The group of pairs that lack so many fields."""
    return (gaps - usual_gaps).clip(0, GAP_GROUPS - 1)


@dataclass(frozen=True)
class Model:
    classes: Classes
    chance: Array  # [field, state of its parent, level]: the levels of a field that is not shared
    usual_gaps: int = 0  # the number of fields that most matches lack
    gap_odds: Array = field(default_factory=lambda: np.ones(GAP_GROUPS))  # of being a match, by group of gaps
    wordings: dict[int, Wording] = field(default_factory=dict)  # of the fields that are aligned word by word
    near_scales: Array | None = None  # see near_scales_of_strangers
    unlisted_share: float = 0.0  # matches that are no candidates, for each one that is
    known_share: float = 0.0  # of the matches, that came as known pairs
    correction: Correction | None = None

    @property
    def tables(self) -> Tables:
        classes = self.classes
        sharing = classes.sharing[:, :, BY_STATE, None]
        if_shared, if_not = sharing * classes.levels[:, :, None], (1 - sharing) * self.chance
        if_shared[..., MISSING], if_not[..., MISSING] = 1, 0
        groups = gap_groups(np.arange(self.usual_gaps + GAP_GROUPS), self.usual_gaps)
        sizes = np.tile(classes.sizes, (len(groups), 1))
        sizes[:, classes.is_match] = (classes.matches * self.gap_odds[:, None] * classes.mix_of_matches)[
            groups
        ]
        by_role = sizes[:, None] * (classes.roles == np.array(ROLES)[:, None])
        shape = *if_shared.shape[:2], -1
        return Tables(by_role, if_shared.reshape(shape), if_not.reshape(shape))

    def tables_without(self, fields: Array) -> Tables:
        """As if the fields of this mask were not compared."""
        tables = self.tables
        tables.if_shared[:, fields], tables.if_not[:, fields] = 1, 0
        return tables

    def log_weights(self, densities: Array, log_odds: Array | float) -> Array:
        """Each pair's log-odds of being a match, from its [pair, role] densities and its prior log-odds."""
        strangers = self.classes.sizes[self.classes.roles == STRANGER].sum()
        odds = np.exp(log_odds) * (strangers / self.classes.matches)
        others = densities[:, STRANGER] + odds * densities[:, IMPOSTOR]
        return np.log(odds * densities[:, MATCH] / others + 1e-300)

    def terms_of(self, role: int) -> Array:
        """[if shared or not, field, cell]: the tables of all classes of the role together."""
        tables, sizes = self.tables, self.classes.sizes * (self.classes.roles == role)
        return np.einsum("k,tkfc->tfc", shares(sizes), [tables.if_shared, tables.if_not])

    def levels_of(self, role: int) -> Array:
        """[field, state of its parent, level]: their shares among those classes."""
        return by_state(self.terms_of(role).sum(axis=0))

    def with_classes(self, classes: Classes, *more: Classes) -> "Model":
        return replace(self, classes=classes.joined(*more))
