"""Where a call's work is done: on threads or a cluster, in memory or on disk."""

import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from fastlink.errors import ClusterError, FastlinkError, OptionError
from fastlink.job.checks import Options
from fastlink.journal import Journal
from fastlink.tasks.codec import Functions
from fastlink.tasks.folder import remove_abandoned, work_folder
from fastlink.tasks.scheduler import Scheduler
from fastlink.tasks.store import DiskStore, MemoryStore, Store
from fastlink.tasks.threads import local_threads, usable_cores
from fastlink.version import __version__

CONNECT_SECONDS = 5
WAIT_FOR_WORKERS_SECONDS = 300
_MOST_BYTES_IN_MEMORY = 64e6  # of input text; a larger job is also long enough to be worth resuming
_BASE_BYTES, _TASK_BYTES, _BYTES_PER_RECORD = 400e6, 500e6, 20


@dataclass(frozen=True)
class Resources:
    """None of this changes a result."""

    workers: int
    address: str | None
    client: Any
    memory: int | None
    work_dir: Path | None

    @classmethod
    def of(cls, options: Options) -> "Resources":
        work_dir = options.checked("work_dir", None, lambda path: isinstance(path, str | PathLike), "a path")
        return cls(
            options.whole("workers", usable_cores(), least=1),
            options.text("scheduler"),
            options.checked("client", None, lambda client: hasattr(client, "submit"), "a distributed.Client"),
            _bytes(options.get("memory")),
            work_dir and Path(work_dir),
        )

    @property
    def remote(self) -> bool:
        return self.client is not None or self.address is not None

    def partitions_at_once(self, records: int) -> int:
        from distributed.system import memory_limit  # which heeds the limits of a container

        spare = (self.memory or 0.8 * memory_limit()) - _BASE_BYTES - _BYTES_PER_RECORD * records
        if self.memory and spare < _TASK_BYTES:
            needed = (self.memory - spare + _TASK_BYTES) / 1e9
            raise OptionError(f"{records:,} records need --memory {needed + 0.05:.1f}GB or more.")
        return int(min(max(spare // _TASK_BYTES, 1), self.workers))


def _bytes(given: object) -> int | None:
    if given is None:
        return None
    from dask.utils import parse_bytes

    try:
        size = parse_bytes(str(given))
    except (ValueError, IndexError):
        size = 0
    if size < _BASE_BYTES:
        raise OptionError(f"--memory must be a size of 400MB or more, such as 8GB, not {given!r}.")
    return size


@contextmanager
def open_scheduler(
    resources: Resources,
    out: Path | None,
    input_bytes: int,
    identity: str,
    functions: Functions,
    journal: Journal,
) -> Iterator[Scheduler]:
    """`identity` stands for the inputs and settings. Work that an earlier call left under it is picked up."""
    limit = min(_MOST_BYTES_IN_MEMORY, (resources.memory or 1e18) / 50)
    with ExitStack() as stack:
        client = (
            stack.enter_context(_connected(resources.address, resources.client)) if resources.remote else None
        )
        store: Store = MemoryStore()
        if client or resources.work_dir or input_bytes > limit:
            folder = stack.enter_context(work_folder(out, resources.work_dir))
            if client:
                stack.enter_context(
                    _watching(client)
                )  # within the folder, which blames the disk for OSErrors
                _check_workers(client, folder)
            store = DiskStore(folder, f"{__version__} {identity}", functions)
            if store.drop_unsound():
                journal.say("resuming the earlier run of this job")
        yield Scheduler(store, stack.enter_context(local_threads(resources.workers)), client)
    if out:
        remove_abandoned(out)


@contextmanager
def _connected(address: str | None, client: Any) -> Iterator[Any]:
    """The user's own client if there is one, which is left open."""
    from distributed import Client
    from distributed import __version__ as dask_version

    try:
        own = Client(address, timeout=CONNECT_SECONDS, set_as_default=False) if client is None else None
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address}, or none with Dask {dask_version}. Start one with `dask "
            "scheduler` and give its address, such as tcp://127.0.0.1:8786, or leave out --scheduler to use "
            "this machine's cores."
        ) from error
    client = own or client
    try:
        with _watching(client):
            _check_dask(client)  # before the wait too, which never ends for workers that cannot join
            try:
                client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
            except TimeoutError as error:
                raise ClusterError(
                    "the Dask cluster has no workers. Start some with `dask worker ADDRESS`, and the "
                    "scheduler's version of Dask."
                ) from error
            _check_dask(client)
        yield client
    finally:
        if own:
            own.close()


@contextmanager
def _watching(client: Any) -> Iterator[None]:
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
    own = found["client"]["packages"]["distributed"]
    workers = {f"the worker {address}": versions for address, versions in found["workers"].items()}
    for who, versions in ({"the scheduler": found["scheduler"]} | workers).items():
        if (theirs := versions["packages"]["distributed"]) != own:
            raise ClusterError(
                f"{who} has Dask {theirs}, and this machine has {own}. Install the same version on each."
            )


def _check_workers(client: Any, folder: Path) -> None:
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
