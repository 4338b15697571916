"""A folder or a file appears whole or not at all, and nothing that fastlink did not write is ever deleted."""

import errno
import json
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from fastlink.errors import InputError, OutputError
from fastlink.run.locks import elsewhere, locked

RUN_FORMAT = 2
JOB_FILES = ("job.toml", ".job.toml")  # the second stays as the run wrote it
_WAIT_SECONDS = 600


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / "run.json").read_bytes())
        version, _ = manifest["format_version"], manifest["tables"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} is not a run folder: it has no readable run.json. Check the path, or restore it."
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
    return {"run.json", "model.json", *JOB_FILES, *tables}


def register_in(folder: Path | None) -> dict[str, Any] | None:
    """The run.json of the register that is there, if one is."""
    with suppress(InputError):
        if folder and "ids_issued" in (manifest := read_manifest(folder)):
            return manifest
    return None


def check_ids_stay(folder: Path, summary: Mapping[str, Any]) -> None:
    """Refuse to replace a register by one that did not know of its ids, and so gave them to other people."""
    replaced = register_in(folder)
    if replaced and "ids_issued" in summary:
        same = all(replaced[name] == summary[name] for name in ("fingerprint", "ids_issued"))
        if not same and replaced["fingerprint"] not in summary.get("follows", ()):
            raise OutputError(
                f"{folder} holds a register whose ids this one would give to other people. Save it "
                "elsewhere, or give that folder to `resolve` as out, with overwrite."
            )


def make_private(path: Path) -> None:
    """Take away the rights of all users. Its group keeps what the umask gave."""
    with suppress(OSError):  # a Windows share has its own rights, and refuses these
        path.chmod(path.stat().st_mode & ~stat.S_IRWXO)


def _keep_mode(old: Path, new: Path) -> None:
    """What its owner made private stays so."""
    with suppress(OSError):  # likewise
        shutil.copymode(old, new)


def flush(path: Path) -> None:
    """Wait until the disk has this file, or this folder's list of names."""
    is_folder = path.is_dir()
    try:
        descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        # Windows and some shares cannot do it for a folder.
        if not is_folder or error.errno not in (errno.EACCES, errno.EINVAL, errno.ENOTSUP):
            raise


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
        of_run = _files_of_run(read_manifest(old)) if (old / "run.json").exists() else set()
        for path in old.iterdir():
            if path.name not in of_run:
                path.rename(folder / path.name)
        for name in sorted(of_run, key=lambda name: name == "run.json"):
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
        for path in (*new.iterdir(), new):
            flush(path)
        replaced = check_free(folder, fingerprint, overwrite)
        if target.exists():
            foreign = [path.name for path in target.iterdir() if path.name not in replaced]
            if clashes := [name for name in foreign if (new / name).exists()]:
                raise OutputError(
                    f"{folder / clashes[0]} was not written by fastlink. Move it, or change --out."
                )
            _keep_mode(target, new)
            target.rename(old)
        new.rename(target)
        flush(target.parent)


def check_file_is_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise OutputError(f"{path} exists and is not a file. Choose another --out.")
    if path.exists() and not overwrite:
        raise OutputError(f"{path} exists. Choose another --out, or add --overwrite.")


@contextmanager
def publishing_file(path: Path, overwrite: bool, holds_values: bool) -> Iterator[Path]:
    """Yields the name of a file to write, which then takes the place of `path`."""
    target = path.resolve()
    with scratch_beside(target) as scratch:
        (scratch / "new").mkdir()
        yield (new := scratch / "new" / f"file{path.suffix.lower()}")
        flush(new)
        check_file_is_free(path, overwrite)
        if target.exists():
            _keep_mode(target, new)
        if holds_values:
            make_private(new)
        new.replace(target)
        flush(target.parent)


def write_document(path: Path, content: bytes, *, overwrite: bool, holds_values: bool) -> None:
    with publishing_file(path, overwrite, holds_values) as file:
        file.write_bytes(content)
