import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv

import fastlink
from bench.clerk import filled
from fastlink.quality.audit import error_total
from fastlink.read.sheet import read_cases, read_rows
from fastlink.verbs.demo.files import make_census


@pytest.fixture(scope="module")
def moved():
    """A tenth of the people have left the area by which the run blocks."""
    census = make_census(areas=12, area_size=90, noise=2, overlap=0.8, movers=0.1, seed=2)
    return census, fastlink.link(census.a, census.b, block="area")


@pytest.fixture(scope="module")
def sheet(moved, tmp_path_factory):
    path = tmp_path_factory.mktemp("audit") / "audit.xlsx"
    fastlink.review(moved[1], out=path, audit=300)
    return path


def changed(rows, column, new):
    return rows.set_column(
        rows.column_names.index(column), column, pa.array(map(new, rows[column].to_pylist()))
    )


def test_an_audit_of_everyone_sees_what_blocking_lost(moved, tmp_path):
    census, run = moved
    fastlink.review(run, out=tmp_path / "all.xlsx", audit=5000)
    found, real = (
        fastlink.evaluate(run, audit=filled(tmp_path / "all.xlsx", census.truth)),
        fastlink.evaluate(run, census.truth),
    )
    assert real["blocking_recall"] < 0.95
    assert found["false_links"] == real["false_links"]
    low, high = found["intervals"]["missed_links"]
    assert low == found["missed_links"] == pytest.approx(real["missed_links"], abs=1)
    assert high == 1.5 * low  # for partners whom the sheet may not show


def test_a_sample_holds_the_real_figures(moved, sheet, command, tmp_path):
    census, run = moved
    run.save(tmp_path / "run")
    rows, real = filled(sheet, census.truth), fastlink.evaluate(run, census.truth)
    found = fastlink.evaluate(run, audit=rows)
    for name, (low, high) in found["intervals"].items():
        assert low <= real[name] <= high
    # Two clerks' overlapping parts give the same.
    csv.write_csv(rows[:1200], tmp_path / "one.csv")
    csv.write_csv(rows[600:], tmp_path / "two.csv")
    status, printed, _ = command(
        "evaluate", tmp_path / "run", "--audit", tmp_path / "one.csv", "--audit", tmp_path / "two.csv"
    )
    assert status == 0 and "on 300 cases" in printed and f"{found['recall']:.4f}" in printed


def test_the_sheet_hides_the_engines_opinion(moved, sheet):
    census, run = moved
    rows = read_rows(sheet, "sheet", "utf-8")
    assert rows.headers[5:-1] == census.a.column_names[1:]
    links = {frozenset((link["id_a"], link["id_b"])) for link in run.links.to_pylist()}
    cases = read_cases(rows)
    assert {len(case.candidates) for case in cases} == {5}
    places = [
        number for case in cases for number, other in case.candidates.items() if {case.record, other} in links
    ]
    assert max(map(places.count, "12345")) < len(places) / 3


def test_no_error_found_is_not_no_error():
    none = np.zeros(1)
    estimate, low, high = error_total(np.array([1_000_000]), np.array([1000]), none, none)
    assert (estimate, low) == (0, 0)
    assert high / 1e6 == pytest.approx(1 - 0.025 ** (1 / 1000), rel=0.01)  # the exact binomial bound
    assert error_total(np.array([1_000_000]), np.array([1000]), none, np.array([5]))[2] > 3 * high


@pytest.mark.parametrize("errors", [(0, 30), (15, 0), (60, 50), (900, 100)])
def test_intervals_hold_their_level(errors):
    rng, sizes, seen, errors = (
        np.random.default_rng(0),
        np.array([20_000, 200]),
        np.array([600, 60]),
        np.array(errors),
    )
    ends = [
        error_total(sizes, seen, rng.hypergeometric(errors, sizes - errors, seen), 0 * seen)
        for _ in range(400)
    ]
    assert np.mean([low <= errors.sum() <= high for _, low, high in ends]) >= 0.94


@pytest.mark.parametrize(
    ("column", "new", "message"),
    [
        ("verdict", lambda _: "", "has no verdicts"),
        ("verdict", lambda old: old and "unsure", "no case of the stratum"),
        ("fastlink", lambda old: old.replace("audit", "review"), "not one of a random sample"),
        ("fastlink", lambda old: old + "0", "another run"),
        ("id", lambda old: old + "x", r"row 1 names '\w+x', which input . does not have"),
    ],
)
def test_an_unfit_sheet_is_refused(moved, sheet, column, new, message):
    with pytest.raises(fastlink.InputError, match=message):
        fastlink.evaluate(moved[1], audit=changed(filled(sheet, moved[0].truth), column, new))


def test_two_verdicts_on_one_record_must_agree(moved, sheet):
    rows = filled(sheet, moved[0].truth)
    other = changed(
        rows.filter(pc.field("case") == "1"), "verdict", lambda old: old and ("2" if old == "1" else "1")
    )
    with pytest.raises(fastlink.InputError, match="judge one record differently"):
        fastlink.evaluate(moved[1], audit=[rows, other])
    with pytest.raises(fastlink.OptionError, match="Give one of them"):
        fastlink.evaluate(moved[1])
