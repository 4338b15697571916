"""The evolutionary algorithm for one-to-one clustering (Zardetto and Scannapieco, §5.3).

The population is one array [individual, gene]. A gene is a record of the smaller file, and its allele is
the number of one of that record's candidate pairs, or -1 for no link.
"""

import math
from typing import NamedTuple

import numpy as np

from fastlink_kernels.hashing import below, uniform
from fastlink_kernels.jit import Array, inlined, kernel, step


class Genome(NamedTuple):
    """Candidate pairs, in the order of their genes."""

    starts: Array  # int64, one more than the genes
    partners: Array  # int32 [pair]: the record of the larger file, numbered from 0
    gains: Array  # what linking the pair adds to the fitness (36)
    log_odds: Array


class Rules(NamedTuple):
    generations: int  # n_gen
    mutation: float  # p_muta
    stall: int  # g_stall
    steered: bool = True  # mutation leans to the provisional number of links; else it drops or adds evenly


class Population(NamedTuple):
    alleles: Array
    fitness: Array
    best: Array  # the alleles of the fittest individual so far
    record: Array  # its fitness
    clock: Array  # generations bred, and generations since the last improvement
    random: Array
    order: Array
    genes: Array  # scratch: the genes in hand
    holders: Array  # scratch [partner]: the gene that holds it, and how many asked; zero at rest
    chances: Array  # scratch [pair]


def populate(genome: Genome, size: int, seed: np.uint64) -> Population:
    """Generation 0, drawn by Monte Carlo from (37) and (38), and repaired."""
    genes = len(genome.starts) - 1
    population = Population(
        np.empty((size, genes), np.int32),
        np.zeros(size),
        np.full(genes, -1, np.int32),
        np.full(1, -np.inf),
        np.zeros(2, np.int64),
        np.full(1, seed, np.uint64),
        np.arange(size, dtype=np.int32),
        np.arange(genes, dtype=np.int32),
        np.zeros((genome.partners.max() + 1, 2), np.int32),
        np.empty(len(genome.gains)),
    )
    _populate(genome, population)
    return population


@step
def _repair(genome: Genome, population: Population, individual: int, genes: Array) -> None:
    """Of the genes that claim one partner, leave one, drawn at random, and unlink the others."""
    alleles, holders = population.alleles[individual], population.holders
    for gene in genes:
        if alleles[gene] < 0:
            continue
        partner = genome.partners[alleles[gene]]
        holders[partner, 1] += 1
        if holders[partner, 1] == 1:
            holders[partner, 0] = gene
            continue
        loser = gene
        if below(population.random, holders[partner, 1]) == 0:
            loser, holders[partner, 0] = holders[partner, 0], gene
        population.fitness[individual] -= genome.gains[alleles[loser]]
        alleles[loser] = -1
    for gene in genes:
        if alleles[gene] >= 0:
            holders[genome.partners[alleles[gene]], 1] = 0


@kernel
def _populate(genome: Genome, population: Population) -> None:
    chances = population.chances
    for gene in range(len(population.genes)):
        # (38) over (37) is the pair's odds. They are scaled by the largest, which may overflow.
        first, stop, largest = genome.starts[gene], genome.starts[gene + 1], 0.0
        for pair in range(first, stop):
            largest = max(largest, genome.log_odds[pair])
        total = 0.0
        for pair in range(first, stop):
            total += math.exp(genome.log_odds[pair] - largest)
            chances[pair] = total
        total += math.exp(-largest)
        for individual in range(len(population.fitness)):
            drawn, pair = uniform(population.random) * total, first
            while pair < stop and chances[pair] <= drawn:
                pair += 1
            population.alleles[individual, gene] = pair if pair < stop else -1
            population.fitness[individual] += genome.gains[pair] if pair < stop else 0.0
    for individual in range(len(population.fitness)):
        _repair(genome, population, individual, population.genes)


@step
def _cross(genome: Genome, population: Population, left: int, right: int, cut: int, child: int) -> None:
    """One-point crossover. Both parents are legal, so only genes in which they differ can need repair."""
    first, second, alleles = population.alleles[left], population.alleles[right], population.alleles[child]
    fitness, differing = population.fitness[left], 0
    for gene in range(len(alleles)):
        alleles[gene] = first[gene]
        differing += first[gene] != second[gene]
    population.fitness[child] = fitness
    if differing == 0:
        return
    differing = 0
    for gene in range(len(alleles)):
        population.genes[differing] = gene
        differing += first[gene] != second[gene]
    for gene in population.genes[:differing]:
        if gene >= cut:
            alleles[gene] = second[gene]
            fitness += genome.gains[second[gene]] if second[gene] >= 0 else 0.0
            fitness -= genome.gains[first[gene]] if first[gene] >= 0 else 0.0
    population.fitness[child] = fitness
    _repair(genome, population, child, population.genes[:differing])


@step
def _mutate(
    genome: Genome, population: Population, individual: int, steered: bool, linked_share: float
) -> None:
    """Drop a link if there are more than a binomial draw expects, and otherwise try to add one."""
    alleles, random = population.alleles[individual], population.random
    links = expected = 0
    for gene in range(len(alleles)):
        links += alleles[gene] >= 0
        expected += linked_share >= 1 or uniform(random) < linked_share
    drop = links > expected if steered else uniform(random) < 0.5
    if links == (0 if drop else len(alleles)):
        return
    gene = below(random, len(alleles))
    while (alleles[gene] >= 0) != drop:
        gene = below(random, len(alleles))
    if drop:
        population.fitness[individual] -= genome.gains[alleles[gene]]
        alleles[gene] = -1
        return
    free = 0
    chosen = -1
    for pair in range(genome.starts[gene], genome.starts[gene + 1]):
        taken = False
        for other in range(len(alleles)):
            taken |= alleles[other] >= 0 and genome.partners[alleles[other]] == genome.partners[pair]
        if not taken:
            free += 1
            chosen = pair if below(random, free) == 0 else chosen
    if chosen >= 0:
        alleles[gene] = chosen
        population.fitness[individual] += genome.gains[chosen]


@inlined
def _breed(genome: Genome, population: Population, rules: Rules, linked_share: float) -> None:
    order, fitness, random = population.order, population.fitness, population.random
    for k in range(len(order) - 1, 0, -1):
        other = below(random, k + 1)
        order[k], order[other] = order[other], order[k]
    # Each four in this random order hold two tournaments, whose winners' children replace the losers.
    for k in range(0, len(order) - 3, 4):
        for at in (k, k + 2):
            if fitness[order[at + 1]] > fitness[order[at]]:
                order[at], order[at + 1] = order[at + 1], order[at]
        cut = 1 + below(random, len(population.genes) - 1)
        _cross(genome, population, order[k], order[k + 2], cut, order[k + 1])
        _cross(genome, population, order[k + 2], order[k], cut, order[k + 3])
    for individual in range(len(order)):
        if uniform(random) < rules.mutation:
            _mutate(genome, population, individual, rules.steered, linked_share)


@kernel
def evolve(genome: Genome, population: Population, rules: Rules, pause: bool) -> bool:
    """Breed until a stopping rule holds, and return True.

    With `pause`, return False after each generation, so that the caller can overwrite the fitness.
    """
    provisional = 0
    for gain in genome.gains:
        provisional += gain >= 0
    linked_share = provisional / len(population.genes)
    clock, fitness = population.clock, population.fitness
    while True:
        fittest = 0
        for individual in range(len(fitness)):
            fittest = individual if fitness[individual] > fitness[fittest] else fittest
        # Fitness is kept up by differences, whose rounding must not count as progress.
        if fitness[fittest] - 1e-11 * abs(fitness[fittest]) > population.record[0]:
            population.record[0], clock[1] = fitness[fittest], 0
            for gene in range(len(population.best)):
                population.best[gene] = population.alleles[fittest, gene]
        if clock[0] >= rules.generations or clock[1] > rules.stall:
            return True
        _breed(genome, population, rules, linked_share)
        clock[0] += 1
        clock[1] += 1
        if pause:
            return False
