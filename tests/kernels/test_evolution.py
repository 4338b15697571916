"""Each operator is seen through one generation of a population that is set up to isolate it."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from fastlink_kernels.evolution import Genome, Rules, evolve, populate
from tests.reference.matching import is_one_to_one


def genome_of(*genes, log_odds=None):
    """Each gene is a dictionary from partner to gain."""
    gains = np.array([gain for gene in genes for gain in gene.values()], float)
    partners = np.array([partner for gene in genes for partner in gene], np.int32)
    odds = gains if log_odds is None else np.array(log_odds, float)
    return Genome(np.cumsum([0, *map(len, genes)]), partners, gains, odds)


def crowded(seed=0):
    rng = np.random.default_rng(seed)
    return genome_of(*({p: rng.normal(1, 2) for p in rng.choice(30, 3, replace=False)} for _ in range(40)))


def fitness_of(genome, alleles):
    return np.where(np.array(alleles) >= 0, genome.gains[alleles], 0).sum(axis=-1)


def bred(genome, individuals, mutation=0.0, seed=0, steered=True):
    """The generation that follows these individuals."""
    population = populate(genome, len(individuals), np.uint64(seed))
    population.alleles[:] = individuals
    population.fitness[:] = fitness_of(genome, population.alleles)
    evolve(genome, population, Rules(1, mutation, 1, steered), True)
    np.testing.assert_allclose(population.fitness, fitness_of(genome, population.alleles), atol=1e-9)
    return [tuple(alleles) for alleles in population.alleles.tolist()]


def assert_shares(outcomes, chances):
    counts = Counter(outcomes)
    assert set(counts) == set(chances)
    expected = np.array(list(chances.values())) * counts.total() / sum(chances.values())
    assert stats.chisquare([counts[outcome] for outcome in chances], expected).pvalue > 1e-4


def test_the_start_is_drawn_from_equations_37_and_38():
    matched = np.array([0.8, 0.5, 0.1])
    genome = genome_of(dict(enumerate(np.log(matched / (1 - matched)))))
    chances = {j: matched[j] * np.delete(1 - matched, j).prod() for j in range(3)}
    drawn = populate(genome, 5000, np.uint64(0)).alleles[:, 0].tolist()
    assert_shares(drawn, chances | {-1: (1 - matched).prod()})


def test_the_start_survives_odds_that_overflow():
    drawn = populate(genome_of({0: 5000, 1: 5000 + np.log(3)}), 2000, np.uint64(0)).alleles[:, 0]
    assert_shares(drawn.tolist(), {0: 1, 1: 3})


def test_repair_leaves_one_claimant_at_random():
    alleles = populate(genome_of({0: 50}, {0: 60}, {0: 70}, {1: 50}), 3000, np.uint64(0)).alleles
    assert_shares(map(tuple, alleles.tolist()), {(0, -1, -1, 3): 1, (-1, 1, -1, 3): 1, (-1, -1, 2, 3): 1})


def test_tournaments_have_two_entrants_and_the_fitter_survives():
    # With one gene the children are copies, so a generation is its two winners, twice.
    genome = genome_of({0: 1, 1: 2, 2: 3, 3: 4})
    generations = [tuple(sorted(bred(genome, [[0], [1], [2], [3]], seed=seed))) for seed in range(300)]
    assert_shares(generations, {((2,), (2,), (3,), (3,)): 2, ((1,), (1,), (3,), (3,)): 1})


def test_crossover_cuts_both_parents_at_one_inner_point():
    genome = genome_of(*({2 * gene: 1, 2 * gene + 1: 1} for gene in range(5)))
    left, right, cuts = (0, 2, 4, 6, 8), (1, 3, 5, 7, 9), []
    for seed in range(300):
        after = bred(genome, [left, right, (-1,) * 5, (-1,) * 5], seed=seed)
        if left in after and right in after:
            first, second = sorted(set(after) - {left, right})
            cut = sum(allele % 2 == 0 for allele in first)
            assert (first, second) == (left[:cut] + right[cut:], right[:cut] + left[cut:])
            cuts.append(cut)
    assert_shares(cuts, dict.fromkeys(range(1, 5), 1))


def test_children_are_repaired():
    genome, left, right = genome_of({0: 1, 1: 1}, {0: 1, 1: 1}), (0, 3), (1, 2)
    children = set(bred(genome, [left, right] * 200)) - {left, right}
    assert children == {(0, -1), (-1, 2), (1, -1), (-1, 3)}


def test_mutation_strikes_at_its_rate_and_adds_only_a_free_partner():
    genome = genome_of({0: 1}, {0: 1, 1: 1, 2: 1})
    assert_shares(bred(genome, [(0, -1)] * 4000, mutation=0.3), {(0, -1): 0.7, (0, 2): 0.15, (0, 3): 0.15})


def test_mutation_drops_a_link_if_a_binomial_draw_expects_fewer():
    genome = genome_of({0: 1}, {1: -1}, {2: -1}, {3: -1})
    drop = stats.binom.cdf(1, 4, 1 / 4)
    dropped = dict.fromkeys([(-1, 1, -1, -1), (0, -1, -1, -1)], drop)
    added = dict.fromkeys([(0, 1, 2, -1), (0, 1, -1, 3)], 1 - drop)
    assert_shares(bred(genome, [(0, 1, -1, -1)] * 4000, mutation=1.0), dropped | added)


def test_unsteered_mutation_drops_as_often_as_it_adds():
    genome = genome_of({0: 1}, {1: 1})
    for before, after in (((0, -1), [(-1, -1), (0, 1)] * 2), ((-1, -1), [(-1, -1)] * 2 + [(0, -1), (-1, 1)])):
        assert_shares(bred(genome, [before] * 2000, mutation=1.0, steered=False), Counter(after))


@pytest.mark.parametrize("size", [4, 7, 40])
def test_every_generation_is_legal_and_the_best_is_remembered(size):
    genome, best = crowded(), -np.inf
    population = populate(genome, size, np.uint64(1))
    for _ in range(30):
        for alleles in population.alleles:
            [genes] = np.nonzero(alleles >= 0)
            assert (alleles[genes] // 3 == genes).all()
            assert is_one_to_one(genes, genome.partners[alleles[genes]])
        np.testing.assert_allclose(population.fitness, fitness_of(genome, population.alleles))
        best = max(best, population.fitness.max())
        evolve(genome, population, Rules(100, 0.5, 100), True)
        assert fitness_of(genome, population.best) == pytest.approx(best)


@pytest.mark.parametrize("generations", [0, 1, 12])
def test_it_stops_after_the_last_generation(generations):
    population = populate(crowded(), 40, np.uint64(0))
    assert evolve(crowded(), population, Rules(generations, 0.1, 1000), False)
    assert population.clock[0] == generations


def test_it_stops_once_the_stall_is_exceeded_and_pausing_changes_nothing():
    genome, rules, records = crowded(), Rules(10_000, 0.1, 6), []
    paused, straight = (populate(genome, 40, np.uint64(0)) for _ in range(2))
    while not evolve(genome, paused, rules, True):
        records.append(paused.record[0])
    last_improvement = records.index(paused.record[0])
    assert last_improvement > 0 and paused.clock[0] == last_improvement + 7
    evolve(genome, straight, rules, False)
    np.testing.assert_array_equal(straight.alleles, paused.alleles)
