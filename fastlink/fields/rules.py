"""The pairs that an office's rules ask for, and those that they forbid. A gap satisfies no rule."""

from dataclasses import dataclass

import numpy as np

from fastlink.errors import InputError, OptionError
from fastlink.fields.columns import Column, numbers_of
from fastlink.fields.keys import joint_codes
from fastlink.fields.pairs import Pairs, grid_cells
from fastlink.fields.partition import Partition
from fastlink.fields.text import packed
from fastlink.job.settings import Always, Never
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import pair_edits

NO_RULE = -1  # in place of a rule's number among those of a job
_MOST_PAIRS = 1_000_000  # with one value; so many are no one person's
# For the year, the month and the day: its unit in YYYYMMDD, how many there can be, and its length in years.
_DATE_PARTS = ((10_000, 10_000, 1), (100, 100, 1 / 12), (1, 100, 1 / (12 * 31)))


@dataclass(frozen=True)
class Asked(Pairs):
    rule: Array  # the number of the first that asks for each


def asked_pairs(partition: Partition) -> Asked:
    """All pairs of the partition's records that are equal on the fields of some --always."""
    parts = [Asked(*np.zeros((3, 0), np.int64))]
    for number, rule in enumerate(partition.job.always):
        pairs = equal_pairs(partition, rule)
        parts.append(Asked(pairs.a, pairs.b, np.full(len(pairs), number)))
    asked = Asked.joined(parts)
    return asked[np.unique(asked.numbers, return_index=True)[1]]


def equal_pairs(partition: Partition, rule: Always) -> Pairs:
    columns, sizes = list(map(partition.column, rule.fields)), partition.records.sizes
    codes, count = joint_codes(columns, partition.present, most=0)
    (a, starts_a), (b, starts_b) = (group_by(of_side, count) for of_side in np.split(codes, [sizes[0]]))
    heights, widths = np.diff(starts_a).astype(np.int64), np.diff(starts_b).astype(np.int64)
    if (heights * widths).max(initial=0) > _MOST_PAIRS:
        heap = np.argmax(heights * widths)
        raise InputError(
            f"the rule {rule} asks to link {max(heights[heap], widths[heap]):,} records that have one value. "
            "If that value means unknown, list it under `missing` in a [[field]] table; if not, "
            "name more fields."
        )
    value, down, across = grid_cells(heights, widths)
    pairs = Pairs(a[starts_a[value] + down].astype(np.int64), b[starts_b[value] + across].astype(np.int64))
    return pairs[pairs.a < pairs.b] if partition.relation.one_file else pairs


def broken_rules(partition: Partition, pairs: Pairs) -> Array:
    """For each pair, the number of the last --never that it breaks, or NO_RULE."""
    job, broken = partition.job, np.full(len(pairs), NO_RULE)
    for number, rule in enumerate(job.never, len(job.always)):
        broken[breaks(rule, partition.column(rule.field), pairs)] = number
    return broken


def breaks(rule: Never, column: Column, pairs: Pairs) -> Array:
    """Which pairs both have the rule's field, and differ in it by more than it allows."""
    a, b = column.codes[0][pairs.a], column.codes[1][pairs.b]
    differing = (a > 0) & (b > 0) & (a != b)
    differing[differing] = _distances(rule, column, a[differing], b[differing]) > rule.beyond
    return differing


def _distances(rule: Never, column: Column, a: Array, b: Array) -> Array:
    """Between values that differ: in years for dates, in units for numbers, and else in edits."""
    if column.kind.per_year:
        numbers = numbers_of(column).to_numpy(zero_copy_only=False)
        x, y = _in_years(numbers[a], numbers[b]) if column.form == "date" else (numbers[a], numbers[b])
        return np.nan_to_num(np.round(np.abs(x - y), 9), nan=np.inf)
    if not rule.beyond:
        return np.ones(len(a))
    if column.form == "point":
        raise OptionError(f"the rule {rule} would count the edits between points. Leave out its number.")
    return pair_edits(packed(column.values), a, b)


def _in_years(x: Array, y: Array) -> tuple[Array, Array]:
    """Two dates, without the parts that either does not know."""
    years_x, years_y = np.zeros((2, len(x)))
    for unit, size, length in _DATE_PARTS:
        of_x, of_y = x // unit % size, y // unit % size
        is_unknown = (of_x == 0) | (of_y == 0)
        years_x += np.where(is_unknown, 0, of_x * length)
        years_y += np.where(is_unknown, 0, of_y * length)
    return years_x, years_y
