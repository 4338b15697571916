"""Shares, containers, queues and Windows, each simulated; and signals."""

import errno
import fcntl
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import locket
import pyarrow as pa
import pytest

import fastlink
from fastlink.engine import resources
from fastlink.engine.resources import Resources
from fastlink.engine.store import DiskStore
from fastlink.fields.pairing import sure_links
from fastlink.job.checks import Options
from tests.read.town import TRUE_PAIRS, link, pairs, town

A, B = town()


def test_a_work_folder_that_remembers_failed_look_ups_as_nfs_does(tmp_path, monkeypatch):
    missing, exists, scandir = set(), Path.exists, os.scandir

    def remembering(path):
        if path in missing or not exists(path):
            missing.add(path)
        return path not in missing

    monkeypatch.setattr(Path, "exists", remembering)
    monkeypatch.setattr(os, "scandir", lambda folder: missing.clear() or scandir(folder))
    store = DiskStore(tmp_path, "job")
    assert not store.has("task")
    store.put("task", [("", 7)])
    assert store.get("task", "") == 7


def test_a_share_that_shows_one_mode_for_all_folders(tmp_path, monkeypatch):
    mkdir = os.mkdir

    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "mkdir", lambda path, mode=0: mkdir(path, 0o755))
    monkeypatch.setattr(os, "chmod", refuse)
    assert pairs(link(A, B, out=tmp_path / "run", work_dir=tmp_path)) == TRUE_PAIRS
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(fastlink.OutputError, match="without locks"):
        link(A, B, out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_no_folder_is_left_where_an_open_file_cannot_be_deleted_as_on_windows(tmp_path, monkeypatch):
    unlink = Path.unlink

    def unless_held(path, **options):
        if path.name == "lock":
            with path.open() as file:
                if not locket._lock_file_non_blocking(file):
                    raise PermissionError(errno.EACCES, "The file is in use")
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", unless_held)
    link(A, B, out=tmp_path / "run", work_dir=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_the_limits_of_a_container_are_those_that_dask_gives(monkeypatch):
    monkeypatch.setattr("dask.system.cpu_count", lambda: 7)
    monkeypatch.setattr("distributed.system.memory_limit", lambda: 2e9)
    found = Resources.of(Options({}))
    assert found.workers == 7 and found.partitions_at_once(1_000_000) == 2


def test_a_cluster_that_adapts_from_no_workers(tmp_path):
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=0, threads_per_worker=1, **loopback) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        with Client(cluster, set_as_default=False) as client:
            assert pairs(link(A, B, client=client, work_dir=tmp_path)) == TRUE_PAIRS


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | environment)


def test_a_read_only_cache_for_another_processor_gives_way_to_the_users(tmp_path):
    (tmp_path / "small.py").write_text(
        "from fastlink_kernels.jit import kernel\n@kernel\ndef one(): return 1"
    )
    code = """if True:
        import sys
        from numba.core import caching
        def read_only(self): raise PermissionError
        if sys.argv[2:]: caching.InTreeCacheLocator.ensure_cache_path = read_only
        sys.path.insert(0, sys.argv[1])
        from small import one
        print(one(), one.stats.cache_path)"""
    home = {"NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path / "home")}
    assert "__pycache__" in python(code, tmp_path, NUMBA_CPU_NAME="generic", **home).communicate()[0]
    assert str(tmp_path / "home") in python(code, tmp_path, "read-only", **home).communicate()[0]


def test_a_signal_stops_a_job_whose_task_never_looks_up(census_folder, tmp_path):
    code = """if True:
        import time
        from fastlink.cli.process import run
        from fastlink.engine.stages import profile
        profile.profile_sample = lambda *_: print("busy", flush=True) or time.sleep(600)
        run()"""
    with python(code, "dedupe", census_folder / "a.csv", "--workers", 1, "--out", tmp_path / "run") as job:
        try:
            assert job.stdout.readline() == "busy\n"
            job.send_signal(signal.SIGTERM)
            assert job.wait(30) == 1
        finally:
            job.kill()


def test_forty_copies_of_a_key_column_are_merged_once(monkeypatch):
    calls, merged = [], sure_links._merged
    monkeypatch.setattr(sure_links, "_merged", lambda found: calls.append(found) or merged(found))
    keys = [str(key) for key in random.Random(0).sample(range(10**7, 10**8), 200)]
    records = pa.table({f"key {copy}": keys for copy in range(40)})
    assert len(fastlink.link(records, records).links) == 200 and len(calls) == 1


@pytest.mark.parametrize(("most", "on_disk"), [(1500, True), (2500, False)])
def test_a_job_of_many_short_records_works_on_disk(census_folder, most, on_disk, monkeypatch):
    stores = []
    monkeypatch.setattr(resources, "_MOST_RECORDS_IN_MEMORY", most)
    monkeypatch.setattr(resources, "DiskStore", lambda *given: stores.append(given) or DiskStore(*given))
    fastlink.plan(census_folder / "a.csv", census_folder / "b.csv")
    assert bool(stores) == on_disk
