"""The paper's evolutionary solver, over the contested records of one block."""

from contextlib import suppress

import numpy as np

from fastlink.errors import OptionError
from fastlink.job.settings import Evolution
from fastlink.model.method import Weighed
from fastlink_kernels.evolution import Genome, Rules, evolve, populate
from fastlink_kernels.jit import Array


def solve_by_evolution(pairs: Weighed, gains: Array, seed: np.uint64, settings: Evolution) -> Array:
    """Which of the pairs to link. The genes are the records of the side that has fewer."""
    sides = [np.unique(records, return_inverse=True)[1] for records in (pairs.a, pairs.b)]
    genes, partners = sorted(sides, key=np.max)
    order = np.lexsort((partners, genes))
    starts = np.searchsorted(genes[order], np.arange(genes.max() + 2))
    genome = Genome(starts, partners[order].astype(np.int32), gains[order], pairs.weight[order])
    population = populate(genome, settings.population, seed)
    # The provisional solution says nothing of how many links the user's loss wants.
    rules = Rules(settings.generations, settings.mutation, settings.stall, steered=settings.loss is None)
    finished = False
    while not finished:
        if settings.loss is not None:
            losses = settings.loss(_linked(population.alleles, order), pairs.probability.copy())
            population.fitness[:] = -_checked(losses, settings.population)
        finished = evolve(genome, population, rules, settings.loss is not None)
    return _linked(population.best[None], order)[0]


def _checked(losses: object, count: int) -> Array:
    """Infinity may forbid a solution. Minus infinity and NaN could not be ranked."""
    with suppress(TypeError, ValueError):
        numbers = np.asarray(losses, np.float64)
        if numbers.shape == (count,) and (numbers > -np.inf).all():
            return numbers
    raise OptionError("the loss function must return one number for each row of its first argument.")


def _linked(alleles: Array, order: Array) -> Array:
    """[individual, pair]: the matrix Z of each genotype, over the pairs in their given order."""
    linked = np.zeros((len(alleles), len(order)), np.bool_)
    individual, gene = np.nonzero(alleles >= 0)
    linked[individual, order[alleles[individual, gene]]] = True
    return linked
