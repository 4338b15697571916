"""Where a call's work is done: on threads or a cluster, in memory or on disk."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from fastlink.engine.cluster import check_workers, connected, watching
from fastlink.engine.codec import Functions
from fastlink.engine.scheduler import Scheduler
from fastlink.engine.store import DiskStore, MemoryStore, Store
from fastlink.engine.work_folder import remove_abandoned, work_folder
from fastlink.errors import OptionError
from fastlink.job.checks import Options
from fastlink.job.journal import Journal
from fastlink.job.threads import local_threads, usable_cores
from fastlink.version import __version__

_MOST_BYTES_IN_MEMORY = 64e6  # of input text; a larger job is also long enough to be worth resuming
_MOST_RECORDS_IN_MEMORY = 500_000  # memory would keep the work of all partitions at once
_BASE_BYTES, _TASK_BYTES, _BYTES_PER_RECORD = 400e6, 500e6, 20


# Called once a job's options and inputs are found sound. The command then compiles, on its first run.
before_work: ContextVar[Callable[[], None]] = ContextVar("before_work", default=lambda: None)


class Size(NamedTuple):
    bytes: int
    records: int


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
        if options.get("scheduler") is not None and options.get("client") is not None:
            raise OptionError("scheduler and client each name a cluster. Give one of them.")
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

    def cluster(self) -> AbstractContextManager[Any]:
        """Yields the client of its cluster, or None."""
        return connected(self.address, self.client) if self.remote else nullcontext()

    def budget(self) -> float:
        """The bytes that it may use. Ask only for a large job, since `distributed` is slow to import."""
        if self.memory:
            return self.memory
        from distributed.system import memory_limit  # which heeds the limits of a container or a Slurm job

        return 0.8 * memory_limit()

    def partitions_at_once(self, records: int) -> int:
        spare = self.budget() - _BASE_BYTES - _BYTES_PER_RECORD * records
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
    size: Size,
    identity: str,
    functions: Functions,
    journal: Journal,
    client: Any = None,
) -> Iterator[Scheduler]:
    """`identity` stands for the inputs and settings. Work that an earlier call left under it is picked up."""
    limit = min(_MOST_BYTES_IN_MEMORY, (resources.memory or 1e18) / 50)
    with ExitStack() as stack:
        store: Store = MemoryStore()
        if client or resources.work_dir or size.bytes > limit or size.records > _MOST_RECORDS_IN_MEMORY:
            folder = stack.enter_context(work_folder(out, resources.work_dir))
            if client:
                # Within the folder, which blames the disk for OSErrors.
                stack.enter_context(watching(client))
                check_workers(client, folder)
            store = DiskStore(folder, f"{__version__} {identity}", functions)
            if store.drop_unsound():
                journal.say("resuming the earlier run of this job")
        scheduler = Scheduler(store, stack.enter_context(local_threads(resources.workers)), client)
        yield stack.enter_context(closing(scheduler))
        scheduler.discard_all()
    if out:
        remove_abandoned(out)
