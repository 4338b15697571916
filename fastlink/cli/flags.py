"""Flags that several commands share."""

from argparse import ArgumentParser
from typing import Any

from fastlink.errors import OptionError
from fastlink.job.file import with_job_file
from fastlink.job.settings import FORMATS, METHODS


def add_inputs(parser: ArgumentParser, files: int = 2) -> None:
    parser.add_argument("a", metavar="A", nargs="?", help="the first file" if files == 2 else "the file")
    if files == 2:
        parser.add_argument("b", metavar="B", nargs="?", help="the second file")
    parser.add_argument(
        "--id", metavar="COL", help="record identifier (default: a column named id, else the row number)"
    )
    parser.add_argument(
        "--encoding", metavar="NAME", help=f"of text files{', or of_a=of_b' * (files == 2)} (default: utf-8)"
    )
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


def add_job(parser: ArgumentParser, files: int = 2) -> None:
    """The flags that say what is compared."""
    add_inputs(parser, files)
    parser.add_argument(
        "--on",
        metavar="F,F,…",
        help=f"fields to compare: col{' or col_in_a=col_in_b' * (files == 2)}, with an optional :kind "
        f"(default: every {'shared ' * (files == 2)}column but the id)",
    )
    parser.add_argument("--ignore", metavar="C,C,…", help="columns to leave out of that default")
    parser.add_argument(
        "--block",
        metavar="K,K,…",
        action="append",
        help="compare only records that agree on these; repeat it for more passes; none for all pairs "
        "(default: chosen from the data)",
    )
    parser.add_argument(
        "--max-pairs",
        metavar="N",
        type=int,
        help="the budget of automatic passes (default: 400 for each record, and at least 100 million)",
    )
    parser.add_argument("--model", metavar="FILE", help="reuse the fields and error rates of this model.json")
    if files == 2:
        parser.add_argument("--method", choices=METHODS, help=f"(default: {METHODS[0]})")
    parser.add_argument("--seed", metavar="N", type=int, help="of samples and tie-breaks (default: 0)")


def add_decision(parser: ArgumentParser, files: int = 2) -> None:
    """The flags that say what is decided, where, and where to."""
    parser.add_argument(
        "--false-link-cost", metavar="X", type=float, help="the cost of linking two different people"
    )
    parser.add_argument("--missed-link-cost", metavar="X", type=float, help="the cost of missing a true pair")
    parser.add_argument(
        "--decisions",
        metavar="FILE",
        action="append",
        help="verdicts to honour: a filled review sheet, or id_a,id_b,verdict",
    )
    for side in "AB"[:files]:
        parser.add_argument(
            f"--exclude-{side.lower()}",
            metavar="FILE",
            action="append",
            help=f"ids of {side} to leave out, in a column named id, such as a surplus; repeatable",
        )
    add_output(parser)
    add_workers(parser)
    parser.add_argument(
        "--memory", metavar="SIZE", help="the budget, such as 8GB (default: what this process may use)"
    )


def keywords(options: dict[str, Any], needs_out: bool = True) -> dict[str, Any]:
    """A command's flags as the keywords of its verb."""
    merged = with_job_file(options["config"], options)
    if needs_out and "out" not in merged:
        raise OptionError("say where the results go, with --out DIR.")
    return {name: value for name, value in options.items() if name != "quiet"} | {
        "progress": not merged.get("quiet")
    }
