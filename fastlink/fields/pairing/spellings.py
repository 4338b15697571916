"""Columns that are seldom equal, graded as the run would grade them: are their values any closer in links?"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import Column, vocabulary
from fastlink.fields.grading import make_grader
from fastlink.fields.pairing.linked import AGREEING, SIGNIFICANT, Linked, Pairing, beyond_chance, shuffled
from fastlink.fields.pairs import Pairs
from fastlink.fields.spelling.respelling import are_in_two_scripts, outline
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS, UNLIKE_NAME

_ENOUGH_TO_TELL = 400.0  # nats that the links would give a field, if they agreed on it
_MOST_GRADED = 3000
_MOST_CODES = 15  # so few values are better met by a table of codes


def pair_spellings(names: Linked, free: Sequence[Linked]) -> Pairing | None:
    """With names that are mistyped, spelt otherwise or cut to their initials."""
    if not names.column.kind.is_name or len(names.column.values) <= _MOST_CODES:
        return None
    fits = {}
    for other in (
        candidate for candidate in free if candidate.column.kind_name in (names.column.kind_name, "category")
    ):
        values, codes = vocabulary(pa.concat_arrays([names.column.values, other.column.values]))
        a, b = codes[names.codes], codes[len(names.column.values) :][other.codes]
        linked, others = _levels(replace(names.column, values=values), a, b)
        fits[other] = beyond_chance(linked[:UNLIKE_NAME].sum(), others[:UNLIKE_NAME].sum(), linked.sum())
    if not fits or max(fits.values()) < AGREEING:
        return None
    return Pairing((names, max(fits, key=fits.__getitem__)), max(fits.values()), {})


def says_nothing(column: Column, links: Pairs) -> bool:
    """Whether enough links show that its levels among them are those of any two records."""
    a, b = column.codes[0][links.a], column.codes[1][links.b]
    linked, others = _levels(column, a, b)
    shares = np.bincount(a[a > 0]) / (np.count_nonzero(a) or 1)
    enough = linked.sum() * -np.log(shares @ shares or 1) > _ENOUGH_TO_TELL
    return bool(enough and (linked + 1) @ np.log((linked + 1) / (others + 1)) < 2 * SIGNIFICANT)


def _levels(column: Column, a: Array, b: Array) -> tuple[Array, Array]:
    """From each link's two codes: the counts of each level among links that have both, and among others."""
    known = np.flatnonzero((a > 0) & (b > 0))
    known = known[:: len(known) // _MOST_GRADED + 1]
    if not len(known):
        return np.zeros(LEVELS), np.zeros(LEVELS)
    used, codes = np.unique(np.concatenate([a[:1] * 0, a[known], b[known]]), return_inverse=True)
    a, b = np.split(codes[1:].astype(np.uint32), 2)
    values = column.values.take(used)
    respelling = outline(are_in_two_scripts(values)) if column.form == "text" else None
    grader = make_grader([replace(column, values=values, codes=(a, b), respelling=respelling)], {})
    places = np.arange(len(known), dtype=np.uint32)
    linked, others = (grader.levels(Pairs(places, partners))[:, 0] for partners in (places, shuffled(places)))
    return np.bincount(linked, minlength=LEVELS), np.bincount(others, minlength=LEVELS)
