"""One generation of the evolutionary solver, beside the same in numpy over the whole population.

Both breed from generation 0. That is the kernel's worst case, as it skips the genes that parents share.
"""

import numpy as np

from bench.report import Row, make_parser, report
from bench.timing import race
from fastlink.job.settings import Evolution
from fastlink_kernels.evolution import Genome, Rules, evolve, populate
from fastlink_kernels.jit import Array

PAPER = Evolution()
CANDIDATES = 3  # of each gene


def by_numpy(genome: Genome, alleles: Array, fitness: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    size, genes = alleles.shape
    partners = np.append(genome.partners, genes)  # allele -1 gets a spare partner
    one, other = rng.permutation(size).reshape(2, -1)
    winners = alleles[np.where(fitness[one] >= fitness[other], one, other)]
    left, right = np.split(winners, 2)
    before_cut = np.arange(genes) < rng.integers(1, genes, (len(left), 1))
    children = np.concatenate([np.where(before_cut, left, right), np.where(before_cut, right, left)])

    # Repair: the genes write their claims in a random order, and the last one holds the partner.
    order, rows = rng.permutation(genes), np.arange(len(children))[:, None]
    claimed, holders = partners[children], np.empty((len(children), genes + 1), np.int32)
    holders[rows, claimed[:, order]] = order
    children[holders[rows, claimed] != np.arange(genes)] = -1
    alleles = np.concatenate([winners, children])

    # Every pair is a provisional link, so a mutation always tries to add one.
    mutants = np.flatnonzero(rng.random(size) < PAPER.mutation)
    gene = np.argmax(rng.random((len(mutants), genes)) * (alleles[mutants] < 0), axis=1)
    offered = genome.starts[gene, None] + np.arange(CANDIDATES)
    free = (partners[offered][:, :, None] != partners[alleles[mutants]][:, None, :]).all(axis=2)
    pair = genome.starts[gene] + np.argmax(rng.random(free.shape) * free, axis=1)
    added = free.any(axis=1) & (alleles[mutants, gene] < 0)
    alleles[mutants[added], gene[added]] = pair[added]
    return alleles, np.append(genome.gains, 0)[alleles].sum(axis=1)


def measure(genes: int) -> Row:
    rng = np.random.default_rng(0)
    partners = np.concatenate([rng.choice(genes, CANDIDATES, replace=False) for _ in range(genes)])
    gains = rng.uniform(0, 8, len(partners))
    genome = Genome(np.arange(genes + 1) * CANDIDATES, partners.astype(np.int32), gains, gains)
    population, rules = populate(genome, PAPER.population, np.uint64(0)), Rules(1, PAPER.mutation, 1)
    alleles, fitness = population.alleles.copy(), population.fitness.copy()

    def by_kernel() -> Array:
        population.alleles[:], population.fitness[:], population.clock[:] = alleles, fitness, 0
        evolve(genome, population, rules, True)
        return population.fitness

    # The two draw different random numbers, so they can agree only on average.
    np.testing.assert_allclose(
        np.mean([by_kernel().mean() for _ in range(100)]) - fitness.mean(),
        np.mean([by_numpy(genome, alleles, fitness, rng)[1].mean() for _ in range(100)]) - fitness.mean(),
        atol=0.1 * fitness.std(),
    )
    ours, theirs = race(by_kernel, lambda: by_numpy(genome, alleles, fitness, rng))
    return {
        "genes": genes,
        "fastlink, µs": 1e6 * ours,
        "numpy, µs": 1e6 * theirs,
        "times as fast": theirs / ours,
    }


def main() -> None:
    options = make_parser(__doc__).parse_args()
    report([measure(genes) for genes in (10, 100, 1000)], options.json, ["numpy"], decimals=2)


if __name__ == "__main__":
    main()
