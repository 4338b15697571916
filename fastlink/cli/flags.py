"""Flags that several commands share."""

from argparse import ArgumentParser
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.file import with_job_file
from fastlink.job.settings import FORMATS


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", nargs="?", help="the first file")
    parser.add_argument("b", metavar="B", nargs="?", help="the second file")
    parser.add_argument(
        "--id", metavar="COL", help="record identifier (default: a column named id, else the row number)"
    )
    parser.add_argument("--encoding", metavar="NAME", help="of text files, or of_a=of_b (default: utf-8)")
    parser.add_argument(
        "--config", metavar="JOB.toml", help="a job file with these options; flags override it"
    )


def add_output(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", help="the run folder to write")
    parser.add_argument("--format", choices=FORMATS, help="of the run's tables (default: arrow)")
    parser.add_argument(
        "--overwrite", action="store_true", default=None, help="replace a different run in DIR"
    )


def add_workers(parser: ArgumentParser, cluster: bool = True) -> None:
    parser.add_argument(
        "--workers", metavar="N", type=int, help="threads (default: the cores this process may use)"
    )
    if cluster:
        parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
        parser.add_argument(
            "--work-dir",
            metavar="DIR",
            help="for work files; a cluster's workers must share it (default: beside --out)",
        )
    parser.add_argument("--quiet", action="store_true", default=None, help="show no progress")


def keywords(options: dict[str, Any], needs_out: bool = True) -> dict[str, Any]:
    """A command's flags as the keywords of its verb."""
    merged = with_job_file(options["config"], options)
    if needs_out and "out" not in merged:
        raise OptionError("say where the results go, with --out DIR.")
    return {name: value for name, value in options.items() if name != "quiet"} | {
        "progress": not merged.get("quiet")
    }
