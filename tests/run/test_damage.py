"""Whatever befalls a stored file, each verb gives the right result or a refusal."""

import json
import os
import shutil
import stat
from itertools import product
from pathlib import Path

import pyarrow as pa
import pytest

import fastlink
from fastlink.engine.store import DiskStore
from fastlink.verbs.demo.files import make_census

DAMAGES = ("cut short", "zeroed", "swapped")


def damage(path, how, other):
    content = path.read_bytes()
    middle, stretch = len(content) // 2, min(len(content) // 4, 16_384)
    if how == "cut short":  # at the end of a line, so that text still parses
        path.write_bytes(content[: content.rfind(b"\n", 0, middle) + 1 or middle])
    elif how == "zeroed":
        path.write_bytes(content[:middle] + bytes(stretch) + content[middle + stretch :])
    else:
        shutil.copyfile(other / path.name, path)


def as_of_release_2(folder):
    """Its run.json had no checksums."""
    manifest = json.loads((folder / "run.json").read_text())
    del manifest["checksums"]
    old = {"format_version": 1} | ({"register_version": 1} if "register_version" in manifest else {})
    (folder / "run.json").write_text(json.dumps(manifest | old))
    (folder / ".job.toml").unlink()


class Stored:
    """Two runs of one verb on different people, and the verbs that read the first."""

    def __init__(self, verb, format, folder):
        self.folder, self.other, self.out = folder / "run", folder / "other", folder / "out"
        for seed, out in ((2, self.other), (1, self.folder)):
            census = make_census(areas=2, area_size=40 + 5 * seed, noise=4, duplicates=0.1, seed=seed)
            options = {"out": out, "format": format, "workers": 1}
            if verb == "resolve":
                fastlink.resolve({"a": census.a, "b": census.b[3:]}, **options)
            else:
                getattr(fastlink, verb)(*census[: 1 + (verb == "link")], **options)
        self.census, self.verb = census, verb
        [self.pair] = fastlink.load(self.folder).links.select(["id_a", "id_b"])[:1].to_pylist()

    def readers(self, run):
        census, inputs = self.census, {}
        if self.verb == "resolve":
            records = fastlink.load(self.folder).people.select(["source", "id"])
            truth = records.append_column("cluster", pa.array(range(len(records))))
            update = {"files": {"b": census.b[:3]}, "register": run, "workers": 1}
            yield "resolve", lambda: fastlink.resolve(**update).people.to_pylist()
        else:
            inputs = {"a": census.a, "b": census.b} if self.verb == "link" else {"a": census.a}
            truth = census.truth if self.verb == "link" else census.duplicates
            yield "join", lambda: fastlink.join(run, unlinked=True, evidence=True, **inputs).to_pylist()
        if self.verb == "link":
            yield "coverage", lambda: fastlink.coverage(run)
        yield "evaluate", lambda: fastlink.evaluate(run, truth)
        yield "explain", lambda: fastlink.explain(run, **self.pair, **inputs)
        yield "review", lambda: fastlink.review(run, out=self.fresh("sheet.xlsx"), **inputs)
        yield "report", lambda: fastlink.report(run, out=self.fresh("page.html"))

    def fresh(self, name):
        (self.out / name).unlink(missing_ok=True)
        return self.out / name

    def check_every_damage(self, copy):
        right = {verb: read() for verb, read in self.readers(self.folder)}
        for turn, name in enumerate(sorted(path.name for path in self.folder.iterdir())):
            how = DAMAGES[turn % len(DAMAGES)]
            shutil.rmtree(copy, ignore_errors=True)
            damage(shutil.copytree(self.folder, copy) / name, how, self.other)
            for verb, read in self.readers(copy):
                try:
                    assert read() == right[verb], f"{verb}, with {name} {how}"
                except fastlink.FastlinkError as error:
                    assert str(copy) in str(error), f"{verb}, with {name} {how}"


@pytest.mark.parametrize(("verb", "format"), [("link", "arrow"), ("dedupe", "parquet"), ("resolve", "csv")])
def test_each_file_is_damaged_in_turn_and_every_verb_is_right_or_refuses(verb, format, tmp_path):
    Stored(verb, format, tmp_path).check_every_damage(tmp_path / "copy")


@pytest.mark.parametrize("format", ["arrow", "csv"])
def test_a_register_of_release_2_is_checked_by_its_counts_and_its_tables_agreeing(format, tmp_path):
    stored = Stored("resolve", format, tmp_path)
    as_of_release_2(stored.folder)
    assert "checksums" in json.loads(_updated(stored.folder, tmp_path / "next").read_text())
    for name, how in product(
        ("people", "records_1", "records_2", "pairs_2", "links", "comparisons"), DAMAGES
    ):
        if (name, how) != ("comparisons", "swapped"):  # the two runs chose the same fields
            copy = shutil.copytree(stored.folder, tmp_path / f"{name} {how}")
            damage(copy / f"{name}.{format}", how, stored.other)
            with pytest.raises(fastlink.InputError, match=f"{copy}.* is damaged"):
                _updated(copy, tmp_path / "never")


def _updated(register, out):
    fastlink.resolve(register=register, out=out)
    return out / "run.json"


def test_so_is_a_run_of_release_2(tmp_path):
    stored = Stored("link", "csv", tmp_path)
    as_of_release_2(stored.folder)
    for name, how in product(("links.csv", "unlinked_a.csv", "candidates.csv"), DAMAGES):
        copy = shutil.copytree(stored.folder, tmp_path / f"{name} {how}")
        damage(copy / name, how, stored.other)
        with pytest.raises(fastlink.InputError, match="is damaged"):
            fastlink.coverage(copy)


@pytest.mark.parametrize(("name", "option"), [("surplus.csv", "exclude_a"), ("model.json", "model")])
def test_a_runs_file_is_checked_when_it_is_named_by_itself(name, option, tmp_path):
    stored = Stored("dedupe", "csv", tmp_path)
    damage(stored.folder / name, "swapped", stored.other)
    with pytest.raises(fastlink.InputError, match=f"{name} is damaged"):
        fastlink.link(*stored.census[:2], **{option: stored.folder / name})


def test_a_run_keeps_its_settings_when_its_job_file_is_edited(tmp_path):
    folder = Stored("link", "arrow", tmp_path).folder
    (folder / "job.toml").write_text((folder / "job.toml").read_text().replace("seed = 0", "seed = 7"))
    assert fastlink.load(folder).job["seed"] == 0


@pytest.mark.parametrize("how", DAMAGES)
def test_a_work_file_is_checked_whenever_it_is_read(how, tmp_path):
    for folder, task in ((tmp_path / "other", "another task"), (tmp_path / "work", "task")):
        folder.mkdir()
        (store := DiskStore(folder, "job")).put(task, [("", pa.array(range(9000)))])
        (folder / task).rename(folder / "task")
    damage(folder / "task", how, tmp_path / "other")
    with pytest.raises(fastlink.OutputError, match="gone or changed"):
        store.get("task", "")


def test_all_that_is_published_has_reached_the_disk_before_it_is_in_place(census, tmp_path, monkeypatch):
    """A power cut is simulated: only what was flushed counts."""
    flushed, rename = [], Path.rename
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append(os.fstat(descriptor).st_ino))

    def checked_rename(path, target):
        assert {file.stat().st_ino for file in (path, *path.glob("*"))} <= set(flushed)
        flushed.clear()
        return rename(path, target)

    for method in ("rename", "replace"):
        monkeypatch.setattr(Path, method, checked_rename)
    run = fastlink.link(*census[:2], block="area", out=tmp_path / "run")
    assert flushed == [tmp_path.stat().st_ino]
    for verb, name in ((fastlink.join, "joined.csv"), (fastlink.review, "sheet.xlsx")):
        verb(run, out=tmp_path / name)
        assert flushed == [tmp_path.stat().st_ino]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
@pytest.mark.parametrize(("umask", "private"), [(0o022, 0o640), (0o002, 0o660), (0o077, 0o600)])
def test_no_file_with_values_is_readable_by_all_and_its_group_follows_the_umask(umask, private, tmp_path):
    a, b, *_ = make_census(areas=2, area_size=40, households=True)
    before = os.umask(umask)
    try:
        fastlink.resolve({"a": a}, out=tmp_path / "register")
        run = fastlink.link(a, b, household="household", out=tmp_path / "run")
        (tmp_path / "joined.csv").touch()
        fastlink.join(run, out=tmp_path / "joined.csv", overwrite=True)
        fastlink.review(run, out=tmp_path / "sheet.xlsx")
        fastlink.explain(run, a["id"][0].as_py(), b["id"][0].as_py(), out=tmp_path / "pair.html")
        fastlink.report(run, by="sex", out=tmp_path / "groups.html")
        fastlink.report(run, out=tmp_path / "run/plain.html")
    finally:
        os.umask(before)
    patterns = ("*.*", "register/*", "run/*job.toml", "run/households.*")
    assert {stat.S_IMODE(path.stat().st_mode) for pattern in patterns for path in tmp_path.glob(pattern)} == {
        private
    }
    assert stat.S_IMODE((tmp_path / "run/plain.html").stat().st_mode) == 0o666 & ~umask
