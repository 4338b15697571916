"""Checked access to options, whether they came as flags, as keywords or from a job file."""

import codecs
import difflib
import math
import re
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from fastlink.errors import OptionError


def suggestion(name: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def refuse_unused(reason: str, **options: object) -> None:
    """Refuse any of these options that is set, since it would do nothing. The `reason` says why."""
    for name, value in options.items():
        if value is not None:
            raise OptionError(f"--{name.replace('_', '-')} does not apply {reason}. Leave it out.")


_NAME = r"(?i)(?::\s*cut\([^)]*\)|[^,])+"  # the commas of :cut(5,18) part no names


class Options:
    """A table of options in which None means unset. Only `known` names are taken, if any are given.

    `where` says whose they are, for messages.
    """

    def __init__(self, values: Any, known: Collection[str] | None = None, where: str = "") -> None:
        known = values if known is None else known
        if not isinstance(values, Mapping):
            raise OptionError(f"{where.strip()} must be a table of options: {', '.join(known)}.")
        for name in values:
            if name not in known:
                hint = suggestion(str(name), known) or f" The options are: {', '.join(known)}."
                raise OptionError(f"there is no {where}option {name!r}.{hint}")
        self._values = {name: value for name, value in values.items() if value is not None}
        self._where = where

    def get(self, name: str, default: Any = None) -> Any:
        return self._values.get(name, default)

    def checked(self, name: str, default: Any, holds: Callable[[Any], bool], wanted: str) -> Any:
        if name in self._values and not holds(self._values[name]):
            raise OptionError(f"the {self._where}option {name} must be {wanted}, not {self._values[name]!r}.")
        return self._values.get(name, default)

    def text(self, name: str, default: str | None = None) -> Any:
        return self.checked(name, default, lambda value: isinstance(value, str), "text")

    def choice(self, name: str, choices: tuple[str, ...], default: str | None = None) -> Any:
        listed = f"one of {', '.join(choices)}"
        value = self.checked(name, default, lambda value: str(value).lower() in choices, listed)
        return value and value.lower()

    def whole(self, name: str, default: int | None, least: int) -> Any:
        def holds(value: Any) -> bool:
            return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least

        value = self.checked(name, default, holds, f"a whole number, {least} or more")
        return value if value is None else int(value)

    def number(self, name: str, default: float | None, within: Callable[[float], bool], wanted: str) -> Any:
        def holds(value: Any) -> bool:
            if isinstance(value, bool) or not isinstance(value, Real):
                return False
            return math.isfinite(value) and within(float(value))

        value = self.checked(name, default, holds, wanted)
        return value if value is None else float(value)

    def function(self, name: str) -> Any:
        return self.checked(name, None, callable, "a function, which only a call from Python can give")

    def sequence(self, name: str) -> list[Any] | None:
        """A list; one text or table alone counts as a list of one."""
        value = self.checked(
            name, None, lambda value: isinstance(value, str | Mapping | list | tuple), "a list"
        )
        if value is None:
            return None
        return [value] if isinstance(value, str | Mapping) else list(value)

    def several(self, name: str) -> list[Any]:
        """Inputs; a path or a table alone counts as a list of one."""
        value = self.get(name, [])
        return list(value) if isinstance(value, list | tuple) else [value]

    def names(self, name: str) -> list[str] | None:
        return None if self.get(name) is None else split_names(self.get(name), name)

    def encodings(self) -> tuple[str, str]:
        """Of A and of B; both are empty if none is stated."""
        if self.get("encoding") is None:
            return "", ""
        of_a, _, of_b = self.text("encoding").partition("=")
        try:
            names = codecs.lookup(of_a.strip()).name, codecs.lookup(of_b.strip() or of_a.strip()).name
            for name in names:
                "".encode(name)  # refuses the codecs that are not for text, such as zip
        except (LookupError, ValueError) as error:
            raise OptionError(
                f"{self.get('encoding')!r} is not a text encoding. "
                "Give --encoding a name such as windows-1252 or utf-16."
            ) from error
        return names

    def layouts(self) -> tuple[str, ...]:
        """None, one, or those of A and of B, of which one may be empty. The paths are absolute."""
        given = self.get("layout", [])
        if isinstance(given, str | PathLike):
            given = [given] if Path(given).exists() else str(given).split("=")
        paths = isinstance(given, list | tuple) and all(
            isinstance(path, str | PathLike | None) for path in given
        )
        if not paths or len(given) > 2:
            raise OptionError("the option layout must be a path, or two: of A and of B.")
        return tuple(str(Path(path).resolve()) if path else "" for path in given) * any(given)


def split_names(value: object, option: str) -> list[str]:
    """Names from one text with commas, as a flag gives them, or from a list."""
    names = list(filter(str.strip, re.findall(_NAME, value))) if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise OptionError(f"the option {option} must be a list of column names, not {value!r}.")
    return [name.strip() for name in names]
