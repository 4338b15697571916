"""A run folder appears whole or not at all, and nothing that fastlink did not write is ever deleted."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastlink.errors import InputError, OutputError
from fastlink.tasks.folder import elsewhere, locked

RUN_FORMAT = 2
_WAIT_SECONDS = 600


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / "run.json").read_bytes())
        version, _ = manifest["format_version"], manifest["tables"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} is not a run folder: it has no readable run.json. Check the path."
        ) from error
    if version not in range(1, RUN_FORMAT + 1):
        raise InputError(f"{folder} was written by a later fastlink (format {version}). Upgrade to read it.")
    return manifest


def fingerprint_in(folder: Path) -> str | None:
    """Of the run that is there, if any."""
    try:
        return read_manifest(folder).get("fingerprint")
    except InputError:
        return None


def check_free(folder: Path, fingerprint: str, overwrite: bool) -> set[str]:
    """Refuse a place that this run may not take. Returns the files there that it will replace."""
    try:
        if not folder.exists() or not any(folder.iterdir()):
            return set()
        manifest = read_manifest(folder)
    except (OSError, InputError) as error:
        raise OutputError(
            f"{folder} exists and is not a run folder. Give --out a new or empty one."
        ) from error
    if not overwrite and manifest.get("fingerprint") != fingerprint:
        raise OutputError(f"{folder} holds a different run. Choose another --out, or add --overwrite.")
    return _files_of_run(manifest)


def _files_of_run(manifest: dict[str, Any]) -> set[str]:
    tables = (Path(table["file"]).name for table in manifest["tables"].values())
    return {"run.json", "model.json", "job.toml", *tables}


@contextmanager
def scratch_beside(folder: Path) -> Iterator[Path]:
    """A private folder on the same disk, so that what is written there can be renamed into place.

    One run holds it at a time, and first puts right whatever a killed one left there.
    """
    scratch = folder.parent / f".{folder.name}.new"
    try:
        with locked(
            scratch, _WAIT_SECONDS, f"another run is writing {folder}. Wait, or choose another --out."
        ):
            try:
                _tidy(scratch, folder)
                yield scratch
            finally:
                _tidy(scratch, folder)
    except OSError as error:
        cause = error.strerror or error
        raise OutputError(f"cannot write {folder}: {cause}. {elsewhere(error)} another --out.") from error


def _tidy(scratch: Path, folder: Path) -> None:
    """Finish or undo a replacement, wherever it stopped."""
    shutil.rmtree(scratch / "new", ignore_errors=True)
    old = scratch / "old"
    if old.exists() and not folder.exists():
        old.rename(folder)
    elif old.exists():
        own = _files_of_run(read_manifest(old)) if (old / "run.json").exists() else set()
        for path in old.iterdir():
            if path.name not in own:
                path.rename(folder / path.name)
        for name in sorted(own, key=lambda name: name == "run.json"):
            (old / name).unlink(missing_ok=True)
        old.rmdir()


def check_writable(folder: Path, fingerprint: str, overwrite: bool) -> None:
    """Fail before the work, rather than after it."""
    if os.path.ismount(folder.resolve()):
        raise OutputError(
            f"{folder} is a mount point, which cannot be replaced. Give --out a folder inside it."
        )
    check_free(folder, fingerprint, overwrite)
    with scratch_beside(folder.resolve()):
        pass


@contextmanager
def publishing(folder: Path, fingerprint: str, overwrite: bool) -> Iterator[Path]:
    """Yields an empty folder to fill, which then takes the place of `folder`."""
    target = folder.resolve()
    with scratch_beside(target) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        yield new
        replaced = check_free(folder, fingerprint, overwrite)
        if not target.exists():
            new.rename(target)
            return
        foreign = [path.name for path in target.iterdir() if path.name not in replaced]
        if clashes := [name for name in foreign if (new / name).exists()]:
            raise OutputError(f"{folder / clashes[0]} was not written by fastlink. Move it, or change --out.")
        shutil.copymode(target, new)  # a folder that its owner made private stays so
        target.rename(old)
        new.rename(target)
