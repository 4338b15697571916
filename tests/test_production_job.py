"""What a Python program that calls fastlink relies on: typed results, logging, and lazy frames."""

import logging
import subprocess
import sys
import types
import typing

import polars
import pyarrow as pa
import pytest

import fastlink


def assert_fits(value, kind, where):
    arguments = typing.get_args(kind)
    if typing.is_typeddict(kind):
        assert kind.__required_keys__ <= value.keys() <= kind.__annotations__.keys(), where
        for key, item in value.items():
            assert_fits(item, typing.get_type_hints(kind)[key], f"{where}.{key}")
    elif typing.get_origin(kind) in (types.UnionType, typing.Union):
        if value is not None or type(None) not in arguments:
            assert_fits(value, arguments[0], where)
    elif arguments:
        assert isinstance(value, typing.get_origin(kind)), where
        for item in value.values() if isinstance(value, dict) else value:
            assert_fits(item, arguments[-1], where)
    elif kind is not typing.Any:
        assert isinstance(value, int | float if kind is float else kind), where


def test_the_results_have_the_keys_and_types_that_are_declared(census, tmp_path):
    a, b = census.a, census.b
    run, by_beta = (fastlink.link(a, b, block="area", method=method) for method in ("fieldwise", "beta"))
    numbers = pa.table({name: a[name] for name in ("birth_day", "birth_month", "birth_year")})[:30]
    others = fastlink.dedupe(a), fastlink.resolve({"a": a, "b": b}), fastlink.reidentify(numbers, numbers)
    for any_run in (run, by_beta, *others):
        assert_fits(any_run.summary, typing.get_type_hints(fastlink.Run.__init__)["summary"], "summary")
    calls = {
        fastlink.plan: ((a, b), {"block": "area"}),
        fastlink.evaluate: ((run, census.truth), {}),
        fastlink.coverage: ((run,), {"by": "sex"}),
        fastlink.report: ((run,), {"out": tmp_path / "page.html", "by": "sex"}),
        fastlink.review: ((run,), {"out": tmp_path / "sheet.xlsx"}),
        fastlink.explain: ((run, a["id"][0].as_py(), b["id"][0].as_py()), {}),
    }
    for verb, (arguments, options) in calls.items():
        assert_fits(verb(*arguments, **options), typing.get_type_hints(verb)["return"], verb.__name__)


def test_progress_and_warnings_are_logged_once_each(census, caplog):
    empty = [table.append_column("country", pa.repeat("", len(table))) for table in (census.a, census.b)]
    with caplog.at_level(logging.INFO, "fastlink"):
        run = fastlink.link(*empty, on="surname,name,birth_year,country", block="area")
    warned = [record for record in caplog.records if record.levelno == logging.WARNING]
    assert [record.getMessage() for record in warned] == run.summary["warnings"]
    assert [record.code for record in warned] == run.summary["warning_codes"]
    assert "empty_field" in run.summary["warning_codes"]
    assert sum(message.startswith("pass area") for message in caplog.messages) == 1


def test_a_program_that_sets_up_no_logging_hears_nothing():
    program = "from fastlink.job.journal import Journal; Journal().warn('code', 'words', 'cure')"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""


def test_a_lazy_frame_is_an_input(census):
    a, b = (polars.from_arrow(table).lazy() for table in (census.a, census.b))
    run = fastlink.link(a, b, block="area")
    assert run.links.equals(fastlink.link(census.a, census.b, block="area").links)
    assert len(fastlink.join(run)) == len(run.links)
    with pytest.raises(fastlink.InputError, match="no_such_column"):
        fastlink.dedupe(a.select("no_such_column"))
