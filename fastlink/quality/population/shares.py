"""How far each record of the survey is in the census: by its link, by the model, or by an audit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlink.quality.ranges import believed_means
from fastlink.read import source
from fastlink.run.outcome import Kept, OfPairs, Outcome
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Shares:
    """Records of the survey, each divided among the people it may be: census records, or somebody new."""

    survey: Array  # the record of B
    census: Array  # the record of A; -1 for the share that has no listed partner
    size: Array  # a record's shares sum to 1
    matched: Array  # the part of the share that the census holds
    # [false or missed links, fewer or more, share]: how many there may be, beside those that are counted
    leeway: Array


def plain_shares(outcome: Outcome) -> Iterator[Shares]:
    """Every link is taken to be right, and every other record to be new."""
    for shares, _ in _shares(outcome, lambda pairs: pairs.linked.astype(np.float64), 0.0)():
        yield shares


def corrected_shares(outcome: Outcome, audit: Mapping[str, Any] | None = None) -> Iterator[Shares]:
    """Each pair counts by its probability. Unseen matches are spread over the free records.

    With the figures of an `audit`, the errors are as many as it found, and lie where the model expects them.
    """
    summary = outcome.run.summary
    chance: OfPairs = outcome.chance_of
    unseen = outcome.unlisted + (summary["expected_missed_by_blocking"] or 0.0)
    limits = summary.get("false_links_range"), summary.get("missed_links_range")
    ranges = [believed_means(of_kind) if of_kind else None for of_kind in limits]
    if audit:
        ranges = [audit["intervals"][name] for name in ("false_links", "missed_links")]
        chance = _audited_chance(outcome, audit, unseen)
        unseen = max(
            audit["missed_links"] - sum(chance(piece)[~piece.linked].sum() for piece in outcome.pieces()), 0
        )
    pieces = _shares(outcome, chance, unseen)
    *sums, room = np.sum(
        [[*map(np.sum, _errors(piece.matched, is_link)), piece.matched.sum()] for piece, is_link in pieces()],
        axis=0,
    )
    # A record that is linked to the wrong partner makes an error of each kind, and is a match all the same.
    has_link = outcome.partners(1) >= 0
    misled = sum((chance(pairs) * (has_link[pairs.b] & ~pairs.linked)).sum() for pairs in outcome.pieces())
    of_false, of_missed = (1 - misled / (np.array(sums) + 1e-9)).clip(0)
    # Matches that the model does not expect have no likely rival either, as with movers of a common name.
    telling = np.array([[of_false, of_false], [of_missed, 1]])
    for shares, is_link in pieces():
        errors = zip(_errors(shares.matched, is_link), sums, ranges, strict=True)
        leeway = np.array([_leeway(*of_kind, shares.matched, room) for of_kind in errors])
        yield replace(shares, leeway=leeway * telling[..., None])


def _errors(matched: Array, is_link: Array) -> tuple[Array, Array]:
    """False links, and missed ones."""
    return (1 - matched) * is_link, matched * ~is_link


def _audited_chance(outcome: Outcome, audit: Mapping[str, Any], unseen: float) -> OfPairs:
    def sums(pairs: Kept) -> list[float]:
        chance = outcome.chance_of(pairs)
        return [*map(np.sum, _errors(chance, pairs.linked)), chance[pairs.linked].sum()]

    false, missed, right = np.sum(list(map(sums, outcome.pieces())), axis=0)

    def unbounded(pairs: Kept) -> Array:
        chance = outcome.chance_of(pairs)
        of_links = 1 - _rescaled(1 - chance, false, audit["false_links"], chance, right)
        return np.where(
            pairs.linked, of_links, chance * min(audit["missed_links"] / (missed + unseen + 1e-9), 1)
        )

    totals = outcome.total(1, unbounded)
    return lambda pairs: unbounded(pairs) / totals[pairs.b].clip(1)


def _shares(outcome: Outcome, chance: OfPairs, unseen: float) -> Callable[[], Iterator[tuple[Shares, Array]]]:
    """A source of their pieces, each with which of its shares are links."""
    within, free = outcome.in_scope(1), outcome.total(1, chance)
    np.subtract(1, free, out=free).clip(0, out=free)
    found = unseen / max(free.sum(where=within), unseen) if unseen else 0

    def pieces() -> Iterator[tuple[Shares, Array]]:
        none = np.zeros((2, 2, 1))
        for pairs in outcome.pieces():
            yield Shares(pairs.b, pairs.a, size := chance(pairs), size, none), pairs.linked
        for start in range(0, len(free), source.PIECE_ROWS):
            records = start + np.flatnonzero(within[start : start + source.PIECE_ROWS])
            shares = Shares(records, np.full(len(records), -1), free[records], free[records] * found, none)
            yield shares, np.zeros(len(records), np.bool_)

    return pieces


def _rescaled(errors: Array, expected: float, total: float, room: Array, all_room: float) -> Array:
    """Errors beyond twice the expected are none of the doubtful pairs', and may be wherever there is room.

    `expected` and `all_room` are the sums of `errors` and `room` over all pieces.
    """
    scale = min(total / (expected + 1e-9), 2)
    return (errors * scale + (total - expected * scale) * room / (all_room + 1e-9)).clip(0, 1)


def _leeway(
    errors: Array, expected: float, limits: Sequence[float] | None, matched: Array, all_matched: float
) -> tuple[Array, Array]:
    """How many fewer each share's errors may be, and how many more. Without a range: none, or twice."""
    low, high = limits or (0, 2 * expected)
    return (
        errors * max(1 - low / (expected + 1e-9), 0),
        (_rescaled(errors, expected, high, matched, all_matched) - errors).clip(0),
    )
