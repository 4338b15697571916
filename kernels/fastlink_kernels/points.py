"""How near each point of one set is to each point of another. A call fills one tile, [left, right]."""

import numpy as np

from fastlink_kernels.jit import Array, kernel

_POWER_BITS = 5
_FLOOR = 1e-150  # keeps every sum of affinities positive, and their products clear of slow denormals


def lifted(left: Array, right: Array) -> tuple[Array, Array]:
    """Two factors whose product is the squared distances, so that a tile of them is one BLAS call."""
    return (
        np.column_stack([-2 * left, np.square(left).sum(axis=1), np.ones(len(left))]),
        np.vstack([right.T, np.ones(len(right)), np.square(right).sum(axis=1)]).copy(order="C"),
    )


@kernel
def _decay(squares: Array, width: float, power: int) -> None:
    for k in range(len(squares)):
        base, raised = 1 + squares[k] * (1 / width), 1.0
        for bit in range(_POWER_BITS):  # a fixed count unrolls, which lets the outer loop vectorise
            raised *= base if power >> bit & 1 else 1.0
            base *= base
        squares[k] = max(1 / raised, _FLOOR)


def affinities(left: Array, right: Array, width: float, power: int) -> Array:
    """(1 + d² / width) ** -power, the shape of Student's t, from `lifted` factors. The power is below 32."""
    tile = left @ right
    _decay(tile.reshape(-1), float(width), power)
    return tile


@kernel
def _agree(left: Array, right: Array, tolerances: Array, out: Array) -> None:
    for i in range(len(left)):
        patterns = out[i]
        for axis in range(len(right)):
            value, others, tolerance = left[i, axis], right[axis], tolerances[axis]
            for j in range(len(others)):
                patterns[j] |= (abs(value - others[j]) <= tolerance) << axis


def agreements(left: Array, right: Array, tolerances: Array) -> Array:
    """Bit k is set where two points are within tolerances[k] on axis k. There are 16 axes at most."""
    out = np.zeros((len(left), len(right)), np.uint16)
    _agree(np.ascontiguousarray(left), np.ascontiguousarray(right.T), tolerances, out)
    return out
