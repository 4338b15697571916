"""Link two numeric files that share no column, to gauge the risk of disclosure."""

from argparse import ArgumentParser
from typing import Any

import fastlink
from fastlink.cli import flags
from fastlink.reidentification.settings import METHODS, MOST_PAIRS, QUANTIFIERS, SCALINGS


def add_options(parser: ArgumentParser) -> None:
    flags.add_inputs(parser)
    parser.add_argument("--ignore", metavar="C,C,…", help="columns to leave out, such as those of text")
    parser.add_argument(
        "--method",
        choices=METHODS,
        help=f"the last two are Nin and Torra's (default: refined, for up to {MOST_PAIRS:,} pairs)",
    )
    parser.add_argument(
        "--scaling", choices=SCALINGS, help="of the columns (default: both if refined, else standardisation)"
    )
    parser.add_argument(
        "--quantifier",
        choices=QUANTIFIERS,
        help="the family of OWA weights (default: all if refined, else q2)",
    )
    parser.add_argument("--seed", metavar="N", type=int, help="of tie-breaks (default: 0)")
    flags.add_output(parser)
    flags.add_workers(parser)


def run(options: dict[str, Any]) -> dict[str, Any]:
    return fastlink.reidentify(**flags.keywords(options)).summary


def summary(figures: dict[str, Any]) -> str:
    a, b = (figures["inputs"][side]["records"] for side in "ab")
    lines = [f"{figures['links']:,} links between {a:,} and {b:,} records, the most confident first"]
    if any((incomplete := figures["incomplete_records"]).values()):
        lines.append(f"unlinked for a missing value: {incomplete['a']:,} of A, {incomplete['b']:,} of B")
    if figures["warnings"]:
        lines.append(f"warnings: {len(figures['warnings'])}, kept in run.json")
    return "\n".join([*lines, figures["caution"]])
