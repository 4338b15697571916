import numpy as np
import pytest

from fastlink_kernels.counts import count_levels, count_together
from fastlink_kernels.evidence import (
    CELLS,
    MATCH,
    ROLES,
    STRANGER,
    Observed,
    Tables,
    count_classes,
    field_weights,
    group_densities,
    role_densities,
)
from fastlink_kernels.levels import LEVELS, MISSING
from tests.reference.classes import explanations

STARTS = np.array([0, 1, 2, 5, 17])


@pytest.fixture(params=[(1, 1, 0, 0, 1), (4, 2, 1, 1, 3), (2, 5, 2, 1, 12)], ids=str)
def model(request):
    """From the number of fields, and of the classes in each role. Pairs of two gaps or more have one size."""
    (fields, *counts), rng = request.param, np.random.default_rng(0)
    roles = np.repeat(ROLES, counts)
    if_shared, if_not = rng.uniform(0.01, 1, (2, len(roles), fields, CELLS))
    missing = np.arange(CELLS) % LEVELS == MISSING
    if_shared[-1] = 0
    if_shared[..., missing], if_not[..., missing] = 1, 0
    cells = (
        rng.choice([0, 1, 12, MISSING], (30, fields)) + LEVELS * rng.integers(3, size=(30, fields))
    ).astype(np.uint8)
    observed = Observed(cells, rng.uniform(0.1, 9, cells.shape).astype(np.float32))
    sizes = rng.random((3, 1, len(roles))) * (roles == np.array(ROLES)[:, None])
    return observed, Tables(sizes, if_shared, if_not)


def over_strangers(densities):
    """The kernels give a pair's densities only up to a factor."""
    return densities / densities[..., [STRANGER]]


def test_role_densities(model):
    observed, tables = model
    for found, cells, common in zip(role_densities(*model), *observed, strict=True):
        roles, _, _, densities = zip(*explanations(cells, common, tables), strict=True)
        assert over_strangers(found) == pytest.approx(over_strangers(np.bincount(roles, densities)))


def test_very_many_fields_do_not_underflow():
    observed = Observed(np.zeros((1, 200), np.uint8), np.ones((1, 200), np.float32))
    tiny, sizes = np.full((2, 200, CELLS), 1e-4), np.zeros((1, len(ROLES), 2))
    sizes[0, [MATCH, STRANGER], [0, 1]] = 1
    tables = Tables(sizes, tiny * [[[1.01]], [[0]]], tiny * [[[0]], [[1]]])
    for densities in (role_densities(observed, tables), group_densities(observed, np.zeros(1), tables)):
        assert over_strangers(densities)[0, MATCH] == pytest.approx(1.01**200)
    counts = count_classes(observed, np.ones(1), np.ones((1, len(ROLES))), tables)
    assert counts.log_intensity == pytest.approx(200 * np.log(1e-4) + np.log(1 + 1.01**200))


@pytest.mark.parametrize("run", [4, 100])
def test_the_counts_are_the_posteriors_expectations(model, monkeypatch, run):
    observed, tables = model
    rng, fields = np.random.default_rng(1), np.arange(observed.cells.shape[1])
    weights, exposure = rng.random(30), rng.random((30, len(ROLES)))
    log_intensity, members = 0, np.zeros((30, len(tables.if_shared)))
    seen, shared = np.zeros((2, *tables.if_shared.shape))
    for pair, (cells, common) in enumerate(zip(*observed, strict=True)):
        listed = list(explanations(cells, common, tables))
        intensity = sum(exposure[pair, role] * density for role, _, _, density in listed)
        log_intensity += weights[pair] * np.log(intensity)
        for role, k, which, density in listed:
            share = weights[pair] * exposure[pair, role] * density / intensity
            members[pair, k] += share
            seen[k, fields, cells] += share
            shared[k, fields, cells] += share * np.array(which)
    gaps = (observed.cells % LEVELS == MISSING).sum(axis=1).clip(max=len(tables.sizes) - 1)
    by_gaps = members.T @ np.eye(len(tables.sizes))[gaps]
    monkeypatch.setattr("fastlink_kernels.evidence._COUNTED_RUN", run)
    counts = count_classes(observed, weights, exposure, tables)
    for found, expected in zip(counts, (log_intensity, members, seen, shared, by_gaps), strict=True):
        assert found == pytest.approx(expected)


def test_a_group_of_one_pair_has_that_pairs_densities(model):
    found = group_densities(model[0], np.arange(30), model[1])
    assert over_strangers(found) == pytest.approx(over_strangers(role_densities(*model)))


def test_a_groups_densities_come_from_each_fields_mean_over_its_known_pairs(model):
    (cells, commonness), tables = model
    expected = []
    for pairs in np.split(np.arange(len(cells)), STARTS[1:]):
        densities = np.ones(len(tables.if_shared))
        for k, field in np.ndindex(tables.if_shared.shape[:2]):
            known = pairs[cells[pairs, field] % LEVELS != MISSING]
            seen, common = cells[known, field], commonness[known, field]
            in_class = tables.if_shared[k, field, seen] + tables.if_not[k, field, seen] * common
            densities[k] *= (in_class / tables.if_not[-1, field, seen] / common).mean() if len(known) else 1
        gaps = (cells[pairs] % LEVELS == MISSING).all(axis=0).sum()
        expected.append(tables.sizes[min(gaps, len(tables.sizes) - 1)] @ densities)
    found = group_densities(model[0], STARTS, tables)
    assert over_strangers(found) == pytest.approx(over_strangers(np.array(expected)), rel=1e-5)


def test_field_weights(model):
    cells, commonness = model[0]
    terms = np.random.default_rng(1).random((2, 2, cells.shape[1], CELLS))
    found = field_weights(model[0], STARTS, terms, -3)
    for weights, pairs in zip(found, np.split(np.arange(len(cells)), STARTS[1:]), strict=True):
        for field in range(cells.shape[1]):
            known = pairs[cells[pairs, field] % LEVELS != MISSING]
            of_cells = terms[:, :, field, cells[known, field]]
            match, stranger = of_cells[:, 0] + of_cells[:, 1] * commonness[known, field]
            assert np.exp(weights[field]) == pytest.approx(
                (match / stranger).mean() if len(known) else 1, rel=1e-5
            )
        assert weights[-1] == -3


def test_count_levels(model):
    cells, weights = model[0].cells, np.arange(30.0)
    assert count_levels(cells, weights, CELLS).tolist() == [
        np.bincount(column, weights, CELLS).tolist() for column in cells.T
    ]


@pytest.mark.parametrize("each", [1, 2])
def test_count_together(model, each):
    cells, rng = model[0].cells, np.random.default_rng(2)
    fields, weights = cells.shape[1], rng.random(len(cells))
    happens, due = (rng.random((each * fields, CELLS)) < 0.5) * 1.0, rng.random((each * fields, CELLS))
    events, chances = (
        by_event[np.arange(each * fields), np.tile(cells, each)] for by_event in (happens, due)
    )
    terms = (events, weights), (events, weights**2), (events - chances, weights)
    expected = [np.triu((marks.T * weight) @ marks, 1)[:fields] for marks, weight in terms]
    assert count_together(cells, weights, happens, due) == pytest.approx(np.array(expected))
