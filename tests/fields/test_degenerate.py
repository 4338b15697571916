"""Files with next to nothing in them, or with fields that say nothing or everything."""

import numpy as np
import pytest

from fastlink.decide.links import solve_exactly
from fastlink.job.options import METHODS
from tests.read.town import HEADERS, TRUE_PAIRS, link, pairs, people, saved, town, warned


@pytest.fixture(params=METHODS)
def method(request):
    return request.param


def assert_whole(run, records_a, records_b):
    assert run.links.column_names[:3] == ["id_a", "id_b", "probability"]
    assert len(run.links) + len(run.unlinked_a) == records_a
    assert len(run.links) + len(run.unlinked_b) == records_b
    assert np.isfinite(run.links["weight"]).all()
    assert all(0 <= probability <= 1 for probability in run.links["probability"].to_pylist())


@pytest.mark.parametrize(("size", "seed_of_b"), [(1, 1), (1, 2), (2, 2)])
def test_one_or_two_records(size, seed_of_b, method):
    assert_whole(link(people(size, 1, "a"), people(size, seed_of_b, "b"), method=method), size, size)


@pytest.mark.parametrize("line_end", ["", "\n"])
@pytest.mark.parametrize("block", [None, "area"])
def test_a_header_and_no_rows(line_end, block, method, tmp_path):
    path = saved(tmp_path / "a.csv", ",".join(HEADERS) + line_end)
    run = link(path, town()[1], block=block, method=method)
    assert_whole(run, 0, 60)
    assert warned(run, "A has a header and no records")
    assert_whole(link(path, path, block=block, method=method), 0, 0)


@pytest.mark.parametrize("copies", [1, 5])
def test_perfectly_separating_columns(copies, method):
    """Names share no character, so every distance is exactly 0 or 1."""
    a, b = (
        [{"id": str(n)} | {f"name{copy}": chr(0x4E00 + n) * 3 for copy in range(copies)} for n in numbers]
        for numbers in (range(100), range(20, 120))
    )
    run = link(a, b, method=method)
    assert_whole(run, 100, 100)
    assert pairs(run) == {(str(n), str(n)) for n in range(20, 100)}


@pytest.mark.parametrize("block", ["none", "area"])
def test_unrelated_people(block, method):
    run = link(people(500, 1, "a"), people(500, 2, "b"), block=block, method=method)
    assert warned(run, "no match class")
    assert method == "beta" or len(run.links) <= 5


@pytest.mark.parametrize("idle", ["country", "area", "blank"])
def test_a_field_that_says_nothing_changes_nothing(idle, method):
    a, b = town()
    a = [row | {"country": "Italy", "blank": row["name"]} for row in a]
    b = [row | {"country": "Italy", "blank": None} for row in b]
    without = link(a, b, on="surname,name,born", block="area", method=method)
    assert link(a, b, on=f"surname,name,born,{idle}", block="area", method=method).links == without.links
    assert pairs(without) == TRUE_PAIRS


def test_the_crossed_pairs_beat_the_greedy_choice():
    linked = solve_exactly(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([9.0, 8, 8, -5]))
    assert linked.tolist() == [False, True, True, False]
