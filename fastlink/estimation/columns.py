"""The columns that an estimate reads beside the links: strata, areas and weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fastlink.blocking.passes import derive
from fastlink.errors import InputError, OptionError
from fastlink.fields.columns import Column, encode, numbers_of
from fastlink.fields.reading import recoded
from fastlink.finished.reopen import Inputs
from fastlink.job.checks import Options
from fastlink.job.parse import parse_job
from fastlink.job.settings import Field, Key
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Survey:
    """Its design, by record of B."""

    weights: Array  # 0 if it is out of scope
    strata: Array  # in which the sample was drawn, numbered from 0
    areas: Array | None  # numbered through all strata, if the survey took whole areas

    @classmethod
    def simple(cls, within: Array) -> "Survey":
        return cls(1.0 * within, np.zeros(len(within), np.int64), None)

    @property
    def areas_by_stratum(self) -> Array:
        assert self.areas is not None
        within = self.weights > 0
        first = np.unique(self.areas[within], return_index=True)[1]
        return np.bincount(self.strata[within][first], minlength=self.strata.max() + 1)


@dataclass(frozen=True)
class Strata:
    of: tuple[Array, Array]  # each record's number; -1 if it is out of scope
    labels: list[dict[str, str | None]]  # each stratum's value in each column; None where that is missing
    codes: Array  # the same as [stratum, column]; 0 where it is missing

    @classmethod
    def single(cls, within: tuple[Array, Array]) -> "Strata":
        return cls((within[0] - 1, within[1] - 1), [{}], np.ones((1, 1), np.int64))


def key_columns(inputs: Inputs, names: Sequence[str], of_survey: bool = False) -> dict[Key, Column]:
    """The names are written as block keys are, and read as the run read them if it used them.

    Those that are only wanted `of_survey` need not be in the census.
    """
    job = inputs.partition.job
    declared = [{"name": field.name, "a": field.a, "b": field.b} for field in job.declared]
    [rule] = parse_job(Options({"block": [list(names)], "field": declared})).block or ()
    if not rule:
        raise OptionError(
            "--by, --area and --design-strata take names of columns. For none, leave the option out."
        )
    fields, sources = (*job.declared, *(job.on or ())), [own.source for own in inputs.texts]
    # A header that only one file has stands for the field that it was paired in.
    known = {
        own: field
        for field in fields
        for own in (field.a, field.b)
        if not all(source.find(own) for source in sources)
    }
    known |= {field.name: field for field in fields}
    columns = {}
    for key in rule:
        field, texts = known.get(key.field.name, key.field), inputs.texts
        if of_survey and field is key.field and not sources[0].find(field.a):
            field, texts = replace(field, a=field.b), (texts[1], texts[1])
        used = (field.a, field.b) in inputs.partition.profile.places  # and so cleared of its placeholders
        columns[key] = _banded(inputs.partition.column(field) if used else encode(*texts, field), key)
    return columns


def _check_births(column: Column, key: Key) -> None:
    """Ages must not be listed under the header of the births."""
    field, name = column.field, key.field.name
    births = [own for own, reading in zip((field.a, field.b), column.readings, strict=True) if reading.age_on]
    if name in births and name != field.name:
        raise OptionError(
            f"{name} was read as ages, which is all that the other file has. Name {field.name}."
        )


def _banded(column: Column, key: Key) -> Column:
    _check_births(column, key)
    if key.transform == "band" and column.form == "date":
        column = replace(derive(column, Key(key.field, "year")), form="number")
    needed = {"band": "number", "year": "date"}.get(key.transform or "", column.form)
    if column.form != needed:
        raise OptionError(
            f"{key} needs {needed}s, and {key.field.name} holds none. Leave out :{key.transform}."
        )
    return derive(column, key)


def stratify(inputs: Inputs, columns: dict[Key, Column], within: tuple[Array, Array]) -> Strata:
    """One stratum for each combination of values that occurs."""
    counted = np.flatnonzero(np.concatenate(within))
    joint = np.zeros(len(counted), np.int64)
    for column in columns.values():
        ranked = joint * len(column.values) + _ranks(column)[np.concatenate(column.codes)[counted]]
        joint = np.unique(ranked, return_inverse=True)[1]
    members = counted[np.unique(joint, return_index=True)[1]]
    labels = {key.field.name: _labels(inputs, key, column, members) for key, column in columns.items()}
    numbers = np.full(sum(map(len, within)), -1)
    numbers[counted] = joint
    a, b = np.split(numbers, [len(within[0])])
    codes = np.array([np.concatenate(column.codes)[members] for column in columns.values()], np.int64)
    return Strata(
        (a, b),
        [{name: own[at] for name, own in labels.items()} for at in range(len(members))],
        codes.reshape(len(columns), len(members)).T,
    )


def _ranks(column: Column) -> Array:
    """Numbers by size, then text, then the missing value."""
    numbers = numbers_of(column).to_numpy(zero_copy_only=False)
    return np.argsort(np.lexsort((numbers, np.arange(len(numbers)) == 0)))


def _labels(inputs: Inputs, key: Key, column: Column, members: Array) -> list[str | None]:
    """A plain value is spelt as a member has it. `members` count through the records of A, then of B."""
    values = column.values.take(np.concatenate(column.codes)[members]).to_pylist()
    if key.transform == "band" and (width := key.size or 1) > 1:
        return [f"{value} to {float(value) + width - 1:.0f}" if value else None for value in values]
    if key.transform or any(own.form != own.result for own in column.readings):
        return [value or None for value in values]
    spelt = []
    for records, name, codes in zip(
        inputs.texts, (column.field.a, column.field.b), column.field.codes, strict=True
    ):
        spelt.append(recoded(records.source.column(name).take(records.rows), codes))
    texts = pa.concat_arrays(spelt).take(members).to_pylist()
    return [text if value else None for text, value in zip(texts, values, strict=True)]


def survey_design(inputs: Inputs, options: Options, within: Array) -> tuple[Survey, dict[str, int]]:
    """Also gives how many records lack their area, or their design stratum."""
    weight, codes = options.text("weight"), {}
    for option in ("design_strata", "area"):
        if names := options.names(option):
            if option == "area" and len(names) > 1:
                raise OptionError("--area takes one column, whose value tells each area from all others.")
            codes[option] = [own.codes[1] for own in key_columns(inputs, names, of_survey=True).values()]

    def numbered(*columns: Array) -> Array:
        return np.unique([np.zeros(len(within), np.int64), *columns], axis=1, return_inverse=True)[1]

    strata = numbered(*codes.get("design_strata", ()))
    survey = Survey(
        _weights(inputs, weight, within) if weight else 1.0 * within,
        strata,
        numbered(strata, *codes["area"]) if "area" in codes else None,
    )
    return survey, {name: int((within & ~np.all(own, axis=0)).sum()) for name, own in codes.items()}


def _weights(inputs: Inputs, name: str, within: Array) -> Array:
    survey = inputs.texts[1]
    column = encode(survey, survey, Field(name, name, name, kind="number"))
    weights = numbers_of(column).to_numpy(zero_copy_only=False)[column.codes[1]]
    if (faulty := np.flatnonzero(within & ~(weights > 0))).size:
        raise InputError(
            f"{len(faulty):,} records of {survey.source.label} have no weight above 0 in the column "
            f"{name!r}, such as {survey.ids[faulty[0]].as_py()!r}. Give them one, or exclude them."
        )
    return np.where(within, weights, 0)
