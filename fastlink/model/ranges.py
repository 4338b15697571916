"""Ranges for a run's real errors, from what its model expects and what the model's self-test found."""

from dataclasses import dataclass
from math import ceil, floor, sqrt

from fastlink.model.constants import MODEL_ERROR, TEST_ERROR


@dataclass(frozen=True)
class Finding:
    rate: float  # errors for each match
    fields: tuple[str, ...]  # in which the false links agree, or the missed ones differ


@dataclass(frozen=True)
class SelfTest:
    false: Finding
    missed: Finding
    unmet: Finding  # the matches that some values lack, though both files have many records with them


def error_range(expected: float, tested: float, most: int) -> list[int]:
    """A 95% range for a count: Poisson's limits, for the least and the greatest mean that is believed."""
    least, greatest = expected / MODEL_ERROR, max(expected * MODEL_ERROR, tested * TEST_ERROR)
    high = min(ceil((sqrt(greatest + 1) + 0.98) ** 2), most)
    return [min(floor(max(sqrt(least) - 0.98, 0) ** 2), high), high]
