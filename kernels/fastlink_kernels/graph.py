"""Connected components and stable grouping of candidate pairs."""

import numpy as np

from fastlink_kernels.jit import Array, inlined, kernel


@inlined
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _join(left: Array, right: Array, parents: Array) -> None:
    for k in range(len(left)):
        one, other = _root(parents, left[k]), _root(parents, right[k])
        parents[max(one, other)] = min(one, other)
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]


def first_connected(left: Array, right: Array, nodes: int) -> Array:
    """For each node, the first one in its connected component."""
    parents = np.arange(nodes)
    _join(left.astype(np.int64), right.astype(np.int64), parents)
    return parents


def components(a: Array, b: Array) -> Array:
    """For each pair, the first record of A in its connected component."""
    size_a = int(a.max(initial=0)) + 1
    return first_connected(a, b.astype(np.int64) + size_a, size_a + int(b.max(initial=0)) + 1)[a]


@kernel
def _place(groups: Array, cursors: Array, order: Array) -> None:
    for k in range(len(groups)):
        if groups[k] >= 0:
            order[cursors[groups[k]]] = k
            cursors[groups[k]] += 1


def group_by(groups: Array, count: int) -> tuple[Array, Array]:
    """A stable counting sort that leaves out group -1: the order, and where each group starts in it."""
    groups = groups.astype(np.int64)
    sizes = np.bincount(groups + 1, minlength=count + 1)
    sizes[0] = 0
    starts = np.cumsum(sizes)
    order = np.empty(starts[-1], np.uint32)
    _place(groups, starts.copy(), order)
    return order, starts


@inlined
def _top(forest: Array, node: int) -> int:
    while forest[node] >= 0:
        node = forest[node]
    return node


@kernel
def _join_up_to(forest: Array, left: Array, right: Array, largest: int, refused: Array) -> None:
    for k in range(len(left)):
        one, other = _top(forest, left[k]), _top(forest, right[k])
        if forest[one] > forest[other]:
            one, other = other, one
        refused[k] = one != other and -forest[one] - forest[other] > largest
        if one != other and not refused[k]:
            forest[one] += forest[other]
            forest[other] = one


def join_up_to(forest: Array, left: Array, right: Array, largest: int) -> Array:
    """Join the nodes' trees, unless one would outgrow `largest`; say which pairs were refused for that.

    `forest` is int32: each node's parent, or for a root minus its tree's size. It starts as all -1.
    """
    refused = np.empty(len(left), np.bool_)
    _join_up_to(forest, left.astype(np.int64), right.astype(np.int64), largest, refused)
    return refused


@kernel
def _roots(forest: Array, out: Array) -> None:
    for node in range(len(forest)):
        out[node] = _top(forest, node)


def roots(forest: Array) -> Array:
    out = np.empty_like(forest)
    _roots(forest, out)
    return out


@kernel
def _keep_highest(rows: Array, scores: Array, highest: Array) -> None:
    """Each row of `highest` falls from left to right."""
    last = highest.shape[1] - 1
    for k in range(len(rows)):
        row, score, at = rows[k], scores[k], last
        if row >= 0 and score > highest[row, last]:
            while at > 0 and highest[row, at - 1] < score:
                highest[row, at], at = highest[row, at - 1], at - 1
            highest[row, at] = score


def among_best(records: Array, scores: Array, keep: int) -> Array:
    """Which pairs are among the `keep` best of their record. Equal scores stay together."""
    is_crowded = np.bincount(records) > keep
    rows = np.where(is_crowded, np.cumsum(is_crowded) - 1, -1)[records]
    highest = np.full((is_crowded.sum() + 1, keep), -np.inf, np.float32)
    _keep_highest(rows, np.ascontiguousarray(scores, np.float32), highest)
    return scores >= highest[:, -1].copy()[rows]
