import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.verbs.demo.files import make_census
from tests.reference.edits import relative_edits


@pytest.fixture(scope="module", params=[(2, 40), (14, 40)], ids=["small vocabulary", "large vocabulary"])
def people(request):
    """Few values are compared once, into a table; many are compared block by block."""
    census = make_census(areas=request.param[0], area_size=request.param[1], noise=2)
    assert (len(pc.unique(census.a["name"])) > 256) == (request.param[0] > 2)
    return census


def link(a, b, distance, on=("surname", "name", "sex")):
    field = [{"name": "name", "distance": distance}]
    return fastlink.link(a, b, on=on, block="area", method="beta", field=field)


def test_the_textbook_distance_gives_the_built_in_result(people):
    custom, built_in = (link(people.a, people.b, distance).links for distance in (relative_edits, None))
    assert custom.select(["id_a", "id_b"]).equals(built_in.select(["id_a", "id_b"]))
    assert custom["probability"].to_pylist() == pytest.approx(built_in["probability"].to_pylist(), abs=1e-3)


def test_it_gets_a_then_b_and_no_missing_value(people):
    def backwards(of_a, of_b):
        assert of_a and of_b
        return relative_edits(of_a, of_b[::-1])

    b = people.b.set_column(3, "name", pc.utf8_reverse(people.b["name"]))
    b = pa.concat_tables([b, pa.Table.from_pylist([{"id": "x", "area": "000001", "sex": "F"}], b.schema)])
    custom, built_in = (
        fastlink.evaluate(link(people.a, b, distance, ["name", "sex"]), people.truth)["f_measure"]
        for distance in (backwards, None)
    )
    assert custom > 0.7 and built_in < 0.3


@pytest.mark.parametrize("answer", [2, -0.1, float("nan"), None, "far"])
def test_a_distance_out_of_range_is_refused(people, answer):
    with pytest.raises(fastlink.OptionError, match="name must return a number from 0 to 1"):
        link(people.a, people.b, lambda x, y: answer)
