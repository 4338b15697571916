"""A column that only repeats others, as a full name does beside its parts. Compared, it would count twice."""

from collections.abc import Sequence

import numpy as np

from fastlink.fields.columns import Column

_SAMPLE = 200
_MOSTLY = 0.8
_FEWEST_VALUES = 10  # a part with fewer, such as a title or a state, is too little to stand for the whole


def find_composites(columns: Sequence[Column]) -> dict[str, list[str]]:
    """For each field whose words are mostly those of two or more others, their names."""
    texts = [column for column in columns if column.form == "text" and len(column.values) > _FEWEST_VALUES]
    words = [_sampled_words(column) for column in texts]
    found: dict[str, list[str]] = {}
    for whole, whole_words in zip(texts, words, strict=True):
        filled = [record for record, own in enumerate(whole_words) if own]
        parts = [
            (part.field.name, part_words)
            for part, part_words in zip(texts, words, strict=True)
            if sum(set() < part_words[k] < whole_words[k] for k in filled) > _MOSTLY * len(filled)
        ]
        covered = sum(len(set().union(*(own[k] for _, own in parts)) & whole_words[k]) for k in filled)
        if len(parts) > 1 and 2 * covered > sum(map(len, whole_words)):
            found[whole.field.name] = [name for name, _ in parts]
    return {whole: [part for part in parts if part not in found] for whole, parts in found.items()}


def _sampled_words(column: Column) -> list[set[str]]:
    """Of evenly spaced records of both files."""
    codes = np.concatenate([side[:: -(-len(side) // _SAMPLE) or 1] for side in column.codes])
    return [set(value.split()) for value in column.values.take(codes).to_pylist()]
