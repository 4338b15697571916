"""Where the headers give no links: columns that have values in common, and so might give some."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from fastlink.errors import InputError
from fastlink.fields.columns import Column, encode, vocabulary
from fastlink.fields.pairing.linked import comparable
from fastlink.fields.pairing.sure_links import Shared
from fastlink.fields.spelling.respelling import are_in_two_scripts, outline, respelt_values
from fastlink.job.settings import Field
from fastlink.read.records import TextRecords

_TRIED = 2  # counterparts of each column


def alike_in_values(
    files: Sequence[TextRecords], headers: Sequence[Sequence[str]]
) -> dict[tuple[str, str], Shared]:
    """Each of these columns, with those of the other file whose values are spread most like its own."""
    sides = [list(_read(file, of_file)) for file, of_file in zip(files, headers, strict=True)]
    if not all(sides):
        return {}
    columns = [*sides[0], *sides[1]]
    texts = comparable(pa.concat_arrays([column.values for column in columns]))
    if are_in_two_scripts(texts):
        texts = respelt_values(texts, outline(to_latin=True), "")
    values, codes = vocabulary(texts)
    places = np.split(codes, np.cumsum([len(column.values) for column in columns])[:-1])
    overlaps = np.zeros((len(sides[0]), len(sides[1])))
    for a, column in enumerate(sides[0]):
        shares = np.bincount(places[a][1:], column.counts[0, 1:] / len(column.codes[0]), len(values))
        for b, other in enumerate(sides[1]):
            theirs = other.counts[0, 1:] / len(other.codes[0])
            overlaps[a, b] = np.minimum(shares[places[len(sides[0]) + b][1:]], theirs).sum()
    ranks = [np.argsort(np.argsort(-overlaps, axis, kind="stable"), axis) for axis in (0, 1)]
    found = {}
    for a, b in np.argwhere((np.maximum(*ranks) < _TRIED) & (overlaps > 0)):
        used, recoded = np.unique(np.append(places[a], places[len(sides[0]) + b]), return_inverse=True)
        both = recoded[sides[0][a].codes[0]], recoded[len(places[a]) :][sides[1][b].codes[0]]
        counts = np.array([np.bincount(side, minlength=len(used)) for side in both])
        found[sides[0][a].field.name, sides[1][b].field.name] = Shared(both, counts)
    return found


def _read(file: TextRecords, headers: Sequence[str]) -> Iterator[Column]:
    for header in headers:
        with suppress(InputError):  # a picture, say
            yield encode(file, file, Field(header, header, header))
