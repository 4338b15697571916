"""What an analyst needs to allow for the linkage."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from tests.engine.small import partitions_of
from tests.quality.test_coverage import linked, people


@pytest.fixture(scope="module")
def run():
    """Of A's 100 migrants, 20 are in B, and of the 200 others, 180."""
    a = people(
        range(300), migrant=lambda k: "yes" if k < 100 else "no", sex=lambda k: "MF"[k >= 80 and k % 2]
    )
    return linked(a, people([*range(80, 280), *range(300, 350)], job=lambda k: "xy"[k >= 260]))


def weights_by(table, *columns):
    sums = table.group_by(columns).aggregate([("link_weight", "sum")])
    return {tuple(row[name] for name in columns): row["link_weight_sum"] for row in sums.to_pylist()}


def test_link_weights_make_the_links_stand_for_the_file_that_has_the_columns(run):
    assert weights_by(fastlink.join(run, link_weights="migrant"), "migrant") == pytest.approx(
        {("yes",): 100, ("no",): 200}
    )
    assert weights_by(fastlink.join(run, link_weights="job"), "job") == pytest.approx(
        {("x",): 180, ("y",): 70}
    )
    table = fastlink.join(run, link_weights="migrant,sex", unlinked=True)
    assert weights_by(table, "migrant", "sex")["yes", "M"] == pytest.approx(90)
    assert table["link_weight"].null_count == 150
    with pytest.raises(fastlink.InputError, match="wider groups"):
        fastlink.join(run, link_weights="one")


def test_the_report_takes_a_column_of_one_file_and_says_that_the_rates_differ(run, tmp_path):
    said = fastlink.report(run, out=tmp_path / "page.html", by="migrant")
    assert [(group["records"], group["linked"]) for group in said["groups"]] == [
        ({"a": 200}, {"a": 180}),
        ({"a": 100}, {"a": 20}),
    ]
    assert "from 20.0% for migrant yes to 90.0% for migrant no" in " ".join(said["attention"])
    alike = linked(people(range(300), sex=lambda k: k % 2), people(range(80, 280)))
    assert "by more than chance" not in str(fastlink.report(alike, out=tmp_path / "page.html", by="sex"))


def test_candidates_come_with_their_probabilities_and_their_own_evidence(census):
    run = fastlink.link(census.a, census.b, on="surname,sex,birth_year")
    with partitions_of(500):
        table = fastlink.join(run, candidates=True, evidence=True)
    columns = ["id_a", "id_b", "probability"]
    others = table.filter(pc.invert(table["linked"]))
    assert others.select(columns).to_pylist() == run.candidates.select(columns).to_pylist() != []
    assert table["match_weight_surname"] == run._table("evidence")["field surname"]
    assert pa.types.is_boolean(table["linked"].type)
