"""Links that need no model: two records that alone in their files have the same values in several columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from fastlink.fields.pairing.linked import AGREEING, beyond_chance
from fastlink.fields.pairs import NO_PAIRS, Pairs, Sides
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array

_FEWEST_LINKS, _FEW_LINKS, ENOUGH_LINKS, _MOST_LINKS = 20, 50, 2000, 20_000
_MOST_LOOKED_AT = 1_000_000  # records, in the search for further links
_MOST_KEYS = 32
_NEARLY_AS_SURE = 0.85
_TELLING = 2.0  # nats; a column with fewer is left out of the links where it can be, so that they can test it
_NEARLY_UNIQUE = 3.0  # nats, short of what singles a record out of its file


@dataclass(frozen=True, eq=False)
class Shared:
    """A column of each file that may hold the same thing, as codes into one vocabulary."""

    codes: Sides
    counts: Array  # [side, value]

    @cached_property
    def chance(self) -> float:
        """That two records agree in it."""
        known = self.counts[:, 1:].astype(np.float64)
        return float(known[0] @ known[1] / (known.sum(axis=1).prod() + 1))

    @property
    def evidence(self) -> float:
        return float(-np.log(self.chance)) if self.chance else 0.0

    def agreement(self, links: Pairs) -> float:
        """Among these pairs, beyond chance."""
        a, b = self.codes[0][links.a], self.codes[1][links.b]
        known = ((a > 0) & (b > 0)).sum()
        return beyond_chance(((a == b) & (a > 0)).sum(), self.chance * known, known)


def sure_links(columns: Sequence[Shared]) -> tuple[Pairs, Pairs]:
    """Those that a further column bears out, as far as there is one; and failing them, the best of the rest.

    Some of the columns may be unrelated, so a few at a time are tried, and must give more links than chance.
    """
    columns = sorted((column for column in columns if column.evidence), key=lambda column: -column.evidence)[
        :_MOST_KEYS
    ]
    found: list[_Found] = []
    unconfirmed, looked_at, linked = NO_PAIRS, 0, set[int]()
    for seed in _seeds(columns):
        links, step = _alone_alike(seed)
        if len(links) >= _FEWEST_LINKS and _beats_chance(seed, step, links):
            agreements = {column: column.agreement(links) for column in columns if column not in seed}
            confirming = {column: share for column, share in agreements.items() if share > AGREEING}
            if confirming or (len(seed) > 1 and not agreements):
                found.append(_Found(_purest(links, confirming), dict.fromkeys(seed, 1.0) | agreements))
                linked.update(found[-1].links.a[:ENOUGH_LINKS].tolist())
            elif len(links) > len(unconfirmed):
                unconfirmed = links
        looked_at += sum(map(len, seed[0].codes)) if found else 0
        if looked_at > _MOST_LOOKED_AT or (
            len(linked) >= ENOUGH_LINKS and len(_merged(found)) >= ENOUGH_LINKS
        ):
            break
    return _merged(found), unconfirmed


@dataclass(frozen=True)
class _Found:
    links: Pairs
    agreements: dict[Shared, float]

    @cached_property
    def evidence(self) -> float:
        return sum(column.evidence * share for column, share in self.agreements.items())


def _merged(found: Sequence[_Found]) -> Pairs:
    """The links with most evidence, and others with nearly as much. Those with less may be housemates."""
    links, most = NO_PAIRS, max((other.evidence for other in found), default=0)
    for confirmed in sorted(found, key=lambda other: -other.evidence):
        if len(links) < _FEW_LINKS or confirmed.evidence > _NEARLY_AS_SURE * most:
            links = Pairs.joined([links, confirmed.links[~np.isin(confirmed.links.a, links.a)]])
    return links


def _seeds(columns: Sequence[Shared]) -> Iterator[Sequence[Shared]]:
    places = sorted(combinations(range(len(columns)), 2), key=sum)
    for seed in (
        *([columns[one], columns[other]] for one, other in places),
        *(columns[:count] for count in range(3, len(columns) + 1)),
        *([column] for column in columns),
    ):
        if sum(column.evidence for column in seed) > np.log(max(map(len, seed[0].codes))) - _NEARLY_UNIQUE:
            yield seed


def _beats_chance(columns: Sequence[Shared], step: int, links: Pairs) -> bool:
    """A single column has no other to be shuffled against."""
    return len(columns) == 1 or len(links) > 2 * len(_among(columns, step, by_chance=True))


def _purest(links: Pairs, confirming: dict[Shared, float]) -> Pairs:
    """Those that agree in as many further columns as leave enough of them."""
    least = min(ENOUGH_LINKS, len(links) / 4)
    for column in sorted(confirming, key=lambda column: -confirming[column]):
        narrower = links[column.codes[0][links.a] == column.codes[1][links.b]]
        links = narrower if column.evidence > _TELLING and len(narrower) >= least else links
    return links


def _alone_alike(columns: Sequence[Shared]) -> tuple[Pairs, int]:
    """The links among the bearers of every so many values of the first column, and that step."""
    step = max(min(map(len, columns[0].codes)) // _MOST_LINKS, 1)
    links = _among(columns, step)
    return (links, step) if step == 1 or len(links) >= ENOUGH_LINKS else (_among(columns, 1), 1)


def _among(columns: Sequence[Shared], step: int, by_chance: bool = False) -> Pairs:
    """With `by_chance`, each record of B has another's values in all columns but the first."""
    values, sides = np.arange(columns[0].counts.shape[1]) % step == step // 2, []
    for side, codes in enumerate(columns[0].codes):
        records = np.flatnonzero(values[codes] & (codes > 0))
        keys, known = codes[records].astype(np.uint64), np.ones(len(records), np.bool_)
        for column in columns[1:]:
            part = column.codes[side][np.roll(records, len(records) // 2 * side * by_chance)]
            keys, known = (keys ^ keys >> np.uint64(29)) * GOLDEN + part.astype(np.uint64), known & (part > 0)
        order = np.flatnonzero(known)[np.argsort(keys[known])]
        keys, alone = keys[order], np.ones(len(order) + 1, np.bool_)
        alone[1:-1] = keys[1:] != keys[:-1]
        alone = alone[1:] & alone[:-1]
        sides.append((keys[alone], records[order[alone]]))
    (keys_a, a), (keys_b, b) = sides
    _, at_a, at_b = np.intersect1d(keys_a, keys_b, assume_unique=True, return_indices=True)
    return Pairs(a[at_a], b[at_b])
