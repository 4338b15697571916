"""Runs pure tasks through Dask, on local threads or on the user's cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from fastlink.errors import ClusterError

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 5
WAIT_FOR_WORKERS_SECONDS = 60


class Scheduler(Protocol):
    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], done: Callable[[Item], object] = ...
    ) -> list[Result]:
        """The task's result for each item, in the items' order. `done` hears of each as it ends."""


def _ignore(_: object) -> None:
    pass


class Threads:
    def __init__(self, pool: ThreadPoolExecutor) -> None:
        self._pool = pool

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], done: Callable[[Item], object] = _ignore
    ) -> list[Result]:
        from dask.threaded import get

        graph = {("task", number): (partial(task, item),) for number, item in enumerate(items)}
        # Callbacks are passed, not registered, since Dask's registry is shared by the whole process.
        after_task = (None, None, None, lambda key, *_: done(items[key[1]]), None)
        return list(get(graph, list(graph), pool=self._pool, callbacks=[after_task]))


def _apply(task: Callable[[Item], Result], item: Callable[[], Item]) -> Result:
    return task(item())


def _identity(item: Item) -> Item:
    return item


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], done: Callable[[Item], object] = _ignore
    ) -> list[Result]:
        from distributed import as_completed

        # The task holds what all items share, so it travels once. Dask would take a tuple apart.
        [shared] = self._client.scatter([task], broadcast=True, hash=False)
        futures = [
            self._client.submit(_apply, shared, partial(_identity, item), pure=False) for item in items
        ]
        item_of = dict(zip(futures, items, strict=True))
        for future in as_completed(futures, loop=self._client.loop):
            done(item_of[future])
        return list(self._client.gather(futures))


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_scheduler(
    workers: int | None = None, address: str | None = None, client: Any = None
) -> Iterator[Scheduler]:
    if client is not None:
        yield _cluster(client)
    elif address is not None:
        with _connect(address) as own_client:
            yield _cluster(own_client)
    else:
        with ThreadPoolExecutor(workers or usable_cores(), thread_name_prefix="fastlink") as pool:
            yield Threads(pool)


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"no Dask scheduler answers at {address}. Start one with `dask scheduler` and give its address, "
            "such as tcp://127.0.0.1:8786, or leave out --scheduler to use this machine's cores."
        ) from error


def _cluster(client: Any) -> Cluster:
    try:
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
    except TimeoutError as error:
        raise ClusterError(
            "the Dask cluster has no workers. Start some with `dask worker ADDRESS`."
        ) from error
    return Cluster(client)
