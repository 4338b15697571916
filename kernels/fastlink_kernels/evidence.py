"""Pairs as a mixture of classes: the density of each pair's levels, and the counts that refit the classes.

In each class a field is either shared, and then agrees in the class's own way, or it agrees by chance. A cell
is a field's level, plus LEVELS times the state of the field's parent.
"""

from typing import NamedTuple

import numpy as np

from fastlink_kernels.jit import Array, inlined, kernel
from fastlink_kernels.lanes import DOUBLES, load, splat, store
from fastlink_kernels.levels import LEVELS, MISSING

STATES = NO_PARENT, PARENT_ALIKE, PARENT_DIFFERS = range(3)
CELLS = len(STATES) * LEVELS
# A class is of one person; or of different people, who may be met anywhere, or only where neither has a
# partner.
MATCH, IMPOSTOR, STRANGER = range(3)

_TINY = 1e-300


class Observed(NamedTuple):
    cells: Array  # uint8 [pair, field]
    commonness: Array  # float32 [pair, field]: how much likelier than usual these values meet at this level


class Tables(NamedTuple):
    """A field's density in a class is if_shared + if_not * commonness."""

    sizes: Array  # [class]
    roles: Array
    if_shared: Array  # [class, field, cell]
    if_not: Array
    gaps: Array  # the chance of the cell's being missing or not; gaps tell classes apart, but never roles


class _Packed(NamedTuple):
    """Tables with a row for each field's cell, and a lane for each class."""

    sizes: Array  # [1, lane]
    if_shared: Array
    if_not: Array
    gaps: Array
    matches: int  # the classes of matches come first
    alike: int  # these and the impostors
    classes: int


def _packed(tables: Tables) -> _Packed:
    count, strangers = len(tables.sizes), tables.roles == STRANGER
    scale = (tables.if_shared + tables.if_not).max(axis=0)  # lest the product over many fields underflow
    gaps = np.where(strangers[:, None, None], 1, tables.gaps)
    rows = []
    for table, spare in (
        (tables.sizes, 0),
        (tables.if_shared / scale, 1),
        (tables.if_not / scale, 0),
        (gaps, 1),
    ):
        rows.append(np.full((table[0].size, count + -count % DOUBLES), float(spare)))
        rows[-1][:, :count] = table.reshape(count, -1).T
    return _Packed._make([*rows, int((tables.roles == MATCH).sum()), int((~strangers).sum()), count])


@inlined
def _densities(observed: Observed, pair: int, packed: _Packed, work: Array) -> None:
    """Into the first row of `work`."""
    for lane in range(0, packed.classes, DOUBLES):
        density = gaps = load(packed.sizes, 0, lane)
        for field in range(observed.cells.shape[1]):
            row = field * CELLS + observed.cells[pair, field]
            common = splat(np.float64(observed.commonness[pair, field]))
            density = density * (load(packed.if_shared, row, lane) + load(packed.if_not, row, lane) * common)
            gaps = gaps * load(packed.gaps, row, lane)
        store(work, 0, lane, density)
        store(work, 1, lane, gaps)
    if packed.alike > 1:
        sizes = weighted = _TINY
        for k in range(packed.alike):
            sizes, weighted = sizes + packed.sizes[0, k], weighted + work[1, k]
        for k in range(packed.alike):
            work[0, k] *= work[1, k] / weighted * sizes / packed.sizes[0, k]


@kernel
def _ratios(observed: Observed, packed: _Packed, work: Array, out: Array) -> None:
    for pair in range(len(out)):
        _densities(observed, pair, packed, work)
        strangers = _TINY
        for k in range(packed.alike, packed.classes):
            strangers += work[0, k]
        for k in range(packed.alike):
            out[pair, k] = min(work[0, k] / strangers, 1e200)


def class_ratios(observed: Observed, tables: Tables) -> Array:
    """[pair, class]: each other class's density over that of the strangers, whose classes must come last."""
    packed = _packed(tables)
    out = np.empty((len(observed.cells), packed.alike))
    _ratios(observed, packed, np.empty((2, packed.sizes.size)), out)
    return out


class Standing(NamedTuple):
    """Of each pair, before its levels are seen."""

    weights: Array
    odds: Array  # of being a match
    repeated: Array  # of being one person, though one of its records has another partner
    counted: Array  # the part of its weight that a guarded class takes
    exposure: Array  # how many times it counts among the strangers
    verdicts: Array  # by which the odds of the matches alone are multiplied


class ClassCounts(NamedTuple):
    members: Array  # [pair, class]: the part of the pair's weight that is in the class
    sizes: Array  # [class]: their sums
    seen: Array  # [class, field, cell]
    shared: Array  # those of them in which the field was shared
    repeats: float  # the pairs that are of one person, and yet no match


@kernel
def _count_classes(
    observed: Observed,
    standing: Standing,
    guarded: Array,
    packed: _Packed,
    work: Array,
    out: tuple[Array, ...],
) -> float:
    (members, seen, shared), all_repeats = out, 0.0
    for pair in range(len(members)):
        _densities(observed, pair, packed, work)
        total, repeats = _TINY, 0.0
        for k in range(packed.alike):
            repeats += work[0, k] * standing.repeated[pair] * (k < packed.matches)
            work[0, k] *= standing.odds[pair] * (standing.verdicts[pair] if k < packed.matches else 1)
        for k in range(packed.classes):
            total += work[0, k]
        each = standing.weights[pair] / (total + repeats)
        all_repeats += repeats * each
        for k in range(packed.classes):
            members[pair, k] = work[0, k] * each * (standing.counted[pair] if guarded[k] else 1)
            members[pair, k] *= standing.exposure[pair] if k >= packed.alike else 1
        for lane in range(0, packed.classes, DOUBLES):
            member = load(members, pair, lane)
            for field in range(observed.cells.shape[1]):
                row = field * CELLS + observed.cells[pair, field]
                common = splat(np.float64(observed.commonness[pair, field]))
                if_shared = load(packed.if_shared, row, lane)
                either = if_shared + load(packed.if_not, row, lane) * common
                store(seen, row, lane, load(seen, row, lane) + member)
                store(shared, row, lane, load(shared, row, lane) + member * if_shared / either)
    return all_repeats


def count_classes(observed: Observed, standing: Standing, guarded: Array, tables: Tables) -> ClassCounts:
    """The expectation step."""
    packed = _packed(tables)
    lanes, count = packed.sizes.size, packed.classes
    out = np.zeros((len(observed.cells), lanes)), np.zeros(packed.gaps.shape), np.zeros(packed.gaps.shape)
    repeats = _count_classes(observed, standing, guarded, packed, np.empty((2, lanes)), out)
    seen, shared = (own.T[:count].reshape(tables.gaps.shape) for own in out[1:])
    return ClassCounts(out[0][:, :count], seen[:, 0].sum(axis=1), seen, shared, repeats)


@kernel
def _group_ratios(observed: Observed, starts: Array, tables: Tables, work: Array, out: Array) -> None:
    count, products, gaps, sums = len(tables.sizes), work[0], work[1], work[2]
    for group in range(len(out)):
        for k in range(count):
            products[k], gaps[k] = tables.sizes[k], 1
        for field in range(observed.cells.shape[1]):
            known, largest = False, _TINY
            for k in range(count):
                sums[k] = 0
            for pair in range(starts[group], starts[group + 1]):
                cell, common = observed.cells[pair, field], observed.commonness[pair, field]
                if cell % LEVELS != MISSING:
                    known, by_chance = True, tables.if_not[-1, field, cell] * common
                    for k in range(count):
                        sums[k] += (
                            tables.if_shared[k, field, cell] + tables.if_not[k, field, cell] * common
                        ) / by_chance
                        largest = max(largest, sums[k])
            for k in range(count):
                products[k] *= sums[k] / largest if known else 1
                gaps[k] *= tables.gaps[k, field, 0 if known else MISSING]
        strangers = sizes = weighted = _TINY
        for k in range(count):
            if k < out.shape[1]:
                sizes, weighted = sizes + tables.sizes[k], weighted + tables.sizes[k] * gaps[k]
            else:
                strangers += products[k]
        for k in range(out.shape[1]):
            out[group, k] = min(products[k] * gaps[k] * (sizes / weighted) / strangers, 1e200)


def group_ratios(observed: Observed, starts: Array, tables: Tables) -> Array:
    """The same as `class_ratios` for two groups of records, from each run of the pairs between them.

    Each field gives each class its mean ratio to chance, the last class, over the pairs in which it is not
    missing. So a record that lacks a field cannot hide that the others disagree on it.
    """
    out = np.empty((len(starts), np.count_nonzero(tables.roles != STRANGER)))
    ends = np.append(starts, len(observed.cells)).astype(np.int64)
    _group_ratios(observed, ends, tables, np.empty((3, len(tables.sizes))), out)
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
