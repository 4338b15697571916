"""Where the work is done, and in which order the rows come, must not show in the results."""

import socket

import numpy as np
import pytest

import fastlink
from fastlink.verbs.demo.files import write_census

TABLES = ("links", "candidates", "unlinked_a", "unlinked_b", "blocks")
SHAPE = {"areas": 70, "noise": 3, "seed": 2}  # enough pairs for several tasks


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    write_census(folder, **SHAPE)
    return folder / "a.csv", folder / "b.csv"


@pytest.fixture(scope="module", params=[("fieldwise", "exact"), ("beta", "evolution")], ids="-".join)
def job(request):
    return {"method": request.param[0], "solver": request.param[1], "block": "area", "seed": 5}


@pytest.fixture(scope="module")
def one_thread(files, job):
    run = fastlink.link(*files, workers=1, **job)
    assert run.links.num_rows > 9000
    return run


def assert_same(run, other):
    for name in TABLES:
        assert getattr(run, name).equals(getattr(other, name)), name
    assert run.model == other.model


def test_two_threads(files, job, one_thread):
    assert_same(fastlink.link(*files, workers=2, **job), one_thread)


def test_a_client(files, job, one_thread, client):
    def tasks_done(dask_worker):
        return dask_worker.state.executed_count

    before = sum(client.run(tasks_done).values())
    assert_same(fastlink.link(*files, client=client, **job), one_thread)
    assert sum(client.run(tasks_done).values()) > before


def test_a_schedulers_address(files, job, one_thread, client, command, tmp_path):
    flags = [f"--{name}={value}" for name, value in job.items()]
    assert command("link", *files, *flags, "--scheduler", client.scheduler.address, "--out", tmp_path)[0] == 0
    assert_same(fastlink.load(tmp_path), one_thread)


def test_shuffled_rows(files, job, one_thread, tmp_path):
    rng = np.random.default_rng(0)
    for file in files:
        header, *rows = file.read_text().splitlines(keepends=True)
        rng.shuffle(rows)
        (tmp_path / file.name).write_text("".join([header, *rows]))
    assert_same(fastlink.link(tmp_path / "a.csv", tmp_path / "b.csv", **job), one_thread)


def test_a_replay_of_the_job_file(one_thread, command, tmp_path):
    one_thread.save(tmp_path / "first")
    assert command("link", "--config", tmp_path / "first/job.toml", "--out", tmp_path / "second")[0] == 0
    assert_same(fastlink.load(tmp_path / "second"), one_thread)


def test_the_users_functions_travel_to_the_cluster(census, client):
    job = {
        "method": "beta",
        "block": "area",
        "field": [{"name": "address", "distance": lambda x, y: float(x != y)}],
        "evolution": {"stall": 3, "loss": lambda linked, chance: linked @ (0.5 - chance)},
    }
    a, b = census.a[:400], census.b[:400]
    assert_same(fastlink.link(a, b, client=client, **job), fastlink.link(a, b, **job))


def test_an_unreachable_scheduler(files, command, tmp_path, monkeypatch):
    monkeypatch.setattr("fastlink.engine.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # held, so that nobody else can listen there
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, out, error = command("link", *files, "--scheduler", address, "--out", tmp_path / "run")
    assert (status, out) == (2, "")
    assert error.count("\n") == 1 and address in error
    assert not any(tmp_path.iterdir())
