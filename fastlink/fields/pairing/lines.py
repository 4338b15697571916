"""Columns with the same words: two that are equal, or a line and its parts."""

from collections.abc import Sequence

import numpy as np

from fastlink.fields.pairing.linked import AGREEING, Linked, Pairing, Words
from fastlink_kernels.jit import Array

_MOST_PARTS = 6
_BUCKETS = 2**16  # many more than a column has words in the links that are looked at


def pair_line(line: Linked, free: Sequence[Linked]) -> Pairing | None:
    """With those columns of the other file whose words it holds."""
    shares = {part: part.words.share_in(line.words) for part in free}
    parts: list[Linked] = []
    for part in sorted(shares, key=lambda part: -shares[part] * len(part.words.links)):
        if shares[part] > AGREEING and len(parts) < _MOST_PARTS and _adds_words(line, parts, part):
            parts.append(part)
    agreement = line.words.agreement(Words.joined([part.words for part in parts])) if parts else 0.0
    parts.sort(key=lambda part: _place(part, line))
    # Beside one of its words, a whole name would be graded as a single word.
    keys = (
        {"kind": "words"}
        if line.column.kind_name == "words" and [part.column.kind_name for part in parts] == ["name"]
        else {}
    )
    return Pairing((line, *parts), agreement, keys) if agreement > AGREEING else None


def sharing_words(columns: Sequence[Linked]) -> Array:
    """[line, part]: a quick look at all pairs, which is `Words.share_in` with some room for error."""
    words = [column.words for column in columns]
    filled = np.column_stack([line.filled for line in words])
    held, held_by_chance = np.zeros((2, _BUCKETS, len(words)), bool)
    for place, line in enumerate(words):
        held[line.keys() % _BUCKETS, place] = held_by_chance[line.keys(by_chance=True) % _BUCKETS, place] = (
            True
        )
    sharing, fullness = np.zeros((len(words), len(words)), bool), filled.mean(axis=0) + 1e-9
    for place, part in enumerate(words):
        known, buckets = filled[part.links].sum(axis=0), part.keys() % _BUCKETS
        chance = np.minimum(held_by_chance[buckets].sum(axis=0) / max(len(buckets), 1) / fullness, 1) * known
        sharing[:, place] = held[buckets].sum(axis=0) - chance > AGREEING / 2 * (known - chance)
    return sharing


def _adds_words(line: Linked, parts: Sequence[Linked], part: Linked) -> bool:
    """Whether most of the line's words that it has are in none of the other parts."""
    found = line.words.found_in(part.words)
    new = found & ~line.words.found_in(Words.joined([part.words for part in parts])) if parts else found
    return bool(2 * new.sum() > found.sum())


def _place(part: Linked, line: Linked) -> float:
    places = line.words.places[line.words.found_in(part.words)]
    return float(places.sum() / max(len(places), 1))
