"""The work folder: private to the user, held by one run at a time, and removed when that run succeeds."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastlink.errors import ClusterError, FastlinkError, OutputError
from fastlink.run.locks import elsewhere, locked


@contextmanager
def work_folder(out: Path | None, parent: Path | None) -> Iterator[Path]:
    """It is named after the run folder, so that the same command finds it again after a fault."""
    try:
        folder = _place(out, parent)
        with locked(folder, 0, f"another run is writing to {out}. Wait for it, or choose another --out."):
            resumable, tasks = False, folder / "tasks"
            tasks.mkdir(exist_ok=True)
            inherited = _holds_work(tasks)
            try:
                yield tasks
            except BaseException as error:
                # A wrong call leaves nothing behind, but a slip in typing must not cost a night's work.
                fault = not isinstance(error, FastlinkError) or isinstance(error, ClusterError)
                fault |= isinstance(error, OutputError) and isinstance(error.__cause__, OSError)
                resumable = out is not None and (fault or inherited) and _holds_work(tasks)
                raise
            finally:
                if not resumable:
                    shutil.rmtree(tasks, ignore_errors=True)
    except OSError as error:
        raise OutputError(
            f"cannot use the work folder: {error}. {elsewhere(error)} another --work-dir, and run the same "
            "command again."
        ) from error


def _holds_work(tasks: Path) -> bool:
    return any(path.suffix != ".partial" for path in tasks.iterdir())


def remove_abandoned(out: Path) -> None:
    """An earlier attempt may have left records beside the run folder, though this one worked elsewhere."""
    if _place(out, None).exists():
        with suppress(OutputError), work_folder(out, None):
            pass


def _place(out: Path | None, parent: Path | None) -> Path:
    if out is None:
        if parent:
            parent.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix="fastlink-", dir=parent)).resolve()
    out = out.resolve()
    if parent is None:
        return out.parent / f".{out.name}.work"
    return parent.resolve() / f"fastlink-{out.name}-{hashlib.sha256(os.fsencode(out)).hexdigest()[:12]}"
