"""What verdicts teach about the pairs that nobody judged."""

import numpy as np
import pyarrow as pa
import pytest

import fastlink
from bench.clerk import filled
from fastlink.fields.pairs import Pairs
from fastlink.job.relations import ONE_TO_ONE
from fastlink.model.fieldwise.rivals import Rivals
from fastlink.model.fieldwise.verdicts import Verdicts
from fastlink.model.method import logistic
from fastlink.verbs.demo.files import make_census
from fastlink_kernels.evidence import Observed
from tests.engine.small import partitions_of
from tests.model.troubled import pairs, ranges_hold

FEW_FIELDS = {"on": "surname,sex,birth_year,birth_month", "block": "area"}


def corrected(judged):
    """The model overrates level 1 of the first field by two nats. `judged` says which pairs have verdicts."""
    rng, count = np.random.default_rng(0), 6000
    observed = Observed(rng.integers(0, 2, (count, 2)).astype(np.uint8), np.ones((count, 2), np.float32))
    weights = rng.normal(0, 4, count)
    matched = rng.random(count) < logistic(weights - 2.0 * observed.cells[:, 0])
    chosen = judged(weights, matched)
    verdicts = Verdicts(
        np.where(matched, 1, -1).astype(np.int8) * chosen, chosen & ~matched, np.arange(count)
    )
    found = verdicts.correction(weights, observed, Rivals(Pairs(*[np.arange(count)] * 2), ONE_TO_ONE))
    return found and found.of(Observed(np.uint8([[0, 0], [0, 1], [1, 0]]), np.ones((3, 2)))).sum(axis=1)


def test_doubtful_cases_mend_the_level_that_was_overrated():
    assert corrected(lambda weights, _: abs(weights) < 1.5) == pytest.approx([0, 0, -2], abs=0.3)


def test_a_list_of_matches_or_of_errors_corrects_no_weight():
    assert corrected(lambda _, matched: matched) is None
    assert corrected(lambda weights, matched: matched != (weights > 0)) is None


@pytest.fixture(scope="module")
def town():
    census = make_census(areas=20, area_size=250, noise=3, overlap=0.7)
    truth = set(zip(*census.truth.to_pydict().values(), strict=True))
    return census, truth, fastlink.link(census.a, census.b, **FEW_FIELDS)


def test_known_pairs_do_not_make_their_look_alikes_matches(town):
    census, truth, first = town
    known = census.truth[::2].append_column("verdict", pa.array(["match"] * len(census.truth[::2])))
    second = fastlink.link(census.a, census.b, decisions=[known], **FEW_FIELDS)
    settled = set(known["id_a"].to_pylist())
    before, after = (sum(a not in settled for a, _ in pairs(run) ^ truth) for run in (first, second))
    assert after < before and "corrections" not in second.model
    assert ranges_hold(second, truth)


@pytest.mark.parametrize("least", [0, 0.99])
def test_checking_a_runs_links_says_nothing_against_the_other_pairs(town, least):
    census, truth, first = town
    checked = [
        {
            "id_a": candidate["id_a"],
            "id_b": candidate["id_b"],
            "verdict": str((candidate["id_a"], candidate["id_b"]) in truth),
        }
        for candidate in first.links.to_pylist()
        if candidate["probability"] > least
    ]
    second = fastlink.link(census.a, census.b, decisions=[pa.Table.from_pylist(checked)], **FEW_FIELDS)
    low, high = second.summary["missed_links_range"]
    assert low <= len(truth - pairs(second)) <= min(high, 1.1 * len(truth - pairs(first)))


@pytest.mark.parametrize("records", [500_000, 2500])
def test_a_review_corrects_the_weights_and_the_ranges_still_hold(town, tmp_path, records):
    census, truth, first = town
    fastlink.review(first, out=tmp_path / "sheet.xlsx", cases=250)
    verdicts = filled(tmp_path / "sheet.xlsx", census.truth)
    with partitions_of(records):
        second = fastlink.link(census.a, census.b, decisions=[verdicts], out=tmp_path / "run", **FEW_FIELDS)
    assert second.model["corrections"] and ranges_hold(second, truth)
