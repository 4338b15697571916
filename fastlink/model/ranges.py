"""Ranges for a run's real errors, from what its model expects and what the model's self-test found."""

from dataclasses import dataclass
from math import ceil, floor, sqrt

from fastlink.model.constants import DOUBTFUL_SHARE, MODEL_ERROR, TEST_ERROR


@dataclass(frozen=True)
class Finding:
    rate: float  # errors for each match
    fields: tuple[str, ...]  # in which the false links agree, or the missed ones differ


@dataclass(frozen=True)
class SelfTest:
    false: Finding
    missed: Finding
    unmet: Finding  # the matches that some values lack, though both files have many records with them
    unplaced: Finding  # the further matches of a fit that is about as good as the chosen one
    namesakes: Finding  # the links that join a parent and a child of one name
    more_false: float  # the further false links that those, or such a fit, show for each match
    hidden: float  # the missed links that no fit or test could tell from look-alikes
    doubt: float  # the expected errors for each match, where only strangers can have taken lost matches
    fewer_missed: float  # and the missed links that such a fit does not believe in


def error_range(
    expected: float, tested: float, most: int, fewer: float = 0, more: float = 0, doubt: float = 0
) -> list[int]:
    """A 95% range for a count: Poisson's limits, for the least and the greatest mean that is believed.

    Fits that are about as good as the chosen one expect so many `fewer` errors, or `more`. With much `doubt`,
    in expected errors for each link, every fit loses its worst matches to the strangers and expects too few.
    """
    agreed = max(expected - fewer, 0)
    least, if_doubtful = agreed / MODEL_ERROR, agreed * (MODEL_ERROR + min(doubt / DOUBTFUL_SHARE, 1))
    greatest = max(expected * MODEL_ERROR, if_doubtful, tested * TEST_ERROR, (expected + more) * TEST_ERROR)
    high = min(ceil((sqrt(greatest + 1) + 0.98) ** 2), most)
    return [min(floor(max(sqrt(least) - 0.98, 0) ** 2), high), high]
