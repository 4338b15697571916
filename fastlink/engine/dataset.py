"""A job's records in their home partitions, which are ranges of their ids.

What is known of a record stays at its home. Stages work on other partitions, and send their news back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from fastlink.engine.scheduler import Scheduler, Stage, Stored
from fastlink.fields.pairs import NO_PAIRS, Pairs, Sides
from fastlink.fields.partition import Profile
from fastlink.fields.records import Records
from fastlink.job.journal import Journal
from fastlink.job.settings import Job
from fastlink.model.beta.method import BETA
from fastlink.model.fieldwise.method import FIELDWISE
from fastlink.model.method import Method
from fastlink.run.tables import Fate
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array

SomePairs = TypeVar("SomePairs", bound=Pairs)


def method_of(job: Job) -> Method:
    return {"fieldwise": FIELDWISE, "beta": BETA}[job.method.name]


@dataclass(frozen=True)
class Setting:
    """What every task may know of the whole job."""

    profile: Profile
    starts: Sides  # the first record's number in each home, and the count of all
    forbidden: Pairs = NO_PAIRS  # see Partition
    required: Pairs = NO_PAIRS

    @property
    def homes(self) -> int:
        return len(self.starts[0]) - 1

    def by_home(self, pairs: SomePairs, side: int) -> list[SomePairs]:
        """Pairs of records' numbers, dealt to the homes of their records of this side."""
        return deal_pairs(pairs, np.searchsorted(self.starts[side], pairs.of(side), "right") - 1, self.homes)


def deal_pairs(pairs: SomePairs, destinations: Array, count: int) -> list[SomePairs]:
    """The pairs of each of `count` destinations, in their order."""
    if count == 1:
        return [pairs]
    order, starts = group_by(destinations, count)
    pairs = pairs[order]
    return [pairs[start:stop] for start, stop in pairwise(starts)]


@dataclass(frozen=True)
class Dataset:
    """The calling process's handle on the records."""

    setting: Setting
    stored_setting: Stored[Setting]
    homes: Sequence[Stored[Records]]
    scheduler: Scheduler
    journal: Journal

    @classmethod
    def of(
        cls, setting: Setting, homes: Sequence[Stored[Records]], scheduler: Scheduler, journal: Journal
    ) -> "Dataset":
        return cls(setting, scheduler.keep("setting", setting), homes, scheduler, journal)

    def changed(self, **changes: Any) -> "Dataset":
        """The same records, with these changes to the setting."""
        return Dataset.of(replace(self.setting, **changes), self.homes, self.scheduler, self.journal)

    @property
    def profile(self) -> Profile:
        return self.setting.profile

    @property
    def job(self) -> Job:
        return self.profile.job


@dataclass(frozen=True)
class News:
    """What a task has learned of some records."""

    numbers: Sides  # rising
    values: dict[str, Sides]  # for each of them: "fates", and whatever else the task has to tell

    def by_home(self, setting: Setting) -> Iterator["News"]:
        """For each home, the news of its records, with their places there as their numbers."""
        bounds = [np.searchsorted(self.numbers[side], setting.starts[side]) for side in (0, 1)]
        for home in range(setting.homes):
            a, b = (slice(*bounds[side][home : home + 2]) for side in (0, 1))
            firsts = [np.uint32(setting.starts[side][home]) for side in (0, 1)]
            yield News(
                (self.numbers[0][a] - firsts[0], self.numbers[1][b] - firsts[1]),
                {name: (of_a[a], of_b[b]) for name, (of_a, of_b) in self.values.items()},
            )


def with_news(known: Sides, news: Sequence[News], name: str, choose: Any = np.maximum) -> Sides:
    """A home's values, each as `choose` picks from what was known and what the news has under this name."""
    a, b = known[0].copy(), known[1].copy()
    for item in news:
        if name in item.values:
            for values, places, new in zip((a, b), item.numbers, item.values[name], strict=True):
                values[places] = choose(values[places], new)
    return a, b


def raise_fates(dataset: Dataset, fates: Sequence[Stored[Sides]] | None, news: Sequence[Any]) -> Stage[Sides]:
    """Each home's fates, after its list of `news`. They start at the lowest."""
    homes = range(len(dataset.homes))
    known: Sequence[Any] = [None for _ in homes] if fates is None else fates
    return dataset.scheduler.map("fates", _raised, homes, known, news, setting=dataset.stored_setting)


def _raised(home: int, fates: Sides | None, news: list[News], setting: Setting) -> Sides:
    a, b = (np.zeros(starts[home + 1] - starts[home], np.uint8) for starts in setting.starts)
    return with_news(fates or (a, b), news, "fates")


def count_fates(dataset: Dataset, fates: Sequence[Stored[Sides]]) -> Array:
    """[side, fate]: the records of the whole job."""
    return total(dataset.scheduler, dataset.scheduler.map("count-fates", _fate_counts, fates))


def _fate_counts(fates: Sides) -> Array:
    return np.array([np.bincount(of_side, minlength=len(Fate)) for of_side in fates])


def total(scheduler: Scheduler, arrays: Stage[Array] | list[Stage[Array]]) -> Array:
    """The sum of the arrays of one stage or of several. A task adds them up."""
    stages = arrays if isinstance(arrays, list) else [arrays]
    return scheduler.get(scheduler.call("total", _total, stages=stages))


def gathered(scheduler: Scheduler, counts: Stage[int]) -> list[int]:
    """A stage's small results, which one task puts together and which outlast that stage."""
    return scheduler.get(scheduler.map("gather", list, [counts])[0])


def _total(stages: list[list[Array]]) -> Array:
    return np.sum([array for arrays in stages for array in arrays], axis=0)


def still_free(job: Job, fates: Sides) -> Sides:
    """Which records are still to be linked."""
    used_up = () if method_of(job).learns_from_verdicts else job.relation.exclusive
    a, b = (
        of_side < Fate.excluded if side in used_up else of_side != Fate.excluded
        for side, of_side in enumerate(fates)
    )
    return a, b
