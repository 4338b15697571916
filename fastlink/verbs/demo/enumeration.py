"""One enumerator's imperfect account of a population."""

from collections.abc import Callable
from string import ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.verbs.demo.population import draw_given_names, draw_names
from fastlink_kernels.jit import Array


def _mistyped(texts: pa.Array, rng: np.random.Generator) -> pa.Array:
    """Each text with a character replaced, inserted, dropped or swapped with the next."""
    results = []
    for text, (where, letter, slip) in zip(
        texts.to_pylist(), rng.random((len(texts), 3)).tolist(), strict=True
    ):
        at, new = int(where * len(text)), ascii_uppercase[int(letter * 26)]
        old, following = text[at : at + 1], text[at + 1 : at + 2]
        middle = (new + following, new + old + following, following, following + old)[int(slip * 4)]
        results.append(text[:at] + middle + text[at + 2 :] or text)
    return pa.array(results, pa.string())


def enumerate_people(
    people: dict[str, pa.Array], noise: float, rng: np.random.Generator
) -> dict[str, pa.Array]:
    """`noise` multiplies every error's rate."""
    seen, count = dict(people), len(people["area"])
    female = pc.equal(people["sex"], "F").to_numpy(zero_copy_only=False)

    def struck(rate: float) -> Array:
        return rng.random(count) < rate * noise

    def change(field: str, where: Array, new: Callable[[pa.Array], pa.Array]) -> None:
        seen[field] = pc.replace_with_mask(seen[field], where, new(seen[field].filter(where)))

    def swap(one: str, other: str, where: Array) -> None:
        seen[one], seen[other] = (
            pc.if_else(where, seen[other], seen[one]),
            pc.if_else(where, seen[one], seen[other]),
        )

    renamed, extended = struck(0.003), struck(0.015)
    change("surname", struck(0.004), lambda old: draw_names("surnames", len(old), rng))
    change("name", renamed, lambda _: draw_given_names(female[renamed], rng))
    change(
        "name",
        extended,
        lambda old: pc.binary_join_element_wise(old, draw_given_names(female[extended], rng), " "),
    )
    change("name", struck(0.003), lambda old: pc.utf8_slice_codeunits(old, 0, 1))
    change("name", struck(0.005), lambda old: pc.utf8_slice_codeunits(old, 0, 3))
    change(
        "address",
        struck(0.05),
        lambda old: pc.replace_substring_regex(old, r"(ST)REET$|(R)OA(D)$|(AVE)NUE$", r"\1\2\3\4"),
    )
    for field in ("surname", "name", "address"):
        slipped = struck(0.04)
        change(field, slipped, lambda old: _mistyped(old, rng))
        change(field, slipped & struck(0.04), lambda old: _mistyped(old, rng))
    swap("surname", "name", struck(0.003))
    change("sex", struck(0.004), lambda old: pc.if_else(pc.equal(old, "F"), "M", "F"))
    change("birth_day", struck(0.012), lambda old: pa.array(rng.integers(1, 29, len(old))))
    change("birth_month", struck(0.008), lambda old: pa.array(rng.integers(1, 13, len(old))))
    change(
        "birth_year", struck(0.012), lambda old: pc.add(old, rng.choice([-10, -2, -1, -1, 1, 1, 2], len(old)))
    )
    swap("birth_day", "birth_month", struck(0.006) & (seen["birth_day"].to_numpy() <= 12))
    no_birthday = struck(0.006)
    for field in list(seen)[1:]:
        gaps = struck(0.005) | (no_birthday & (field in ("birth_day", "birth_month")))
        seen[field] = pc.if_else(gaps, None, seen[field])
    return seen
