"""A Dask cluster: connecting to it, and the checks that it can run a job."""

import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastlink.errors import ClusterError, FastlinkError
from fastlink.version import __version__

CONNECT_SECONDS = 5
WAIT_FOR_WORKERS_SECONDS = 300


@contextmanager
def connected(address: str | None, client: Any) -> Iterator[Any]:
    """The user's own client if there is one, which is left open."""
    from distributed import Client
    from distributed import __version__ as dask_version

    try:
        opened = Client(address, timeout=CONNECT_SECONDS, set_as_default=False) if client is None else None
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address}, or none with Dask {dask_version}. Start one with `dask "
            "scheduler` and give its address, such as tcp://127.0.0.1:8786, or leave out --scheduler to use "
            "this machine's cores."
        ) from error
    client = opened or client
    try:
        with watching(client):
            _check_dask(client)  # before the wait too, which never ends for workers that cannot join
            first_task = _first_task(client)
            _check_dask(client)
        yield client
        first_task.release()
    finally:
        if opened:
            opened.close()


def _first_task(client: Any) -> Any:
    """A finished task. A cluster that adapts starts a worker for it, and keeps one while it is held."""
    task = client.submit(int, pure=False)
    while True:
        try:
            task.result(timeout=WAIT_FOR_WORKERS_SECONDS)
            return task
        except TimeoutError as error:
            if not getattr(client.cluster, "plan", None):  # else it has asked for some, and they are queued
                raise ClusterError(
                    "the Dask cluster has no workers. Start some with `dask worker ADDRESS`, and the "
                    "scheduler's version of Dask."
                ) from error


@contextmanager
def watching(client: Any) -> Iterator[None]:
    """A lost scheduler gives errors of many classes, by what the client was doing."""
    from distributed.comm import CommClosedError

    try:
        yield
    except FastlinkError:
        raise
    except Exception as error:
        if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
            raise
        raise ClusterError(
            "the connection to the Dask scheduler was lost. Start the scheduler and its workers if they have "
            "stopped, and run the same command again to resume."
        ) from error


def _check_dask(client: Any) -> None:
    """Its versions do not speak one protocol, and a job between two may fail or hang."""
    found = client.get_versions()
    ours = found["client"]["packages"]["distributed"]
    workers = {f"the worker {address}": versions for address, versions in found["workers"].items()}
    for who, versions in ({"the scheduler": found["scheduler"]} | workers).items():
        if (theirs := versions["packages"]["distributed"]) != ours:
            raise ClusterError(
                f"{who} has Dask {theirs}, and this machine has {ours}. Install the same version on each."
            )


def on_workers(client: Any, function: Callable[[Path], str], paths: list[Path]) -> list[str]:
    """A local function's result for each of these files, which the workers read."""
    with watching(client):
        return list(client.gather(client.map(function, paths, pure=False)))


def check_workers(client: Any, folder: Path) -> None:
    token = folder / f"{uuid.uuid4().hex}.partial"
    token.touch()

    # A local function travels whole, so it runs even where fastlink is not installed.
    def inspect(path: str) -> tuple[str | None, bool]:
        import importlib
        import os

        try:
            version = importlib.import_module("fastlink").__version__
        except (ImportError, AttributeError):
            version = None
        return version, os.access(path, os.R_OK | os.W_OK)

    for worker, (version, sees) in client.run(inspect, str(token)).items():
        if version != __version__:
            raise ClusterError(
                f"the worker {worker} has {f'fastlink {version}' if version else 'no fastlink'}, and this "
                f"machine has {__version__}. Install the same version on every worker."
            )
        if not sees:
            raise ClusterError(
                f"the worker {worker} cannot write to {folder}. Give --work-dir a folder that every machine "
                "has under the same path, and run the workers as the same user."
            )
