import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlink_kernels.levenshtein import LONGEST, levenshtein_matrix, pack
from tests.reference.edits import levenshtein

LENGTHS = (0, 1, 8, 9, 16, 17, 32, 33, 64, 65)
SCRIPTS = {
    "latin": "abcdeò ",
    "greek": "αβγδεζ",
    "cyrillic": "абвгде",
    "arabic": "ابتثجح",
    "chinese": "王李张刘陈𠮷",
    "mixed": "aβв王😀\0",
}


def matrix(rows, columns):
    texts = [*rows, *columns]
    strings = pack(np.array([ord(c) for c in "".join(texts)], np.uint32), np.array([len(t) for t in texts]))
    return levenshtein_matrix(strings, np.arange(len(rows)), np.arange(len(rows), len(texts))).tolist()


def textbook(rows, columns):
    return [[levenshtein(row, column) for column in columns] for row in rows]


def word(rng, letters, length):
    return "".join(rng.choices(letters, k=length))


@pytest.mark.parametrize("script", SCRIPTS)
def test_lengths_on_both_sides_of_every_word_boundary(script):
    rng = random.Random(1)
    rows = [word(rng, SCRIPTS[script], length) for length in LENGTHS]
    columns = [*rows, *(row[1:] + row[:1] for row in rows), *(word(rng, SCRIPTS[script], n) for n in LENGTHS)]
    expected = textbook(rows, columns)
    assert matrix(rows, columns) == expected
    # Alone, a short column takes the one-word path, which a long neighbour would rule out.
    for k, column in enumerate(columns):
        assert matrix(rows, [column]) == [[row[k]] for row in expected]


@pytest.mark.parametrize("script", ["latin", "arabic", "chinese"])
def test_a_thousand_characters(script):
    rng = random.Random(2)
    long = word(rng, SCRIPTS[script], 1000)
    edited = long[3:500] + word(rng, SCRIPTS[script], 40) + long[537:]
    assert matrix([long], [edited, long[:17], ""]) == textbook([long], [edited, long[:17], ""])
    assert matrix([long[:17], "", long], [long]) == [[983], [1000], [0]]


@pytest.mark.parametrize("width", [0, 1, 31, 32, 33, 97])
def test_groups_of_lanes_leave_nothing_to_the_next(width):
    rng = random.Random(width)
    rows = [word(rng, "abc", length) for length in (3, 16, 40)]
    columns = [word(rng, "abc", rng.randrange(50 if k < 32 else 17)) for k in range(width)]
    assert matrix(rows, columns) == textbook(rows, columns)


texts = st.lists(st.text("ab", max_size=70) | st.text(max_size=20), min_size=1, max_size=4)


@given(texts, texts)
def test_any_strings(rows, columns):
    assert matrix(rows, columns) == textbook(rows, columns)


def test_the_longest_string_fits_a_lane_and_a_longer_one_is_refused():
    assert matrix(["a" * LONGEST], ["b", "a"]) == [[LONGEST, LONGEST - 1]]
    with pytest.raises(ValueError, match="characters at most"):
        matrix(["a" * (LONGEST + 1)], ["b"])
