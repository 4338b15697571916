"""Pure functions as a Dask graph. Arguments and results pass through the store, so no task runs twice."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import isgenerator
from itertools import chain, count
from pathlib import Path
from typing import Any, Generic, TypeVar, overload

from fastlink.engine.store import DiskStore, Parts, Store
from fastlink.errors import ClusterError
from fastlink.job.threads import Threads, check_stopped, parallel_map

Value = TypeVar("Value", covariant=True)
Kept = TypeVar("Kept")
Done = Callable[[int], object]
Loaders = Sequence[Callable[[], Value]]  # see OneByOne
Graph = dict[str, list[str]]  # tasks and whole stages, each after those that it needs

_ROWS = 32  # of arguments, that are stored together
_DISCARDED_TOGETHER = 8  # results, by one task of a cluster


@dataclass(frozen=True)
class Stored(Generic[Value]):
    """A task's result. A task that yields (name, value) has parts, each of which can be loaded alone."""

    task: str
    name: str = ""

    def part(self, name: object) -> "Stored[Any]":
        return Stored(self.task, str(name))


@dataclass(frozen=True)
class Stage(Sequence[Stored[Value]]):
    """The results of one function's tasks, or the same part of each."""

    stage: str
    tasks: int
    name: str = ""

    def __len__(self) -> int:
        return self.tasks

    @overload
    def __getitem__(self, place: int) -> Stored[Value]: ...

    @overload
    def __getitem__(self, place: slice) -> list[Stored[Value]]: ...

    def __getitem__(self, place: int | slice) -> Stored[Value] | list[Stored[Value]]:
        if isinstance(place, slice):
            return list(self)[place]
        return Stored(f"{self.stage}-{range(self.tasks)[place]}", self.name)

    def part(self, name: object) -> "Stage[Any]":
        return replace(self, name=str(name))

    def dealt(self, destinations: int, name: str = "") -> "list[Stage[Any]]":
        """A shuffle: for each destination, the parts that the tasks named after it."""
        return [self.part(f"{name}{destination}") for destination in range(destinations)]


@dataclass(frozen=True)
class OneByOne:
    """An argument that is too large to load at once. The task gets a function that loads each result."""

    results: list[Stored[Any] | Stage[Any]]


class Scheduler:
    """`client` is a cluster's. Without one, `at_once` tasks run together on the local threads."""

    def __init__(self, store: Store, threads: Threads, client: Any = None) -> None:
        self._store, self._threads, self._client = store, threads, client
        self._calls: dict[str, Callable[[], None]] = {}
        self._needs: Graph = {}
        self._finished = set(store.tasks())
        self._started: dict[str, Any] = {}  # the futures of a cluster
        self._stages: Iterator[str] = map(str, count())  # their numbers
        self._job = uuid.uuid4().hex
        self.at_once = threads.count

    @property
    def workers_folder(self) -> Path | None:
        """The folder that a cluster's workers are known to share with this process; None without any."""
        return self._store.folder if self._client and isinstance(self._store, DiskStore) else None

    def keep(self, name: str, value: Kept) -> Stored[Kept]:
        """A value that many stages need, stored once."""
        task = f"{next(self._stages)}.{name}"
        if task not in self._finished:
            self._store.put(task, [("", value)])
            self._finished.add(task)
        return Stored(task)

    def map(
        self, stage: str, function: Callable[..., Value], *columns: Iterable[Any], **shared: Any
    ) -> Stage[Value]:
        """Declare a task for each row of the columns. It runs when its result is first needed.

        An argument that is Stored reaches the function as its value, and a Stage as a list, also in lists.
        """
        stage = f"{next(self._stages)}.{stage}"  # a job declares the same stages in the same order each time
        rows = list(map(list, zip(*columns, strict=True))) if columns else [[]]
        if f"{stage}.arguments" not in self._finished:
            parts = ((str(first), rows[first : first + _ROWS]) for first in range(0, len(rows), _ROWS))
            self._store.put(f"{stage}.arguments", [("shared", shared), *parts])
            self._finished.add(f"{stage}.arguments")
        of_all, results = list(_references(list(shared.values()))), Stage[Value](stage, len(rows))
        for number, (result, row) in enumerate(zip(results, rows, strict=True)):
            self._calls[result.task] = partial(_run_task, self._store, function, stage, number)
            self._needs[result.task] = list(dict.fromkeys([*_references(row), *of_all]))
        # A task that needs a whole stage waits for this one node, so a shuffle has few edges.
        self._needs[stage] = [result.task for result in results]
        return results

    def call(self, stage: str, function: Callable[..., Value], **arguments: Any) -> Stored[Value]:
        """Declare a stage's only task."""
        return self.map(stage, function, **arguments)[0]

    def after_stages(
        self, stage: str, function: Callable[..., Value], declare: Callable[[], dict[str, Any]]
    ) -> Stored[Value]:
        """Finish a task whose arguments `declare` gives, after any number of stages of its own.

        Those are then discarded, and a job that resumes later does not come to them.
        """
        number, later = next(self._stages), self._stages
        result = Stage[Value](f"{number}.{stage}", 1)[0]
        if result.task not in self._finished:
            self._stages = (f"{number}+{inner}" for inner in count())
            try:
                arguments = declare()
                self._stages = iter([number])
                self.run([self.call(stage, function, **arguments)])
            finally:
                self._stages = later
            self.discard(Stored(task) for task in self._finished if task.startswith(f"{number}+"))
        return result

    def forget(self, stage: str) -> None:
        """Have the next stage, which is called so, done again even if an earlier attempt finished it."""
        number = next(self._stages)
        self._stages = chain([number], self._stages)
        for task in [task for task in self._finished if task.startswith(f"{number}.{stage}")]:
            self._finished.remove(task)
            self._store.discard(task)

    def is_finished(self, results: Iterable[Stored[Any]]) -> bool:
        return all(result.task in self._finished for result in results)

    def start(self, results: Iterable[Stored[Any]]) -> None:
        """Let a cluster begin on these as soon as it can. The local threads do only what is waited for."""
        if self._client and (graph := self._unfinished(results)):
            self._submit(graph)

    def run(self, results: Sequence[Stored[Any]], done: Done = lambda _: None) -> None:
        """Finish these tasks, and all that they need. `done` hears the place of each as it is ready."""
        places = {result.task: place for place, result in enumerate(results)}
        for task in places.keys() & self._finished:
            done(places.pop(task))

        def finished(task: str) -> None:
            if task in places:
                done(places[task])

        if graph := self._unfinished(results):
            (self._on_cluster if self._client else self._on_threads)(graph, list(places), finished)
            self._finished.update(task for task in graph if task in self._calls)

    def get(self, result: Stored[Value]) -> Value:
        self.run([result])
        return self._store.get(result.task, result.name)

    def values(self, results: Sequence[Stored[Value]]) -> Iterator[Value]:
        """They are computed together, and loaded one at a time."""
        self.run(results)
        return map(self.get, results)

    def discard(self, results: Iterable[Stored[Any]]) -> list[Stored[None]]:
        """Free their space. If one is needed after all, its task runs again.

        A cluster does so meanwhile, in the tasks that are returned, since gigabytes take seconds to free.
        """
        tasks = sorted({result.task for result in results} & self._finished)
        self._finished.difference_update(tasks)
        if not self._client:
            parallel_map(self._store.discard, tasks)
            return []
        discards = []
        for first in range(0, len(tasks), _DISCARDED_TOGETHER):
            name, some = f"discard-{uuid.uuid4().hex}", tasks[first : first + _DISCARDED_TOGETHER]
            self._calls[name], self._needs[name] = partial(_discard, self._store, some), []
            for task in self._needs.keys() & some:
                self._needs[task].append(name)
            discards.append(Stored[None](name))
        self.start(discards)
        return discards

    def discard_all(self) -> None:
        self.run(self.discard(map(Stored, list(self._finished))))

    def close(self) -> None:
        """Take back from the cluster whatever has not finished."""
        if self._started and self._client.status == "running":
            self._client.cancel(list(self._started.values()))

    def _unfinished(self, results: Iterable[Stored[Any]]) -> Graph:
        graph: Graph = {}

        def visit(task: str) -> None:
            if task not in graph and task not in self._finished:
                for needed in self._needs[task]:
                    visit(needed)
                needs = [needed for needed in self._needs[task] if needed in graph]
                if needs or task in self._calls:
                    graph[task] = needs

        for result in results:
            visit(result.task)
        return graph

    def _node(self, task: str, needs: list[Any]) -> tuple[Any, ...]:
        return _Node(task, self._calls.get(task)), needs

    def _on_threads(self, graph: Graph, wanted: list[str], finished: Callable[[str], None]) -> None:
        from dask.local import get_async

        nodes = {task: self._node(task, needs) for task, needs in graph.items()}
        # Callbacks are passed, not registered, since Dask's registry is shared by the whole process.
        after = (None, None, None, lambda task, *_: finished(task), None)
        get_async(self._threads.pool.submit, self.at_once, nodes, wanted, callbacks=[after], chunksize=1)

    def _submit(self, graph: Graph) -> None:
        """Send the cluster those of the tasks that it does not have yet."""
        call = uuid.uuid4().hex[:8]
        keys = {
            task: (task.partition("-")[0], self._job + call, task)
            for task in graph
            if task not in self._started
        }
        nodes = {
            key: self._node(task, [keys.get(needed) or self._started[needed] for needed in graph[task]])
            for task, key in keys.items()
        }
        if nodes:
            futures = self._client.get(nodes, list(nodes), sync=False)
            self._started.update(zip(keys, futures, strict=True))

    def _on_cluster(self, graph: Graph, wanted: list[str], finished: Callable[[str], None]) -> None:
        from distributed import KilledWorker, as_completed

        self._submit(graph)
        tasks = {self._started[task]: task for task in wanted}
        try:
            for future in as_completed(tasks, loop=self._client.loop):
                if future.status != "finished":
                    future.result()  # which raises its error
                finished(tasks[future])
        except KilledWorker as error:
            raise ClusterError(
                "one task killed several workers, probably for lack of memory. Give each worker 1 GB a "
                "thread, and run the same command again to resume."
            ) from error
        for task in graph:
            del self._started[task]


def _references(argument: Any) -> Iterator[str]:
    """The tasks and stages that it names."""
    if isinstance(argument, Stored):
        yield argument.task
    elif isinstance(argument, Stage):
        yield argument.stage
    elif isinstance(argument, OneByOne | list):
        for item in argument.results if isinstance(argument, OneByOne) else argument:
            yield from _references(item)


def each_result(results: Iterable[Stored[Value] | Stage[Value]]) -> list[Stored[Value]]:
    return [result for item in results for result in (item if isinstance(item, Stage) else [item])]


def _loaded(store: Store, argument: Any) -> Any:
    if isinstance(argument, Stored):
        return store.get(argument.task, argument.name)
    if isinstance(argument, OneByOne):
        return [partial(_loaded, store, result) for result in each_result(argument.results)]
    return [_loaded(store, item) for item in argument] if isinstance(argument, list | Stage) else argument


@dataclass(frozen=True)
class _Node:
    """A node of the graph. That of a whole stage has no call, and only waits."""

    task: str
    call: Callable[[], None] | None

    def __call__(self, _needs: object) -> None:
        if self.call:
            self.call()

    def __dask_tokenize__(self) -> str:
        return self.task  # or Dask would pickle every call to hash it


def _discard(store: Store, tasks: list[str]) -> None:
    for task in tasks:
        store.discard(task)


def _run_task(store: Store, function: Callable[..., Any], stage: str, number: int) -> None:
    def parts() -> Parts:
        row = store.get(f"{stage}.arguments", str(number - number % _ROWS))[number % _ROWS]
        shared = store.get(f"{stage}.arguments", "shared")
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
