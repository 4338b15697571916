"""The design of the survey: its weights, its areas and the strata in which those were sampled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.columns import numbers_of
from fastlink.job.checks import Options
from fastlink.job.settings import Field, Key
from fastlink.quality.population.keys import (
    Combinations,
    Reader,
    key_readers,
    numbered_pieces,
    one_file_reader,
)
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Originals
from fastlink_kernels.jit import Array

_FEW_RECORDS = 10


@dataclass(frozen=True)
class Survey:
    """Its design, by record of B."""

    weights: Array  # 0 if it is out of scope
    strata: Array  # in which the sample was drawn, numbered from 0
    areas: Array | None  # numbered through all strata, if the survey took whole areas

    @classmethod
    def simple(cls, within: Array) -> "Survey":
        return cls(within, np.zeros(len(within), np.int8), None)

    @cached_property
    def stratum_of_areas(self) -> Array:
        assert self.areas is not None
        strata = np.zeros(self.areas.max() + 1, np.int64)
        strata[self.areas] = self.strata
        return strata

    @cached_property
    def areas_by_stratum(self) -> Array:
        assert self.areas is not None
        counted = np.zeros(len(self.stratum_of_areas), np.bool_)
        counted[self.areas[self.weights > 0]] = True
        return np.bincount(self.stratum_of_areas[counted], minlength=self.strata.max() + 1)


def survey_design(outcome: Outcome, originals: Originals, options: Options) -> tuple[Survey, dict[str, int]]:
    """Also gives how many records lack their area, or their design stratum."""
    sample, within, weight = originals.sample, outcome.in_scope(1), options.text("weight")
    keys: dict[str, dict[Key, Reader]] = {}
    for option in ("design_strata", "area"):
        if names := options.names(option):
            keys[option] = key_readers(sample, names, only_side=1)
    met = {
        option: Combinations(keys.get("design_strata", {}) | of_option) for option, of_option in keys.items()
    }
    numbers = {option: np.zeros(len(within), np.int32) for option in keys}
    read = one_file_reader(sample, 1, Field(weight, weight, weight, kind="number")) if weight else None
    weights = np.zeros(len(within)) if weight else within
    for texts, records in numbered_pieces(outcome, originals, 1) if weight or keys else ():
        for option, combinations_met in met.items():
            numbers[option][records] = combinations_met.number(texts, 1, np.ones(len(records), np.bool_))
        if read:
            column = read(texts)
            weights[records] = np.where(
                within[records], numbers_of(column).to_numpy(False)[column.codes[1]], 0
            )
    if (faulty := within & ~(weights > 0)).any():
        label, example = sample.texts[1].source.label, pc.min(outcome.ids_of(1, faulty)).as_py()
        raise InputError(
            f"{faulty.sum():,} records of {label} have no weight above 0 in the column {weight!r}, such as "
            f"{example!r}. Give them one, or exclude them."
        )
    if weight and within.sum() > _FEW_RECORDS and np.isclose(2 * weights.max(), weights.sum(), rtol=1e-3):
        raise InputError(
            f"the record {outcome.ids_of(1, weights == weights.max())[0].as_py()!r} of the survey weighs as "
            "much as all others together, as a row of totals does. Remove it, and link again."
        )
    survey = Survey(weights, numbers.get("design_strata", Survey.simple(within).strata), numbers.get("area"))
    lacking = {
        option: met[option].lacking(list(of_option))[numbers[option]] for option, of_option in keys.items()
    }
    return survey, {option: int((within & is_lacking).sum()) for option, is_lacking in lacking.items()}
