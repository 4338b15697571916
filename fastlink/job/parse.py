"""From options to a Job, and back."""

import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.checks import Options, split_names
from fastlink.job.options import FORMATS, METHODS, SOLVERS
from fastlink.job.relations import BETWEEN_FILES, ONE_TO_ONE, WITHIN_ONE_FILE
from fastlink.job.saved_model import read_model
from fastlink.job.settings import (
    APPROACHES,
    Always,
    Codes,
    Evolution,
    Field,
    Job,
    Key,
    Never,
    Respelling,
    Rule,
    SavedModel,
)

_FIELD_OPTIONS = (
    *("name", "a", "b", "kind", "missing", "date_format", "distance"),
    *("codes_a", "codes_b", "age_on", "also_a", "also_b", "lasting"),
)
_TRANSFORM = re.compile(r"(prefix|suffix|band|first|last|longest)\(\s*([1-9]\d{0,8})\s*\)|(year|sorted)")

Declared = Mapping[str, Field]


def parse_job(options: Options, one_file: bool = False) -> Job:
    tables = [_declaration(table, one_file) for table in options.sequence("field") or []]
    declared = {field.name: field for field in tables}
    if len(declared) < len(tables):
        raise OptionError("two [[field]] tables have the same name. Merge them, or rename one.")
    on, passes, identifier = options.names("on"), options.sequence("block"), options.text("id")
    if on == []:
        raise OptionError("--on names no field. Name some, or leave it out to compare every shared column.")
    method = APPROACHES[options.choice("method", METHODS, METHODS[0])]
    evolution = _evolution(options.get("evolution", {}))
    solver = options.choice("solver", SOLVERS, "evolution" if evolution.loss else method.solver)
    if evolution.loss and solver == "exact":
        raise OptionError("the exact solver cannot take a loss function. Use solver='evolution'.")
    between = BETWEEN_FILES[options.choice("relation", tuple(BETWEEN_FILES), ONE_TO_ONE.name)]
    relation = WITHIN_ONE_FILE if one_file else between
    if relation != ONE_TO_ONE and (not method.grades_fields or solver != "exact"):
        raise OptionError(
            "the beta method and the evolutionary solver link one to one only. Leave out --method and "
            f"--solver for {'dedupe' if one_file else relation.name}."
        )
    compared = None if on is None else tuple(_compared(text, declared) for text in on)
    model = options.get("model")
    if model is not None:
        if not method.grades_fields:
            raise OptionError("--model needs the fieldwise method: beta fits each block on its own.")
        model = read_model(model)
        declared = _with_other_values(model) | declared
        compared = _of_model(model, compared, declared)
    household = options.text("household")
    if household and not method.grades_fields:
        raise OptionError("--household needs the fieldwise method. Leave out one of the two.")
    job = Job(
        household=replace(_field(household, declared), kind="household") if household else None,
        declared=tuple(declared.values()),
        on=compared,
        ignore=tuple(options.names("ignore") or ()),
        id=None if identifier is None else _field(identifier, declared),
        encoding=options.encodings(),
        layouts=options.layouts(),
        block=tuple(dict.fromkeys(_rule(keys, declared) for keys in passes)) if passes else None,
        max_pairs=options.whole("max_pairs", None, least=1),
        method=method,
        relation=relation,
        model=model,
        solver=solver,
        costs=_costs(options),
        evolution=evolution,
        format=options.choice("format", FORMATS, "arrow"),
        seed=options.whole("seed", 0, least=0),
        placeholders=_placeholders(options.sequence("placeholders")),
        short_forms=_short_forms(options.sequence("short_forms") or []),
        always=tuple(dict.fromkeys(_always(names, declared) for names in options.sequence("always") or ())),
        never=tuple(dict.fromkeys(_never(text, declared) for text in options.names("never") or ())),
        respellings=_respellings(options.get("spelling")),
    )
    if not method.grades_fields and any(field.crossings for field in job.declared):
        raise OptionError("also_a and also_b need the fieldwise method. Leave them out, or --method.")
    if job.rules and (not method.grades_fields or solver != "exact"):
        raise OptionError(
            "--always and --never need the default method and solver. Leave out one or the other."
        )
    if one_file and (len(set(job.encoding)) > 1 or len(job.layouts) > 1):
        raise OptionError("dedupe has one file, so it takes one --encoding and one --layout.")
    for field in (*job.declared, *job.named_fields) if one_file else ():
        if field.a != field.b:
            raise OptionError(f"{field.name} pairs two columns, and dedupe has one file. Name one column.")
    return job


def _declaration(table: object, one_file: bool) -> Field:
    options = Options(table, _FIELD_OPTIONS, "[[field]] ")
    name = options.text("name", options.text("a"))
    if not name:
        raise OptionError('a [[field]] table needs its column\'s name, as in name = "surname".')
    formats = options.sequence("date_format") or [None]
    if len(formats) > 2 or not all(isinstance(spelling, str | None) for spelling in formats):
        raise OptionError(
            f'the date_format of {name} must be like "%d/%m/%Y", or a list of two: for A, for B.'
        )
    markers, second = options.get("missing", []), "a" if one_file else "b"
    return Field(
        name=name,
        a=options.text("a", name),
        b=options.text("b", options.text("a", name)),
        kind=options.choice("kind", ("number",))
        if options.get("age_on")
        else options.text("kind", "").lower() or None,
        missing=tuple(map(str, markers if isinstance(markers, list | tuple) else [markers])),
        date_format=(formats[0] or None, formats[-1] or None),
        distance=options.function("distance"),
        codes=(_codes(options, "codes_a"), _codes(options, f"codes_{second}")),
        age_on=_day(options.get("age_on"), name),
        also=(options.text("also_a"), options.text(f"also_{second}")),
        lasting=options.checked("lasting", None, lambda value: isinstance(value, bool), "true or false"),
    )


def _codes(options: Options, key: str) -> Codes:
    table = options.checked(key, {}, lambda value: isinstance(value, Mapping), 'like { 1 = "M", 2 = "F" }')
    return tuple((str(code), "" if value is None else str(value)) for code, value in table.items())


def _day(given: object, field: str) -> str | None:
    try:
        return None if given is None else str(datetime.fromisoformat(str(given)).date())
    except ValueError as error:
        raise OptionError(f'the age_on of {field} must be a day like "2021-03-21", not {given!r}.') from error


def _field(text: str, declared: Declared) -> Field:
    """`column`, `column_in_a=column_in_b`, or the name of a [[field]] table."""
    if text in declared:
        return declared[text]
    columns = [column.strip() for column in text.split("=")]
    if len(columns) > 2 or not all(columns):
        raise OptionError(f"{text!r} is not a column's name. Write `column` or `column_in_a=column_in_b`.")
    same_columns = [field for field in declared.values() if (field.a, field.b) == (columns[0], columns[-1])]
    return same_columns[0] if same_columns else Field("=".join(columns), columns[0], columns[-1])


def _with_suffix(text: str, declared: Declared) -> tuple[Field, str | None]:
    if text in declared or ":" not in text:
        return _field(text, declared), None
    name, _, suffix = text.rpartition(":")
    return _field(name.strip(), declared), suffix.strip().lower()


def _compared(text: str, declared: Declared) -> Field:
    field, kind = _with_suffix(text, declared)
    return replace(field, kind=kind or field.kind)


def _with_other_values(model: SavedModel) -> dict[str, Field]:
    """The model's fields that have some. Its rates were learned with them."""
    fields = (field for field in model.content["fields"] if any(field.get("also", ())))
    return {
        field["name"]: Field(field["name"], field["a"], field["b"], also=tuple(field["also"]))
        for field in fields
    }


def _of_model(model: SavedModel, on: tuple[Field, ...] | None, declared: Declared) -> tuple[Field, ...]:
    """The model's fields and kinds. A [[field]] table of the same name can point one at other columns."""
    saved = {field["name"]: field for field in model.content["fields"]}
    if on is None:
        on = tuple(declared.get(name, Field(name, field["a"], field["b"])) for name, field in saved.items())
    for field in on:
        if field.name not in saved or field.kind not in (None, saved[field.name]["kind"]):
            known = ", ".join(f"{name}:{field['kind']}" for name, field in saved.items())
            raise OptionError(
                f"the model does not have {field.name} as asked for; it has {known}. Leave out --on."
            )
    return tuple(replace(field, kind=saved[field.name]["kind"]) for field in on)


def _key(text: str, declared: Declared) -> Key:
    field, transform = _with_suffix(text, declared)
    if transform is None:
        return Key(field)
    if transform.startswith("cut("):
        return Key(field, "cut", cuts=_cuts(text, transform))
    match = _TRANSFORM.fullmatch(transform)
    if not match:
        raise OptionError(
            f"{text!r} asks for an unknown transform. Use prefix(N), suffix(N), band(N), cut(N,N,…), "
            "year, sorted, first(N), last(N) or longest(N)."
        )
    return Key(field, match[1] or match[3], int(match[2]) if match[2] else None)


def _cuts(text: str, transform: str) -> tuple[float, ...]:
    number = r"\s*-?\d+(?:\.\d+)?\s*"
    match = re.fullmatch(rf"cut\(({number}(?:,{number})*)\)", transform)
    cuts = tuple(map(float, match[1].split(","))) if match else ()
    if not cuts or list(cuts) != sorted(set(cuts)):
        raise OptionError(f"{text!r} must list rising numbers at which bands begin, as in age:cut(5,18,35).")
    return cuts


def _rule(keys: object, declared: Declared) -> Rule:
    names = split_names(keys, "block")
    if not names:
        raise OptionError("--block names no column. Name some, or write `--block none` for all pairs.")
    if [name.lower() for name in names] == ["none"] and names[0] not in declared:
        return ()
    return tuple(_key(name, declared) for name in dict.fromkeys(names))


def _always(names: object, declared: Declared) -> Always:
    if not (fields := split_names(names, "always")):
        raise OptionError("--always names no field. Name those on which equal records are one person.")
    return Always(tuple(_field(name, declared) for name in dict.fromkeys(fields)))


def _never(text: str, declared: Declared) -> Never:
    field, beyond = _with_suffix(text, declared)
    if beyond is not None and not re.fullmatch(r"\d{1,9}(\.\d+)?", beyond):
        raise OptionError(f"--never {text} must be FIELD, or FIELD:N for the edits, units or years to allow.")
    return Never(field, float(beyond or 0))


def _placeholders(tables: list[Any] | None) -> tuple[dict[str, str], ...] | None:
    if not all(isinstance(table, Mapping) and table for table in tables or ()):
        raise OptionError('each of the placeholders must give values by field, as in [{name = "unknown"}].')
    return (
        None
        if tables is None
        else tuple({name: str(value) for name, value in table.items()} for table in tables)
    )


def _short_forms(pairs: list[Any]) -> tuple[tuple[str, str], ...]:
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
        raise OptionError('each of the short_forms must be two words, as in [["giuseppe", "beppe"]].')
    return tuple((str(one), str(other)) for one, other in pairs)


def _respellings(tables: object) -> dict[str, Respelling] | None:
    if tables is None:
        return None
    if not isinstance(tables, Mapping):
        raise OptionError("spelling must have a table for each field, as in [spelling.surname].")
    respellings = {}
    for name, table in tables.items():
        options = Options(table, ("to_latin", "rules"), f"[spelling.{name}] ")
        rules = options.sequence("rules") or []
        if not all(map(_is_letter_rule, rules)):
            raise OptionError(
                f"each rule of [spelling.{name}] must be some letters and what they are read as, as in "
                '[["ph", "f"], ["h$", "$"]]. Either both end in $, for the end of a word, or neither has one.'
            )
        to_latin = options.checked("to_latin", False, lambda value: isinstance(value, bool), "true or false")
        respellings[name] = Respelling(to_latin, tuple((old.lower(), new.lower()) for old, new in rules))
    return respellings


def _is_letter_rule(rule: object) -> bool:
    if (
        not isinstance(rule, list | tuple)
        or len(rule) != 2
        or not all(isinstance(part, str) for part in rule)
    ):
        return False
    return bool(re.fullmatch(r"[^\s$]+(\$?) [^\s$]*\1", " ".join(rule)))


def _costs(options: Options) -> tuple[float, float] | None:
    false, missed = (
        options.number(name, None, lambda cost: cost > 0, "a number above 0")
        for name in ("false_link_cost", "missed_link_cost")
    )
    return None if false is None and missed is None else (false or 1.0, missed or 1.0)


def _evolution(table: object) -> Evolution:
    paper = Evolution()
    options = Options(table, tuple(asdict(paper)), "[evolution] ")
    return Evolution(
        population=options.whole("population", paper.population, least=4),
        generations=options.whole("generations", paper.generations, least=0),
        mutation=options.number("mutation", paper.mutation, lambda chance: 0 <= chance <= 1, "from 0 to 1"),
        stall=options.whole("stall", paper.stall, least=0),
        loss=options.function("loss"),
    )


def job_options(job: Job) -> dict[str, Any]:
    """The options that parse_job turns into this job, as TOML can hold them."""
    used = job.named_fields
    # A name that a flag could not spell needs a table of its own.
    awkward = [field for field in used if field.name != "=".join(dict.fromkeys((field.a, field.b)))]
    awkward += [field for field in used if re.search(r"[=:,]|^none$", f"{field.a}\n{field.b}", re.I | re.M)]
    tables = {field.name: field for field in (*awkward, *job.declared)}
    for field in job.on or ():
        if field.lasting is not None:
            plain = Field(field.name, field.a, field.b)
            tables[field.name] = replace(tables.get(field.name, plain), lasting=field.lasting)
    if job.household and job.household.name in tables:
        tables[job.household.name] = replace(tables[job.household.name], kind=None)
    placeholders = {} if job.placeholders is None else {"placeholders": list(job.placeholders)}
    return placeholders | _without_gaps(
        on=job.on and [field.name + (f":{field.kind}" if field.kind else "") for field in job.on],
        ignore=list(job.ignore),
        household=job.household and job.household.name,
        id=job.id and job.id.name,
        encoding="=".join(dict.fromkeys(job.encoding)) or None,
        layout=job.layouts[0] if len(job.layouts) == 1 else list(job.layouts),
        block=job.block and [[str(key) for key in rule] or ["none"] for rule in job.stated_passes],
        max_pairs=job.max_pairs,
        always=[[field.name for field in rule.fields] for rule in job.always],
        never=[str(rule).removeprefix("never ") for rule in job.never],
        method=job.method.name,
        relation=None if job.relation.one_file else job.relation.name,
        # Without a path, the stand-in makes a replay fail, not differ.
        model=job.model and str(job.model.path or "(a model from Python; pass it again)"),
        solver=job.solver,
        false_link_cost=job.costs and job.costs[0],
        missed_link_cost=job.costs and job.costs[1],
        format=job.format,
        seed=job.seed,
        short_forms=list(map(list, job.short_forms)),
        spelling=None if job.respellings is None else spelling_options(job.respellings),
        field=[_field_options(field) for field in tables.values()],
        evolution=_without_gaps(**vars(job.evolution)) if job.solver == "evolution" else None,
    )


def spelling_options(respellings: Mapping[str, Respelling]) -> dict[str, dict[str, Any]]:
    return {
        name: {"to_latin": respelling.to_latin, "rules": list(map(list, respelling.rules))}
        for name, respelling in respellings.items()
    }


def _field_options(field: Field) -> dict[str, Any]:
    formats = [spelling or "" for spelling in field.date_format] if any(field.date_format) else None
    options = vars(field) | {
        "missing": list(field.missing),
        "date_format": formats,
        "codes": None,
        "also": None,
    }
    for file, codes, also in zip("ab", field.codes, field.also, strict=True):
        options |= {f"codes_{file}": dict(codes) or None, f"also_{file}": also}
    return _without_gaps(**options)


def _without_gaps(**options: Any) -> dict[str, Any]:
    """A function is written as its name, so that a replay fails rather than run without it."""
    return {
        name: getattr(value, "__qualname__", type(value).__qualname__) if callable(value) else value
        for name, value in options.items()
        if value is not None and value != []
    }
