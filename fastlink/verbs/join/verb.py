"""Put the linked records side by side."""

import uuid
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa

from fastlink.engine.resources import Resources, open_scheduler
from fastlink.engine.stages.read import rough_size, stream
from fastlink.errors import InputError
from fastlink.job.checks import Options, refuse_unused
from fastlink.job.journal import Journal
from fastlink.job.options import Input, Names, PathName
from fastlink.quality.link_weights import LinkWeights
from fastlink.read.records import id_columns
from fastlink.run.finished import Run, fingerprint, in_memory
from fastlink.run.outcome import GivenRun, Outcome
from fastlink.run.register_checks import checked_register
from fastlink.run.reopen import check_count, reopen
from fastlink.verbs.call import keep_within_memory, opened
from fastlink.verbs.join.column_types import find_contents
from fastlink.verbs.join.output import check_place, output_path, write_joined
from fastlink.verbs.join.records import InputRecords
from fastlink.verbs.join.register import people_table, with_persons
from fastlink.verbs.join.run_tables import find_table
from fastlink.verbs.join.table import with_clusters, with_links


def join(
    run: GivenRun,
    *,
    out: PathName | None = None,
    unlinked: bool = False,
    evidence: bool = False,
    candidates: bool = False,
    link_weights: Names | None = None,
    people: bool = False,
    overwrite: bool = False,
    a: Input = None,
    b: Input = None,
    memory: int | str | None = None,
    work_dir: PathName | None = None,
) -> Any:
    """A pyarrow.Table of the linked records side by side, with the inputs' own columns and types.

    After `dedupe` it has every record, with its cluster. `unlinked` adds the records that have no link, and
    `evidence` each field's part of the weight. `a` and `b` pass the inputs again if they moved.
    `candidates` adds the other likely pairs, and the column `linked`. `link_weights` names columns by which a
    `link_weight` makes the linked records stand for all of A, or of B if only that has them.
    Of a register it has every record with its `person`, or with `people` a row for each person.

    With `out`, the rows stream into that .arrow, .parquet or .csv file, within `memory`, and the result is
    what `--json` prints.
    """
    switches = {"unlinked": unlinked, "evidence": evidence, "candidates": candidates, "people": people}
    options = Options(switches | {"out": out, "overwrite": overwrite, "link_weights": link_weights})
    unlinked, evidence, candidates, people, overwrite = (
        bool(options.checked(name, False, lambda value: value in (True, False), "True or False"))
        for name in (*switches, "overwrite")
    )
    options.checked("out", None, lambda value: isinstance(value, str | PathLike), "a path")
    path = None if out is None else output_path(out)
    resources = Resources.of(Options({"memory": memory, "work_dir": work_dir}))
    run = opened(run, a, b)
    if run.summary["verb"] != "link":
        refuse_unused("but to a run of `link`", candidates=candidates or None, link_weights=link_weights)
    if run.summary["verb"] == "resolve":
        refuse_unused(
            "to a register",
            unlinked=unlinked or None,
            evidence=evidence or None,
            memory=memory,
            work_dir=work_dir,
        )
        return _of_register(run, people, path, overwrite)
    refuse_unused("but to a register", people=people or None)
    tables = {name: find_table(run, name) for name in _table_names(run, unlinked, evidence, candidates)}
    originals = reopen(run, a, b)
    job, located = originals.job, originals.files
    if path:
        check_place(path, run, located, overwrite)
    names = options.names("link_weights")
    weights = None if names is None else LinkWeights.of(Outcome.of(run), originals, names)
    cautions = weights.cautions if weights else []
    Journal().repeat(cautions)
    # Only files are known to be the same when a killed call is repeated: a table's hash ignores its types.
    paths = [str(file.path or uuid.uuid4()) for file in located]
    call = {
        "run": run.summary,
        "format": run.job["format"],
        "tables": {name: str(getattr(table, "path", None)) for name, table in tables.items()},
        "paths": paths,
    }
    identity, size = fingerprint("join", located, call), rough_size(located)
    with open_scheduler(resources, path, size, identity, (), Journal(heard=False)) as scheduler:
        files = stream(located, scheduler, resources.budget)
        for side, file in enumerate(files):
            check_count(run, side, file.source.label, file.source.records)
        keep_within_memory(scheduler, resources, files)
        ids = id_columns(job.id, [file.source for file in files])
        inputs = [
            InputRecords(side, file, id_column, find_contents(file, scheduler))
            for side, file, id_column in zip(job.relation.files, files, ids, strict=True)
        ]
        if job.relation.one_file:
            pieces = with_clusters(scheduler, inputs, tables)
        else:
            pieces = with_links(scheduler, inputs, tables, run.summary["links"], weights)
        if not path:
            return pa.concat_tables(piece() for piece in pieces)
        return write_joined(pieces, path, overwrite, cautions)


def _of_register(run: Run, people: bool, path: Path | None, overwrite: bool) -> Any:
    if path:
        check_place(path, run, (), overwrite)
    table = (people_table if people else with_persons)(checked_register(run))
    return write_joined(in_memory(table), path, overwrite) if path else table


def _table_names(run: Run, unlinked: bool, evidence: bool, candidates: bool) -> list[str]:
    verb = run.summary["verb"]
    if evidence and "evidence" not in run._tables:
        if verb == "reidentify" or run.model["method"] != "fieldwise":
            raise InputError("only the fieldwise method gives each field a weight. Leave out --evidence.")
        raise InputError(
            "this run has no table of evidence: release 1.0 stored none. Run the job again, with --config "
            "and its job.toml, or leave out --evidence."
        )
    left = [f"unlinked_{side}" for side in run.summary["inputs"]]
    wanted = {
        "links": True,
        "candidates": candidates,
        "evidence": evidence,
        "clusters": verb == "dedupe",
        **dict.fromkeys(left, unlinked),
    }
    return [name for name, is_wanted in wanted.items() if is_wanted]
