"""Ranges for a run's real errors, from what its model expects and what its self-test found."""

from collections.abc import Sequence
from math import ceil, floor, sqrt
from typing import Any

from fastlink.job.settings import Job
from fastlink.model.constants import (
    DOUBTFUL_SHARE,
    FEW_MATCHES,
    MODEL_ERROR,
    TEST_ERROR,
    UNSEEN_MATCHES,
)
from fastlink.model.method import Fit

_MARGIN_OF_ROOT = 1.96 / 2  # the root of a Poisson count has a standard deviation of a half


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
    high = min(ceil((sqrt(greatest + 1) + _MARGIN_OF_ROOT) ** 2), most)
    return [min(floor(max(sqrt(least) - _MARGIN_OF_ROOT, 0) ** 2), high), high]


def believed_means(limits: Sequence[int]) -> tuple[float, float]:
    """The least and the greatest mean that a range of `error_range` stands for, without the count's luck."""
    low, high = limits
    return (sqrt(low) + _MARGIN_OF_ROOT) ** 2 if low else 0.0, max(sqrt(high) - _MARGIN_OF_ROOT, 1) ** 2 - 1


def error_ranges(
    fit: Fit | None, sums: dict[str, Any], sure_links: int, lost: float, job: Job, unlinked: tuple[int, int]
) -> dict[str, list[int] | None]:
    """None without a fit that has tested itself."""
    false, missed, links = sums["expected_false_links"], sums["expected_missed_links"], sums["links"]
    if not fit or not fit.test:
        return {"false_links_range": None, "missed_links_range": None}
    test, matches = fit.test, links - false + missed + 1
    false_range = error_range(false, test.false.rate * links, links, more=test.more_false * matches)
    # A false link often takes the place of a true one. The lacking links are beyond those expected.
    tested = max(test.missed.rate * links, test.false.rate * links, missed) + test.unmet.rate * links
    most = min(unlinked[side] for side in job.relation.exclusive or (0,)) + false_range[1]
    fewer, more = test.fewer_missed * matches, test.unplaced.rate * matches + test.hidden * links
    missed_range = error_range(missed + lost, tested + lost, most, fewer, more, test.doubt)
    is_guesswork = links <= UNSEEN_MATCHES * most or sure_links < min(FEW_MATCHES, false + missed)
    if job.relation.exclusive and not job.model and is_guesswork:
        missed_range[1] = most  # with no matches to learn from, any number may be written past recognition
    return {"false_links_range": false_range, "missed_links_range": missed_range}


def self_test_findings(fit: Fit | None, links: int) -> dict[str, Any] | None:
    if not fit or not fit.test:
        return None
    found = {
        "false_links": fit.test.false,
        "namesake_links": fit.test.namesakes,
        "missed_links": fit.test.missed,
        "lacking_links": fit.test.unmet,
        "unplaced_links": fit.test.unplaced,
    }
    return {
        name: {"count": float(finding.rate * links), "fields": list(finding.fields)}
        for name, finding in found.items()
    }
