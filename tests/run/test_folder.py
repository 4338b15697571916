import errno
import os
from pathlib import Path

import pytest

import fastlink


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def link(census, out):
    return lambda **options: fastlink.link(*census[:2], block="area", method="beta", out=out, **options)


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_the_same_run_may_be_repeated_and_another_needs_overwrite(link, out, tmp_path):
    link()
    link(workers=1)
    before = contents(tmp_path)
    with pytest.raises(fastlink.OutputError, match="--overwrite"):
        link(seed=1)
    assert contents(tmp_path) == before
    link(seed=1, overwrite=True)
    assert fastlink.load(out).job["seed"] == 1
    assert list(tmp_path.iterdir()) == [out]


def test_overwriting_removes_the_old_run_and_nothing_else(link, out):
    link()
    (out / "notes").mkdir()
    (out / "notes/mine.txt").write_text("mine")
    link(format="csv", overwrite=True)
    assert (out / "notes/mine.txt").read_text() == "mine"
    assert (out / "links.csv").exists() and not list(out.glob("*.arrow"))


@pytest.mark.parametrize(
    ("beside_a_run", "name"), [(False, "mine.txt"), (False, "run.json"), (True, "links.csv")]
)
def test_a_users_file_is_never_replaced(link, out, tmp_path, beside_a_run, name):
    out.mkdir()
    if beside_a_run:
        link()
    (out / name).write_text("{}")
    before = contents(tmp_path)
    with pytest.raises(fastlink.OutputError):
        link(format="csv", overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", ["write_text", "rename"])
def test_a_failed_write_leaves_the_old_run(link, tmp_path, monkeypatch, failing):
    link()
    before, real = contents(tmp_path), getattr(Path, failing)

    def disk_full(path, *arguments, **keywords):
        if path.name in ("run.json", "new"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, *arguments, **keywords)

    monkeypatch.setattr(Path, failing, disk_full)
    with pytest.raises(fastlink.OutputError, match="No space"):
        link(seed=1, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_a_private_folder_stays_private(link, out):
    out.mkdir(mode=0o700)
    link()
    assert out.stat().st_mode & 0o777 == 0o700


def test_a_missing_later_or_damaged_run_is_refused(link, out):
    with pytest.raises(fastlink.InputError, match="not a run folder"):
        fastlink.load(out)
    link()
    (out / "links.arrow").write_bytes((out / "links.arrow").read_bytes()[:200])
    with pytest.raises(fastlink.InputError, match="damaged"):
        _ = fastlink.load(out).links
    (out / "run.json").write_text('{"format_version": 99, "tables": {}}')
    with pytest.raises(fastlink.InputError, match="later fastlink"):
        fastlink.load(out)


def test_a_job_with_a_function_never_passes_for_an_earlier_one(census, tmp_path):
    def link(distance):
        field = [{"name": "sex", "distance": distance}]
        fastlink.link(census.a, census.b, block="area", field=field, out=tmp_path / "run")

    link(lambda x, y: 0.0)
    with pytest.raises(fastlink.OutputError, match="--overwrite"):
        link(lambda x, y: float(x != y))


@pytest.mark.parametrize("code", [errno.EROFS, errno.EACCES])
def test_a_read_only_place_is_not_said_to_be_full(link, code, monkeypatch):
    def refuse(*_, **__):  # permissions do not bind root
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(Path, "mkdir", refuse)
    for options in ({}, {"work_dir": "work"}):
        with pytest.raises(fastlink.OutputError, match=rf"{os.strerror(code)}\. Choose another"):
            link(**options)
