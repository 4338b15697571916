"""Where a call's work is done: on threads or a cluster, in memory or on disk."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from threading import Event
from typing import Any

from fastlink.errors import ClusterError, OptionError
from fastlink.job.checks import Options
from fastlink.scheduler import Cluster, Scheduler, open_cluster, open_scheduler, usable_cores
from fastlink.version import __version__
from fastlink.work.folder import remove_abandoned, work_folder
from fastlink.work.store import DiskStore, MemoryStore
from fastlink.work.tasks import Work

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

    def shards_at_once(self, records: int) -> int:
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


class Site:
    def __init__(self, resources: Resources, out: Path | None, input_bytes: int, stack: ExitStack) -> None:
        self._resources, self._stack, self._stopped = resources, stack, Event()
        limit = min(_MOST_BYTES_IN_MEMORY, (resources.memory or 1e18) / 50)
        on_disk = resources.remote or resources.work_dir or input_bytes > limit
        cluster = (
            stack.enter_context(open_cluster(resources.address, resources.client))
            if resources.remote
            else None
        )
        self._folder = stack.enter_context(work_folder(out, resources.work_dir)) if on_disk else None
        if cluster and self._folder:
            _check_workers(cluster, self._folder)
        self._threads = (
            None if cluster else stack.enter_context(open_scheduler(resources.workers, self._stopped))
        )
        self.scheduler: Scheduler = cluster or self._more_threads(min(resources.workers, 2))
        self.resumed = False

    def _more_threads(self, count: int) -> Scheduler:
        """A task waits for its own tasks, so the two kinds cannot share a pool."""
        return self._stack.enter_context(open_scheduler(count, self._stopped))

    def begin(self, identity: str | None) -> Work:
        """`identity` stands for the inputs and settings. Without one, no earlier work is trusted."""
        if self._folder is None:
            return Work(MemoryStore(), self.scheduler, self._threads)
        store = DiskStore(self._folder, f"{__version__} {self._folder} {identity or uuid.uuid4()}")
        self.resumed = store.drop_unsound()
        return Work(store, self.scheduler, self._threads)

    def within_memory(self, work: Work, records: int) -> Work:
        """The same work, with as many shards in hand at once as the budget allows."""
        if self._threads is None:
            return work
        return replace(work, scheduler=self._more_threads(self._resources.shards_at_once(records)))


@contextmanager
def open_site(resources: Resources, out: Path | None, input_bytes: int = 0) -> Iterator[Site]:
    with ExitStack() as stack:
        yield Site(resources, out, input_bytes, stack)
    if out:
        remove_abandoned(out)


def _check_workers(cluster: Cluster, folder: Path) -> None:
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

    for worker, (version, sees) in cluster.client.run(inspect, str(token)).items():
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
