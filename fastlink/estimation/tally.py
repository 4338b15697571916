"""The survey's shares, summed into cells: an estimate needs no more of them, however many they are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from fastlink.estimation.columns import Strata, Survey
from fastlink.estimation.shares import Shares
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Tally:
    """Arrays over the cells. Those from `weighted` on are sums of shares times their weights."""

    label_a: Array  # -1 for the shares that have no listed partner
    label_b: Array
    design_stratum: Array
    size: Array
    matched: Array
    weighted: Array  # the size
    lacking: Array  # the part that the census lacks
    holding: Array
    lacking_squares: Array  # with the weights squared, as in the next two
    holding_squares: Array
    luck: Array  # the variance of what is matched
    leeway: Array  # see Shares
    mean_weight: float  # of the shares
    by_area: tuple[csr_array, ...]  # [area, cell]: lacking and holding, if the survey took whole areas

    @classmethod
    def of(cls, pieces: Iterable[Shares], survey: Survey, strata: Strata) -> "Tally":
        labels = len(strata.codes) + 1, len(strata.codes)
        shape, areas = (*labels, int(survey.strata.max()) + 1), survey.areas
        area_shape = (*labels, 0 if areas is None else int(areas.max()) + 1)
        cells, by_area, weights, count = _Sums(), _Sums(), 0.0, 0
        for own in pieces:
            weight = survey.weights[own.survey].astype(np.float64)
            a = np.where(own.census >= 0, strata.of[0][own.census].astype(np.int64) + 1, 0)
            b = strata.of[1][own.survey]
            lacking, holding = weight * (own.size - own.matched), weight * own.matched
            squares = weight * lacking, weight * holding, weight * holding * (1 - own.matched).clip(0)
            leeway = (weight * end for ends in own.leeway for end in ends)
            keys = np.ravel_multi_index((a, b, survey.strata[own.survey]), shape)
            cells.add(keys, own.size, own.matched, weight * own.size, lacking, holding, *squares, *leeway)
            if areas is not None:
                by_area.add(np.ravel_multi_index((a, b, areas[own.survey]), area_shape), lacking, holding)
            weights, count = weights + weight.sum(), count + len(weight)
        keys, sums = cells.merged()
        matrices: tuple[csr_array, ...] = ()
        if areas is not None:
            entries, of_areas = by_area.merged()
            joint, area = np.divmod(entries, area_shape[2])
            cell = np.searchsorted(keys, joint * shape[2] + survey.stratum_of_areas[area])
            matrices = tuple(csr_array((own, (area, cell)), (area_shape[2], len(keys))) for own in of_areas)
        a, b, stratum = np.unravel_index(keys, shape)
        size, matched, weighted, lacking, holding, lacking_squares, holding_squares, luck, *ends = sums
        return cls(
            *(a - 1, b, stratum, size, matched, weighted, lacking, holding),
            *(lacking_squares, holding_squares, luck, np.reshape(ends, (2, 2, -1))),
            mean_weight=weights / count,
            by_area=matrices,
        )


class _Sums:
    """Of several columns, by key."""

    def __init__(self) -> None:
        self._parts: list[tuple[Array, list[Array]]] = []

    def add(self, keys: Array, *columns: Array) -> None:
        self._parts.append(_summed(keys, columns))
        # Not after every piece, which would sort the same keys again and again.
        if 2 * sum(len(own) for own, _ in self._parts[1:]) > len(self._parts[0][0]):
            self._parts = [self.merged()]

    def merged(self) -> tuple[Array, list[Array]]:
        """The keys in order, and the sums."""
        keys, columns = zip(*self._parts, strict=True)
        return _summed(np.concatenate(keys), map(np.concatenate, zip(*columns, strict=True)))


def _summed(keys: Array, columns: Iterable[Array]) -> tuple[Array, list[Array]]:
    keys, places = np.unique(keys, return_inverse=True)
    return keys, [np.bincount(places, own, len(keys)) for own in columns]
