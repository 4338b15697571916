"""A finished run's inputs, read again and checked against their recorded hashes."""

from pathlib import Path

from fastlink.errors import InputError
from fastlink.job.checks import Options
from fastlink.job.options import Input
from fastlink.job.parse import parse_job
from fastlink.journal import Journal
from fastlink.linkage import Linkage, examine
from fastlink.read.records import id_field, identify
from fastlink.read.source import read_source
from fastlink.results.run import Run
from fastlink.scheduler import open_scheduler


def find_inputs(run: Run, a: Input = None, b: Input = None) -> dict[str, Input]:
    """Each input as passed again, else as the call had it, else from its recorded path if that exists."""
    found = {}
    for side, given in zip(run.summary["inputs"], (a, b), strict=False):
        path = run.summary["inputs"][side]["path"]
        recorded = Path(path) if path and Path(path).exists() else None
        found[side] = given if given is not None else recorded if path else run._call.get(side)
    return found


def reopen(run: Run, a: Input = None, b: Input = None) -> Linkage:
    inputs = find_inputs(run, a, b)
    for side, given in inputs.items():
        if given is None:
            raise InputError(
                f"input {side.upper()} of this run has moved or was a table. Pass it again with --{side}."
            )
    options = {name: value for name, value in run.job.items() if name not in ("evolution", "model")}
    # A stored job has only the names of the user's functions. Blocks and values do not depend on them.
    functions = run._call.get("distances", {})
    options["field"] = [
        table | {"distance": functions.get(table["name"])} for table in options.get("field", [])
    ]
    job = parse_job(Options(options), within=len(inputs) == 1)
    sources = [
        read_source(inputs[side], side.upper(), own) for side, own in zip(inputs, job.encoding, strict=False)
    ]
    for side, source in zip(inputs, sources, strict=True):
        if source.sha256 != run.summary["inputs"][side]["sha256"]:
            raise InputError(
                f"{source.label} differs from the input {side.upper()} that this run read. "
                f"Pass the original with --{side}, or link again."
            )
    with open_scheduler() as threads:
        columns = id_field(job.id, sources[0], sources[-1])
        records = threads.map(lambda side: identify(*side), list(zip(sources, columns, strict=False)))
        return examine(job, (records[0], records[-1]), threads, Journal())
