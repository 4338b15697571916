"""The command `join`."""

import sys
from argparse import ArgumentParser
from typing import Any

import fastlink
from fastlink.cli.command import Command, Figures, add_run


def _add_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument("--out", metavar="FILE", required=True, help="the .arrow, .parquet or .csv to write")
    parser.add_argument("--unlinked", action="store_true", help="add the records with no link, and why")
    parser.add_argument("--evidence", action="store_true", help="add each field's part of the weight")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    parser.add_argument(
        "--memory", metavar="SIZE", help="the budget, such as 8GB (default: what this process may use)"
    )
    parser.add_argument("--work-dir", metavar="DIR", help="for work files (default: beside --out)")


def _run(options: dict[str, Any]) -> Figures:
    figures = fastlink.join(**options)
    for warning in figures["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    return figures


JOIN = Command(
    "Write the linked records side by side, with their own columns and types.",
    _add_options,
    _run,
    lambda figures: f"{figures['rows']:,} rows of {len(figures['columns'])} columns in {figures['file']}",
)
