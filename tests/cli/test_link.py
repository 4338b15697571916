import json
import subprocess
import sys

import pytest

import fastlink

GOOD = "id,name,town\n1,anna,rome\n2,otto,bern\n"


def test_the_summary_goes_to_standard_output_and_progress_to_standard_error(census_folder, method, tmp_path):
    inputs = census_folder / "a.csv", census_folder / "b.csv"
    flags = "--block", "area", "--method", method, "--out", tmp_path, "--json"
    done = subprocess.run([sys.executable, "-m", "fastlink", "link", *inputs, *flags], capture_output=True)
    assert done.returncode == 0
    assert json.loads(done.stdout) == fastlink.load(tmp_path).summary
    assert b"comparing: " in done.stderr and b"\r" not in done.stderr


@pytest.mark.parametrize(
    ("text", "flags", "named"),
    [
        (None, [], "a.csv"),
        (GOOD, ["--on", "nmae"], "Did you mean 'name'"),
        (GOOD, ["--block", "county"], "county"),
        (GOOD, ["--id", "number"], "number"),
        (GOOD, ["--config", "absent.toml"], "absent.toml"),
        (GOOD, ["--out", "b.csv"], "b.csv"),
        (GOOD, ["--out", "b.csv/run"], "b.csv"),
        (GOOD + "2,karl,linz\n", [], "'2'"),
        (GOOD + "3,karl,linz,extra\n", [], "3,karl,linz,extra"),
    ],
    ids=["file", "field", "key", "id", "job file", "out", "under a file", "repeated id", "ragged row"],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(command, tmp_path, monkeypatch, text, flags, named):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "b.csv").write_text(GOOD)
    if text:
        (tmp_path / "a.csv").write_text(text)
    before = set(tmp_path.iterdir())
    status, out, error = command(
        "link", "a.csv", "b.csv", "--quiet", *flags, *(() if "--out" in flags else ("--out", "run"))
    )
    assert (status, out) == (2, "")
    assert error.startswith("fastlink: ") and error.count("\n") == 1 and named in error
    assert set(tmp_path.iterdir()) == before


def test_out_is_required(command, census_folder):
    status, _, error = command("link", census_folder / "a.csv", census_folder / "b.csv")
    assert status == 2 and "--out" in error
