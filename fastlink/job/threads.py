"""This process's threads. Dask runs tasks on them, and a task's long loops borrow those that are idle."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event, Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_STOP = 1.5


class Threads:
    def __init__(self, count: int) -> None:
        self.count, self.stopped = count, Event()
        self.pool = ThreadPoolExecutor(count, "fastlink", initializer=_current.set, initargs=(self,))


_current: ContextVar[Threads | None] = ContextVar("threads", default=None)


def usable_cores() -> int:
    """Those that this process may use, within the limits of a container or a Slurm job."""
    from dask.system import cpu_count

    return int(cpu_count())


@contextmanager
def local_threads(count: int | None = None) -> Iterator[Threads]:
    """An error or an interruption stops them all at their next `check_stopped`.

    Within other threads, they are by default as many as those.
    """
    outer = _current.get()
    threads = Threads(count or (outer.count if outer else usable_cores()))
    before, patience = _current.set(threads), None
    try:
        yield threads
    except KeyboardInterrupt:
        patience = _SECONDS_TO_STOP  # a task that is deep in one step ends by itself, and stores nothing
        raise
    finally:
        _current.reset(before)
        threads.stopped.set()
        if patience:
            (waiting := Thread(target=threads.pool.shutdown, daemon=True)).start()
            waiting.join(patience)
        else:
            threads.pool.shutdown()


def check_stopped() -> None:
    if (threads := _current.get()) and threads.stopped.is_set():
        raise CancelledError


def parallel_map(
    function: Callable[[Item], Result], items: Sequence[Item], cost: Callable[[Item], float] = lambda _: 0
) -> list[Result]:
    """The results in the items' order. On a cluster's worker, which has its own tasks to run, it is a loop.

    The costliest items start first, so that the threads end together. The caller works too, and waits only
    for helpers that have started, so nested calls cannot deadlock.
    """
    results: list[Any] = [None] * len(items)
    waiting = iter(sorted(enumerate(items), key=lambda item: -cost(item[1])))

    def work() -> None:
        try:
            for number, item in waiting:
                check_stopped()
                results[number] = function(item)
        finally:
            deque(waiting, 0)  # after an error, nobody starts another

    threads = _current.get()
    helpers = (
        [threads.pool.submit(work) for _ in range(min(threads.count, len(items)) - 1)] if threads else []
    )
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return results


def side_by_side(one: Callable[[], Item], other: Callable[[], Result]) -> tuple[Item, Result]:
    calls: list[Callable[[], Any]] = [one, other]
    first, second = parallel_map(lambda call: call(), calls)
    return first, second
