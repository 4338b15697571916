import numpy as np
import pytest

from fastlink_kernels.evidence import Classes, Observed, count_classes, count_levels, log_ratios
from fastlink_kernels.groups import group_log_odds
from fastlink_kernels.levels import LEVELS, MISSING
from tests.reference.classes import explanations


@pytest.fixture(params=[(1, 1), (4, 3), (2, 5)], ids=str)
def model(request):
    (fields, classes), rng = request.param, np.random.default_rng(0)
    matches, chance = rng.uniform(0.01, 1, (2, fields, LEVELS))
    matches[:, MISSING] = chance[:, MISSING] = 1
    levels = rng.choice([0, 1, 12, MISSING], (30, fields)).astype(np.uint8)
    commonness = np.where(levels == MISSING, 1, rng.uniform(0.1, 9, levels.shape)).astype(np.float32)
    sharing = rng.random((classes, fields)) * (np.arange(classes) > 0)[:, None]
    return Observed(levels, commonness), matches, Classes(rng.dirichlet(np.ones(classes)), sharing, chance)


def test_log_ratios(model):
    observed, matches, classes = model
    expected = [
        matches[np.arange(len(levels)), levels].prod()
        / sum(density for *_, density in explanations(levels, common, matches, *classes))
        for levels, common in zip(*observed, strict=True)
    ]
    assert log_ratios(*model) == pytest.approx(np.log(expected), abs=1e-6)


def test_the_counts_are_the_posteriors_expectations(model):
    observed, matches, classes = model
    weights = np.arange(1.0, 31)
    members, by_chance = np.zeros(len(classes.sizes)), np.zeros(matches.shape)
    shared, present = np.zeros((*classes.sharing.shape, LEVELS)), np.zeros(classes.sharing.shape)
    totals = []
    for levels, common, weight in zip(*observed, weights, strict=True):
        listed = list(explanations(levels, common, matches, *classes))
        totals.append(sum(density for *_, density in listed))
        for k, which, density in listed:
            share, known = weight * density / totals[-1], levels != MISSING
            members[k] += share
            shared[k, np.arange(len(levels)), levels] += share * (known & which)
            present[k] += share * known
            by_chance[np.arange(len(levels)), levels] += share * ~(known & which)
    counts = count_classes(observed, weights, matches, classes)
    for found, expected in zip(counts, (members, shared, present, by_chance, np.log(totals)), strict=True):
        assert found == pytest.approx(expected, abs=1e-4)


def test_a_groups_odds_come_from_each_fields_mean_ratio_over_its_known_pairs(model):
    (levels, commonness), _, (sizes, sharing, chance) = model
    rng, starts = np.random.default_rng(1), np.array([0, 1, 2, 5, 17])
    classes = Classes(np.append(3, sizes), np.vstack([rng.random(len(chance)), sharing]), chance)
    shared, expected = rng.uniform(0.01, 1, (len(classes.sizes), *chance.shape)), []
    for pairs in np.split(np.arange(len(levels)), starts[1:]):
        densities = classes.sizes.copy()
        for k, field in np.ndindex(classes.sharing.shape):
            known = pairs[levels[pairs, field] != MISSING]
            seen = levels[known, field]
            ratios = shared[k, field, seen] / chance[field, seen] / commonness[known, field]
            densities[k] *= 1 + classes.sharing[k, field] * (ratios.mean() - 1) if len(known) else 1
        expected.append(np.log(densities[0] / densities[1:].sum()))
    assert group_log_odds(model[0], starts, shared, classes)[0] == pytest.approx(expected, abs=1e-5)


def test_count_levels(model):
    levels, weights = model[0].levels, np.arange(30.0)
    assert count_levels(levels, weights).tolist() == [
        np.bincount(field, weights, LEVELS).tolist() for field in levels.T
    ]
