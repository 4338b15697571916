"""A call checks its cluster, keeps to its budget, and is a good guest in another program."""

import gc
import importlib
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask
import numpy as np
import pytest

import fastlink
import fastlink_kernels
from fastlink.engine.resources import Resources
from fastlink.search.batches import LONGEST_SIDE


def test_a_worker_with_another_version_is_refused(census, client, monkeypatch):
    monkeypatch.setattr("fastlink.engine.cluster.__version__", "99")
    with pytest.raises(fastlink.ClusterError, match="same version"):
        fastlink.link(census.a, census.b, client=client)


def test_a_scheduler_with_another_dask_is_refused(census, client, monkeypatch):
    found = client.get_versions()
    found["scheduler"]["packages"]["distributed"] = "2020.1"
    monkeypatch.setattr(client, "get_versions", lambda: found)
    with pytest.raises(fastlink.ClusterError, match=r"the scheduler has Dask 2020\.1"):
        fastlink.link(census.a, census.b, client=client)


def test_a_lost_scheduler_gives_one_message_and_leaves_the_work(census_folder, tmp_path):
    from distributed import LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        files, address = (census_folder / "a.csv", census_folder / "b.csv"), cluster.scheduler_address
        arguments = ["link", *files, "--scheduler", address, "--out", tmp_path / "run"]
        process = subprocess.Popen([sys.executable, "-m", "fastlink", *arguments], stderr=subprocess.PIPE)
        assert process.stderr.readline().startswith(b"A: ")
    said = process.communicate(timeout=120)[1].decode()
    assert process.returncode == 2 and "Traceback" not in said and "scheduler was lost" in said
    assert any((tmp_path / ".run.work/tasks").iterdir())


def test_a_worker_that_does_not_see_the_folder_is_refused(census, client, monkeypatch, tmp_path):
    monkeypatch.setattr(Path, "touch", lambda _: None)  # what is written here never shows there
    with pytest.raises(fastlink.ClusterError, match="--work-dir"):
        fastlink.link(census.a, census.b, client=client, out=tmp_path / "run")
    assert not any(tmp_path.iterdir())


def tasks_sent(client, monkeypatch):
    """A dictionary that will hold all the tasks that are sent to the cluster."""
    sent, get = {}, client.get
    monkeypatch.setattr(
        client, "get", lambda graph, *keys, **more: sent.update(graph) or get(graph, *keys, **more)
    )
    return sent


def test_no_record_passes_through_the_graph(census, client, monkeypatch):
    import cloudpickle

    sent = tasks_sent(client, monkeypatch)
    fastlink.link(census.a, census.b, block="area", client=client)
    surname = max(census.a["surname"].drop_null().to_pylist(), key=len)
    assert sent and not any(
        surname.lower().encode() in cloudpickle.dumps(call).lower() for call, _ in sent.values()
    )


def test_a_giant_block_is_shared_out_and_gives_the_same(census, client, tmp_path, monkeypatch):
    def cut_at(side):
        importlib.import_module("fastlink.search.scoring").LONGEST_SIDE = side

    sent = tasks_sent(client, monkeypatch)
    try:
        cut_at(150), client.run(cut_at, 150)
        runs = [
            fastlink.link(census.a, census.b, **site)
            for site in ({}, {"work_dir": tmp_path}, {"client": client})
        ]
    finally:
        cut_at(LONGEST_SIDE), client.run(cut_at, LONGEST_SIDE)
    assert all(run.links.equals(runs[0].links) for run in runs) and len(runs[0].links) > 900
    assert len([task for *_, task in sent if ".sweep-" in task]) > 4


def test_the_budget_limits_the_partitions_in_hand():
    def at_once(memory, records=10**7):
        return Resources(32, None, None, memory, None).partitions_at_once(records)

    assert [at_once(size) for size in (1.2e9, 4e9, 1e12)] == [1, 6, 32]
    with pytest.raises(fastlink.OptionError, match=r"--memory 3\.\dGB"):
        at_once(2e9, 12 * 10**7)


@pytest.mark.parametrize("memory", ["plenty", "8", -1])
def test_a_budget_that_is_no_size_is_refused(census, memory):
    with pytest.raises(fastlink.OptionError, match="--memory"):
        fastlink.link(census.a, census.b, memory=memory)


def test_calls_from_threads_agree_and_change_no_global_state(census, tmp_path):
    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        random = np.random.get_state()[1].tolist()
        return dict(os.environ), str(dask.config.config), np.geterr(), random, handlers, gc.get_threshold()

    def call(_):
        return fastlink.link(census.a, census.b, block="area", out=tmp_path / "run").links

    alone = call(0)
    before = state()
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: fastlink.link(census.a, census.b, block="area"), range(3)))
        list(pool.map(lambda run: run.save(tmp_path / "run"), runs))
    assert all(run.links.equals(alone) for run in runs)
    assert fastlink.load(tmp_path / "run").links.equals(alone)
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert state() == before


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_call_after_a_fork(census_folder):
    code = """
import os, sys, fastlink
def links(): return fastlink.link(*sys.argv[1:], block="area").links
first = links()
if not os.fork():
    os._exit(0 if links().equals(first) else 1)
print(os.wait()[1], links().equals(first))
"""
    assert python(code, census_folder / "a.csv", census_folder / "b.csv").split() == ["0", "True"]


def test_kernels_on_a_read_only_disk(tmp_path):
    """They are compiled anew where nothing can be written, and loaded if that was done ahead of time."""
    shutil.copytree(
        Path(fastlink_kernels.__file__).parent,
        tmp_path / "fastlink_kernels",
        ignore=lambda *_: ["__pycache__"],
    )
    code = """
import errno, sys, numpy, numba.core.caching
def refuse(_): raise OSError(errno.EROFS, "Read-only file system")
if sys.argv[2] == "read-only":  # permissions do not bind root
    numba.core.caching._CacheLocator.ensure_cache_path = refuse
sys.path.insert(0, sys.argv[1])
from fastlink_kernels import graph
print(graph.roots(numpy.array([-2, 0], numpy.int32)).tolist(), len(graph._roots.stats.cache_hits))
"""
    disks = ("read-only", "writable", "read-only")
    outputs = [python(code, tmp_path, disk, NUMBA_CACHE_DIR="").strip() for disk in disks]
    assert outputs == ["[0, 0] 0", "[0, 0] 0", "[0, 0] 1"]
