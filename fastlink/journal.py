"""What a run tells its user on the way, and keeps for run.json: warnings, timings and progress."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Journal:
    """Nothing written here may hold a record's value: logs and warnings get passed around."""

    def __init__(self, progress: bool = False) -> None:
        self.progress = progress
        self.warnings: list[str] = []
        self.seconds: dict[str, float] = {}

    def say(self, message: str) -> None:
        if self.progress:
            print(message, file=sys.stderr)

    def warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)
            self.say(f"warning: {message}")

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - start, 4)

    @contextmanager
    def pairs(self, activity: str, total: int) -> Iterator[Callable[[int], object]]:
        """A progress bar; call what it yields with each finished task's pairs."""
        if not self.progress:
            yield lambda _: None
            return
        from tqdm import tqdm

        with tqdm(desc=activity, total=total, unit=" pairs", unit_scale=True, file=sys.stderr) as bar:
            yield bar.update
