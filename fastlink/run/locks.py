"""A folder that is private to the user, and that one run holds at a time."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fastlink.errors import OutputError


@contextmanager
def locked(folder: Path, seconds: float, busy: str) -> Iterator[None]:
    """Make a private folder and hold it. The system releases the lock if the process is killed."""
    import locket

    lock_path = folder / "lock"
    while True:
        folder.parent.mkdir(parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        lock = locket.lock_file(str(lock_path), timeout=seconds)
        # The last holder removes the folder, so a lock that was waited for may be on a file that is gone.
        with suppress(FileNotFoundError):
            if not _is_private(folder):
                raise OutputError(
                    f"{folder} is not private to you, so records cannot be kept there. Remove it."
                )
            with lock_path.open("a") as file:
                try:
                    lock.acquire()
                except locket.LockError as error:
                    raise OutputError(busy) from error
                except FileNotFoundError:
                    continue
                except OSError as error:
                    _remove_lock(lock_path)
                    raise OutputError(
                        f"{folder.parent} is on a file system without locks ({error.strerror}), so two runs "
                        "could spoil each other's files. Mount it with flock, or write elsewhere and copy."
                    ) from None
                if os.fstat(file.fileno()).st_nlink:
                    break
                lock.release()
    try:
        yield
    finally:
        removed = _remove_lock(lock_path)
        lock.release()
        if not removed:  # Windows deletes no open file, and so not one that the next run holds either
            _remove_lock(lock_path)


def _remove_lock(path: Path) -> bool:
    """Whether it could be deleted. Its folder goes too, unless that holds anything else."""
    try:
        path.unlink()
    except OSError:
        return False
    with suppress(OSError):
        path.parent.rmdir()
    return True


def _is_private(folder: Path) -> bool:
    """Whether it is as private as a new one. A Windows share shows one owner and mode for all folders."""
    found = folder.lstat()
    if not hasattr(os, "getuid") or (found.st_uid == os.getuid() and not found.st_mode & 0o077):
        return True
    with tempfile.TemporaryDirectory(prefix=".fastlink-", dir=folder.parent) as trial:
        new = Path(trial).lstat()
    return (found.st_uid, found.st_mode) == (new.st_uid, new.st_mode)


def elsewhere(error: OSError) -> str:
    """How the cure for a failed write begins."""
    return (
        "Free some space, or choose" if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) else "Choose"
    )
