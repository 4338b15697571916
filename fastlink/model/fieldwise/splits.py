"""A class is split where two things happen together in it more often than they should."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from fastlink.model.constants import FEWEST_MEMBERS, LEAST_EXCESS
from fastlink.model.fieldwise.classes import BY_STATE, Classes, Model, by_sharing, by_state, shares
from fastlink.model.fieldwise.training import Training
from fastlink_kernels.counts import count_levels, count_together
from fastlink_kernels.evidence import CELLS, STRANGER
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS, MISSING, MOVED, SWAPPED

Events = tuple[int, int]  # two fields; or a field and, counted on after the fields, another's rare gap


@dataclass(frozen=True)
class Split:
    surprise: float  # the log-likelihood to be won, in sampled pairs
    events: Events
    members: Array  # of the new class, as weights of the training pairs


def best_split(
    training: Training, members: Array, role: int, close: Array, tried: Collection[Events]
) -> Split:
    """Among strangers the events are agreements. Among others they are errors, and rare gaps."""
    rows = np.flatnonzero(members > 0.05 * training.weights)
    cells = training.observed.cells[rows]
    # A swap is one event that shows in two fields.
    plain = ~((cells % LEVELS == SWAPPED) | (cells % LEVELS == MOVED)).any(axis=1)
    rows, cells, count = rows[plain], cells[plain], cells.shape[1]
    weights, known = members[rows], np.arange(LEVELS) != MISSING
    counts = by_state(count_levels(cells, weights, CELLS))
    happens = np.broadcast_to((close if role == STRANGER else ~close & known)[:, None], counts.shape)
    due = (counts * happens).sum(axis=2, keepdims=True) / (
        counts[..., known].sum(axis=2, keepdims=True) + 1e-9
    )
    due = due * known
    if role != STRANGER:
        rare = known ^ (counts[..., known].sum(axis=(1, 2), keepdims=True) > weights.sum() / 2)
        rates = (counts * rare).sum(axis=(1, 2), keepdims=True) / (weights.sum() + 1e-9)
        happens, due = (
            np.concatenate([own, np.broadcast_to(more, own.shape)])
            for own, more in ((happens, rare), (due, rates))
        )
    happens, due = happens.reshape(-1, CELLS), due.reshape(-1, CELLS)
    seen, squares, excess = count_together(cells, weights, happens.astype(np.float64), due)
    excess = excess.clip(0, 0.999 * seen)
    surprise = (-seen * np.log(1 - excess / (seen + 1e-9)) - excess) / (squares / (seen + 1e-9)).clip(1)
    surprise *= (seen**2 > FEWEST_MEMBERS * squares) & (excess > LEAST_EXCESS * seen)
    for one, other in (*tried, *((field, len(happens) - count + field) for field in range(count))):
        surprise[one, other] = 0
    one, other = map(int, np.unravel_index(surprise.argmax(), surprise.shape))
    moved = np.zeros(len(members))
    both = happens[one, cells[:, one]] & happens[other, cells[:, other % count]]
    moved[rows] = weights * both * excess[one, other] / (seen[one, other] + 1e-9)
    return Split(float(surprise[one, other]), (one, other), moved)


def class_of(
    members: Array, parent: Classes, start: Array, training: Training, model: Model, close: Array
) -> Classes:
    """A class like its parent, that describes these of its members. Its levels lean on those of `start`."""
    counts = by_state(count_levels(training.observed.cells, members, CELLS))
    gaps, small = counts[..., MISSING].sum(axis=1), 0.01 * members.sum()
    counts[..., MISSING] = 0
    by_chance = counts.sum(axis=2, keepdims=True) * model.chance * (np.arange(LEVELS) != MISSING)
    # What is not close is at first put down to chance.
    apart, due = (by_sharing((own * ~close[:, None]).sum(axis=2)) for own in (counts, by_chance))
    sharing = (1 - (apart + small * (1 - parent.sharing[0])) / (due + small)).clip(0.02, 0.98)
    shared = (counts - (1 - sharing[:, BY_STATE, None]) * by_chance).sum(axis=1).clip(0)
    shared[:, FAR] = 0
    return replace(
        parent,
        sharing=sharing[None],
        shared=shares(shared + 0.2 * members.sum() * start)[None],
        gaps=(gaps + small * parent.gaps) / (members.sum() + small),
    )


def closeness_of(members: Array, training: Training, model: Model, close: Array) -> tuple[Array, Array]:
    """As Kinship.judge takes it, for one class."""
    counts = by_state(count_levels(training.observed.cells, members, CELLS))
    known = counts[..., :MISSING].sum(axis=2)
    due = (known * (model.chance * close[:, None]).sum(axis=2)).sum(axis=1)
    seen, known = (counts * close[:, None]).sum(axis=(1, 2)), known.sum(axis=1)
    return ((seen - due) / (known - due + 1e-9)).clip(0, 1)[None], (known / members.sum())[None]
