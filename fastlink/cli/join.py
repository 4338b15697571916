"""The command `join`."""

from argparse import ArgumentParser

import fastlink
from fastlink.cli.command import Command, Listed, add_memory, add_run, warned


def _add_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument("--out", metavar="FILE", required=True, help="the .arrow, .parquet or .csv to write")
    parser.add_argument("--unlinked", action="store_true", help="add the records with no link, and why")
    parser.add_argument("--evidence", action="store_true", help="add each field's part of the weight")
    parser.add_argument("--candidates", action="store_true", help="add the other likely pairs")
    parser.add_argument(
        "--link-weights",
        metavar="C,C,…",
        action=Listed,
        help="make the links stand for all, by these columns",
    )
    parser.add_argument("--people", action="store_true", help="of a register: a row for each person")
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")
    add_memory(parser)
    parser.add_argument("--work-dir", metavar="DIR", help="for work files (default: beside --out)")


JOIN = Command(
    "Write the linked records side by side, with their own columns and types.",
    _add_options,
    lambda options: warned(fastlink.join(**options)),
    lambda figures: f"{figures['rows']:,} rows of {len(figures['columns'])} columns in {figures['file']}",
)
