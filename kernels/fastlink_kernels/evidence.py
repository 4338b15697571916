"""Pairs as a mixture of classes: the density of each pair's levels, and the counts that refit the classes.

In each class a field is either shared, and then agrees in the class's own way, or it agrees by chance. A cell
is a field's level, plus LEVELS times the state of the field's parent.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, Number, inlined, kernel
from fastlink_kernels.lanes import DOUBLES, load, splat, store
from fastlink_kernels.levels import LEVELS, MISSING

STATES = NO_PARENT, PARENT_ALIKE, PARENT_DIFFERS = range(3)
CELLS = len(STATES) * LEVELS
# A class is of one person's two records; of different people, who meet only where neither has a partner; of
# one person's records that cannot be a match, as a duplicate makes; or of different people, met anywhere.
ROLES = MATCH, IMPOSTOR, REPEAT, STRANGER = range(4)

_ROLES = len(ROLES)
_TINY = 1e-300
_COUNTED_RUN = 8192  # pairs, whose members stay in the processor's cache


class Observed(NamedTuple):
    cells: Array  # uint8 [pair, field]
    commonness: Array  # float32 [pair, field]: how much likelier than usual these values meet at this level

    def at(self, rows: Array | slice) -> "Observed":
        if isinstance(rows, slice):
            return Observed(self.cells[rows], self.commonness[rows])
        return Observed(self.cells.take(rows, axis=0), self.commonness.take(rows, axis=0))


class Tables(NamedTuple):
    """A field's density in a class is if_shared + if_not * commonness."""

    sizes: Array  # [gaps, role, class]: 0 but in a class's own role; the last is for any more gaps too
    if_shared: Array  # [class, field, cell]
    if_not: Array


class _Packed(NamedTuple):
    """Tables with a row for each role or each field's cell, and a lane for each class."""

    sizes: Array
    if_shared: Array
    if_not: Array


def _packed(tables: Tables) -> tuple[_Packed, Array]:
    """Also gives the [field, cell] scales that were divided out, lest a product over fields underflow."""
    count, fields = tables.if_shared.shape[:2]
    lanes, scale = count + -count % DOUBLES, (tables.if_shared + tables.if_not).max(axis=0)
    packed = _Packed(np.zeros((len(tables.sizes) * _ROLES, lanes)), *np.ones((2, fields * CELLS, lanes)))
    packed.sizes[:, :count] = tables.sizes.reshape(-1, count)
    packed.if_shared[:, :count] = (tables.if_shared / scale).reshape(count, -1).T
    packed.if_not[:, :count] = (tables.if_not / scale).reshape(count, -1).T
    return packed, scale


@inlined
def _class_densities(observed: Observed, pair: int, packed: _Packed, work: Array) -> int:
    """Returns the first row of the sizes for a pair with so many gaps. The densities go to `work[0]`."""
    gaps = 0
    for lane in range(0, packed.sizes.shape[1], DOUBLES):
        density, gaps = splat(1.0), 0
        for field in range(observed.cells.shape[1]):
            cell = observed.cells[pair, field]
            row, common = np.uint64(field * CELLS + cell), splat(np.float64(observed.commonness[pair, field]))
            density = density * (load(packed.if_shared, row, lane) + load(packed.if_not, row, lane) * common)
            gaps += cell & MISSING == MISSING
        store(work, 0, lane, density)
    return min(gaps * _ROLES, len(packed.sizes) - _ROLES)


@inlined
def _sum_of_lanes(lanes: Number, work: Array) -> float:
    """Added in pairs, so that few additions wait for another. It uses `work`'s second row."""
    store(work, 1, 0, lanes)
    low = (work[1, 0] + work[1, 1]) + (work[1, 2] + work[1, 3])
    return low + ((work[1, 4] + work[1, 5]) + (work[1, 6] + work[1, 7])) + _TINY


@kernel
def _densities(observed: Observed, packed: _Packed, work: Array, out: Array) -> None:
    for pair in range(len(out)):
        first_row = _class_densities(observed, pair, packed, work)
        for role in range(_ROLES):
            sums = splat(0.0)
            for lane in range(0, packed.sizes.shape[1], DOUBLES):
                sums = sums + load(work, 0, lane) * load(packed.sizes, first_row + role, lane)
            out[pair, role] = _sum_of_lanes(sums, work)


def role_densities(observed: Observed, tables: Tables) -> Array:
    """[pair, role]: the sum of its classes' densities times their sizes, up to a factor for each pair."""
    packed, out = _packed(tables)[0], np.empty((len(observed.cells), len(ROLES)))
    _densities(observed, packed, np.empty((2, packed.sizes.shape[1])), out)
    return out


class ClassCounts(NamedTuple):
    log_intensity: float  # the weighted sum over the pairs of the log of their intensity
    members: Array  # [pair, class]: the part of the pair's weight that is in the class
    seen: Array  # [class, field, cell]: their sums
    shared: Array  # those of them in which the field was shared
    by_gaps: Array  # [class, gaps]: the members' sums; the last is for any more gaps too


@kernel
def _count_classes(
    observed: Observed, weights: Array, exposure: Array, packed: _Packed, work: Array, out: tuple[Array, ...]
) -> None:
    intensities, members, seen, shared, by_gaps = out
    for pair in range(len(members)):
        first_row, sums = _class_densities(observed, pair, packed, work), splat(0.0)
        for lane in range(0, members.shape[1], DOUBLES):
            due = splat(0.0)
            for role in range(_ROLES):
                due = due + splat(exposure[pair, role]) * load(packed.sizes, first_row + role, lane)
            due = due * load(work, 0, lane)
            store(members, pair, lane, due)
            sums = sums + due
        intensities[pair] = _sum_of_lanes(sums, work)
    # In a loop of its own, so that no pair waits for its sum.
    for pair in range(len(members)):
        each = splat(weights[pair] / intensities[pair])
        for lane in range(0, members.shape[1], DOUBLES):
            member, gaps = load(members, pair, lane) * each, 0
            store(members, pair, lane, member)
            for field in range(observed.cells.shape[1]):
                cell = observed.cells[pair, field]
                row = np.uint64(field * CELLS + cell)
                common = splat(np.float64(observed.commonness[pair, field]))
                if_shared = load(packed.if_shared, row, lane)
                either = if_shared + load(packed.if_not, row, lane) * common
                store(seen, row, lane, load(seen, row, lane) + member)
                store(shared, row, lane, load(shared, row, lane) + member * if_shared / either)
                gaps += cell & MISSING == MISSING
            gaps = min(gaps, len(by_gaps) - 1)
            store(by_gaps, gaps, lane, load(by_gaps, gaps, lane) + member)


def count_classes(
    observed: Observed, weights: Array, exposure: Array, tables: Tables, mapped: Callable[..., Any] = map
) -> ClassCounts:
    """The expectation step. A pair's intensity is the sum of its roles' densities times their `exposure`.

    The runs of pairs may be `mapped` over threads. They are cut and summed alike for any number of those.
    """
    (packed, scale), pairs, count = _packed(tables), len(weights), len(tables.if_shared)
    lanes = packed.sizes.shape[1]
    intensities, members = np.empty(pairs), np.empty((pairs, lanes))

    def of_run(run: slice) -> tuple[float, Array, Array, Array]:
        seen, shared = np.zeros((2, *packed.if_shared.shape))
        by_gaps = np.zeros((len(tables.sizes), lanes))
        out = intensities[run], members[run], seen, shared, by_gaps
        _count_classes(observed.at(run), weights[run], exposure[run], packed, np.empty((2, lanes)), out)
        return (weights[run] * np.log(intensities[run])).sum(), seen, shared, by_gaps

    runs = [slice(start, start + _COUNTED_RUN) for start in range(0, pairs or 1, _COUNTED_RUN)]
    of_runs = mapped(of_run, runs)
    log_intensity, seen, shared, by_gaps = (np.sum(parts, axis=0) for parts in zip(*of_runs, strict=True))
    seen, shared = (counts.T[:count].reshape(tables.if_shared.shape) for counts in (seen, shared))
    log_intensity += (seen.sum(axis=0) * np.log(scale)).sum()
    return ClassCounts(float(log_intensity), members[:, :count], seen, shared, by_gaps.T[:count])


@kernel
def _group_densities(observed: Observed, starts: Array, tables: Tables, work: Array, out: Array) -> None:
    count, products, sums = len(tables.if_shared), work[0], work[1]
    for group in range(len(out)):
        for k in range(count):
            products[k] = 1
        gaps = 0
        for field in range(observed.cells.shape[1]):
            known, largest = False, _TINY
            for k in range(count):
                sums[k] = 0
            for pair in range(starts[group], starts[group + 1]):
                cell, common = observed.cells[pair, field], observed.commonness[pair, field]
                if cell % LEVELS != MISSING:
                    known, by_chance = True, tables.if_not[-1, field, cell] * common
                    for k in range(count):
                        density = tables.if_shared[k, field, cell] + tables.if_not[k, field, cell] * common
                        sums[k] += density / by_chance
                        largest = max(largest, sums[k])
            gaps = min(gaps + (not known), len(tables.sizes) - 1)
            for k in range(count):
                products[k] *= sums[k] / largest if known else 1
        for role in range(_ROLES):
            out[group, role] = _TINY
            for k in range(count):
                out[group, role] += tables.sizes[gaps, role, k] * products[k]


def group_densities(observed: Observed, starts: Array, tables: Tables) -> Array:
    """The same as `role_densities` for two groups of records, from each run of the pairs between them.

    Each field gives each class its mean ratio to chance, the last class, over the pairs in which it is not
    missing. So a record that lacks a field cannot hide that the others disagree on it.
    """
    out = np.empty((len(starts), len(ROLES)))
    ends = np.append(starts, len(observed.cells)).astype(np.int64)
    _group_densities(observed, ends, tables, np.empty((2, len(tables.if_shared))), out)
    return out


@kernel
def _field_ratios(observed: Observed, starts: Array, terms: Array, out: Array) -> None:
    for group in range(len(out)):
        for field in range(terms.shape[2]):
            total, known = 0.0, 0
            for pair in range(starts[group], starts[group + 1]):
                cell, common = observed.cells[pair, field], observed.commonness[pair, field]
                if cell % LEVELS != MISSING:
                    match = terms[0, 0, field, cell] + terms[0, 1, field, cell] * common
                    total += match / (terms[1, 0, field, cell] + terms[1, 1, field, cell] * common)
                    known += 1
            out[group, field] = total / known if known else 1


def field_weights(observed: Observed, starts: Array, terms: Array, log_prior: Array | float) -> Array:
    """[run of pairs, part]: the log of each field's mean ratio by itself, then the prior.

    `terms` are [matches or strangers, if shared or not, field, cell].
    """
    out = np.ones((len(starts), terms.shape[2] + 1), np.float32)
    _field_ratios(observed, np.append(starts, len(observed.cells)).astype(np.int64), terms, out)
    np.log(out, out=out)
    out[:, -1] = log_prior
    return out
