"""Job files: the options of a verb, in TOML."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastlink.errors import OptionError

JOB_FORMAT = 1
_PATHS = ("a", "b", "out", "model")


def with_job_file(config: str | os.PathLike[str] | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, from the job file unless the call gives them too."""
    options = {} if config is None else read_job_file(Path(config))
    return options | {name: value for name, value in given.items() if value is not None}


def read_job_file(path: Path) -> dict[str, Any]:
    try:
        options = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OptionError(f"cannot read the job file {path}: {error.strerror}. Check --config.") from error
    except ValueError as error:
        raise OptionError(f"the job file {path} is not valid TOML in UTF-8: {error}.") from error
    options = {name.replace("-", "_"): value for name, value in options.items()}
    if options.pop("format_version", JOB_FORMAT) != JOB_FORMAT:
        raise OptionError(f"the job file {path} was written by a later fastlink. Upgrade to read it.")
    for name in _PATHS:
        if isinstance(options.get(name), str):
            options[name] = path.parent / options[name]
    return options


def job_file_text(options: Mapping[str, Any]) -> str:
    import tomli_w

    return tomli_w.dumps({"format_version": JOB_FORMAT, **options})
