"""What a run tells its user on the way, and keeps for run.json: warnings, timings and progress."""

import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy


class Journal:
    """Nothing written here may hold a record's value: logs and warnings get passed around."""

    def __init__(self, progress: bool = False, token: str | None = None) -> None:
        self.progress = progress
        self.token = token or uuid.uuid4().hex  # tells this call's journals from those of a resumed one
        self.said: list[str] = []
        self.warnings: list[str] = []
        self.seconds: dict[str, float] = {}
        self.prefix: str | None = None

    def say(self, message: str) -> None:
        self.said.append(message)
        if self.progress:
            print(message, file=sys.stderr)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.say(f"warning: {message}")

    def aside(self, prefix: str | None = None) -> "Journal":
        """The same journal, for a part that is timed as a whole. With a prefix, it hears only warnings."""
        view = copy(self)
        view.seconds, view.prefix = {}, prefix
        return view

    def absorb(self, other: "Journal") -> None:
        """Take over a task's journal, and say what it could not."""
        same_call = other.token == self.token
        if self.prefix is not None:
            for warning in other.warnings:
                self.warn(self.prefix + warning)
            return
        for message in () if other.progress and same_call else other.said:
            self.say(message)
        self.warnings += [warning for warning in other.warnings if warning not in self.warnings]
        for name, seconds in other.seconds.items() if same_call else ():
            self._add(name, seconds)

    def _add(self, name: str, seconds: float) -> None:
        self.seconds[name] = round(self.seconds.get(name, 0) + seconds, 4)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._add(name, time.perf_counter() - start)

    @contextmanager
    def counting(
        self, activity: str, sizes: Sequence[int], unit: str = "pairs"
    ) -> Iterator[Callable[[int], object]]:
        """A progress bar over tasks of these sizes; call what it yields with each finished task's number."""
        if not self.progress:
            yield lambda _: None
            return
        from tqdm import tqdm

        with tqdm(desc=activity, total=sum(sizes), unit=f" {unit}", unit_scale=True, file=sys.stderr) as bar:
            yield lambda number: bar.update(sizes[number])
