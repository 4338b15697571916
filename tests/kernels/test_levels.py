from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fastlink.fields.text import packed
from fastlink.fields.values import MOST_TABLE_VALUES
from fastlink_kernels.levels import DISTANCE_GRADES, FAR
from fastlink_kernels.terms import number_terms
from tests.kernels.graded import all_pairs, grader_of, meanings
from tests.reference.edits import edits_with_swaps
from tests.reference.text import cosine_distance, terms

_PHRASES = st.lists(st.text("abcж", min_size=1, max_size=5), min_size=1, max_size=4).map(" ".join)
_SWAPPED, _MOVED = "swapped with another field", "found in another field"


@pytest.mark.parametrize(
    ("kind", "one", "other", "meaning"),
    [
        ("name", "rossi", "rossi", "equal"),
        ("name", "", "", "missing"),
        ("name", "rossi", "", "missing"),
        ("name", "francesca", "francseca", "edits up to 15%, words reordered, or respelt"),
        ("name", "anna maria", "maria anna", "edits up to 15%, words reordered, or respelt"),
        ("name", "rossi", "rosso", "edits up to 20%"),
        ("name", "anna", "anne", "edits up to 26%"),
        ("name", "chris", "christopher", "a prefix, a short form, or all words of the other"),
        ("name", "c f emil", "carl fredrik emil", "a prefix, a short form, or all words of the other"),
        ("name", "j", "john", "an initial"),
        ("name", "mary jane", "sarah jane", "a shared word"),
        ("name", "garcia garcia", "garcia lopez", "a shared word"),
        ("name", "wm", "william", "edits up to 43%, or a contraction"),
        ("name", "john", "james", "the same first letter"),
        ("name", "john", "mary", "different"),
        ("name", "x" * 1000 + "a", "x" * 1000 + "b", "edits up to 15%, words reordered, or respelt"),
        ("category", "m", "f", "different"),
        ("category", "nsw", "nws", "one edit"),
        ("number", "1843", "1840", "three steps apart"),
        ("number", "1850", "1840", "up to ten steps apart, by one digit"),
        ("number", "1940", "1840", "one digit differs"),
        ("number", "31", "unknown", "different"),
        ("date", "18440300", "18440307", "year and month agree, day unknown"),
        ("date", "18440000", "18440307", "year agrees, month unknown"),
        ("date", "18450000", "18440307", "within two years"),
        ("date", "19610307", "19610703", "day and month swapped"),
        ("date", "19610307", "19610308", "one digit differs"),
        ("date", "19610307", "19620307", "same birthday, within two years"),
        ("date", "19610101", "19751001", "different"),
        ("date", "19610101", "19710101", "different"),
        ("date", "19610101", "19610823", "year agrees, one is 1 January"),
    ],
    ids=lambda value: value[:20],
)
def test_a_level_means_what_it_says_either_way_round(kind, one, other, meaning):
    assert meanings([kind], [one], [other]) == meanings([kind], [other], [one]) == [meaning]


def test_small_differences_of_numbers_keep_their_sign():
    assert meanings(["number"], ["40"], ["39"]) == ["one step higher in A"]
    assert meanings(["number"], ["39"], ["41"]) == ["two steps lower in A"]


@given(
    st.text("abж", min_size=1, max_size=64),
    st.lists(st.integers(0, 63), max_size=3),
    st.text("abж", max_size=2),
)
def test_identifiers_count_the_textbooks_edits(one, swaps, end):
    other = one
    for at in swaps:
        other = other[:at] + other[at : at + 2][::-1] + other[at + 2 :]
    other = (end + other)[:64]
    edits = edits_with_swaps(one, other)
    expected = FAR if 2 * edits > max(len(one), len(other)) else min(edits, 3)
    assert grader_of(["identifier"], [[one]], [[other]]).levels(all_pairs(1, 1)) == expected


@given(st.lists(_PHRASES, min_size=1, max_size=5))
@example([" ".join(map(str, range(400))), "7 399"])  # more than the first table holds
def test_terms_are_the_words_and_their_trigrams(texts):
    sizes, numbers, _ = number_terms(packed(pa.array(texts)), False, np.zeros(0, np.uint64))
    owners = np.repeat(np.arange(len(texts)), sizes)

    def holders(owned):
        """For each distinct term, who holds it. This needs no knowledge of the hash."""
        return Counter(
            tuple(owner for owner, held in owned if held == term) for term in {held for _, held in owned}
        )

    expected = [(owner, term) for owner, text in enumerate(texts) for term in set(terms(text))]
    assert holders(list(zip(owners.tolist(), numbers.tolist(), strict=True))) == holders(expected)


@given(st.lists(_PHRASES, min_size=2, max_size=5, unique=True))
def test_text_is_graded_by_the_cosine_of_its_terms(texts):
    levels = grader_of(["text"], [texts[:1]], [[text] for text in texts[1:]]).levels(
        all_pairs(1, len(texts) - 1)
    )
    bounds = [0, *DISTANCE_GRADES, 1]
    for text, (level,) in zip(texts[1:], levels, strict=True):
        assert (
            bounds[level - 1] - 1e-5 <= cosine_distance(texts[0], text, ["", *texts]) <= bounds[level] + 1e-5
        )


def test_a_table_of_few_values_gives_the_same_levels_as_none(census):
    rows = [[(name or "").lower()] for name in census.a["surname"].to_pylist()]
    few, many = grader_of(["name"], rows[:40], rows[:40]), grader_of(["name"], rows[:40], rows)
    assert len(few.tables[0]) <= MOST_TABLE_VALUES and many.tables[0] is None
    assert (few.levels(all_pairs(40, 40)) == many.levels(all_pairs(40, 40))).all()


@pytest.mark.parametrize(
    ("kind", "row_a", "row_b", "expected"),
    [
        ("name", ["rossi", "ada"], ["ada", "rossi"], [_SWAPPED, "missing"]),
        ("name", ["rossi", "ada"], ["ada", "rosso"], [_SWAPPED, "missing"]),
        ("name", ["rossi", "ada"], ["ada", "bruno"], [_MOVED, "different"]),
        ("name", ["ada", "ada"], ["ada", "ada"], ["equal", "equal"]),
        ("name", ["", "ada"], ["ada", ""], ["missing", "missing"]),
        ("number", ["3", "11"], ["11", "3"], [_SWAPPED, "missing"]),
        ("category", ["y", "n"], ["n", "y"], ["different", "different"]),
    ],
)
def test_values_in_each_others_place(kind, row_a, row_b, expected):
    assert meanings([kind, kind], row_a, row_b) == expected
