"""The settings that say how a register is built, and what they come to for each two of its sources.

A column is written as its names in the sources, `nin=tin`. Each source uses the first of these that it has.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.checks import Options, split_names
from fastlink.job.journal import Journal
from fastlink.read.stream import caseless

_LISTS = ("on", "never")  # of fields, each with an optional suffix
_REPEATED = ("block", "always")  # of such lists
_RULES = ("always", "never")
_PLAIN = ("max_pairs", "false_link_cost", "missed_link_cost", "short_forms")
SETTINGS = (*_LISTS, *_REPEATED, "household", "field", *_PLAIN)
_FIELD_KEYS = ("name", "columns", "kind", "missing", "date_format", "lasting", "also")
_NO_PASS = "none"

Headers = Mapping[str, Sequence[str]]  # by source


def settings_of(given: Options, earlier: Mapping[str, Any] | None, journal: Journal) -> dict[str, Any]:
    """Those of the call; or of the `earlier` register's job, which only a rebuild may change.

    An update may add to the `distinct` sources, since it may add a source.
    """
    stated = {name: value for name in SETTINGS if (value := _normal(given, name)) not in (None, [])}
    distinct = sorted(given.names("distinct") or ())
    if earlier is None:
        if given.get("rebuild"):
            raise OptionError("--rebuild changes the settings of a --register, and none is given.")
        return stated | {"distinct": distinct}
    frozen = {name: earlier[name] for name in SETTINGS if name in earlier}
    if given.get("rebuild") and stated:
        settings = stated | {"distinct": distinct}
        _tell_changes(frozen | {"distinct": list(earlier["distinct"])}, settings, journal)
        return settings
    if changed := [name for name in stated if stated[name] != frozen.get(name)]:
        raise OptionError(
            f"the register was built with another {', '.join(changed)}. Leave that out, or give all the new "
            "settings with --rebuild, which compares every record again and lists the ids that change."
        )
    journal.say(f"using the register's own fields and settings: {', '.join(frozen) or 'none was stated'}")
    return frozen | {"distinct": sorted({*earlier["distinct"], *distinct})}


def _tell_changes(old: Mapping[str, Any], new: Mapping[str, Any], journal: Journal) -> None:
    changed = [name for name in {**old, **new} if new.get(name) != old.get(name)]
    journal.say(f"rebuilding the register; the settings that change: {', '.join(changed) or 'none'}")
    if dropped := [name for name in old if old[name] and not new.get(name)]:
        journal.warn(
            "settings_dropped",
            f"the rebuilt register no longer has its settings for {', '.join(dropped)}.",
            "If it should keep them, rebuild the earlier register again, and give those too.",
        )


def _normal(given: Options, name: str) -> Any:
    """The option as job.toml gives it back."""
    if name in _LISTS:
        return given.names(name)
    if name in _REPEATED:
        return [split_names(names, name) for names in given.sequence(name) or ()]
    if name == "field":
        tables = [Options(table, _FIELD_KEYS, "[[field]] ") for table in given.sequence(name) or ()]
        return list(map(_normal_field, tables))
    if name == "short_forms":
        return [list(pair) if isinstance(pair, tuple) else pair for pair in given.sequence(name) or ()]
    return given.text(name) if name == "household" else given.get(name)


def _normal_field(table: Options) -> dict[str, Any]:
    if not table.text("name"):
        raise OptionError('a [[field]] table needs a name, as in name = "surname".')
    table.checked("columns", {}, lambda value: isinstance(value, Mapping), 'like { tax = "birth_date" }')
    values = {key: table.get(key) for key in _FIELD_KEYS if table.get(key) is not None}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def rule_names(settings: Mapping[str, Any]) -> list[str]:
    """A rule's number is its place here."""
    always = (f"always {','.join(fields)}" for fields in settings.get("always", ()))
    return [*always, *(f"never {field}" for field in settings.get("never", ()))]


@dataclass(frozen=True)
class Between:
    """The settings as options of `link` for two sources, or of `dedupe` for one."""

    settings: Mapping[str, Any]
    headers: Headers  # of those sources

    def options(self) -> dict[str, Any]:
        """Whatever names a column that one of them lacks is left out."""
        settings = self.settings
        options = {name: settings[name] for name in _PLAIN if name in settings} | self.rules()
        options["field"] = list(filter(None, map(self._table, settings.get("field", ()))))
        options["block"] = list(filter(None, map(self._all, settings.get("block", ())))) or None
        options["household"] = self._field(settings["household"]) if "household" in settings else None
        if "on" in settings:
            ruled = [*(field for rule in options["always"] for field in rule), *options["never"]]
            compared = list(filter(None, map(self._field, settings["on"])))
            options["on"] = compared or list(dict.fromkeys(field.partition(":")[0] for field in ruled))
        return options

    def rules(self) -> dict[str, Any]:
        always, never = self._rules()
        return {"always": list(filter(None, always)), "never": list(filter(None, never))}

    def rule_numbers(self) -> list[int]:
        """For each of those rules, its number among the register's."""
        always, never = self._rules()
        return [number for number, rule in enumerate((*always, *never)) if rule]

    def _rules(self) -> tuple[list[list[str] | None], list[str | None]]:
        always, never = (self.settings.get(name, ()) for name in ("always", "never"))
        return list(map(self._all, always)), list(map(self._field, never))

    def _all(self, names: Sequence[str]) -> list[str] | None:
        if [name.lower() for name in names] == [_NO_PASS]:
            return [_NO_PASS]
        fields = list(filter(None, map(self._field, names)))
        return fields if len(fields) == len(names) else None

    def _field(self, text: str) -> str | None:
        name, suffix = _parted(text, self.settings)
        columns = [_column(name, self.settings, source, headers) for source, headers in self.headers.items()]
        if not all(columns):
            return None
        is_declared = any(table["name"] == name for table in self.settings.get("field", ()))
        return (name if is_declared else "=".join(dict.fromkeys(map(str, columns)))) + suffix

    def _table(self, table: Mapping[str, Any]) -> dict[str, Any] | None:
        name, of_link = table["name"], {key: table[key] for key in table if key not in ("columns", "also")}
        for side, (source, headers) in zip("ab", self.headers.items(), strict=False):
            of_link[side] = _column(name, self.settings, source, headers)
            of_link[f"also_{side}"] = _first_held(table.get("also", "").split("="), headers)
            if not of_link[side]:
                return None
        return of_link


def _parted(text: str, settings: Mapping[str, Any]) -> tuple[str, str]:
    """A field's name, and its suffix with the colon."""
    if ":" not in text or any(table["name"] == text for table in settings.get("field", ())):
        return text, ""
    name, colon, suffix = text.rpartition(":")
    return name.strip(), colon + suffix


def _column(name: str, settings: Mapping[str, Any], source: str, headers: Sequence[str]) -> str | None:
    stated = [table.get("columns", {}) for table in settings.get("field", ()) if table["name"] == name]
    return _first_held([stated[0][source]] if stated and source in stated[0] else name.split("="), headers)


def _names(name: str, settings: Mapping[str, Any]) -> list[str]:
    """All the columns that a field may stand for, in any source."""
    stated = [table.get("columns", {}) for table in settings.get("field", ()) if table["name"] == name]
    spellings = [*name.split("="), *(stated[0].values() if stated else ())]
    return [column.strip() for spelling in spellings for column in spelling.split("+")]


def _first_held(columns: Sequence[str], headers: Sequence[str]) -> str | None:
    held = set(map(caseless, headers))
    is_held = (
        caseless(column) in held or set(map(caseless, column.split("+"))) <= held for column in columns
    )
    return next((column.strip() for column, found in zip(columns, is_held, strict=True) if found), None)


def check_columns(settings: Mapping[str, Any], headers: Headers, journal: Journal) -> None:
    """Refuse a field that the register will not hold, and say which sources a rule cannot cover."""
    for table in settings.get("field", ()):
        for source, column in table.get("columns", {}).items():
            if source in headers and not _first_held([column], headers[source]):
                raise OptionError(
                    f"the field {table['name']} names {column!r}, which {source} does not have."
                )
    ignored = set(map(caseless, settings["ignore"]))
    for option, name in _named_fields(settings):
        if option in _RULES and (lost := [one for one in _names(name, settings) if caseless(one) in ignored]):
            raise OptionError(
                f"--{option} {name} needs {lost[0]!r}, which --ignore keeps out of the register. Keep the "
                "column, or state the rules without it (for an earlier register, with --rebuild)."
            )
        lacking = [source for source in headers if not _column(name, settings, source, headers[source])]
        if len(lacking) == len(headers):
            raise OptionError(
                f"--{option} names {name!r}, which no source has. Check its spelling, and that --ignore "
                "does not leave it out."
            )
        if lacking and option in _RULES:
            journal.note(
                "rule_covers_some",
                f"--{option} {name} does not cover {', '.join(lacking)}, which lacks that column.",
            )


def _named_fields(settings: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for option in (*_LISTS, *_REPEATED, "household"):
        value = settings.get(option, [])
        lists = value if option in _REPEATED else [[value] if isinstance(value, str) else value]
        for text in (text for names in lists for text in names if text.lower() != _NO_PASS):
            yield option, _parted(text, settings)[0]


def uncovered_columns(between: Between, fields: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str]]:
    """A rule's field and a column, where a model's `fields` pair the two and the rule does not."""
    for option, name in _named_fields(between.settings):
        if option in _RULES:
            ours = [_column(name, between.settings, *source) for source in between.headers.items()]
            for field in fields if len(set(map(bool, ours))) > 1 else ():
                side = 0 if ours[0] else 1
                if caseless(field["ab"[side]]) == caseless(str(ours[side])):
                    yield name, field["ba"[side]]
