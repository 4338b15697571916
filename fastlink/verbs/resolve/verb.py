"""Give each person one lasting id, across any number of files."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import pyarrow as pa

from fastlink.decide.rules import doubts_of_rules
from fastlink.engine.cluster import on_workers
from fastlink.engine.resources import Resources, Size, before_work, open_scheduler
from fastlink.engine.scheduler import Scheduler
from fastlink.engine.stages.read import Streamed, rough_size, stream
from fastlink.engine.stages.results import Results
from fastlink.errors import OptionError
from fastlink.fields.diagnostics import describe_source
from fastlink.job.checks import Options
from fastlink.job.files import named_source, recorded_path, with_job_file
from fastlink.job.journal import Journal, warnings_and_notes
from fastlink.job.options import FORMATS, Input, ResolveOptions, names_of, takes
from fastlink.job.settings import TextForm
from fastlink.job.threads import local_threads, parallel_map
from fastlink.read.files import Files, Map
from fastlink.read.partitions import count_partitions, locate
from fastlink.read.source import Source, read_source
from fastlink.read.stream import caseless
from fastlink.read.verdicts import read_verdicts
from fastlink.run.finished import Run, fingerprint, load, summarise
from fastlink.run.folder import check_writable, fingerprint_in, register_in
from fastlink.run.register import REGISTER_FORMAT, VERDICT_COLUMNS, Catalogue
from fastlink.run.register_checks import checked_catalogue
from fastlink.run.stored_tables import check_if_of_a_run
from fastlink.verbs.call import published
from fastlink.verbs.resolve.comparing import Compared, compare
from fastlink.verbs.resolve.deciding import decide
from fastlink.verbs.resolve.earlier import Earlier, load_earlier
from fastlink.verbs.resolve.holdings import Holdings
from fastlink.verbs.resolve.intake import id_names, read_withdrawals, take_in
from fastlink.verbs.resolve.lapsed_values import without_lapsed_values
from fastlink.verbs.resolve.plan import planned_comparisons
from fastlink.verbs.resolve.settings import check_columns, rule_names, settings_of
from fastlink.verbs.resolve.verdicts import verdicts_in_force
from fastlink.version import __version__

_INHERITED = ("id", "ignore", "encoding", "format", "seed")  # by an update, unless it gives them


@takes(ResolveOptions)
def resolve(files: Any = None, **options: Unpack[ResolveOptions]) -> Run:
    """The run's `people` give each record's `source`, `id` and `person`.

    `files` maps the sources' names to inputs, or lists paths, which go by their stems. With `register`, an
    earlier run of `resolve` or its folder, they are added to that, and `changes` lists who got another id.
    """
    given = _given({"files": files, **options})
    with _taken_in(given) as taken:
        results, journal = _updated(taken), taken.journal
        figures = taken.lineage | results.figures
        summary = summarise("resolve", taken.files, taken.identity, figures, journal)
        findings = replace(
            results.findings(taken.holdings.scheduler), job=taken.job | _paths(given, taken.files)
        )
        return published(
            findings, summary, {}, given.get("out") and Path(given.get("out")), bool(given.get("overwrite"))
        )


def plan_register(options: Mapping[str, Any]) -> dict[str, Any]:
    """What `plan` gives for these options of `resolve`."""
    given = _given(options, without="out")
    with _taken_in(given) as taken:
        planned = planned_comparisons(taken.holdings, taken.catalogue, taken.job, Resources.of(given).workers)
        return {
            "comparisons": list(planned),
            "rules": rule_names(taken.job),
            **warnings_and_notes(taken.journal.cautions),
        }


def _given(options: Mapping[str, Any], without: str = "") -> Options:
    stated = {name: value for name, value in with_job_file(options).items() if name != without}
    return Options(stated, ("files", "quiet", *names_of(ResolveOptions)))


@dataclass(frozen=True)
class _TakenIn:
    """A call whose files have entered the register, and have not been compared."""

    job: dict[str, Any]
    files: dict[str, Source]
    holdings: Holdings
    earlier: Earlier
    catalogue: Catalogue
    verdicts: pa.Table  # the new ones
    identity: str
    lineage: dict[str, Any]
    journal: Journal


@contextmanager
def _taken_in(given: Options) -> Iterator[_TakenIn]:
    out, journal = given.get("out") and Path(given.get("out")), Journal(bool(given.get("progress")))
    resources, overwrite = Resources.of(given), bool(given.get("overwrite"))
    if out:  # whether its run is this one shows only later
        check_writable(out, "", overwrite=True)
    register = _register(given.get("register"), out)
    catalogue = checked_catalogue(register) if register else Catalogue()
    job = _job(given, register, catalogue, journal)
    withdrawn, verdicts = _lists(given, job.get("encoding", ""))
    with resources.cluster() as client:
        with journal.stage("hash"), local_threads(resources.workers):
            inputs = _located(given, job, partial(on_workers, client) if client else parallel_map)
        settled = {
            "register": register and [register.summary["fingerprint"], catalogue.ids_issued],
            "sources": list(inputs),
            "verdicts": verdicts.drop_columns("place").to_pydict(),
        }
        identity = fingerprint("resolve", [*inputs.values(), *withdrawn], job | settled)
        if out:
            check_writable(out, identity, overwrite)
        lineage, size = _lineage(register, out, identity), _size(inputs, register)
        attempt = f"{identity} {lineage['ids_before']} {[file.path for file in inputs.values()]}"
        with open_scheduler(resources, out, size, attempt, (), journal, client) as scheduler:
            if count_partitions(size.records) > 1 and not resources.remote:
                scheduler.at_once = resources.partitions_at_once(size.records)
            with journal.stage("read"):
                streamed = _read(scheduler, inputs, given, resources, journal)
                sources = {name: file.source for name, file in streamed.items()}
                earlier = (
                    load_earlier(scheduler, register, catalogue, job["ignore"]) if register else Earlier()
                )
                _check_columns(job, register, earlier, sources)
                before_work.get()()
                holdings = take_in(
                    scheduler, earlier.sources, streamed, read_withdrawals(withdrawn), job, journal
                )
            catalogue = replace(catalogue, ids_issued=lineage["ids_before"])
            check_columns(job, {name: source.headers for name, source in holdings.sources.items()}, journal)
            yield _TakenIn(job, sources, holdings, earlier, catalogue, verdicts, identity, lineage, journal)


def _updated(taken: _TakenIn) -> Results:
    """The whole register that these records make."""
    holdings, earlier, catalogue, job, journal = (
        taken.holdings,
        taken.earlier,
        taken.catalogue,
        taken.job,
        taken.journal,
    )
    for name in job["distinct"]:
        if name not in holdings.sources:
            raise OptionError(
                f"--distinct names {name!r}, and the sources are {', '.join(holdings.sources)}."
            )
    distinct = tuple(job["distinct"])
    verdicts = verdicts_in_force(holdings, catalogue.verdicts, taken.verdicts)
    # A source that loses a column is compared anew, and so loses all trace of it.
    anew = [name for name, source in earlier.sources.items() if source.outline.ignored]
    for name in anew:
        journal.say(
            f"{name}: {', '.join(earlier.sources[name].outline.ignored)} is taken out of the register"
        )
    known = {
        sources: Compared(without_lapsed_values(holdings, sources, comparison), earlier.pairs[sources])
        for sources, comparison in catalogue.comparisons.items()
        if set(sources).isdisjoint(anew) and not job.get("rebuild")
    }
    compared = compare(holdings, known, job, journal)
    comparisons = {sources: found.comparison for sources, found in compared.items()}
    catalogue = Catalogue(distinct, comparisons, verdicts.select(VERDICT_COLUMNS), catalogue.ids_issued)
    with journal.stage("decide"):
        tables, figures = decide(holdings, compared, verdicts, catalogue, job)
    journal.repeat(doubts_of_rules(figures.get("rules", ()), figures["links"]))

    tables |= {name: [holdings.scheduler.keep(name, table)] for name, table in catalogue.tables().items()}
    # These go by their places, since a source's name may suit no file.
    for number, source in enumerate(holdings.sources.values(), 1):
        tables[f"records_{number}"] = [source.ranges.part("records")]
        tables[f"departed_{number}"] = [source.departed]
    for number, found in enumerate(compared.values(), 1):
        tables[f"pairs_{number}"] = [*found.pairs.pieces]
    sources = {
        name: {"records": sum(source.sizes), "distinct": name in distinct}
        for name, source in holdings.sources.items()
    }
    return Results(
        tables, {"register_version": REGISTER_FORMAT, "sources": sources, **figures}, catalogue.model()
    )


def _lists(given: Options, encoding: str) -> tuple[list[Source], pa.Table]:
    """The lists of records to withdraw, and the new verdicts."""
    for listed in (*given.several("withdraw"), *given.several("decisions")):
        check_if_of_a_run(listed)
    withdrawn = [
        read_source(listed, "to withdraw", TextForm(encoding)) for listed in given.several("withdraw")
    ]
    return withdrawn, read_verdicts(given.several("decisions"), encoding, ())


def _size(inputs: Mapping[str, Files | Source], register: Run | None) -> Size:
    """Each source stands on both sides when it is deduplicated."""
    sizes = [rough_size([file]) for file in inputs.values()]
    held = sum(source["records"] for source in register.summary["sources"].values()) if register else 0
    return Size(sum(size.bytes for size in sizes), sum(size.records for size in sizes) + 2 * held)


def _register(given: Any, out: Path | None) -> Run | None:
    if given is None:
        return None
    earlier = given if isinstance(given, Run) else load(given)
    for folder in (out, *out.resolve().parents) if out else ():
        if fingerprint_in(folder) == earlier.summary["fingerprint"]:
            raise OptionError("an update never changes its --register. Give --out a new folder beside it.")
    return earlier


def _lineage(earlier: Run | None, out: Path | None, identity: str) -> dict[str, Any]:
    """For run.json: the registers whose ids this one keeps or leaves alone, and how many ids they issued."""
    replaced = register_in(out)
    if (
        replaced
        and (replaced["fingerprint"], replaced["versions"]["fastlink"]) == (identity, __version__)
        and "follows" in replaced
    ):
        return {name: replaced[name] for name in ("follows", "ids_before")}  # a rerun gives the same ids
    before = [summary for summary in (earlier and earlier.summary, replaced) if summary]
    follows = (run for summary in before for run in (*summary.get("follows", ()), summary["fingerprint"]))
    return {
        "follows": list(dict.fromkeys(follows)),
        "ids_before": max((summary["ids_issued"] for summary in before), default=0),
    }


def _job(given: Options, earlier: Run | None, catalogue: Catalogue, journal: Journal) -> dict[str, Any]:
    if len(set(given.encodings())) > 1 or len(given.layouts()) > 1:
        raise OptionError(
            "resolve has no A and B, so it takes one --encoding and one --layout. Add a file that needs "
            "another in a second call, with --register."
        )
    inherited = {name: earlier.job[name] for name in _INHERITED if earlier and name in earlier.job}
    ids = list(dict.fromkeys([*(given.names("id") or ()), *id_names(inherited)]))
    frozen = earlier.job | {"distinct": catalogue.distinct} if earlier else None
    job = settings_of(given, frozen, journal) | {
        "id": ids[0] if len(ids) == 1 else ids or None,
        "snapshot": sorted(given.names("snapshot") or ()),
        "rebuild": given.get("rebuild") or None,
        "ignore": sorted({*inherited.get("ignore", ()), *(given.names("ignore") or ())}),
        "encoding": given.encodings()[0] or inherited.get("encoding"),
        "format": given.choice("format", FORMATS, inherited.get("format", "arrow")),
        "seed": given.whole("seed", inherited.get("seed", 0), least=0),
    }
    return {name: value for name, value in job.items() if value is not None}


def _located(given: Options, job: Mapping[str, Any], each: Map) -> dict[str, Files | Source]:
    """The inputs by name, in order. `each` hashes their files."""
    files, sources = given.get("files", []), {}
    form = TextForm(job.get("encoding", ""), next(iter(given.layouts()), ""), shared=True)
    named = files.items() if isinstance(files, Mapping) else map(_named, given.several("files"))
    for name, file in sorted(named, key=lambda item: str(item[0])):
        if not isinstance(name, str) or not re.fullmatch(r"[^\s:=,*?]([^:=,*?]*[^\s:=,*?])?", name):
            raise OptionError(f"{name!r} cannot name a source. Give it a plain name, as in NAME=FILE.")
        if name in sources:
            raise OptionError(
                f"two files are the source {name!r}. Name each as NAME=FILE, or put both in one folder."
            )
        sources[name] = file
    if not sources and given.get("register") is None:
        raise OptionError("resolve needs some files, or a --register.")
    located = parallel_map(lambda name: locate(sources[name], name, form, each), list(sources))
    return dict(zip(sources, located, strict=True))


def _read(
    scheduler: Scheduler,
    inputs: Mapping[str, Files | Source],
    given: Options,
    resources: Resources,
    journal: Journal,
) -> dict[str, Streamed]:
    if given.layouts() and not any(isinstance(files, Files) and files.spans for files in inputs.values()):
        raise OptionError("--layout was given, and no file seems to be fixed-width text. Leave it out.")
    streamed = stream(list(inputs.values()), scheduler, resources.budget) if inputs else []
    for name, file in zip(inputs, streamed, strict=True):
        describe_source(name, file.source, journal)
    return dict(zip(inputs, streamed, strict=True))


def _check_columns(
    job: Mapping[str, Any], register: Run | None, earlier: Earlier, sources: Mapping[str, Source]
) -> None:
    """Refuse a new --id or --ignore that names no column. job.toml repeats those that were inherited."""
    before = register.job if register else {}
    held = {caseless(header) for source in earlier.sources.values() for header in source.outline.ignored}
    new = [
        ("ignore", name)
        for name in job["ignore"]
        if name not in before.get("ignore", ()) and caseless(name) not in held
    ]
    new += [("id", name) for name in id_names(job) if name not in id_names(before)]
    for name in set(job["snapshot"]).difference(sources):
        raise OptionError(
            f"--snapshot names {name!r}, and the files are of {', '.join(sources) or 'no source'}."
        )
    for option, column in new:
        if not any(source.find(column) for source in sources.values()):
            raise OptionError(f"--{option} names {column!r}, which no file has. Check its spelling.")


def _named(file: Input) -> tuple[str, Input]:
    if not isinstance(file, str | os.PathLike):
        raise OptionError("a table needs a name. Give the files as a dictionary, such as {'census': table}.")
    if named := named_source(str(file)):
        return named
    stem = Path(file).absolute().stem
    return Path(stem).stem if Path(stem).suffix.lower() in (".csv", ".tsv", ".txt") else stem, file


def _paths(given: Options, sources: Mapping[str, Source]) -> dict[str, Any]:
    """For job.toml. What has no path gets a stand-in, so that a replay fails rather than differ."""
    paths: dict[str, Any] = {
        "files": {name: source.path or recorded_path(None) for name, source in sources.items()}
    }
    paths |= {
        name: list(map(recorded_path, given.several(name)))
        for name in ("withdraw", "decisions")
        if given.get(name) is not None
    }
    if given.get("register") is not None:
        paths["register"] = recorded_path(given.get("register"))
    if layouts := given.layouts():
        paths["layout"] = layouts[0]
    return paths
