"""The survey's shares, summed into cells: an estimate needs no more of them, however many they are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from fastlink.quality.population.shares import Shares
from fastlink.quality.population.strata import Strata
from fastlink.quality.population.survey import Survey
from fastlink_kernels.jit import Array

# In the order in which a piece gives them. The four ends of the leeway follow.
_SUMS = ("size", "matched", "weighted", "lacking", "holding", "lacking_squares", "holding_squares", "luck")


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
    by_area: list[csr_array]  # [area, cell]: lacking and holding, if the survey took whole areas

    @classmethod
    def of(cls, pieces: Iterable[Shares], survey: Survey, strata: Strata) -> "Tally":
        shape = len(strata.codes) + 1, len(strata.codes), int(survey.strata.max()) + 1
        keys, sums, weights, count = np.zeros(0, np.int64), np.zeros((len(_SUMS) + 4, 0)), 0.0, 0
        areas = 0 if survey.areas is None else len(survey.stratum_of_areas)
        by_area = [csr_array((areas, 0)), csr_array((areas, 0))]
        for piece in pieces:
            a = np.where(piece.census >= 0, strata.of[0][piece.census].astype(np.int64) + 1, 0)
            met = np.ravel_multi_index((a, strata.of[1][piece.survey], survey.strata[piece.survey]), shape)
            keys = pc.unique(pa.array(np.append(keys, met))).to_numpy()  # earlier cells keep their places
            cells = pc.index_in(pa.array(met), pa.array(keys)).to_numpy()
            weight = survey.weights[piece.survey].astype(np.float64)
            weights, count = weights + weight.sum(), count + len(weight)
            lacking, holding = weight * (piece.size - piece.matched), weight * piece.matched
            squares = weight * lacking, weight * holding, weight * holding * (1 - piece.matched).clip(0)
            leeway = (weight * end for ends in piece.leeway for end in ends)
            columns = piece.size, piece.matched, weight * piece.size, lacking, holding, *squares, *leeway
            sums = np.pad(sums, ((0, 0), (0, len(keys) - sums.shape[1])))
            sums += [np.bincount(cells, column, len(keys)) for column in columns]
            for k, column in enumerate((lacking, holding)):
                by_area[k].resize(areas, len(keys))
                if survey.areas is not None:
                    by_area[k] += csr_array((column, (survey.areas[piece.survey], cells)), by_area[k].shape)
        a, b, stratum = np.unravel_index(keys, shape)
        return cls(
            label_a=a - 1,
            label_b=b,
            design_stratum=stratum,
            **dict(zip(_SUMS, sums[: len(_SUMS)], strict=True)),
            leeway=sums[len(_SUMS) :].reshape(2, 2, -1),
            mean_weight=weights / count,
            by_area=by_area,
        )
