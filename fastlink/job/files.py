"""Job files, which hold a verb's options in TOML. Their paths are relative to the file."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.settings import UTF_8

JOB_FORMAT = 2
_PATHS = ("a", "b", "out", "model", "work_dir", "layout", "register")
_SEVERAL = ("a", "b", "layout")
LISTS = ("decisions", "exclude_a", "exclude_b")  # each takes one input or several
_SWITCHES = ("overwrite", "quiet", "progress", "rebuild")


def with_job_file(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, from the job file `config` unless the call gives them too."""
    options = {} if given.get("config") is None else read_job_file(Path(given["config"]))
    return options | {name: value for name, value in given.items() if value is not None and name != "config"}


def read_job_file(path: Path) -> dict[str, Any]:
    try:
        options = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OptionError(f"cannot read the job file {path}: {error.strerror}. Check --config.") from error
    except ValueError as error:
        raise OptionError(f"the job file {path} is not valid TOML in UTF-8: {error}.") from error
    for name in options:
        if "-" in name and name.replace("-", "_") in options:
            raise OptionError(f"the job file {path} gives {name} twice. Give it once.")
    options = {name.replace("-", "_"): value for name, value in options.items()}
    version = options.pop("format_version", JOB_FORMAT)
    if version not in range(1, JOB_FORMAT + 1):
        raise OptionError(f"the job file {path} was written by a later fastlink. Upgrade to read it.")
    if version == 1 and options.get("encoding") == UTF_8:  # which it wrote where none was stated
        del options["encoding"]
    if isinstance(layout := options.get("layout"), str) and not (path.parent / layout).exists():
        options["layout"] = layout.split("=")  # of_a=of_b, each of which is a path
    for name in _PATHS:
        if name in _SEVERAL and isinstance(options.get(name), list):
            options[name] = [str(path.parent / str(layout)) if layout else "" for layout in options[name]]
        elif name in options:
            if not isinstance(options[name], str):
                raise OptionError(f"the option {name} in {path} must be a path, in quotes.")
            options[name] = path.parent / options[name]
    if "files" in options:
        if not isinstance(options["files"], dict):
            raise OptionError(f'the option files in {path} must be a table, such as {{ census = "a.csv" }}.')
        options["files"] = {
            name: [
                str(path.parent / str(file)) for file in (listed if isinstance(listed, list) else [listed])
            ]
            for name, listed in options["files"].items()
        }
    for name in {*LISTS, "withdraw"} & set(options):
        listed = options[name] if isinstance(options[name], list) else [options[name]]
        options[name] = [str(path.parent / str(file)) for file in listed]
    for name in _SWITCHES:
        # Any text would count as true, "false" included.
        if not isinstance(options.get(name, False), bool):
            raise OptionError(f"the option {name} in {path} must be true or false, without quotes.")
    return options


def job_file_text(options: Mapping[str, Any]) -> str:
    import tomli_w

    return tomli_w.dumps({"format_version": JOB_FORMAT, **options})


def recorded_path(given: Any) -> str:
    """An input's path for job.toml. A table has none, and its stand-in makes a replay fail, not differ."""
    return str(Path(given).resolve()) if isinstance(given, str | os.PathLike) else "(a table; pass it again)"


def named_source(text: str) -> tuple[str, str] | None:
    """The name and the path of NAME=FILE; None if the text is just a path."""
    name, _, path = text.partition("=")
    return (name.strip(), path) if path and not Path(text).exists() and os.sep not in name else None
