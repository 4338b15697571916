"""A finished run's inputs, read again and checked against their recorded hashes."""

from dataclasses import dataclass, replace

from fastlink.errors import InputError
from fastlink.job.checks import Options
from fastlink.job.options import Input
from fastlink.job.parse import parse_job
from fastlink.job.settings import Job, TextForm
from fastlink.journal import Journal
from fastlink.partition import Partition
from fastlink.read.files import Files, still_there
from fastlink.read.formats import table_hash
from fastlink.read.records import TextRecords, id_columns, identify
from fastlink.read.source import Source, read_source
from fastlink.results.run import Run
from fastlink.stages.profile import profile_sample
from fastlink.tasks.threads import local_threads, parallel_map


@dataclass(frozen=True)
class Inputs:
    texts: tuple[TextRecords, TextRecords]
    partition: Partition  # all records, as the run compared them


def find_inputs(run: Run, a: Input = None, b: Input = None) -> dict[str, Input]:
    """Each input as passed again, else as the call had it, else from its recorded path if that exists."""
    found = {}
    for side, given in zip(run.summary["inputs"], (a, b), strict=False):
        path = run.summary["inputs"][side]["path"]
        recorded = path if path and still_there(path) else None
        found[side] = given if given is not None else recorded if path else run._call.get(side)
    return found


def needed_inputs(run: Run, a: Input = None, b: Input = None) -> dict[str, Input]:
    inputs = find_inputs(run, a, b)
    for side, given in inputs.items():
        if given is None:
            raise InputError(
                f"input {side.upper()} of this run has moved or was a table. Pass it again with --{side}."
            )
    return inputs


def stored_job(run: Run) -> Job:
    """As far as it decides how the inputs are read."""
    left_out = ("evolution", "model", *["method"] * (run.summary["verb"] == "reidentify"))
    options = {name: value for name, value in run.job.items() if name not in left_out}
    # A stored job has only the names of the user's functions. Blocks and values do not depend on them.
    functions = run._call.get("distances", {})
    options["field"] = [
        table | {"distance": functions.get(table["name"])} for table in options.get("field", [])
    ]
    return parse_job(Options({"placeholders": []} | options), one_file=len(run.summary["inputs"]) == 1)


def check_unchanged(run: Run, side: str, given: Files | Source) -> None:
    stored = run.summary["inputs"][side]["sha256"]
    if given.sha256 != stored and (
        isinstance(given, Files)
        or given.path
        or table_hash(given.headers, [given.table], as_of_old=True) != stored
    ):
        raise InputError(
            f"{given.label} differs from the input {side.upper()} that this run read. "
            f"Pass the original with --{side}, or link again."
        )


def reopen(run: Run, a: Input = None, b: Input = None) -> Inputs:
    inputs, job = needed_inputs(run, a, b), stored_job(run)
    forms = TextForm.of_files(job.relation.files, job.encoding, job.layouts)
    sources = [read_source(inputs[side], side.upper(), own) for side, own in zip(inputs, forms, strict=True)]
    for side, source in zip(inputs, sources, strict=True):
        check_unchanged(run, side, source)
    with local_threads():
        texts = parallel_map(
            lambda own: identify(*own), list(zip(sources, id_columns(job.id, sources), strict=True))
        )
        partition = profile_sample(job, texts, Journal())
    offsets = {field["name"]: field["offset"] for field in run.model.get("fields", ())}
    return Inputs(
        (texts[0], texts[-1]), replace(partition, profile=replace(partition.profile, offsets=offsets))
    )
