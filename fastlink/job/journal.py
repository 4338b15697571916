"""What a run tells its user on the way, and keeps for run.json: warnings, notes, timings and progress."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

_SECONDS_BETWEEN_LINES = 30
_LOG = logging.getLogger("fastlink")
_LOG.addHandler(logging.NullHandler())  # or Python would print the warnings of a program that logs nothing


class Caution(NamedTuple):
    """A warning; or, if it needs no cure, a note. Programs go by its code, and never by its words."""

    code: str
    finding: str  # with its counts
    cure: str = ""

    @property
    def message(self) -> str:
        return f"{self.finding} {self.cure}".rstrip()


def warnings_and_notes(cautions: Iterable[Caution]) -> dict[str, list[str]]:
    """As a verb's result has them."""
    said: dict[str, list[str]] = {"warnings": [], "notes": []}
    for caution in cautions:
        said["warnings" if caution.cure else "notes"].append(caution.message)
    return said


class Journal:
    """Nothing written here may hold a record's value: logs and warnings get passed around.

    One that is not `heard` only keeps what it is told, for another to repeat.
    """

    def __init__(self, progress: bool = False, heard: bool = True) -> None:
        self.progress, self._heard = progress, heard
        self.said: list[str | Caution] = []
        self.seconds: dict[str, float] = {}

    @property
    def cautions(self) -> list[Caution]:
        return [entry for entry in self.said if isinstance(entry, Caution)]

    def say(self, message: str) -> None:
        self.said.append(message)
        if self._heard:
            _LOG.info(message)
        if self.progress:
            print(message, file=sys.stderr)

    def warn(self, code: str, finding: str, cure: str) -> None:
        """Of something on which the user must act."""
        self._record(Caution(code, finding, cure))

    def note(self, code: str, finding: str) -> None:
        """Of something that the run has handled."""
        self._record(Caution(code, finding))

    def repeat(self, said: Iterable[str | Caution]) -> None:
        for entry in said:
            if isinstance(entry, Caution):
                self._record(entry)
            else:
                self.say(entry)

    def _record(self, caution: Caution) -> None:
        if caution in self.said:
            return
        self.said.append(caution)
        level, label = (logging.WARNING, "warning") if caution.cure else (logging.INFO, "note")
        if self._heard:
            _LOG.log(level, caution.message, extra={"code": caution.code})
        if self.progress:
            print(f"{label}: {caution.message}", file=sys.stderr)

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
