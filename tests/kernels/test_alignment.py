from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlink.fields.words import words_of
from fastlink.model.constants import PRIOR_OF_WORD
from fastlink.model.fieldwise.word_weights import fate_shares, learn_rates
from fastlink_kernels.alignment import DROPPED, EQUAL, align
from fastlink_kernels.fates import LOST, WordPairs, weigh_words
from tests.kernels.graded import grader_of, meanings
from tests.reference.alignment import fates

_NAMES = st.lists(st.text("qxaz", min_size=1, max_size=7), min_size=1, max_size=5)
_FORMS = [("qa", "xz"), ("q", "zz"), ("aaa", "xx")]


@given(_NAMES, _NAMES)
def test_words_meet_as_in_the_slow_version(a, b):
    [column] = grader_of(["words"], [[" ".join(a)]], [[" ".join(b)]]).values.columns
    aligned = align(words_of(replace(column, short_forms=_FORMS)), *column.codes)
    assert aligned.fates.tolist() == fates(a, b, list(map(set, _FORMS)))


@pytest.mark.parametrize(
    ("a", "b", "meaning"),
    [
        ("doe john", "john doe", "the same words, reordered, joined or respelt"),
        ("mary o brien", "mary obrien", "the same words, reordered, joined or respelt"),
        ("jonh doe", "john doe", "the same words, some mistyped"),
        ("sr tendulkar", "sachin ramesh tendulkar", "the same words, some shortened"),
        ("bill gates", "william gates", "the same words, some shortened"),
        ("jersey power lt co", "jersey power light company", "the same words, some shortened"),
        ("john a doe mr", "john doe", "one has further words"),
        ("jv coney", "jeremy coney", "one has further words, and some are shortened"),
        (
            "john paul doe",
            "john mark doe",
            "the first word agrees, with the last or two more, and another differs",
        ),
        ("doe", "john doe", "one is a single word of the other"),
        ("ali khan", "ahmed khan", "only the last word agrees"),
        ("john doe", "john smith", "only one word agrees, not the last"),
        ("j doe", "john smith", "only initials agree, or the spelling is loosely alike"),
        ("ann lee", "bob murphy", "different"),
        ("ann lee", "", "missing"),
        (
            " ".join("abcdefghijklmnopqrst") + " doe",
            " ".join("abcdefghijk") + " doe",
            "the same words, reordered, joined or respelt",
        ),
    ],
)
def test_levels(a, b, meaning):
    assert meanings(["words"], [a], [b]) == meanings(["words"], [b], [a]) == [meaning]


def test_a_word_that_other_matches_drop_costs_less_to_drop():
    pairs, title = 200, 0
    word = np.where(np.arange(pairs) < 40, title, np.arange(pairs)).astype(np.uint32)
    outcome = (2 * np.where(np.arange(pairs) <= 40, DROPPED, EQUAL)).astype(np.uint8)
    words = WordPairs(
        np.arange(pairs, dtype=np.int32), word, 0 * outcome, outcome, np.zeros(pairs, np.float32)
    )
    rates = learn_rates(words, np.ones(pairs), pairs, fate_shares(words, np.ones(pairs)))
    weights, usual = weigh_words(words, np.ones(pairs), rates), rates.usual[0, LOST]
    # A word that was dropped only here learns nothing from its own pair.
    assert weights[40] == pytest.approx(rates.log_rates[0, 2 * DROPPED])
    habit = (39 + PRIOR_OF_WORD) / (39 * usual + PRIOR_OF_WORD)
    assert weights[0] - weights[40] == pytest.approx(np.log(habit), abs=1e-5) and habit > 3
