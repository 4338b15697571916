import numpy as np
import pytest
from pyarrow import csv

from fastlink.verbs.demo.files import make_census, write_census


def true_pairs(census):
    """Both records of each true pair, row against row."""
    return (
        table.to_pandas().set_index("id").loc[census.truth[ids].to_pylist()].reset_index(drop=True)
        for table, ids in ((census.a, "id_a"), (census.b, "id_b"))
    )


def test_the_default_has_the_shape_of_the_papers_survey():
    a, b, truth, *_ = make_census()
    sizes_a, sizes_b = (table["area"].to_pandas().value_counts() for table in (a, b))
    assert len({*sizes_a.index, *sizes_b.index}) == 1098
    found = len(a), len(b), len(truth), (sizes_a * sizes_b).sum()
    assert found == pytest.approx((180_133, 182_512, 172_621, 86e6), rel=0.02)


@pytest.mark.parametrize("elsewhere", [0, 0.5, 1])
def test_duplicates_are_added_at_home_or_elsewhere(elsewhere):
    plain, census = make_census(areas=40), make_census(areas=40, duplicates=0.1, elsewhere=elsewhere)
    assert census.a[: len(plain.a)] == plain.a and census.b == plain.b
    assert len(census.duplicates) == len(census.a) - len(plain.a) == pytest.approx(len(plain.a) / 10, rel=0.1)
    first, second = true_pairs(census._replace(b=census.a, truth=census.duplicates))
    assert (first["area"] != second["area"]).mean() == pytest.approx(elsewhere, abs=0.08)
    assert (first["surname"] == second["surname"]).mean() > 0.85


def test_the_seed_decides():
    assert make_census(areas=3, seed=1) == make_census(areas=3, seed=1) != make_census(areas=3, seed=2)


def test_without_noise_true_pairs_are_equal_and_noise_scales_the_errors():
    a, b = true_pairs(make_census(areas=10, noise=0))
    assert a.equals(b)
    runs = (true_pairs(make_census(areas=30, noise=noise)) for noise in (1, 2))
    once, twice = ((a.surname != b.surname).mean() for a, b in runs)
    assert twice / once == pytest.approx(2, rel=0.15)


def test_overlap_and_movers():
    census = make_census(areas=60, overlap=0.7, movers=0.2)
    a, b = true_pairs(census)
    shares = np.array([len(census.a), len(census.b), len(census.truth)]) / census.population
    assert shares == pytest.approx([0.7, 0.7, 0.49], abs=0.02)
    assert (a.area != b.area).mean() == pytest.approx(0.2, abs=0.03)


def test_files_of_several_regions_equal_the_tables_and_keep_ids_unique(tmp_path):
    shape = {"areas": 1200, "area_size": 4}
    census = make_census(**shape)
    assert write_census(tmp_path, **shape) == census.population
    for name, table in zip(("a", "b", "truth"), census, strict=False):
        types = csv.ConvertOptions(column_types=table.schema, null_values=[""], strings_can_be_null=True)
        assert csv.read_csv(tmp_path / f"{name}.csv", convert_options=types).equals(table)
        assert len(table[0].unique()) == len(table)
