"""The pairs that are drawn for the fit stand for each pattern, and not only for all of them together."""

from types import SimpleNamespace

import numpy as np
import pytest

from fastlink.model import constants
from fastlink.model.fieldwise.growth import price
from fastlink.model.fieldwise.training import _even_lots, _thinning


@pytest.mark.parametrize("seed", range(5))
def test_a_draw_gets_its_due_share_of_every_pattern(seed):
    rng = np.random.default_rng(seed)
    patterns, chances = rng.integers(50, size=200_000).astype(np.uint16), rng.uniform(0.001, 0.2, 50)
    drawn = np.bincount(patterns, _even_lots(patterns) < chances[patterns])
    # Independent lots would be out by up to 60.
    assert np.abs(drawn - chances * np.bincount(patterns)).max() < 5


def test_a_rare_pattern_in_a_crowded_band_is_not_left_to_a_few_pairs():
    patterns = np.repeat(np.array([0, 1], np.uint16), [4_000_000, 400])
    chances = _thinning(
        np.zeros(len(patterns), np.intp), patterns, np.ones(len(patterns)), constants.TRAINING_PAIRS
    )
    assert chances.sum() == pytest.approx(constants.TRAINING_PAIRS)
    assert chances[patterns == 1].sum() > 100


def price_of_class(weights, shares):
    """Of sampled pairs that stand for so many, and are members by these shares. It has five fields."""
    objective = SimpleNamespace(
        training=SimpleNamespace(weights=weights),
        prior=SimpleNamespace(beliefs=SimpleNamespace(kinds=range(5))),
    )
    return price(objective, SimpleNamespace(counts=SimpleNamespace(members=(weights * shares)[:, None])), 0)


def test_one_heavy_pair_does_not_set_the_price_of_a_class_of_many_light_ones():
    weights, cost = np.append(40_000.0, np.full(4000, 10.0)), constants.CLASS_COST + 5
    earned_by_it = 40_000 * np.log(5)
    assert price_of_class(weights, 0.8) == pytest.approx(earned_by_it + cost * 8)


def test_a_class_of_a_few_heavy_pairs_cannot_earn_its_price():
    assert price_of_class(np.full(3, 40_000.0), 0.8) >= 3 * 40_000 * np.log(5)
