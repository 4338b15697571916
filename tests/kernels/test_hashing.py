import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastlink_kernels.hashing import below, hash_strings, uniform

GOLDEN, WORD = 0x9E3779B97F4A7C15, 2**64


def plain_mix(value):
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % WORD
    value = (value ^ value >> 27) * 0x94D049BB133111EB % WORD
    return value ^ value >> 31


def plain_hash(text, seed):
    value = plain_mix((seed + GOLDEN) % WORD)
    for byte in text:
        value = (value ^ byte) * GOLDEN % WORD
        value ^= value >> 32
    return plain_mix(value)


def hashes(texts, seed):
    return hash_strings(np.frombuffer(b"".join(texts), np.uint8), np.cumsum([0, *map(len, texts)]), seed)


@numba.njit
def draw(state, reals, wholes):
    for k in range(len(reals)):
        reals[k] = uniform(state)
    for k in range(len(wholes)):
        wholes[k] = below(state, 7)


@given(st.lists(st.binary(max_size=20), max_size=5), st.integers(0, 2**70))
def test_hashes_match_whole_number_arithmetic(texts, seed):
    assert hashes(texts, seed).tolist() == [plain_hash(text, seed) for text in texts]


def test_consecutive_ids_spread_evenly_and_seeds_are_unrelated():
    ids = [b"a%d" % number for number in range(20_000)]
    one, other = hashes(ids, 0), hashes(ids, 1)
    assert len({*one.tolist(), *other.tolist()}) == 2 * len(ids)
    for byte in (one & 255, one >> 24 & 255, one >> 56, (one ^ other) >> 24 & 255):
        assert stats.chisquare(np.bincount(byte.astype(int), minlength=256)).pvalue > 1e-4


def test_the_stream_is_splitmix64():
    reals, wholes = np.empty(50), np.empty(7000, np.int64)
    draw(np.zeros(1, np.uint64), reals, wholes)
    assert reals.tolist() == [(plain_mix(k * GOLDEN % WORD) >> 11) / 2**53 for k in range(1, 51)]
    assert set(wholes) == set(range(7)) and stats.chisquare(np.bincount(wholes)).pvalue > 1e-4
