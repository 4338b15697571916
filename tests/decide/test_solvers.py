import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastlink
from fastlink.decide.evolution import solve_by_evolution
from fastlink.decide.links import decide_links, solve_exactly
from fastlink.job.checks import Options
from fastlink.job.options import SOLVERS
from fastlink.job.parse import parse_job
from fastlink.job.settings import Evolution
from fastlink.model.method import Weighed, logistic
from fastlink.verbs.demo.files import make_census
from tests.reference.matching import greatest_gain, is_one_to_one, matchings

records = st.sampled_from([3, 70, 71, 500])


def by_evolution(a, b, gains, **settings):
    zeros = np.zeros(len(a), int)
    pairs = Weighed(a, b, zeros, zeros, zeros, gains, logistic(gains), zeros)
    return solve_by_evolution(pairs, gains, np.uint64(0), Evolution(**settings))


def problems(least, most):
    gains = st.dictionaries(st.tuples(records, records), st.floats(least, most), min_size=1, max_size=12)
    return gains.map(lambda gain_of: (*np.array(list(gain_of), np.uint32).T, np.array([*gain_of.values()])))


@pytest.mark.parametrize(("solve", "gains"), [(solve_exactly, (-5, 30)), (by_evolution, (0.1, 2))])
@given(data=st.data())
def test_against_brute_force(solve, gains, data):
    a, b, gains = data.draw(problems(*gains))
    linked = solve(a, b, gains)
    assert is_one_to_one(a[linked], b[linked])
    assert gains[linked].sum() == pytest.approx(greatest_gain(a, b, gains))


@pytest.mark.parametrize("solve", [solve_exactly, by_evolution])
def test_the_greedy_choice_is_wrong(solve):
    linked = solve(np.array([1, 1, 2, 2]), np.array([1, 2, 1, 2]), np.array([9.0, 8, 8, -5]))
    assert linked.tolist() == [False, True, True, False]


@given(problems(-1, 1))
def test_a_nonlinear_loss_against_brute_force(problem):
    a, b, gains = problem

    def loss(linked, chance):
        return -2 * (linked @ chance) / (linked.sum(axis=-1) + chance.sum())

    least = min(loss(np.isin(range(len(a)), chosen), logistic(gains)) for chosen in matchings(a, b))
    linked = by_evolution(a, b, gains, loss=loss)
    assert is_one_to_one(a[linked], b[linked])
    assert loss(linked, logistic(gains)) == pytest.approx(least)


def test_a_loss_can_refuse_pairs_that_are_all_but_certain():
    pairs = np.arange(6)
    linked = by_evolution(pairs, pairs, np.full(6, 30.0), loss=lambda z, _: (z.sum(axis=1) - 2) ** 2)
    assert linked.sum() == 2


@pytest.fixture(scope="module")
def link():
    """Names alone leave many records contested."""
    a, b, *_ = make_census(areas=3, area_size=250, noise=3)
    return lambda **options: fastlink.link(a, b, on="surname,name", block="area", method="beta", **options)


def all_listed(run):
    tables = (table.select(["id_a", "id_b", "probability"]) for table in (run.links, run.candidates))
    return [tuple(row.values()) for table in tables for row in table.to_pylist()]


def test_evolution_climbs_to_within_a_hundredth_of_the_optimum(link):
    start, end, exact = (
        link(**options).links["weight"].to_numpy().sum()
        for options in ({"evolution": {"generations": 0}}, {}, {"solver": "exact"})
    )
    assert start < end <= exact + 1e-6 and end > 0.99 * exact


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("false", "missed"), [(None, None), (1, 1), (20, None), (1, 9)])
def test_a_provisional_link_stands_unless_it_is_contested(link, solver, false, missed):
    run = link(solver=solver, false_link_cost=false, missed_link_cost=missed)
    least = (false or 1) / ((false or 1) + (missed or 1))  # rules (30) and (32)
    provisional = [(a, b) for a, b, probability in all_listed(run) if probability >= least]
    claims = [record for pair in provisional for record in pair]
    alone = {(a, b) for a, b in provisional if claims.count(a) == claims.count(b) == 1}
    links = {(row["id_a"], row["id_b"]): row["decided_by"] for row in run.links.to_pylist()}
    assert alone == {pair for pair, decided_by in links.items() if decided_by == "model"}
    assert alone < set(links) < set(provisional)
    assert is_one_to_one(*zip(*links, strict=True))


def test_a_nonlinear_loss_decides_the_links(link):
    def at_most_a_fifth_of_an_error(linked, chance):
        return -linked.sum(axis=1) + 1e3 * np.maximum(linked @ (1 - chance) - 0.2, 0)

    cautious = link(evolution={"loss": at_most_a_fifth_of_an_error})
    usual = link()
    assert cautious.summary["expected_false_links"] <= 3 * 0.201 < usual.summary["expected_false_links"]
    assert len(cautious.links) > 0.7 * len(usual.links)


@pytest.mark.parametrize("answer", [1.0, [1.0] * 3, [np.nan] * 4, [-np.inf] * 4, ["low"] * 4, None])
def test_a_loss_that_cannot_be_ranked_is_refused(link, answer):
    with pytest.raises(fastlink.OptionError, match="one number for each row"):
        link(evolution={"loss": lambda linked, chance: answer, "population": 4})


@pytest.mark.parametrize("seed", range(8))
def test_of_tied_pairs_the_one_whose_other_record_is_freer_is_linked(seed):
    a, b, zeros = np.array([0, 1]), np.array([0, 0]), np.zeros(2, int)
    pairs = Weighed(a, b, zeros, zeros, zeros, np.full(2, 5.0), np.array([0.2, 0.7]), zeros)
    keys = np.random.default_rng(seed).integers(2**63, size=(2, 2), dtype=np.uint64)
    decided = decide_links(pairs, (keys[0], keys[1]), parse_job(Options({})), False)
    assert decided.tied.all() and decided.linked.tolist() == [False, True]
