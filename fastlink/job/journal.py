"""What a run tells its user on the way, and keeps for run.json: warnings, timings and progress."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

_WARNING = "warning: "
_SECONDS_BETWEEN_LINES = 30


class Journal:
    """Nothing written here may hold a record's value: logs and warnings get passed around."""

    def __init__(self, progress: bool = False) -> None:
        self.progress = progress
        self.said: list[str] = []
        self.warnings: list[str] = []
        self.seconds: dict[str, float] = {}

    def say(self, message: str) -> None:
        self.said.append(message)
        if self.progress:
            print(message, file=sys.stderr)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.say(_WARNING + message)

    def repeat(self, said: Iterable[str]) -> None:
        """Say what a task wrote in a journal of its own."""
        for message in said:
            (self.warn if message.startswith(_WARNING) else self.say)(message.removeprefix(_WARNING))

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 4)

    @contextmanager
    def counting(
        self, activity: str, sizes: Sequence[int], unit: str = "pairs"
    ) -> Iterator[Callable[[int], object]]:
        """Progress over tasks of these sizes; call what it yields with each finished task's number."""
        if not self.progress:
            yield lambda _: None
            return
        if not sys.stderr.isatty():
            yield _plain_lines(activity, sizes, unit)
            return
        from tqdm import tqdm

        with tqdm(desc=activity, total=sum(sizes), unit=f" {unit}", unit_scale=True, file=sys.stderr) as bar:
            yield lambda number: bar.update(sizes[number])


def _plain_lines(activity: str, sizes: Sequence[int], unit: str) -> Callable[[int], None]:
    """For a log file, which would keep every state of a bar."""
    total, done, last = sum(sizes), 0, time.monotonic()
    print(f"{activity}: {total:,} {unit}", file=sys.stderr)

    def finished(number: int) -> None:
        nonlocal done, last
        done += sizes[number]
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{activity}: {done:,} of {total:,} {unit}", file=sys.stderr)

    return finished
