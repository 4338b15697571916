"""Runs pure tasks through Dask, on local threads or on the user's cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from threading import Event
from typing import Any, Protocol, TypeVar

from fastlink.errors import ClusterError

Item = TypeVar("Item")
Result = TypeVar("Result")
Done = Callable[[int], object]

CONNECT_SECONDS = 5
WAIT_FOR_WORKERS_SECONDS = 300


class Scheduler(Protocol):
    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], done: Done | None = None
    ) -> list[Result]:
        """The task's result for each item, in the items' order. `done` hears each one's number as it ends."""


class InTurn:
    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], done: Done | None = None
    ) -> list[Result]:
        results = []
        for number, item in enumerate(items):
            results.append(task(item))
            if done:
                done(number)
        return results


class Threads:
    def __init__(self, pool: ThreadPoolExecutor, stopped: Event) -> None:
        self._pool, self._stopped = pool, stopped

    def check(self) -> None:
        """Long tasks call this now and then, so that an interrupted run ends promptly."""
        if self._stopped.is_set():
            raise CancelledError

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], done: Done | None = None
    ) -> list[Result]:
        self.check()
        if len(items) < 2:
            return InTurn().map(task, items, done)
        from dask.threaded import get

        graph = {("task", number): (partial(self._run, task, item),) for number, item in enumerate(items)}
        # Callbacks are passed, not registered, since Dask's registry is shared by the whole process.
        after_task = (None, None, None, lambda key, *_: done and done(key[1]), None)
        return list(get(graph, list(graph), pool=self._pool, callbacks=[after_task], chunksize=1))

    def _run(self, task: Callable[[Item], Result], item: Item) -> Result:
        self.check()
        return task(item)


class Cluster:
    """Tasks, items and results pass through Dask's graph, so they must only refer to the work folder."""

    def __init__(self, client: Any) -> None:
        self.client = client

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], done: Done | None = None
    ) -> list[Result]:
        from distributed import KilledWorker, as_completed

        # Bound to its task, an item is opaque to Dask, which would otherwise take a tuple apart.
        futures = [self.client.submit(partial(task, item), pure=False) for item in items]
        numbers = {future: number for number, future in enumerate(futures)}
        try:
            for future in as_completed(futures, loop=self.client.loop):
                future.result()
                if done:
                    done(numbers[future])
            return list(self.client.gather(futures))
        except KilledWorker as error:
            raise ClusterError(
                "one task killed several workers, probably for lack of memory. Give each worker 1 GB a "
                "thread, and run the same command again to resume."
            ) from error
        finally:
            self.client.cancel(futures)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_scheduler(workers: int | None = None, stopped: Event | None = None) -> Iterator[Threads]:
    """Local threads. Those that share `stopped` all stop when one is left through an error."""
    stopped = stopped or Event()
    with ThreadPoolExecutor(workers or usable_cores(), thread_name_prefix="fastlink") as pool:
        try:
            yield Threads(pool, stopped)
        except BaseException:
            stopped.set()
            raise


@contextmanager
def open_cluster(address: str | None, client: Any) -> Iterator[Cluster]:
    """The user's own client if there is one, which is left open."""
    from distributed import Client

    try:
        own = Client(address, timeout=CONNECT_SECONDS, set_as_default=False) if client is None else None
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address}. Start one with `dask scheduler` and give its address, "
            "such as tcp://127.0.0.1:8786, or leave out --scheduler to use this machine's cores."
        ) from error
    cluster = Cluster(own or client)
    try:
        try:
            cluster.client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError as error:
            raise ClusterError(
                "the Dask cluster has no workers. Start some with `dask worker ADDRESS`."
            ) from error
        yield cluster
    finally:
        if own:
            own.close()


@contextmanager
def cluster_of_this_worker() -> Iterator[Cluster]:
    """For a task that has tasks of its own. It gives up its thread while it waits for them."""
    from distributed import worker_client

    with worker_client() as client:
        yield Cluster(client)
