"""The model: classes of pairs, each of which shares some fields, and how all others agree by chance."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from fastlink.model.constants import SHARED_APART
from fastlink.model.fieldwise.verdicts import Correction
from fastlink_kernels.evidence import CELLS, MATCH, STRANGER, Tables
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS, MISSING

BY_STATE = [0, 0, 1]  # which of its two sharings a field has, in each state of its parent


@dataclass(frozen=True)
class Classes:
    """Parallel arrays with an entry for each class."""

    roles: Array
    sizes: Array  # a share of the matches; for strangers, of all pairs
    sharing: Array  # [class, field, whether its parent differs]: the chance that it is shared
    shared: Array  # [class, field, level]: how it agrees if it is
    gaps: Array  # [class, field]: the chance that it is missing
    guarded: Array  # whether it is so like the matches that it is fitted on decoys alone
    most: Array  # for a class of kin, the bound on its size, which is all that is fitted; else 0

    def __len__(self) -> int:
        return len(self.roles)

    def __getitem__(self, which: Array | Sequence[int]) -> "Classes":
        return Classes(*(getattr(self, array.name)[which] for array in fields(self)))

    @property
    def main(self) -> int:
        """The largest class of matches."""
        return int(np.argmax(np.where(self.roles == MATCH, self.sizes, -1)))

    def joined(self, *others: "Classes") -> "Classes":
        """In the order of their roles. Chance, the class that shares nothing, is the last."""
        arrays = ([getattr(own, array.name) for own in (self, *others)] for array in fields(self))
        joined = Classes(*map(np.concatenate, arrays))
        return joined[np.lexsort((~joined.sharing.any(axis=(1, 2)), joined.roles))]


def starting_classes(start: Array) -> Classes:
    """One class of matches, whose levels have the [field, level] shares `start`; then chance."""
    shared = start.copy()
    shared[:, [FAR, MISSING]] = 0
    sharing = np.column_stack([shared.sum(axis=1), np.full(len(start), SHARED_APART)])
    return Classes(
        roles=np.array([MATCH, STRANGER]),
        sizes=np.ones(2),
        sharing=np.array([sharing, 0 * sharing]),
        shared=np.array([shares(shared)] * 2),
        gaps=np.full((2, len(start)), 0.5),
        guarded=np.zeros(2, np.bool_),
        most=np.zeros(2),
    )


def shares(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)


def by_state(cells: Array) -> Array:
    """[..., cell] as [..., state of the parent, level]."""
    return cells.reshape(*cells.shape[:-1], -1, LEVELS)


def by_sharing(states: Array) -> Array:
    """[..., state of the parent], summed to [..., whether the parent differs]."""
    return np.add.reduceat(states, [0, 2], axis=-1)


@dataclass(frozen=True)
class Model:
    classes: Classes
    chance: Array  # [field, state of its parent, level]: the levels of a field that is not shared
    repeats: float = 0.0  # the share of all pairs that are of one person and yet no match
    known_share: float = 0.0  # of the matches, that came as known pairs
    correction: Correction | None = None

    @property
    def tables(self) -> Tables:
        classes = self.classes
        sharing, gaps = classes.sharing[:, :, BY_STATE, None], classes.gaps[..., None]
        if_shared, if_not = sharing * classes.shared[:, :, None], (1 - sharing) * self.chance
        if_shared[..., MISSING], if_not[..., MISSING] = 1, 0
        gaps = np.where(np.arange(CELLS) % LEVELS == MISSING, gaps, 1 - gaps)
        return Tables(
            classes.sizes, classes.roles, if_shared.reshape(gaps.shape), if_not.reshape(gaps.shape), gaps
        )

    def tables_without(self, fields: Array) -> Tables:
        """As if the fields of this mask were not compared."""
        tables = self.tables
        tables.if_shared[:, fields], tables.if_not[:, fields], tables.gaps[:, fields] = 1, 0, 1
        return tables

    def terms_of(self, role: int) -> Array:
        """[if shared or not, field, cell]: the tables of all classes of the role together."""
        classes, tables = self.classes, self.tables
        known = np.ones_like(classes.gaps) if role == STRANGER else 1 - classes.gaps
        weights = shares(known.T * classes.sizes * (classes.roles == role))
        return np.einsum("fk,tkfc->tfc", weights, [tables.if_shared, tables.if_not])

    def levels_of(self, role: int) -> Array:
        """[field, state of its parent, level]: their shares among those classes."""
        return by_state(self.terms_of(role).sum(axis=0))

    def with_classes(self, classes: Classes, *more: Classes) -> "Model":
        return replace(self, classes=classes.joined(*more))

    def normalised(self) -> "Model":
        """With sizes that are shares of the matches as last counted."""
        classes = self.classes
        total = classes.sizes[classes.roles == MATCH].sum()
        sizes = np.where(classes.roles == STRANGER, classes.sizes, classes.sizes / total)
        return Model(replace(classes, sizes=sizes), self.chance, self.repeats * total)
