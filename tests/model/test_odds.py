"""From a pair's evidence to its probability, against the formulas of docs/fieldwise.md."""

import numpy as np
import pytest

from fastlink.fields.pairs import Pairs
from fastlink.job.relations import ONE_TO_ONE
from fastlink.model.fieldwise.classes import Model, one_class
from fastlink.model.fieldwise.partners import partner_odds
from fastlink.model.fieldwise.rivals import Rivals
from fastlink_kernels.evidence import IMPOSTOR, MATCH, STRANGER
from fastlink_kernels.levels import LEVELS
from tests.engine.by_hand import places
from tests.model.troubled import files, link


def test_a_pair_that_impostors_explain_as_well_is_no_likelier_than_even():
    matches, *others = (
        one_class(role, 1, np.zeros((1, 2)), np.zeros((1, LEVELS))) for role in (MATCH, IMPOSTOR, STRANGER)
    )
    model = Model(matches.joined(*others), np.zeros((1, 3, LEVELS)))
    densities, prior = np.array([[1e9, 0, 0, 1], [1e9, 1e9, 0, 1]]), 1e-3
    weights = model.log_weights(densities, np.log(prior))
    assert np.exp(weights) == pytest.approx([1e6, 1e6 / (1 + 1e6)])


def test_twins_against_twins_get_the_probabilities_of_all_their_matchings():
    pairs, (same, crossed) = Pairs(*places((0, 0), (0, 1), (1, 0), (1, 1))), np.exp([9.0, 8.5])
    found = Rivals(pairs, ONE_TO_ONE).probabilities(np.log([same, crossed, crossed, same]), final=True)
    total = 1 + 2 * same + 2 * crossed + same**2 + crossed**2
    assert found[:2] == pytest.approx([(same + same**2) / total, (crossed + crossed**2) / total], rel=1e-3)


def test_the_areas_of_a_sample_keep_their_own_share_of_partners():
    areas = np.repeat(np.arange(60), 100)
    partnered = ((areas < 15) & (np.arange(len(areas)) % 10 > 0)).astype(float)
    odds = partner_odds(areas[None], partnered, np.ones(len(areas), bool), np.array([True]))
    assert (odds.weights * partnered.mean())[areas < 15].mean() == pytest.approx(0.9, abs=0.01)


def test_leaving_out_the_hopeless_candidates_changes_no_estimate(monkeypatch):
    a, b, _ = files(areas=8, noise=5)
    narrow = link(a, b, ignore="address").summary
    monkeypatch.setattr("fastlink.model.fieldwise.expectation.HOPELESS", 0.0)
    wide = link(a, b, ignore="address").summary
    assert narrow["expected_missed_links"] == pytest.approx(wide["expected_missed_links"], rel=0.1)
