import numpy as np
import pytest

from fastlink_kernels.counts import count_levels, count_together
from fastlink_kernels.evidence import (
    CELLS,
    IMPOSTOR,
    MATCH,
    STRANGER,
    Observed,
    Standing,
    Tables,
    class_ratios,
    count_classes,
    field_weights,
    group_ratios,
)
from fastlink_kernels.levels import LEVELS, MISSING
from tests.reference.classes import explanations

STARTS = np.array([0, 1, 2, 5, 17])


@pytest.fixture(params=[(1, 1, 0, 1), (4, 2, 1, 3), (2, 5, 2, 12)], ids=str)
def model(request):
    (fields, *counts), rng = request.param, np.random.default_rng(0)
    roles = np.repeat([MATCH, IMPOSTOR, STRANGER], counts)
    if_shared, if_not, gaps = rng.uniform(0.01, 1, (3, len(roles), fields, CELLS))
    missing = np.arange(CELLS) % LEVELS == MISSING
    if_shared[-1], gaps = 0, np.where(missing, gaps[..., :1], 1 - gaps[..., :1])
    if_shared[..., missing], if_not[..., missing] = 1, 0
    cells = (
        rng.choice([0, 1, 12, MISSING], (30, fields)) + LEVELS * rng.integers(3, size=(30, fields))
    ).astype(np.uint8)
    observed = Observed(cells, rng.uniform(0.1, 9, cells.shape).astype(np.float32))
    return observed, Tables(rng.random(len(roles)), roles, if_shared, if_not, gaps)


def test_class_ratios(model):
    observed, tables = model
    for found, cells, common in zip(class_ratios(*model), *observed, strict=True):
        classes, _, densities = zip(*explanations(cells, common, tables), strict=True)
        densities, strangers = np.bincount(classes, densities), tables.roles == STRANGER
        assert found == pytest.approx(densities[~strangers] / densities[strangers].sum())


def test_very_many_fields_do_not_underflow():
    observed, tiny = (
        Observed(np.zeros((1, 200), np.uint8), np.ones((1, 200), np.float32)),
        np.full((2, 200, CELLS), 1e-4),
    )
    tables = Tables(
        np.ones(2), np.array([MATCH, STRANGER]), tiny * [[[1.01]], [[0]]], tiny * [[[0]], [[1]]], tiny
    )
    assert class_ratios(observed, tables)[0] == pytest.approx([1.01**200])


def test_the_counts_are_the_posteriors_expectations(model):
    observed, tables = model
    rng, fields = np.random.default_rng(1), np.arange(observed.cells.shape[1])
    standing, guarded = Standing(*rng.random((6, 30))), rng.random(len(tables.sizes)) < 0.3
    members, seen, shared, repeats = np.zeros((30, len(guarded))), *np.zeros((2, *tables.gaps.shape)), 0
    for pair, (cells, common, weight, odds, repeated, counted, exposure, verdict) in enumerate(
        zip(*observed, *standing, strict=True)
    ):
        listed = list(explanations(cells, common, tables))
        again = repeated * sum(density for k, _, density in listed if tables.roles[k] == MATCH)
        listed = [(k, which, own * (odds * verdict, odds, 1)[tables.roles[k]]) for k, which, own in listed]
        each = weight / (again + sum(density for *_, density in listed))
        repeats += again * each
        for k, which, density in listed:
            share = density * each * (counted if guarded[k] else 1)
            share *= exposure if tables.roles[k] == STRANGER else 1
            members[pair, k] += share
            seen[k, fields, cells] += share
            shared[k, fields, cells] += share * np.array(which)
    counts = count_classes(observed, standing, guarded, tables)
    for found, expected in zip(counts, (members, members.sum(axis=0), seen, shared, repeats), strict=True):
        assert found == pytest.approx(expected)


def test_a_group_of_one_pair_has_that_pairs_ratios(model):
    assert group_ratios(model[0], np.arange(30), model[1]) == pytest.approx(class_ratios(*model))


def test_a_groups_ratios_come_from_each_fields_mean_over_its_known_pairs(model):
    (cells, commonness), tables = model
    strangers, expected = tables.roles == STRANGER, []
    for pairs in np.split(np.arange(len(cells)), STARTS[1:]):
        densities, given_gaps = np.ones(len(strangers)), tables.sizes.copy()
        for k, field in np.ndindex(tables.gaps.shape[:2]):
            known = pairs[cells[pairs, field] % LEVELS != MISSING]
            seen, common = cells[known, field], commonness[known, field]
            own = tables.if_shared[k, field, seen] + tables.if_not[k, field, seen] * common
            densities[k] *= (own / tables.if_not[-1, field, seen] / common).mean() if len(known) else 1
            given_gaps[k] *= tables.gaps[k, field, 0 if len(known) else MISSING]
        sizes = given_gaps[~strangers] / given_gaps[~strangers].sum() * tables.sizes[~strangers].sum()
        expected.append(sizes * densities[~strangers] / (tables.sizes * densities)[strangers].sum())
    assert group_ratios(model[0], STARTS, tables) == pytest.approx(np.array(expected), rel=1e-5)


def test_field_weights(model):
    cells, commonness = model[0]
    terms = np.random.default_rng(1).random((2, 2, cells.shape[1], CELLS))
    found = field_weights(model[0], STARTS, terms, -3)
    for weights, pairs in zip(found, np.split(np.arange(len(cells)), STARTS[1:]), strict=True):
        for field in range(cells.shape[1]):
            known = pairs[cells[pairs, field] % LEVELS != MISSING]
            own = terms[:, :, field, cells[known, field]]
            match, stranger = own[:, 0] + own[:, 1] * commonness[known, field]
            assert np.exp(weights[field]) == pytest.approx(
                (match / stranger).mean() if len(known) else 1, rel=1e-5
            )
        assert weights[-1] == -3


def test_count_levels(model):
    cells, weights = model[0].cells, np.arange(30.0)
    assert count_levels(cells, weights, CELLS).tolist() == [
        np.bincount(own, weights, CELLS).tolist() for own in cells.T
    ]


@pytest.mark.parametrize("each", [1, 2])
def test_count_together(model, each):
    cells, rng = model[0].cells, np.random.default_rng(2)
    fields, weights = cells.shape[1], rng.random(len(cells))
    happens, due = (rng.random((each * fields, CELLS)) < 0.5) * 1.0, rng.random((each * fields, CELLS))
    events, chances = (own[np.arange(each * fields), np.tile(cells, each)] for own in (happens, due))
    terms = (events, weights), (events, weights**2), (events - chances, weights)
    expected = [np.triu((own.T * weight) @ own, 1)[:fields] for own, weight in terms]
    assert count_together(cells, weights, happens, due) == pytest.approx(np.array(expected))
