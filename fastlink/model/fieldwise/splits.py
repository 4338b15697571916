"""Which pairs might be a class of their own: those in which two things happen together too often."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fastlink.model import constants
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.classes import BY_STATE, Model, by_sharing, by_state, shares
from fastlink.model.fieldwise.training import Training
from fastlink_kernels.counts import count_levels, count_together
from fastlink_kernels.evidence import CELLS
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS, MISSING, MOVED, SWAPPED

Events = tuple[int, int]  # two fields; or a field and, counted on after the fields, another's rare gap


@dataclass(frozen=True)
class Split:
    surprise: float  # the log-likelihood to be won, in sampled pairs
    events: Events
    members: Array  # of the new class, as weights of the training pairs


def _close_levels(beliefs: Beliefs) -> Array:
    """[field, level]: the first levels, at which most matches lie before any data."""
    close = np.cumsum(beliefs.start_levels, axis=1) - beliefs.start_levels < constants.CLOSE
    close[:, SWAPPED] = True
    return close


def best_split(
    training: Training, beliefs: Beliefs, members: Array, of_strangers: bool, tried: Collection[Events]
) -> Split:
    """The most surprising split of a class: of strangers by agreements, else by errors and rare gaps."""
    rows = np.flatnonzero(members > 0.05 * training.weights)
    cells = training.observed.cells[rows]
    # A swap is one event that shows in two fields.
    plain = ~((cells % LEVELS == SWAPPED) | (cells % LEVELS == MOVED)).any(axis=1)
    rows, cells, count = rows[plain], cells[plain], cells.shape[1]
    weights = members[rows]
    happens, due = _events(
        by_state(count_levels(cells, weights, CELLS)), _close_levels(beliefs), of_strangers
    )
    seen, squares, excess = count_together(cells, weights, happens.astype(np.float64), due)
    excess = excess.clip(0, 0.999 * seen)
    surprise = (-seen * np.log(1 - excess / (seen + 1e-9)) - excess) / (squares / (seen + 1e-9)).clip(1)
    for one, other in (*tried, *((field, len(happens) - count + field) for field in range(count))):
        surprise[one, other] = 0
    one, other = map(int, np.unravel_index(surprise.argmax(), surprise.shape))
    moved = np.zeros(len(members))
    both = happens[one, cells[:, one]] & happens[other, cells[:, other % count]]
    moved[rows] = weights * both * excess[one, other] / (seen[one, other] + 1e-9)
    return Split(float(surprise[one, other]), (one, other), moved)


def _events(counts: Array, close: Array, of_strangers: bool) -> tuple[Array, Array]:
    """[event, cell] twice: whether the event happens in the cell, and its chance. `counts` are by state."""
    known = np.arange(LEVELS) != MISSING
    happens = np.broadcast_to((close if of_strangers else ~close & known)[:, None], counts.shape)
    with_value = counts[..., known].sum(axis=2, keepdims=True)
    due = known * (counts * happens).sum(axis=2, keepdims=True) / (with_value + 1e-9)
    if not of_strangers:
        pairs = counts[0].sum()
        is_rare = known ^ (with_value.sum(axis=1, keepdims=True) > pairs / 2)
        rates = (counts * is_rare).sum(axis=(1, 2), keepdims=True) / (pairs + 1e-9)
        happens = np.concatenate([happens, np.broadcast_to(is_rare, counts.shape)])
        due = np.concatenate([due, np.broadcast_to(rates, counts.shape)])
    return happens.reshape(-1, CELLS), due.reshape(-1, CELLS)


def agreement_of(
    training: Training, beliefs: Beliefs, members: Array, model: Model, parent: int
) -> tuple[Array, Array]:
    """The sharing and the levels that describe these members of a class, as a start for EM."""
    counts = by_state(count_levels(training.observed.cells, members, CELLS))
    counts[..., MISSING] = 0
    by_chance, far = counts.sum(axis=2, keepdims=True) * model.chance, ~_close_levels(beliefs)[:, None]
    # What is not close is at first put down to chance.
    seen, due = (by_sharing((pairs * far).sum(axis=2)) for pairs in (counts, by_chance))
    few = 0.01 * members.sum()
    # A lasting field that they mostly lack is taken to be kept, or a gap would set them apart.
    classes = model.classes
    unseen = np.where(beliefs.traits.lasting[:, None], classes.sharing[classes.main], classes.sharing[parent])
    sharing = (1 - (seen + few * (1 - unseen)) / (due + few)).clip(0.02, 0.98)
    shared = (counts - (1 - sharing[:, BY_STATE, None]) * by_chance).sum(axis=1).clip(0)
    shared[:, FAR] = 0
    return sharing, shares(shared + 0.2 * members.sum() * beliefs.start_levels)
