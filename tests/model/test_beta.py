import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy import stats

import fastlink
from fastlink.verbs.demo.files import make_census
from tests.reference.record_distance import record_distances


def link(a, b, **options):
    return fastlink.link(a, b, method="beta", **options)


def pairs(run):
    return set(zip(run.links["id_a"].to_pylist(), run.links["id_b"].to_pylist(), strict=True))


def test_probabilities_follow_from_the_papers_distance_and_the_reported_fit():
    census, on = make_census(areas=1, area_size=150, noise=5), ["surname", "name", "sex"]
    a, b = census.a.select(on), census.b.select(on)
    run = link(a, b, block="none")
    [fit] = run.blocks.to_pylist()
    distances = record_distances((a[name].to_pylist(), b[name].to_pylist()) for name in on)
    listed = [*run.links.to_pylist(), *run.candidates.to_pylist()]
    of_links = np.array([distances[int(pair["id_a"]) - 1, int(pair["id_b"]) - 1] for pair in listed])
    probability, inside = np.array([pair["probability"] for pair in listed]), of_links > 1e-9
    matched = fit["pi_m"] * stats.beta.pdf(of_links[inside], fit["alpha_m"], fit["beta_m"])
    unmatched = (1 - fit["pi_m"]) * stats.beta.pdf(of_links[inside], fit["alpha_u"], fit["beta_u"])
    assert inside.sum() > 50 and (probability[~inside] > 1 - 1e-12).all()
    np.testing.assert_allclose(probability[inside], matched / (matched + unmatched), atol=0.005)


def test_fits_keep_constraints_19_to_21(census):
    blocks = link(census.a, census.b, block="area").blocks.to_pandas().query("flag == 'fitted'")
    assert len(blocks) >= 10
    assert (blocks.alpha_m <= blocks.beta_u).all() and (blocks.beta_m >= blocks.alpha_u).all()
    assert (blocks.pi_m <= 1 / np.maximum(blocks.records_a, blocks.records_b)).all()


def test_tiny_degenerate_and_matchless_blocks_borrow_the_pooled_fit(census):
    strangers = make_census(areas=1, area_size=400, noise=0, seed=9).a.to_pylist()
    same, typo, clone = strangers[:3]
    mistyped = typo | {"surname": typo["surname"] + "X"}
    extra = {
        "900001": ([same], [same]),
        "900002": ([typo], [mistyped]),
        "900003": ([strangers[3]], [strangers[4]]),
        "900004": ([clone] * 12, [strangers[5]] * 12),
        "900005": (strangers[6:18], make_census(areas=1, seed=8).a[:12].to_pylist()),
    }
    tables = []
    for side, table in enumerate(census[:2]):
        rows = [
            row | {"area": area, "id": f"{area}-{k}"}
            for area, sides in extra.items()
            for k, row in enumerate(sides[side])
        ]
        tables.append(pa.concat_tables([table, pa.Table.from_pylist(rows, table.schema)]))
    run = link(*tables, block="area")
    blocks = run.blocks.to_pandas()[-5:]
    assert blocks.flag.tolist() == ["tiny", "tiny", "tiny", "degenerate", "no_match"]
    assert blocks.links.tolist() == [1, 1, 0, 0, 0]
    assert (blocks.alpha_u == run.model["fits"][0]["pooled"]["alpha_u"]).all()


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (["anna"], ["anna"], {("1", "1")}),
        (["anna"], ["otto"], set()),
        (["anna", "maria"], ["otto", "karl"], set()),
        (["anna", "maria"], ["maria", "karl"], {("2", "1")}),
    ],
)
def test_files_too_small_for_any_fit_link_only_equal_records(a, b, expected, tmp_path):
    run = link(pa.table({"name": a}), pa.table({"name": b}), out=tmp_path)
    assert pairs(run) == expected
    assert run.blocks.select(["flag", "alpha_m"]).to_pylist() == [{"flag": "tiny", "alpha_m": None}]


@pytest.mark.parametrize("copies", [1, 5])
def test_distances_of_only_zero_and_one(copies):
    signs = [chr(0x4E00 + k) for k in range(40)]
    a, b = (pa.table({f"sign{k}": marks for k in range(copies)}) for marks in (signs[:30], signs[10:]))
    run = link(a, b, block="none")
    assert pairs(run) == {(str(k + 10), str(k)) for k in range(1, 21)}
    assert run.blocks["flag"].to_pylist() == ["degenerate"]
    assert pc.all(pc.is_finite(run.links["weight"])).as_py()


@pytest.mark.parametrize("block", ["none", "area"])
def test_unrelated_files_get_a_warning(block):
    a, b = (make_census(areas=4, area_size=130, seed=seed).a for seed in (3, 4))
    assert any("no match class" in warning for warning in link(a, b, block=block).summary["warnings"])


def test_blocks_so_strict_that_matches_are_not_rare_link_the_equal_records_and_warn(census):
    run = link(census.a, census.b, block=[["area", "surname", "name", "birth_year"]])
    scores = fastlink.evaluate(run, census.truth)
    assert scores["recall"] > 0.5 * scores["blocking_recall"] and scores["precision"] > 0.99
    assert any("rare" in warning for warning in run.summary["warnings"])


def test_indistinguishable_records_are_flagged_as_tied(census):
    first = link(census.a, census.b, block="area").links.to_pylist()[0]
    twin = census.a.filter(pc.field("id") == first["id_a"]).set_column(0, "id", pa.array(["twin"]))
    run = link(pa.concat_tables([census.a, twin]), census.b, block="area")
    [chosen] = run.links.filter(pc.field("id_b") == first["id_b"]).to_pylist()
    [loser] = {"twin", first["id_a"]} - {chosen["id_a"]}
    assert chosen["tied"] and chosen["decided_by"] == "solver"
    assert {"id": loser, "reason": "lost_to_rival"} in run.unlinked_a.to_pylist()


@pytest.mark.parametrize("seed", range(4))
def test_half_a_name_beats_no_name_at_the_same_distance(census, seed):
    person = {"area": "000001", "surname": "QUIXOTE", "sex": "M", "birth_day": 3, "birth_month": 4}
    person |= {"birth_year": 1950, "address": "1 MILL ROAD"}

    def with_people(table, *names):
        rows = [person | {"id": f"new {name}", "name": name} for name in names]
        return pa.concat_tables([table, pa.Table.from_pylist(rows, table.schema)])

    a, b = with_people(census.a, "IVAN"), with_people(census.b, "", "JUAN")
    links = fastlink.link(a, b, method="beta", block="area", seed=seed).links
    assert links.select(["id_a", "id_b"]).to_pylist()[-1] == {"id_a": "new IVAN", "id_b": "new JUAN"}
