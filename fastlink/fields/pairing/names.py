"""Columns that hold one name, however it is headed or split, are found by the words that they share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pyarrow as pa

from fastlink.fields.reading import Reading
from fastlink.fields.spelling.respelling import outline, respelt_values, scripts_of
from fastlink.job.settings import Field
from fastlink.read.records import TextRecords

_MOST_RECORDS = 5000  # of a file, that are looked at
_MOST_WORDS = 6  # of an average name
_FEWEST_DISTINCT = 6  # words; a column with fewer is a code that others hold by accident
_MOST_PARTS, _MOST_TRIED = 4, 8
_SHARED = 0.5  # of a part's words must be in the whole, as a share of what its own file's other half has
_COVERED = 0.5  # and as many of the whole's in its parts
_LEAST_TIE = 0.1  # see _tie


@dataclass(frozen=True, eq=False)
class _Names:
    """A column's words, for some of its records. Numbers are left out, and initials are not counted."""

    header: str
    words: list[list[str]]
    counts: Counter[str]
    size: float  # of an average value

    @classmethod
    def of(cls, header: str, names: pa.Array) -> "_Names":
        values = [name.split() for name in names.to_pylist()]
        words = [[word for word in of_value if not word[0].isdigit()] for of_value in values]
        counts = Counter(word for of_value in words for word in of_value if len(word) > 1)
        return cls(header, words, counts, sum(map(len, words)) / max(sum(map(bool, values)), 1))

    @property
    def plausible(self) -> bool:
        return (
            self.counts.total() > 0 and 0.5 < self.size < _MOST_WORDS and len(self.counts) >= _FEWEST_DISTINCT
        )

    def found_in(self, *others: "_Names") -> float:
        """The share of its words that the others have, over the share that recur in it."""
        found = sum(
            count for word, count in self.counts.items() if any(word in other.counts for other in others)
        )
        recurring = sum(count for count in self.counts.values() if count > 1)
        return min(found / max(recurring, self.counts.total() / 2), 1)


def pair_names(
    files: Sequence[TextRecords], unused: Sequence[list[str]], shared: Sequence[Field]
) -> list[Field]:
    """`unused` has each file's columns that are in no field. A `shared` one may be a whole, and its part."""
    if len(files) < 2 or not any(unused):
        return []
    plain = [field.a for field in shared if field == Field(field.a, field.a, field.a)]
    texts = [
        _texts(file.spaced(_MOST_RECORDS), [*headers, *plain])
        for file, headers in zip(files, unused, strict=True)
    ]
    if _are_in_different_scripts(texts):
        texts = [
            {name: respelt_values(values, outline(to_latin=True), " ") for name, values in of_file.items()}
            for of_file in texts
        ]
    free = [list(_plausible(files[side], texts[side], unused[side]).values()) for side in (0, 1)]
    namesakes = [_plausible(files[side], texts[side], plain if any(free) else []) for side in (0, 1)]
    options = [
        (rank, side, whole, parts)
        for side in (0, 1)
        for name, whole in (*((None, header) for header in free[side]), *namesakes[side].items())
        if name is None or name in namesakes[1 - side]
        for rank, parts in _splits(whole, free[1 - side], (name and namesakes[1 - side][name]) or None)
    ]
    fields, taken = [], set[_Names]()
    for _, side, whole, parts in sorted(options, key=lambda option: option[0], reverse=True):
        if taken.isdisjoint((whole, *parts)):
            taken |= {whole, *parts}
            joined = "+".join(part.header for part in parts)
            a, b = (joined, whole.header) if side else (whole.header, joined)
            fields.append(Field(f"{a}={b}", a, b))
    return fields


def _texts(file: TextRecords, names: Sequence[str]) -> dict[str, pa.Array]:
    """Those of these columns that hold text, read as whole names."""

    def is_text(kind: pa.DataType) -> bool:
        kind = kind.value_type if pa.types.is_dictionary(kind) else kind
        return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))

    reading, source = Reading(as_name=True, turned=True), file.source
    return {
        name: reading.apply(source.column(name))
        for name in names
        if is_text(source.table[source.header(name)].type)
    }


def _are_in_different_scripts(texts: Sequence[dict[str, pa.Array]]) -> bool:
    """Whether a column of one file is mostly in a script that no column of the other is."""
    a, b = (
        {int(np.bincount(scripts_of(values), minlength=1).argmax()) for values in of_file.values()} - {0}
        for of_file in texts
    )
    return a != b


def _plausible(file: TextRecords, texts: dict[str, pa.Array], names: Sequence[str]) -> dict[str, _Names]:
    found = {name: _Names.of(file.source.header(name), texts[name]) for name in names if name in texts}
    return {name: parted for name, parted in found.items() if parted.plausible}


def _splits(
    whole: _Names, free: Sequence[_Names], namesake: _Names | None
) -> Iterator[tuple[tuple[float, ...], list[_Names]]]:
    """The ways in which the other file's columns could make up this one, each with its rank."""
    inside = [part for part in free if part.found_in(whole) > _SHARED]
    together = {pair for words in whole.words for pair in combinations(sorted(words), 2)} if inside else set()
    if 4 * whole.counts.total() < 3 * sum(map(len, whole.words)):  # it may have only the initials of a part
        inside += [
            part
            for part in free
            if part not in inside and any(_tie(part, other, together) > _LEAST_TIE for other in inside)
        ]
    for count in range(1, _MOST_PARTS + 1):
        for chosen in combinations(inside[:_MOST_TRIED], count):
            parts = [*chosen, *filter(None, [namesake])]
            size, covered = sum(part.size for part in parts), whole.found_in(*parts)
            # Two columns of single words may share them all, as the towns of birth and of work do.
            enough = min(whole.size, size) > max(len(parts) + 1, 3) / 2
            if enough and covered > _COVERED and (not namesake or whole.size > namesake.size + 0.5):
                ties = [_tie(one, other, together) for one, other in combinations(parts, 2)]
                rank = round(min(ties, default=0) * len(parts), 3), round(covered, 1), -abs(size - whole.size)
                yield rank, sorted(parts, key=lambda part: _place(part, whole))


def _tie(one: _Names, other: _Names, together: set[tuple[str, str]]) -> float:
    """How much more often the whole holds one record's two parts than parts of different records."""

    def share(records: Sequence[list[str]]) -> float:
        filled = [(x, y) for x, y in zip(one.words, records, strict=True) if x and y]
        held = sum(
            any((min(pair), max(pair)) in together for pair in product([*x, x[0][0]], [*y, y[0][0]]))
            for x, y in filled
        )
        return held / (len(filled) + 1)

    half = len(other.words) // 2
    return share(other.words) - share(other.words[half:] + other.words[:half])


def _place(part: _Names, whole: _Names) -> float:
    """Where its words tend to stand in the whole, from 0 to 1."""
    places = [
        (at / (len(words) - 1), min(part.counts[word] / max(whole.counts[word], 1), 1))
        for words in whole.words
        if len(words) > 1
        for at, word in enumerate(words)
    ]
    return sum(place * weight for place, weight in places) / (sum(weight for _, weight in places) + 1e-9)
