import json
import shutil

import numpy as np
import pyarrow as pa
import pytest

import fastlink
from fastlink.verbs.demo.files import make_census
from tests.reference.record_distance import best_threshold_f, record_distances


def pair_set(table):
    return set(zip(table["id_a"].to_pylist(), table["id_b"].to_pylist(), strict=True))


def test_pairs_that_blocking_split_are_missed_and_shown_apart(method):
    census = make_census(areas=8, area_size=60, noise=4, movers=0.1)
    run = fastlink.link(census.a, census.b, block="area", method=method)
    links, truth = pair_set(run.links), pair_set(census.truth)
    area = {row["id"]: row["area"] for table in (census.a, census.b) for row in table.to_pylist()}
    reached = np.mean([area[a] == area[b] for a, b in truth])
    scores = fastlink.evaluate(run, pa.concat_tables([census.truth, census.truth[:5]]))
    precision, recall = len(links & truth) / len(links), len(links & truth) / len(truth)
    expected = {
        "precision": precision,
        "recall": recall,
        "f_measure": 2 / (1 / precision + 1 / recall),
        "false_links": len(links - truth),
        "missed_links": len(truth - links),
        "blocking_recall": reached,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)
    assert recall <= reached < 0.95 and "otfs" not in scores


def test_otfs_is_the_best_threshold_on_the_papers_distance():
    census, on = make_census(areas=1, area_size=200, noise=5), ["surname", "name", "address"]
    run = fastlink.link(census.a, census.b, on=on, block="none", method="beta")
    scores, truth = fastlink.evaluate(run, census.truth), pair_set(census.truth)
    distances = record_distances(
        [[" ".join((value or "").split()) for value in table[name].to_pylist()] for table in census[:2]]
        for name in on
    )
    true = np.array(
        [[(a, b) in truth for b in census.b["id"].to_pylist()] for a in census.a["id"].to_pylist()]
    )
    assert scores["otfs"]["f_measure"] == pytest.approx(best_threshold_f(distances, true), abs=0.003)
    assert scores["otfs"]["f_measure"] < 0.97
    assert scores["lambda"] == pytest.approx({name: scores[name] / q for name, q in scores["otfs"].items()})


def test_inputs_that_moved_or_changed(census_folder, command, tmp_path):
    a, b, truth = (shutil.copy(census_folder / f"{name}.csv", tmp_path) for name in ("a", "b", "truth"))
    fastlink.link(a, b, block="area", method="beta", out=tmp_path / "run")
    moved = shutil.move(a, tmp_path / "moved.csv")

    def evaluate(*flags):
        return command("evaluate", tmp_path / "run", truth, *flags)

    assert json.loads(evaluate("--json")[1])["blocking_recall"] is None
    assert json.loads(evaluate("--json", "--a", moved)[1])["blocking_recall"] == 1
    assert "F-measure" in evaluate()[1]
    status, _, error = evaluate("--a", b)
    assert status == 2 and "differs" in error


def test_a_truth_the_wrong_way_round_is_refused(census):
    run = fastlink.link(census.a, census.b, block="area", method="beta")
    with pytest.raises(fastlink.InputError, match="right way round"):
        fastlink.evaluate(run, census.truth.rename_columns(["id_b", "id_a"]))
