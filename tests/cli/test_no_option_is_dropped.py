"""Repeats of a list add up, and an option that would do nothing is refused, before any work."""

import argparse
import io
import sys

import pytest

import fastlink
from fastlink.cli import first_run, main, make_parser
from tests.read.town import link, saved, text, town

A, B = town()


def flags_with_values():
    [commands] = (
        action for action in make_parser()._actions if isinstance(action, argparse._SubParsersAction)
    )
    for verb, parser in commands.choices.items():
        needed = [
            word
            for action in parser._actions
            if action.required and action.nargs is None
            for word in (*action.option_strings, "x.html")
        ]
        for action in parser._actions:
            if action.option_strings and action.nargs != 0:
                yield [verb, *needed], action


def test_every_flag_adds_up_its_repeats_or_refuses_them(capsys):
    added = set()
    for start, action in flags_with_values():
        values = list(action.choices or ("1", "2"))[:2]
        try:
            given = make_parser().parse_args(
                [*start, *(f"{action.option_strings[0]}={value}" for value in values)]
            )
        except SystemExit:
            assert "was given twice" in capsys.readouterr().err
        else:
            assert getattr(given, action.dest) in (values, ",".join(values))
            added.add(action.dest)
    assert added >= {"on", "ignore", "by", "show", "distinct", "design_strata", "block", "decisions"}


def test_a_register_stores_no_column_of_a_repeated_ignore(command, tmp_path):
    file, out = saved(tmp_path / "a.csv", text(A)), tmp_path / "register"
    assert command("resolve", file, "--ignore", "postcode", "--ignore", "sex", "--out", out)[0] == 0
    assert not {"postcode", "sex"} & set(fastlink.load(out)._table("records_1").column_names)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    a, b = saved(folder / "a.csv", text(A)), saved(folder / "b.csv", text(B))
    fastlink.link(a, b, out=folder / "link")
    fastlink.dedupe(a, out=folder / "dedupe")
    fastlink.resolve([a, b], out=folder / "register")
    saved(folder / "layout.csv", "name,start,width\nid,1,3\n")
    return folder


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("review register --out s.xlsx --show sex", "--show"),
        ("review link --out s.xlsx --seed 3", "--seed"),
        ("explain register a:1 b:b1 --a a.csv", "--a"),
        ("explain register a:1 b:b1 --memory 1GB", "--memory"),
        ("report register --out p.html --weight height", "--weight"),
        ("join dedupe --out j.csv --b b.csv", "--b"),
        ("link a.csv b.csv --out new --block area --max-pairs 9", "--max-pairs"),
        ("dedupe a.csv --out new --encoding utf-8=latin-1", "--encoding"),
        ("resolve a.csv --out new --layout layout.csv", "--layout"),
        ("resolve --register register --out new --ignore nothing", "--ignore"),
        ("link a.csv b.csv --out new --on name+surname --ignore name", "--ignore"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(runs, line, option, command, monkeypatch):
    monkeypatch.chdir(runs)
    status, _, said = command(*line.split())
    assert status == 2 and option in said


def test_an_ignored_column_is_left_out_however_it_is_spelt():
    assert link(A, B, on="Surname,name,BORN", ignore="born").job["on"] == ["Surname:name", "name:name"]


@pytest.mark.parametrize(
    "line",
    ["link a.csv b.csv --out new --seed -1", "link a.csv none.csv --out new", "dedupe a.csv --out b.csv"],
)
def test_nothing_is_compiled_for_a_wrong_call(runs, line, command, monkeypatch):
    monkeypatch.chdir(runs)
    monkeypatch.setattr(first_run, "compile_side_by_side", lambda: pytest.fail("it compiled"))
    assert command(*line.split())[0] == 2


def test_a_malformed_stratum_is_refused_before_the_run_is_opened():
    with pytest.raises(fastlink.OptionError, match="unknown transform"):
        fastlink.coverage("no such run", by="born:bnad(10)")


def test_output_in_a_code_page_shows_any_letter(tmp_path, monkeypatch):
    """As Windows redirects it."""
    a = [row | {"surname": "Dvořák"} for row in A[:1]] + A[1:]
    fastlink.link(
        saved(tmp_path / "a.csv", text(a)), saved(tmp_path / "b.csv", text(B)), out=tmp_path / "run"
    )
    monkeypatch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["explain", str(tmp_path / "run"), "1", "b1"]) == 0
    assert b"Dvo\\u0159" in output.buffer.getvalue()
