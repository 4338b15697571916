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
    """Yields the user's client, which is left open, or else one for this address, which is then closed."""
    from distributed import Client
    from distributed import __version__ as dask_version

    opened = None
    try:
        if client is None:
            client = opened = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address}, or none with Dask {dask_version}. Start one with `dask "
            "scheduler` and give its address, such as tcp://127.0.0.1:8786, or leave out --scheduler to use "
            "this machine's cores."
        ) from error
    try:
        with watching(client):
            # A worker with another Dask may never join, so check before the wait as well as after it.
            _check_dask(client)
            first_task = _first_task(client)
            _check_dask(client)
        yield client
        first_task.release()
    finally:
        if opened:
            opened.close()


def _first_task(client: Any) -> Any:
    """A trivial task, once it is done. An adaptive cluster keeps a worker until it is released."""
    task = client.submit(int, pure=False)
    while True:
        try:
            task.result(timeout=WAIT_FOR_WORKERS_SECONDS)
            return task
        except TimeoutError as error:
            workers_are_queued = bool(getattr(client.cluster, "plan", None))
            if not workers_are_queued:
                raise ClusterError(
                    "the Dask cluster has no workers. Start some with `dask worker ADDRESS`, and the "
                    "scheduler's version of Dask."
                ) from error


@contextmanager
def watching(client: Any) -> Iterator[None]:
    """Turn the various errors that a lost scheduler causes into one ClusterError."""
    from distributed.comm import CommClosedError

    try:
        yield
    except FastlinkError:
        raise
    except Exception as error:
        is_lost = client.status != "running" or isinstance(error, CancelledError | CommClosedError)
        if not is_lost:
            raise
        raise ClusterError(
            "the connection to the Dask scheduler was lost. Start the scheduler and its workers if they have "
            "stopped, and run the same command again to resume."
        ) from error


def _check_dask(client: Any) -> None:
    """Refuse a cluster with another version of Dask, on which a job may fail or hang."""
    found = client.get_versions()
    ours = found["client"]["packages"]["distributed"]
    workers = {f"the worker {address}": versions for address, versions in found["workers"].items()}
    for who, versions in ({"the scheduler": found["scheduler"]} | workers).items():
        if (theirs := versions["packages"]["distributed"]) != ours:
            raise ClusterError(
                f"{who} has Dask {theirs}, and this machine has {ours}. Install the same version on each."
            )


def on_workers(client: Any, function: Callable[[Path], str], paths: list[Path]) -> list[str]:
    """The function's result for each path, from the workers. A nested function needs no fastlink there."""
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
            theirs = f"fastlink {version}" if version else "no fastlink"
            raise ClusterError(
                f"the worker {worker} has {theirs}, and this "
                f"machine has {__version__}. Install the same version on every worker."
            )
        if not sees:
            raise ClusterError(
                f"the worker {worker} cannot write to {folder}. Give --work-dir a folder that every machine "
                "has under the same path, and run the workers as the same user."
            )
