"""The columns that an estimate reads beside the links: strata, areas and weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError, OptionError
from fastlink.estimation.keys import Reader, key_readers, labels_of, survey_reader
from fastlink.fields.columns import Column, numbers_of, vocabulary
from fastlink.finished.outcome import Outcome
from fastlink.finished.reopen import NO_IDS, Originals, Texts
from fastlink.job.checks import Options
from fastlink.job.settings import Field, Key
from fastlink.read.cells import TEXT
from fastlink_kernels.jit import Array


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


@dataclass(frozen=True)
class Strata:
    of: tuple[Array, Array]  # each record's number; -1 if it is out of scope
    labels: list[dict[str, str | None]]  # each stratum's value in each column; None where that is missing
    codes: Array  # the same as [stratum, column]; 0 where it is missing

    @classmethod
    def single(cls, within: tuple[Array, Array]) -> "Strata":
        return cls((within[0] - np.int8(1), within[1] - np.int8(1)), [{}], np.ones((1, 1), np.int64))


class _Combinations:
    """Of the values of some keys, numbered as they are met."""

    def __init__(self, readers: dict[Key, Reader]) -> None:
        self._readers, self._met = readers, NO_IDS
        self.values = dict.fromkeys(readers, NO_IDS)
        self.labels: list[dict[str, str | None]] = []

    def number(self, texts: Texts, side: int, counted: Array, labelled: bool = False) -> Array:
        """For each of the `counted` records."""
        columns, records = {key: read(texts) for key, read in self._readers.items()}, np.flatnonzero(counted)
        joint = np.zeros(len(records), np.int64)
        for column in columns.values():
            joint = joint * len(column.values) + column.codes[side][records]
            _, first, joint = np.unique(joint, return_index=True, return_inverse=True)
        members = records[first]
        values = [own.values.take(own.codes[side][members]).cast(TEXT) for own in columns.values()]
        names = pc.binary_join_element_wise(*values, pa.scalar("\x1f", TEXT))
        numbers = np.array(pc.index_in(names, self._met).fill_null(-1))
        new = np.flatnonzero(numbers < 0)
        numbers[new] = len(self._met) + np.arange(len(new))
        self._met = pa.concat_arrays([self._met, names.take(new)])
        for key, own in zip(columns, values, strict=True):
            self.values[key] = pa.concat_arrays([self.values[key], own.take(new)])
        if labelled and len(new):
            spelt = {
                key.field.name: labels_of(texts, side, key, own, members[new]) for key, own in columns.items()
            }
            self.labels += [dict(zip(spelt, row, strict=True)) for row in zip(*spelt.values(), strict=True)]
        return numbers[joint]

    def lacking(self, keys: Sequence[Key]) -> Array:
        return np.any([np.asarray(pc.equal(self.values[key], "")) for key in keys], axis=0)


def _pieces(outcome: Outcome, originals: Originals, side: int) -> Iterator[tuple[Texts, Array]]:
    """Each with its records' numbers."""
    for piece in originals.pieces(side):
        yield originals.sample.alone(side, piece), outcome.numbers(side, piece.ids)


def stratify(outcome: Outcome, originals: Originals, names: Sequence[str]) -> Strata:
    """One stratum for each combination of values that occurs."""
    sample, files = originals.sample, range(len(originals.files))
    met, within = _Combinations(key_readers(sample, names)), list(map(outcome.in_scope, files))
    for (
        side
    ) in files:  # the sample is in the order of the ids, so the labels do not depend on that of the rows
        met.number(sample.texts, side, within[side][outcome.numbers(side, sample.texts[side].ids)], True)
    of = [np.full(len(own), -1, np.int32) for own in within]
    for side in files:
        for texts, records in _pieces(outcome, originals, side):
            counted = within[side][records]
            of[side][records[counted]] = met.number(texts, side, counted, True)
    coded = [vocabulary(values) for values in met.values.values()]
    order = np.lexsort([_ranks(values)[codes] for values, codes in reversed(coded)])
    renumbered = np.append(np.argsort(order), -1).astype(np.min_scalar_type(-len(order) - 1))
    of = [renumbered[own] for own in of]
    codes = np.array([codes[order] for _, codes in coded], np.int64).T
    return Strata((of[0], of[-1]), [met.labels[own] for own in order], codes)


def _ranks(values: pa.Array) -> Array:
    """Numbers by size, then text, then the missing value."""
    none = np.zeros(0, np.uint32)
    numbers = numbers_of(Column(Field("", "", ""), "text", values, (none, none), "")).to_numpy(False)
    return np.argsort(np.lexsort((numbers, np.arange(len(numbers)) == 0)))


def survey_design(outcome: Outcome, originals: Originals, options: Options) -> tuple[Survey, dict[str, int]]:
    """Also gives how many records lack their area, or their design stratum."""
    sample, within, weight = originals.sample, outcome.in_scope(1), options.text("weight")
    keys: dict[str, dict[Key, Reader]] = {}
    for option in ("design_strata", "area"):
        if names := options.names(option):
            if option == "area" and len(names) > 1:
                raise OptionError("--area takes one column, whose value tells each area from all others.")
            keys[option] = key_readers(sample, names, of_survey=True)
    met = {option: _Combinations(keys.get("design_strata", {}) | own) for option, own in keys.items()}
    numbers = {option: np.zeros(len(within), np.int32) for option in keys}
    read = survey_reader(sample, Field(weight, weight, weight, kind="number")) if weight else None
    weights = np.zeros(len(within)) if weight else within
    for texts, records in _pieces(outcome, originals, 1) if weight or keys else ():
        for option, own in met.items():
            numbers[option][records] = own.number(texts, 1, np.ones(len(records), np.bool_))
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
    survey = Survey(weights, numbers.get("design_strata", Survey.simple(within).strata), numbers.get("area"))
    lacking = {option: met[option].lacking(list(own))[numbers[option]] for option, own in keys.items()}
    return survey, {option: int((within & own).sum()) for option, own in lacking.items()}
