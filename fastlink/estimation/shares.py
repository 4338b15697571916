"""How far each record of the survey is in the census: by its link, by the model, or by an audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastlink.finished.outcome import Outcome
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class Shares:
    """The survey's records, each divided among the people it may be: census records, or somebody new."""

    survey: Array  # the record of B
    census: Array  # the record of A; -1 for the share that has no listed partner
    size: Array  # a record's shares sum to 1
    matched: Array  # the part of the share that the census holds
    # [false or missed links, fewer or more, share]: how many there may be, beside those that are counted
    leeway: Array


def plain_shares(outcome: Outcome) -> Shares:
    """Every link is taken to be right, and every other record to be new."""
    return _shares(outcome, outcome.pairs.linked.astype(np.float64), 0.0)


def corrected_shares(outcome: Outcome, audit: Mapping[str, Any] | None = None) -> Shares:
    """Each pair counts by its probability. Unseen matches are spread over the free records.

    With the figures of an `audit`, the errors are as many as it found, and lie where the model expects them.
    """
    summary, chance, linked = outcome.run.summary, outcome.chance, outcome.pairs.linked
    unseen = outcome.unlisted + (summary["expected_missed_by_blocking"] or 0.0)
    ranges = summary.get("false_links_range"), summary.get("missed_links_range")
    if audit:
        ranges = audit["intervals"]["false_links"], audit["intervals"]["missed_links"]
        chance = chance.copy()
        chance[linked] = 1 - _rescaled(1 - chance[linked], audit["false_links"], chance[linked])
        chance[~linked] *= min(audit["missed_links"] / (chance[~linked].sum() + unseen + 1e-9), 1)
        chance /= outcome.total(1, chance).clip(1)[outcome.pairs.b]
        unseen = max(audit["missed_links"] - chance[~linked].sum(), 0)
    shares = _shares(outcome, chance, unseen)
    is_link = np.arange(len(shares.size)) < linked.sum()
    errors = (1 - shares.matched) * is_link, shares.matched * ~is_link
    leeway = [_leeway(own, limits, shares.matched) for own, limits in zip(errors, ranges, strict=True)]
    return replace(shares, leeway=np.array(leeway))


def _shares(outcome: Outcome, chance: Array, unseen: float) -> Shares:
    pairs, records = outcome.pairs, np.flatnonzero(outcome.in_scope(1))
    free = (1 - outcome.total(1, chance)[records]).clip(0)
    return Shares(
        survey=np.concatenate([pairs.b, records]),
        census=np.concatenate([pairs.a, np.full(len(records), -1)]),
        size=np.concatenate([chance, free]),
        matched=np.concatenate([chance, free * (unseen / max(free.sum(), unseen) if unseen else 0)]),
        leeway=np.zeros((2, 2, len(pairs) + len(records))),
    )


def _rescaled(errors: Array, total: float, room: Array) -> Array:
    """Errors beyond twice the expected are none of the doubtful pairs', and may be wherever there is room."""
    foreseen = errors * min(total / (errors.sum() + 1e-9), 2)
    return (foreseen + (total - foreseen.sum()) * room / (room.sum() + 1e-9)).clip(0, 1)


def _leeway(errors: Array, limits: Sequence[float] | None, matched: Array) -> tuple[Array, Array]:
    """How many fewer each share's errors may be, and how many more. Without a range: none, or twice."""
    low, high = limits or (0, 2 * errors.sum())
    return (
        errors * max(1 - low / (errors.sum() + 1e-9), 0),
        (_rescaled(errors, high, matched) - errors).clip(0),
    )
