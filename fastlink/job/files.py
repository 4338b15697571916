"""The stored forms of a job: job files, which hold a verb's options in TOML, and saved models."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.settings import SavedModel

JOB_FORMAT = 1
_PATHS = ("a", "b", "out", "model", "work_dir", "layout", "register")
_SEVERAL = ("a", "b", "layout")
LISTS = ("decisions", "exclude_a", "exclude_b")  # each takes one input or several
_SWITCHES = ("overwrite", "quiet", "progress")
MODEL_FORMAT = 1
_LEVELS = 15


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
    options = {name.replace("-", "_"): value for name, value in options.items()}
    if options.pop("format_version", JOB_FORMAT) != JOB_FORMAT:
        raise OptionError(f"the job file {path} was written by a later fastlink. Upgrade to read it.")
    if isinstance(layout := options.get("layout"), str) and not (path.parent / layout).exists():
        options["layout"] = layout.split("=")  # of_a=of_b, each of which is a path
    for name in _PATHS:
        if name in _SEVERAL and isinstance(options.get(name), list):
            options[name] = [str(path.parent / str(own)) if own else "" for own in options[name]]
        elif name in options:
            if not isinstance(options[name], str):
                raise OptionError(f"the option {name} in {path} must be a path, in quotes.")
            options[name] = path.parent / options[name]
    if "files" in options:
        if not isinstance(options["files"], dict):
            raise OptionError(f'the option files in {path} must be a table, such as {{ census = "a.csv" }}.')
        options["files"] = {
            name: [str(path.parent / str(file)) for file in (own if isinstance(own, list) else [own])]
            for name, own in options["files"].items()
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


def _is_class(saved: dict[str, Any], fields: list[dict[str, Any]]) -> bool:
    for name in (field["name"] for field in fields):
        shares = [saved[key][name] for key in ("shared", "shared_if_parent_differs", "missing")]
        levels = saved["levels"][name]
        if len(levels) != _LEVELS + 1 or not all(0 <= share <= 1 for share in (*shares, *levels)):
            return False
    return bool(saved["share"] > 0)


def read_model(given: Any) -> SavedModel:
    """`given` is a model.json or the run folder that holds one, or else a Run or its model."""
    from fastlink.kinds import KINDS  # which loads the kernels, and the command's help needs none

    path = None
    if isinstance(given, str | os.PathLike):
        path = Path(given) / "model.json" if Path(given).is_dir() else Path(given)
    label = path or f"this {type(given).__name__}"
    try:
        content = json.loads(path.read_bytes() if path else json.dumps(getattr(given, "model", given)))
        if content["format_version"] != MODEL_FORMAT:
            raise OptionError(f"{label} holds a model written by a later fastlink. Upgrade to read it.")
        if content.get("method") != "fieldwise" or not content.get("fields"):
            raise OptionError(f"{label} holds no fitted fieldwise model, the only kind that can be reused.")
        sound = all(
            all(isinstance(field[name], str) for name in ("name", "a", "b"))
            and field["kind"] in KINDS
            and isinstance(field["own_distance"], bool)
            and all(level["level"] in range(_LEVELS) and 0 < level["match"] <= 1 for level in field["levels"])
            for field in content["fields"]
        ) and all(_is_class(own, content["fields"]) for own in content.get("match_classes", ()))
    except OSError as error:
        raise OptionError(f"cannot read the model {path}: {error.strerror}. Check --model.") from error
    except (ValueError, KeyError, TypeError):
        sound = False
    if not sound:
        raise OptionError(f"{label} is not a model that fastlink wrote. Give --model a run's model.json.")
    return SavedModel(path and path.resolve(), content)
