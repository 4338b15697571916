"""Stages of tasks whose results are kept in a store, so that none is ever done twice."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastlink.scheduler import Done, InTurn, Item, Result, Scheduler, Threads, cluster_of_this_worker
from fastlink.work.store import SUMMARY, Held, Hold, InMemory, Store

# A task with this many tasks of its own holds a giant block, and they are worth a checkpoint each.
MANY = 32


@dataclass(frozen=True)
class Desk:
    """What a task has to work with."""

    hold: Hold
    scheduler: Scheduler
    at_hand: Scheduler  # in this process, for work that is not worth sending anywhere
    alone: bool  # whether it is its stage's only task, and runs in the user's process


class Subtasks:
    """The scheduler within a task. On a cluster, whatever its tasks share goes through the store."""

    def __init__(
        self,
        store: Store,
        name: str,
        threads: Threads | None,
        fewest: int = MANY,
        connect: Callable[[], AbstractContextManager[Scheduler]] = cluster_of_this_worker,
    ) -> None:
        self._store, self._name, self._threads, self._calls = store, name, threads, 0
        self._fewest = MANY if threads else fewest
        self._connect = connect

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], done: Done | None = None
    ) -> list[Result]:
        self._calls += 1
        if len(items) < self._fewest:
            return (self._threads or InTurn()).map(task, items, done)
        stage = f"{self._name}.{self._calls}"
        shared, *held = (
            map(InMemory, (task, *items)) if self._threads else _hold(self._store, stage, (task, *items))
        )
        with nullcontext(self._threads) if self._threads else self._connect() as scheduler:
            scheduler.map(partial(_run_subtask, self._store, stage, shared), list(enumerate(held)), done)
        return [self._store.result(f"{stage}-{number}") for number in range(len(items))]


def _hold(store: Store, name: str, values: Sequence[Any]) -> list[Held[Any]]:
    if not store.has(name):
        store.put(name, lambda hold: [hold(value) for value in values])
    return store.result(name)


def _run_subtask(store: Store, stage: str, task: Held[Any], numbered: tuple[int, Held[Any]]) -> None:
    name = f"{stage}-{numbered[0]}"
    if not store.has(name):
        store.put(name, lambda _: task.get()(numbered[1].get()))


def _run_task(
    store: Store, stage: str, task: Any, threads: Threads | None, only: bool, numbered: tuple[int, Any]
) -> None:
    name = f"{stage}-{numbered[0]}"
    subtasks = Subtasks(store, name, threads, fewest=2 if only else MANY)

    def run(hold: Hold) -> Any:
        def hold_unless_stopped(value: Any) -> Held[Any]:
            if threads:
                threads.check()
            return hold(value)

        return task(
            numbered[1],
            Desk(hold_unless_stopped, subtasks, threads or InTurn(), only and threads is not None),
        )

    if not store.has(name):
        store.put(name, run)


@dataclass(frozen=True)
class Work:
    """A task is a pure function of its item. Its stage's name and its number identify it within a job."""

    store: Store
    scheduler: Scheduler
    threads: Threads | None  # for the tasks' own tasks; none on a cluster

    def map(
        self,
        stage: str,
        task: Callable[[Item, Desk], Result],
        items: Sequence[Item],
        done: Done | None = None,
    ) -> list[Result]:
        run = partial(_run_task, self.store, stage, task, self.threads, len(items) == 1)
        self.scheduler.map(run, list(enumerate(items)), done)
        return [self.store.result(f"{stage}-{number}") for number in range(len(items))]

    def hold(self, name: str, values: Sequence[Any]) -> list[Held[Any]]:
        """Put values of the main process where the tasks can get them."""
        return _hold(self.store, name, values)

    def once(self, name: str, compute: Callable[[], Result]) -> Result:
        """Keep what some stages amount to, so that their own files can be discarded."""
        if not self.store.has(name + SUMMARY):
            self.store.put(name + SUMMARY, lambda _: compute())
        return self.store.result(name + SUMMARY)

    def discard(self, *prefixes: str) -> None:
        for prefix in prefixes:
            self.store.discard(prefix)

    def subtasks(self, name: str) -> Scheduler:
        """A plain scheduler for the main process, for a verb that has no stages of its own."""
        return self.threads or Subtasks(self.store, name, None, 1, lambda: nullcontext(self.scheduler))
