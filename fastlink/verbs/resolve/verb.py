"""Give each person one lasting id, across any number of files."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from fastlink.engine.resources import Resources
from fastlink.errors import OptionError
from fastlink.fields.diagnostics import describe_source
from fastlink.job.checks import Options
from fastlink.job.files import recorded_path, with_job_file
from fastlink.job.journal import Journal
from fastlink.job.options import FORMATS, Input, ResolveOptions, names_of, takes
from fastlink.job.settings import TextForm
from fastlink.job.threads import local_threads
from fastlink.read.source import Source, read_source
from fastlink.read.stream import caseless
from fastlink.read.verdicts import read_verdicts
from fastlink.run.finished import Findings, Run, fingerprint, in_memory, load, summarise
from fastlink.run.folder import check_writable, fingerprint_in, register_in
from fastlink.run.register import Register
from fastlink.run.register_checks import checked_register
from fastlink.run.stored_tables import check_if_of_a_run
from fastlink.verbs.link import dedupe, link
from fastlink.verbs.resolve.comparing import Verbs, compare
from fastlink.verbs.resolve.intake import (
    as_records,
    take_in,
    with_distinct,
    with_verdicts,
    withdraw,
    without_ignored,
)
from fastlink.verbs.resolve.lapsed_values import without_lapsed_values
from fastlink.verbs.resolve.people import cluster
from fastlink.verbs.resolve.person_ids import with_ids
from fastlink.verbs.resolve.summary import figures, merge_table
from fastlink.version import __version__

_INHERITED = ("id", "ignore", "encoding", "format", "seed")  # by an update, unless it gives them
_PASSED_ON = ("seed", "workers", "scheduler", "client", "work_dir", "memory")


@takes(ResolveOptions)
def resolve(files: Any = None, **options: Unpack[ResolveOptions]) -> Run:
    """The run's `people` give each record's `source`, `id` and `person`.

    `files` maps the sources' names to inputs, or lists paths, which go by their stems. With `register`, an
    earlier run of `resolve` or its folder, they are added to that, and `changes` lists who got another id.
    """
    given = Options(with_job_file({"files": files, **options}), ("files", "quiet", *names_of(ResolveOptions)))
    out, journal = given.get("out") and Path(given.get("out")), Journal(bool(given.get("progress")))
    workers = Resources.of(given).workers
    if out:  # whether its run is this one shows only later
        check_writable(out, "", overwrite=True)
    earlier = _earlier(given.get("register"), out)
    job = _job(given, earlier)
    for listed in (*given.several("withdraw"), *given.several("decisions")):
        check_if_of_a_run(listed)
    with journal.stage("read"):
        register = checked_register(earlier) if earlier else Register()
        sources = _read(given, job, earlier, journal)
        _check_columns(job, earlier, register, sources)
        withdrawn = [
            read_source(own, "to withdraw", TextForm(job.get("encoding", "")))
            for own in given.several("withdraw")
        ]
        verdicts = read_verdicts(given.several("decisions"), job.get("encoding", ""), ())
        settled = {
            "register": earlier and [earlier.summary["fingerprint"], register.ids_issued],
            "sources": list(sources),
        }
        settled |= {"verdicts": verdicts.drop_columns("place").to_pydict()}
        identity = fingerprint("resolve", [*sources.values(), *withdrawn], job | settled)
        if out:
            check_writable(out, identity, bool(given.get("overwrite")))
        tables = {name: as_records(source, job.get("id"), job["ignore"]) for name, source in sources.items()}
        lineage = _lineage(earlier, out, identity)
        register = replace(
            without_ignored(register, job["ignore"], journal), ids_issued=lineage["ids_before"]
        )
        described, job = summarise("resolve", sources, identity, {}, journal), job | _paths(given, sources)
        del sources  # as large as the records
        register, changed, strangers = take_in(register, tables, journal)
        register, changed = withdraw(register, changed, withdrawn, journal)
        register = without_lapsed_values(register, changed)
        register = with_verdicts(with_distinct(register, job["distinct"]), verdicts)
    passed = {name: job.get(name, given.get(name)) for name in _PASSED_ON}
    if out and not passed["work_dir"] and (passed["scheduler"] or passed["client"]):
        passed["work_dir"] = out.absolute().parent
    with local_threads(workers):
        register = compare(
            register, changed, Verbs(partial(link, **passed), partial(dedupe, **passed)), journal
        )
    with journal.stage("decide"), local_threads(workers):
        clustered = cluster(register)
        register, changes = with_ids(register, clustered.clusters, changed, strangers)
        merges = {
            "links": merge_table(register, clustered.merged),
            "candidates": merge_table(register, clustered.apart),
        }
        summary = described | lineage | register.figures() | figures(register, clustered, changes)
    pieces = {
        name: in_memory(own) for name, own in (register.tables() | merges | {"changes": changes}).items()
    }
    run = Run._of(Findings(pieces, {}, register.model(), job), summary, {})
    if out:
        run.save(out, overwrite=bool(given.get("overwrite")))
    return run._kept_in(out)


def _earlier(given: Any, out: Path | None) -> Run | None:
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


def _job(given: Options, earlier: Run | None) -> dict[str, Any]:
    if len(set(given.encodings())) > 1 or len(given.layouts()) > 1:
        raise OptionError(
            "resolve has no A and B, so it takes one --encoding and one --layout. Add a file that needs "
            "another in a second call, with --register."
        )
    inherited = {name: earlier.job[name] for name in _INHERITED if earlier and name in earlier.job}
    job = {
        "id": given.text("id", inherited.get("id")),
        "ignore": sorted({*inherited.get("ignore", ()), *(given.names("ignore") or ())}),
        "distinct": sorted(given.names("distinct") or ()),
        "encoding": given.encodings()[0] or inherited.get("encoding"),
        "format": given.choice("format", FORMATS, inherited.get("format", "arrow")),
        "seed": given.whole("seed", inherited.get("seed", 0), least=0),
    }
    return {name: value for name, value in job.items() if value is not None}


def _read(given: Options, job: Mapping[str, Any], earlier: Run | None, journal: Journal) -> dict[str, Source]:
    """By name, in order."""
    files, sources = given.get("files", []), {}
    form = TextForm(job.get("encoding", ""), next(iter(given.layouts()), ""), shared=True)
    named = files.items() if isinstance(files, Mapping) else map(_named, given.several("files"))
    for name, own in sorted(named, key=lambda item: str(item[0])):
        if not isinstance(name, str) or not re.fullmatch(r"[^\s:=,*?]([^:=,*?]*[^\s:=,*?])?", name):
            raise OptionError(f"{name!r} cannot name a source. Give it a plain name, as in NAME=FILE.")
        if name in sources:
            raise OptionError(
                f"two files are the source {name!r}. Name each as NAME=FILE, or put both in one folder."
            )
        sources[name] = read_source(own, name, form)
        describe_source(name, sources[name], journal)
    if not sources and not earlier:
        raise OptionError("resolve needs some files, or a --register.")
    if given.layouts() and not any("fixed-width" in source.description for source in sources.values()):
        raise OptionError("--layout was given, and no file seems to be fixed-width text. Leave it out.")
    return sources


def _check_columns(
    job: Mapping[str, Any], earlier: Run | None, register: Register, sources: Mapping[str, Source]
) -> None:
    """Refuse a new --id or --ignore that names no column. job.toml repeats those that were inherited."""
    before = earlier.job if earlier else {}
    held = {caseless(header) for records in register.sources.values() for header in records.column_names[1:]}
    new = [
        ("ignore", name)
        for name in job["ignore"]
        if name not in before.get("ignore", ()) and caseless(name) not in held
    ]
    new += [("id", job["id"])] if job.get("id") != before.get("id") else []
    for option, column in new:
        if not any(source.find(column) for source in sources.values()):
            raise OptionError(f"--{option} names {column!r}, which no file has. Check its spelling.")


def _named(file: Input) -> tuple[str, Input]:
    if not isinstance(file, str | os.PathLike):
        raise OptionError("a table needs a name. Give the files as a dictionary, such as {'census': table}.")
    name, _, path = str(file).partition("=")
    if path and not Path(file).exists() and os.sep not in name:
        return name.strip(), path
    stem = Path(file).absolute().stem
    return Path(stem).stem if Path(stem).suffix.lower() in (".csv", ".tsv", ".txt") else stem, file


def _paths(given: Options, sources: Mapping[str, Source]) -> dict[str, Any]:
    """For job.toml. What has no path gets a stand-in, so that a replay fails rather than differ."""
    paths: dict[str, Any] = {
        "files": {name: own.path or recorded_path(None) for name, own in sources.items()}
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
