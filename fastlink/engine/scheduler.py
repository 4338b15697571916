"""Runs pure functions as Dask tasks. Arguments and results pass through the store, so none runs twice."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import isgenerator
from itertools import count
from typing import Any, Generic, TypeVar

from fastlink.engine.store import Parts, Store
from fastlink.errors import ClusterError
from fastlink.job.threads import Threads, check_stopped, parallel_map

Value = TypeVar("Value", covariant=True)
Done = Callable[[int], object]


@dataclass(frozen=True)
class Stored(Generic[Value]):
    """A task's result. A task that yields (name, value) has parts, each of which can be loaded alone."""

    task: str
    name: str = ""

    def part(self, name: object) -> "Stored[Any]":
        return Stored(self.task, str(name))


class Scheduler:
    """`client` is a cluster's. Without one, `at_once` tasks run together on the local threads."""

    def __init__(self, store: Store, threads: Threads, client: Any = None) -> None:
        self._store, self._threads, self._client = store, threads, client
        self._recipes: dict[str, tuple[Callable[[], None], list[Stored[Any]]]] = {}
        self._stages = count()
        self.at_once = threads.count

    def map(
        self, stage: str, function: Callable[..., Value], *columns: Iterable[Any], **shared: Any
    ) -> list[Stored[Value]]:
        """Declare a task for each row of the columns. It runs when its result is first needed.

        An argument that is Stored, alone or in lists, reaches the function as its value.
        """
        stage = f"{next(self._stages)}.{stage}"  # a job declares the same stages in the same order each time
        rows = list(map(list, zip(*columns, strict=True))) if columns else [[]]
        arguments = f"{stage}.arguments"
        if not self._store.has(arguments):
            self._store.put(arguments, [("shared", shared), *((str(k), row) for k, row in enumerate(rows))])
        for number, row in enumerate(rows):
            task = partial(_run_task, self._store, function, stage, number)
            self._recipes[f"{stage}-{number}"] = task, list(_references([row, list(shared.values())]))
        return [Stored(f"{stage}-{number}") for number in range(len(rows))]

    def call(self, stage: str, function: Callable[..., Value], **arguments: Any) -> Stored[Value]:
        """Declare a stage's only task."""
        return self.map(stage, function, **arguments)[0]

    def run(self, results: Sequence[Stored[Any]], done: Done = lambda _: None) -> None:
        """Run those of the tasks that are not finished, and first any that they need.

        `done` hears the place of each result as it becomes ready.
        """
        places = {result.task: place for place, result in enumerate(results)}
        missing = [task for task in places if not self._store.has(task)]
        for task in places.keys() - missing:
            done(places[task])
        if missing:
            stages: dict[str, list[Stored[Any]]] = {}
            for needed in (needed for task in missing for needed in self._recipes[task][1]):
                stages.setdefault(needed.task.rpartition("-")[0], []).append(needed)
            for needs in stages.values():
                self.run(needs)
            calls = [self._recipes[task][0] for task in missing]
            execute = self._on_cluster if self._client else self._on_threads
            execute(calls, lambda number: done(places[missing[number]]))

    def get(self, result: Stored[Value]) -> Value:
        self.run([result])
        return self._store.get(result.task, result.name)

    def values(self, results: Sequence[Stored[Value]]) -> Iterator[Value]:
        """They are computed together, and loaded one at a time."""
        self.run(results)
        return map(self.get, results)

    def discard(self, results: Iterable[Stored[Any]]) -> None:
        """Free their space. If one is needed after all, its task runs again."""
        parallel_map(self._store.discard, list({result.task for result in results}))

    def _on_threads(self, calls: Sequence[Callable[[], None]], done: Done) -> None:
        from dask.local import get_async

        graph = {("task", number): (call,) for number, call in enumerate(calls)}
        # Callbacks are passed, not registered, since Dask's registry is shared by the whole process.
        after = (None, None, None, lambda key, *_: done(key[1]), None)
        get_async(self._threads.pool.submit, self.at_once, graph, list(graph), callbacks=[after], chunksize=1)

    def _on_cluster(self, calls: Sequence[Callable[[], None]], done: Done) -> None:
        from distributed import KilledWorker, as_completed

        numbers = {self._client.submit(call, pure=False): number for number, call in enumerate(calls)}
        try:
            for future in as_completed(numbers, loop=self._client.loop):
                future.result()
                done(numbers[future])
        except KilledWorker as error:
            raise ClusterError(
                "one task killed several workers, probably for lack of memory. Give each worker 1 GB a "
                "thread, and run the same command again to resume."
            ) from error
        finally:
            self._client.cancel(list(numbers))


def _references(argument: Any) -> Iterator[Stored[Any]]:
    if isinstance(argument, Stored):
        yield argument
    elif isinstance(argument, list):
        for item in argument:
            yield from _references(item)


def _loaded(store: Store, argument: Any) -> Any:
    if isinstance(argument, Stored):
        return store.get(argument.task, argument.name)
    return [_loaded(store, item) for item in argument] if isinstance(argument, list) else argument


def _run_task(store: Store, function: Callable[..., Any], stage: str, number: int) -> None:
    def parts() -> Parts:
        row, shared = (store.get(f"{stage}.arguments", part) for part in (str(number), "shared"))
        result = function(
            *_loaded(store, row), **{name: _loaded(store, argument) for name, argument in shared.items()}
        )
        named: Any = result if isgenerator(result) else [("", result)]
        for name, value in named:
            check_stopped()
            yield str(name), value

    check_stopped()
    if not store.has(f"{stage}-{number}"):  # a cluster repeats the tasks of a worker that it lost
        store.put(f"{stage}-{number}", parts())
