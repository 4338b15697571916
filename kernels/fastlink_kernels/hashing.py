"""Stable hashes and a random stream that derives from them (SplitMix64)."""

import numpy as np

from fastlink_kernels.jit import Array, inlined, kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio: a multiplier that spreads bits well


@inlined
def mix(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inlined
def uniform(state: Array) -> float:
    """The next number in [0, 1) of the stream whose state is state[0]."""
    state[0] += GOLDEN
    return np.int64(mix(state[0]) >> np.uint64(11)) * 2.0**-53


@inlined
def below(state: Array, limit: int) -> int:
    return int(uniform(state) * limit)


@kernel
def _hash_strings(data: Array, starts: Array, seed: np.uint64, out: Array) -> None:
    for k in range(len(out)):
        value = mix(seed + GOLDEN)
        for at in range(starts[k], starts[k + 1]):
            value = (value ^ np.uint64(data[at])) * GOLDEN
            value ^= value >> np.uint64(32)
        out[k] = mix(value)


def hash_strings(data: Array, starts: Array, seed: int) -> Array:
    """A 64-bit hash of each string of bytes data[starts[k] : starts[k + 1]]."""
    out = np.empty(len(starts) - 1, np.uint64)
    _hash_strings(data.astype(np.uint8), starts.astype(np.int64), np.uint64(seed % 2**64), out)
    return out
