"""One pair's evidence as a waterfall: each weight starts where the one before it ended."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any


@dataclass(frozen=True)
class Step:
    name: str
    weight: float | None
    left: float  # the bar's, in per cent of the chart's width
    width: float
    field: Mapping[str, Any] | None = None


def terms_beside_fields(explained: Mapping[str, Any]) -> dict[str, float]:
    """What makes up the pair's log-odds besides its fields' weights, the prior first."""
    weights = [field["weight"] for field in explained["fields"] if field["weight"] is not None]
    if explained["weight"] is None or (explained["prior"] is None and not weights):
        return {}
    rest = explained["weight"] - sum(weights)
    if explained["prior"] is None:
        return {"prior odds, and fields that agree together": rest}
    return {"prior odds": explained["prior"], "for fields that agree together": rest - explained["prior"]}


def waterfall(explained: Mapping[str, Any]) -> tuple[list[Step], float]:
    """The steps, of which the last is their total, and the place of zero. Without weights there are none."""
    if all(field["weight"] is None for field in explained["fields"]):
        return [], 0.0
    others = [(name, weight, None) for name, weight in terms_beside_fields(explained).items()]
    rows = [*others[:1], *((row["field"], row["weight"], row) for row in explained["fields"]), *others[1:]]
    ends = list(accumulate((weight or 0.0 for _, weight, _ in rows), initial=0.0))
    scale = 98 / (max(ends) - min(ends) or 1)
    places = [1 + (end - min(ends)) * scale for end in ends]
    total = "the pair's log-odds, rivals aside" if others else "all fields"
    return [
        Step(name, weight, min(start, end), abs(end - start), field)
        for (name, weight, field), start, end in zip(
            [*rows, (total, ends[-1], None)],
            [*places[:-1], places[0]],
            [*places[1:], places[-1]],
            strict=True,
        )
    ], places[0]
