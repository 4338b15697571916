import numpy as np
import pytest

from fastlink.fields.dependence import INDEPENDENT
from fastlink.fields.lasting import Traits
from fastlink.model.fieldwise.frequencies import Fields, count_values
from fastlink_kernels.commonness import SHRINK
from fastlink_kernels.levels import MISSING
from tests.kernels.graded import all_pairs, grader_of


def counted(names_a, names_b, weights=None):
    """[record of A, record of B]: the levels and the commonness, when no pair is thought a match."""
    shape = len(names_a), len(names_b)
    grader, pairs = (
        grader_of(["name"], *([[name] for name in side] for side in (names_a, names_b))),
        all_pairs(*shape),
    )
    levels = grader.levels(pairs)
    values = grader.values
    _, found = count_values(
        Fields(values.columns, values.codes, grader.kinds, grader.tables, INDEPENDENT, Traits(), {}),
        pairs,
        levels,
        np.zeros(0),
        weights or tuple(map(np.ones, shape)),
    )
    return levels.reshape(shape), found.reshape(shape), grader.tables[0] is not None


@pytest.mark.parametrize("size", [40, 400])
def test_it_counts_the_other_records_at_the_pairs_level(census, size):
    a, b = (
        [name or "" for name in table["surname"].to_pylist()[:size]] + [""]
        for table in (census.a, census.a[10:])
    )
    of_a, of_b = np.random.default_rng(0).uniform(0.5, 2, (2, size + 1))
    levels, found, tabled = counted(a, b, (of_a, of_b))
    assert tabled == (size == 40)
    known_a, known_b = of_a[np.array(a) != ""].sum(), of_b[np.array(b) != ""].sum()
    for level in set(levels.ravel()) - {MISSING} if tabled else [0]:
        at = levels == level
        usual = (of_a @ at @ of_b + SHRINK) / (known_a * known_b + 1)
        for i, j in np.argwhere(at):
            others = (at[i] @ of_b - of_b[j] + SHRINK) * (of_a @ at[:, j] - of_a[i] + SHRINK)
            typical = (usual * known_b + SHRINK) * (usual * known_a + SHRINK)
            assert found[i, j] == pytest.approx(np.sqrt(others / typical), rel=1e-4)
    assert (found[levels == MISSING] == 1).all()


def test_a_typo_tells_more_than_a_near_name_that_others_bear():
    filler = [chr(0x4E00 + number) * 3 for number in range(300)]
    levels, found, _ = counted(["maria"] * 20 + filler, ["marja"] + ["mario"] * 20)
    assert levels[0, 0] == levels[0, 1]
    assert found[0, 0] < found[0, 1] / 5
    assert found[levels == levels[0, 0]].mean() == pytest.approx(1, rel=1e-3)
