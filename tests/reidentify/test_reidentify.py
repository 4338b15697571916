import json
import re

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

import fastlink
from fastlink.job.options import QUANTIFIERS, SCALINGS
from fastlink.job.options import REIDENTIFICATIONS as METHODS

each_method = pytest.mark.parametrize("method", METHODS)


def right(run):
    return run.links["id_a"].to_numpy() == run.links["id_b"].to_numpy()


def truth(ids):
    return pa.table({"id_a": ids, "id_b": ids})


def with_column(table, name, values):
    return pa.table(table.to_pydict() | {name: values})


@pytest.fixture
def files(people, tmp_path):
    def write(size):
        a, b = people(size)
        for name, table in (("a", a), ("b", b), ("truth", truth(a["id"]))):
            csv.write_csv(table, tmp_path / f"{name}.csv")
        return [tmp_path / f"{name}.csv" for name in ("a", "b", "truth")]

    return write


def test_the_default_beats_every_setting_of_the_paper(people):
    a, b = people()
    paper = max(
        right(fastlink.reidentify(a, b, method=method, scaling=scaling, quantifier=quantifier)).sum()
        for method in METHODS[1:]
        for scaling in SCALINGS
        for quantifier in QUANTIFIERS
    )
    assert right(fastlink.reidentify(a, b)).sum() > 2 * paper > 10


def test_the_most_confident_links_come_first_and_are_right_more_often(people):
    run = fastlink.reidentify(*people(200, noise=0.2))
    assert (np.diff(run.links["confidence"]) <= 0).all()
    assert right(run)[:40].mean() > 1.5 * right(run)[40:].mean()


@pytest.mark.parametrize("sizes", [(60, 80), (80, 60)])
def test_either_file_may_be_the_larger(people, sizes):
    samples = [people(seed=seed) for seed in range(5)]
    runs = [fastlink.reidentify(a[: sizes[0]], b[: sizes[1]]) for a, b in samples]
    # The median, since now and then a sample settles on a wrong fit.
    assert np.median([right(run).sum() for run in runs]) > 55
    run = runs[0]
    assert len(run.links) == 60
    assert run.unlinked_a["reason"].to_pylist() + run.unlinked_b["reason"].to_pylist() == ["no_match"] * 20


@each_method
def test_neither_row_order_nor_workers_matter(people, method):
    a, b = people(noise=0.3)
    order = np.random.default_rng(0).permutation(len(a))
    shuffled = fastlink.reidentify(a.take(order), b.take(order[::-1]), method=method, workers=3)
    assert shuffled.links == fastlink.reidentify(a, b, method=method, workers=1).links


@each_method
def test_ties_do_not_leak_the_order_of_the_rows(method):
    groups = np.arange(200) % 2
    run = fastlink.reidentify(pa.table({"x": groups}), pa.table({"y": groups}), method=method)
    assert right(run).sum() < 8
    assert all(run.links["tied"].to_pylist())


@each_method
@pytest.mark.parametrize("values", [[1, 2], [1e300, -1e300, 0], [1e-300, 2e-300, 5e-300], [True, False]])
def test_tiny_files_and_extreme_units(method, values):
    a = pa.table({"x": values, "twin": values, "opposite": values[::-1]})
    run = fastlink.reidentify(a, pa.table({"y": values}), method=method)
    assert len(run.links) == len(values)
    assert all(0 <= confidence <= 1 for confidence in run.links["confidence"].to_pylist())


def test_more_columns_than_records():
    values = np.random.default_rng(0).normal(size=(2, 40, 30))
    a, b = (
        pa.table({f"{side}{k}": x for k, x in enumerate(of_side)})
        for side, of_side in zip("ab", values, strict=True)
    )
    assert len(fastlink.reidentify(a, b).links["id_b"].unique()) == 30


@each_method
@pytest.mark.parametrize("gap", [None, float("nan"), "", "NA", "?"])
def test_a_record_with_a_missing_value_is_listed(people, method, gap):
    a, b = people(20)
    rest = a["a0"][1:].cast(pa.string()) if isinstance(gap, str) else a["a0"][1:]
    run = fastlink.reidentify(with_column(a, "a0", [gap, *rest.to_pylist()]), b, method=method)
    assert run.unlinked_a.to_pylist() == [{"id": "p0", "reason": "missing_value"}]
    assert len(run.links) == 19
    assert len(run.links["id_b"].unique()) + len(run.unlinked_b) == 20


def test_decimal_commas_are_read(people):
    a, b = people(20)
    commas = with_column(b, "b0", [str(value).replace(".", ",") for value in b["b0"].to_pylist()])
    assert fastlink.reidentify(a, commas).links == fastlink.reidentify(a, b).links


@pytest.mark.parametrize("values", [[7] * 20, [7] * 19 + [None], [None] * 20])
def test_a_constant_column_is_ignored_with_a_note(people, values):
    a, b = people(20)
    run = fastlink.reidentify(with_column(a, "year", values), b)
    assert run.links == fastlink.reidentify(a, b).links
    assert run.summary["notes"] == ["column 'year' of table A is constant or empty, and was ignored."]


def test_a_shared_name_draws_a_warning(people):
    a, b = people(20)
    [warning] = fastlink.reidentify(a, b.rename_columns({"b0": "a0"})).summary["warnings"]
    assert "both files have 'a0'" in warning


@pytest.mark.parametrize("odd", ["north", float("inf"), [1, 2]])
def test_a_column_that_is_not_numbers_is_refused_by_name_unless_left_out(people, odd):
    a, b = people(20)
    b = with_column(b, "region", [odd] * 20)
    with pytest.raises(fastlink.InputError, match=r"column 'region' of table B.*--ignore"):
        fastlink.reidentify(a, b)
    assert len(fastlink.reidentify(a, b, ignore="region").links) == 20


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": []}, {}, "no column of numbers that varies"),
        ({"x": [1, 2, None], "y": [None, 1, 2]}, {}, "fewer than two records"),
        ({"x": [1, 2]}, {"ignore": "z"}, "neither file has"),
        ({"x": [1, 2]}, {"quantifier": "q4"}, "one of q1, q2, q3"),
        ({"x": np.arange(20_001)}, {}, "400,000,000 pairs"),
    ],
)
def test_refusals(columns, options, message):
    with pytest.raises(fastlink.FastlinkError, match=message):
        fastlink.reidentify(pa.table(columns), pa.table(columns), **options)


@each_method
def test_evaluate_uses_the_formula_for_the_same_people(people, method):
    a, b = people()
    run = fastlink.reidentify(a, b, method=method)
    scores = fastlink.evaluate(run, truth(a["id"]))
    assert scores["correct_links"] == right(run).sum()
    assert scores["chance"]["test"] == "formula"


@pytest.mark.parametrize(("rows_a", "rows_b"), [(slice(70), slice(80)), (slice(75), slice(5, 80))])
def test_evaluate_permutes_for_different_people(people, rows_a, rows_b):
    a, b = people()
    shared = a["id"][rows_b.start : rows_a.stop]
    chance = fastlink.evaluate(fastlink.reidentify(a[rows_a], b[rows_b]), truth(shared))["chance"]
    assert (chance["test"], chance["at_least"]) == ("permutation", pytest.approx(1e-4))


def test_files_with_nobody_in_common_are_no_better_than_luck(people):
    a, b = people()
    assert (
        fastlink.evaluate(fastlink.reidentify(a[:40], b[40:]), truth(a["id"][:0]))["chance"]["at_least"] == 1
    )


def test_the_commands_caution_and_print_a_chance_below_the_smallest_float(files, command, tmp_path):
    a, b, pairs = files(300)
    for arguments in (("reidentify", a, b, "--out", tmp_path / "run"), ("evaluate", tmp_path / "run", pairs)):
        status, out, _ = command(*arguments)
        assert status == 0
        assert "does not prove these links right, and few hits do not prove a table safe" in out
    assert int(re.search(r"P\(at least \d+\) = \d\.\d\de(-\d+)", out)[1]) < -330


@each_method
def test_the_job_file_replays_the_run(files, command, tmp_path, method):
    a, b, _ = files(30)
    options = ("--method", method, "--quantifier", "q1", "--ignore", "a4", "--seed", 3, "--format", "csv")
    command("reidentify", a, b, *options, "--out", tmp_path / "run")
    _, out, _ = command(
        "reidentify", "--config", tmp_path / "run/job.toml", "--out", tmp_path / "again", "--json"
    )
    first = fastlink.load(tmp_path / "run")
    assert json.loads(out)["fingerprint"] == first.summary["fingerprint"]
    assert fastlink.load(tmp_path / "again").links == first.links
