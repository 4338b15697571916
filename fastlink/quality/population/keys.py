"""The columns that strata and areas are named by, read alike in every piece of the files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.fields.columns import Column, encode
from fastlink.fields.keys import NEEDED_FORMS, derive
from fastlink.fields.reading import recoded
from fastlink.job.checks import Options
from fastlink.job.parse import parse_job
from fastlink.job.settings import Field, Key, Rule
from fastlink.read.cells import TEXT
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import NO_IDS, Inputs, Originals, Texts
from fastlink_kernels.jit import Array

Reader = Callable[[Texts], Column]


def check_keys(options: Options) -> None:
    """Refuse a malformed name of a column before any input is read."""
    options.text("weight")
    if len(options.names("area") or ()) > 1:
        raise OptionError("--area takes one column, whose value tells each area from all others.")
    for option in ("by", "area", "design_strata"):
        if names := options.names(option):
            _parsed(names, [])


def _parsed(names: Sequence[str], declared: list[dict[str, str]]) -> Rule:
    [rule] = parse_job(Options({"block": [list(names)], "field": declared})).block or ()
    if not rule:
        raise OptionError(
            "--by, --area, --design-strata and --link-weights take names of columns. "
            "For none, leave the option out."
        )
    return rule


def key_readers(inputs: Inputs, names: Sequence[str], only_side: int | None = None) -> dict[Key, Reader]:
    """The names are written as block keys are, and read as the run read them if it used them.

    Those that are wanted of only one side need not be in the other file.
    """
    readers: dict[Key, Reader] = {}
    for key, field in _fields_of_keys(inputs, names):
        if only_side is not None and not _has(inputs, 1 - only_side, field):
            read = one_file_reader(inputs, only_side, field)
        elif (field.a, field.b) in inputs.partition.profile.places:  # and so cleared of its placeholders
            read = partial(_used, inputs, field)
        else:
            read = partial(_like, encode(*inputs.texts, field))
        readers[key] = partial(_banded, read, key)
    return readers


def sides_having(inputs: Inputs, names: Sequence[str]) -> list[int]:
    """The sides whose files have all these columns."""
    fields = [field for _, field in _fields_of_keys(inputs, names)]
    return [side for side in (0, 1) if all(_has(inputs, side, field) for field in fields)]


def _has(inputs: Inputs, side: int, field: Field) -> bool:
    source, header = inputs.texts[side].source, (field.a, field.b)[side]
    return bool(source.find(header) or all(map(source.find, header.split("+"))))


def _fields_of_keys(inputs: Inputs, names: Sequence[str]) -> list[tuple[Key, Field]]:
    job = inputs.partition.job
    rule = _parsed(names, [{"name": field.name, "a": field.a, "b": field.b} for field in job.declared])
    fields, sources = (*job.declared, *(job.on or ())), [text.source for text in inputs.texts]
    # A header that only one file has stands for the field that it was paired in.
    known = {
        header: field
        for field in fields
        for header in (field.a, field.b)
        if not all(source.find(header) for source in sources)
    }
    known |= {field.name: field for field in fields}
    return [(key, known.get(key.field.name, key.field)) for key in rule]


def one_file_reader(inputs: Inputs, side: int, field: Field) -> Reader:
    """For a column that only this side need have."""
    header = (field.a, field.b)[side]
    sampled = encode(inputs.texts[side], inputs.texts[side], replace(field, a=header, b=header))
    return lambda texts: _like(sampled, (texts[side], texts[side]))


def _used(inputs: Inputs, field: Field, texts: Texts) -> Column:
    return inputs.encoded(texts, [field])[0]


def _like(sampled: Column, texts: Texts) -> Column:
    return encode(*texts, sampled.field, sampled.readings, sampled.kind_name)


def _check_births(column: Column, key: Key) -> None:
    """Ages must not be listed under the header of the births."""
    field, name = column.field, key.field.name
    births = [
        header for header, reading in zip((field.a, field.b), column.readings, strict=True) if reading.age_on
    ]
    if name in births and name != field.name:
        raise OptionError(
            f"{name} was read as ages, which is all that the other file has. Name {field.name}."
        )


def _banded(read: Reader, key: Key, texts: Texts) -> Column:
    column = read(texts)
    _check_births(column, key)
    if key.transform in ("band", "cut") and column.form == "date":
        column = replace(derive(column, Key(key.field, "year")), form="number")
    needed = NEEDED_FORMS.get(key.transform or "", column.form)
    if column.form != needed:
        raise OptionError(
            f"{key} needs {needed}s, and {key.field.name} holds none. Leave out :{key.transform}."
        )
    return derive(column, key)


def _labels(texts: Texts, side: int, key: Key, column: Column, members: Array) -> list[str | None]:
    """A plain value is spelt as a member has it. `members` are records of one side."""
    values = column.values.take(column.codes[side][members]).to_pylist()
    if key.transform == "band" and (width := key.size or 1) > 1:
        return [f"{value} to {float(value) + width - 1:.0f}" if value else None for value in values]
    if key.transform == "cut":
        return [_band_name(key.cuts, int(value)) if value else None for value in values]
    if key.transform or any(reading.form != reading.result for reading in column.readings):
        return [value or None for value in values]
    records, name = texts[side], (column.field.a, column.field.b)[side]
    spelt = recoded(records.source.column(name).take(records.rows[members]), column.field.codes[side])
    return [text if value else None for text, value in zip(spelt.to_pylist(), values, strict=True)]


def _band_name(cuts: Sequence[float], band: int) -> str:
    if band == 0:
        return f"under {cuts[0]:.15g}"
    if band == len(cuts):
        return f"{cuts[-1]:.15g} and over"
    low, beyond = cuts[band - 1 : band + 1]
    if any(cut % 1 for cut in cuts):
        return f"{low:.15g} to under {beyond:.15g}"
    return f"{low:.0f} to {beyond - 1:.0f}" if beyond > low + 1 else f"{low:.0f}"


class Combinations:
    """Of the values of some keys, numbered as they are met."""

    def __init__(self, readers: dict[Key, Reader]) -> None:
        self._readers, self._met = readers, NO_IDS
        self.values = dict.fromkeys(readers, NO_IDS)
        self.labels: list[dict[str, str | None]] = []

    def number(self, texts: Texts, side: int, counted: Array, labelled: bool = False) -> Array:
        """For each of the `counted` records."""
        if not counted.any():
            return np.zeros(0, np.int64)
        columns, records = {key: read(texts) for key, read in self._readers.items()}, np.flatnonzero(counted)
        joint = np.zeros(len(records), np.int64)
        for column in columns.values():
            joint = joint * len(column.values) + column.codes[side][records]
            _, first, joint = np.unique(joint, return_index=True, return_inverse=True)
        members = records[first]
        values = [column.values.take(column.codes[side][members]).cast(TEXT) for column in columns.values()]
        names = pc.binary_join_element_wise(*values, pa.scalar("\x1f", TEXT))
        numbers = np.array(pc.index_in(names, self._met).fill_null(-1))
        new = np.flatnonzero(numbers < 0)
        numbers[new] = len(self._met) + np.arange(len(new))
        self._met = pa.concat_arrays([self._met, names.take(new)])
        for key, of_key in zip(columns, values, strict=True):
            self.values[key] = pa.concat_arrays([self.values[key], of_key.take(new)])
        if labelled and len(new):
            spelt = {
                key.field.name: _labels(texts, side, key, column, members[new])
                for key, column in columns.items()
            }
            self.labels += [dict(zip(spelt, row, strict=True)) for row in zip(*spelt.values(), strict=True)]
        return numbers[joint]

    def lacking(self, keys: Sequence[Key]) -> Array:
        return np.any([np.asarray(pc.equal(self.values[key], "")) for key in keys], axis=0)


def numbered_pieces(outcome: Outcome, originals: Originals, side: int) -> Iterator[tuple[Texts, Array]]:
    """The pieces of one input, each with its records' numbers."""
    for piece in originals.pieces(side):
        yield originals.sample.alone(side, piece), outcome.numbers(side, piece.ids)
