"""The joined file harms nothing, and is whole."""

import csv

import pytest

import fastlink
from tests.read.town import link, saved, text, town

NOTES = ["=1+1", "-7.5", "@home", "-", "+39 06 1234", "plain"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (a, b) = tmp_path_factory.mktemp("join"), town()
    (folder / "a").mkdir()
    saved(folder / "a" / "1.csv", text([row | {"note": NOTES[at % 6]} for at, row in enumerate(a)]))
    saved(folder / "b1.csv", text(b))
    left_out = saved(folder / "left.csv", "id\n60\n")
    link(folder / "a", folder / "b?.csv", exclude_a=left_out, out=folder / "run", format="csv")
    (folder / "alias.csv").symlink_to(folder / "b1.csv")
    return folder


@pytest.mark.parametrize(
    "name", ["b1.csv", "alias.csv", "b2.csv", "a/1.csv", "a/j.arrow", "left.csv", "run/links.csv", "j.xlsx"]
)
def test_places_that_are_refused_even_with_overwrite(folder, name):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pytest.raises(fastlink.OutputError, match="Change --out"):
        fastlink.join(fastlink.load(folder / "run"), out=folder / name, overwrite=True)
    assert before == {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_file_is_replaced_only_if_asked_and_only_by_a_whole_one(folder, tmp_path, monkeypatch):
    out = saved(tmp_path / "J.CSV", "mine")
    out.chmod(0o600)
    with pytest.raises(fastlink.OutputError, match="--overwrite"):
        fastlink.join(folder / "run", out=out)
    with monkeypatch.context() as patch, pytest.raises(fastlink.OutputError, match="Free some space"):
        patch.setattr("fastlink.verbs.join.output.write_table", lambda _, path: path.touch() or full_disk())
        fastlink.join(folder / "run", out=out, overwrite=True)
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "mine")
    fastlink.join(folder / "run", out=out, overwrite=True)
    assert out.read_text().startswith('"id_a"') and out.stat().st_mode & 0o777 == 0o600


def full_disk():
    raise OSError(28, "No space left on device")


def test_formulas_are_made_text_and_counted(folder, command, tmp_path):
    status, output, errors = command("join", folder / "run", "--unlinked", "--out", tmp_path / "j.csv")
    assert status == 0 and output.startswith("70 rows")
    assert "apostrophe (20 in note)" in errors and "1+1" not in errors
    assert {
        row["note"].removeprefix("'") for row in csv.DictReader((tmp_path / "j.csv").read_text().splitlines())
    } == {
        *NOTES,
        "",
    }
