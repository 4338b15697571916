"""Records go to the census's strata. Those whose value is missing, or differs, are shared out."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from fastlink.errors import InputError
from fastlink.quality.population.strata import Strata
from fastlink.quality.population.tally import Tally
from fastlink_kernels.jit import Array

_PRIOR_LINKS = 5.0  # that place a label's records by its known values alone
_ROUNDS = 30


@dataclass(frozen=True)
class Placing:
    strata: Array  # their places among the labels: those of the census that lack no value
    kind: Array  # of each cell of the tally
    parts: csr_array  # [kind, stratum]; each row sums to 1
    of_census: csr_array  # [label, stratum]: the same, for the census's records
    census: Array  # [stratum]
    census_variance: Array  # [stratum], from its share of the records that lack a value


def place(tally: Tally, strata: Strata) -> Placing:
    """A pair goes by the census's values, and by the survey's where those are missing.

    Any other record that needs placing goes as the pairs with its label do.
    """
    codes, count = strata.codes, len(strata.codes)
    in_census = np.bincount(strata.of[0][strata.of[0] >= 0], minlength=count)
    whole = np.flatnonzero(codes.all(axis=1) & (in_census > 0))
    if not len(whole):
        raise InputError("no record of the census has a value in every column of --by. Name other columns.")

    def fitting(*choices: Array) -> csr_array:
        found = csr_array((len(choices[0]), len(whole)))
        for rows in (*choices, 0 * choices[0]):
            found += _fitting(rows, np.flatnonzero(found.sum(axis=1) == 0), codes[whole], in_census[whole])
        return _by_row(found)

    paired, labels_b = tally.label_a >= 0, tally.label_b
    joint = tally.label_a[paired] * count + labels_b[paired]
    joint, kind = np.unique(joint, return_inverse=True)
    a, b = np.divmod(joint, count)
    of_pairs = fitting(np.where(codes[a] > 0, codes[a], codes[b]), codes[a])

    weighted = tally.weighted / tally.mean_weight
    links, prior = np.bincount(kind, weighted[paired], len(joint)), fitting(codes)
    seen_a, seen_b = (
        csr_array((links, (of_side, np.arange(len(joint)))), (count, len(joint))) @ of_pairs
        + _PRIOR_LINKS * prior
        for of_side in (a, b)
    )
    of_census = _shared_out(seen_a, in_census)
    of_others = _shared_out(seen_b, np.bincount(labels_b, weighted * ~paired, count))

    kinds, known = labels_b + len(joint), np.bincount(a[kind], tally.size[paired], count)
    kinds[paired] = kind
    doubt = in_census * (in_census - known).clip(0) / (known + _PRIOR_LINKS)
    variance = (doubt @ (of_census - of_census**2)).clip(0)
    return Placing(
        whole, kinds, vstack([of_pairs, of_others], "csr"), of_census, in_census @ of_census, variance
    )


def _fitting(rows: Array, wanted: Array, strata: Array, sizes: Array) -> csr_array:
    """[row, stratum]: its size, if it has every value that the row knows. Only `wanted` rows get any."""
    found = csr_array((len(rows), len(strata)))
    patterns, pattern = np.unique(rows[wanted] > 0, axis=0, return_inverse=True)
    for number, known in enumerate(patterns):
        of_pattern = wanted[pattern == number]
        values, value = np.unique(np.vstack([rows[of_pattern], strata * known]), axis=0, return_inverse=True)
        has = csr_array(
            (np.ones(len(of_pattern)), (of_pattern, value[: len(of_pattern)])), (len(rows), len(values))
        )
        found += has @ csr_array(
            (sizes, (value[len(of_pattern) :], np.arange(len(strata)))), (len(values), len(strata))
        )
    return found


def _shared_out(seen: csr_array, records: Array) -> csr_array:
    """[label, stratum], by EM: the pairs show the labels that a stratum gets, but not its size here."""
    parts, pairs = _by_row(seen), seen.sum(axis=0)
    for _ in range(_ROUNDS):
        parts = _by_row(seen @ diags_array((records @ parts + 1e-9) / pairs))
    return parts


def _by_row(counts: csr_array) -> csr_array:
    return csr_array(diags_array(1 / counts.sum(axis=1)) @ counts)
