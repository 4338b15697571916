"""Link two files."""

from argparse import ArgumentParser
from typing import Any

import fastlink
from fastlink.cli import flags
from fastlink.job.settings import RELATIONS, SOLVERS


def add_options(parser: ArgumentParser) -> None:
    flags.add_job(parser)
    parser.add_argument(
        "--relation", choices=RELATIONS, help="many-to-one links many of A to one of B (default: one-to-one)"
    )
    parser.add_argument(
        "--solver", choices=SOLVERS, help="of the one-to-one step (default: exact; evolution with beta)"
    )
    flags.add_decision(parser)


def run(options: dict[str, Any]) -> dict[str, Any]:
    return fastlink.link(**flags.keywords(options)).summary


def summary(figures: dict[str, Any]) -> str:
    a, b, links = figures["inputs"]["a"]["records"], figures["inputs"]["b"]["records"], figures["links"]
    lines = [
        f"{links:,} links between {a:,} and {b:,} records, from {figures['pairs_compared']:,} compared pairs",
        f"unlinked: {figures['unlinked']['a']:,} of A, {figures['unlinked']['b']:,} of B",
    ]
    return "\n".join([*lines, *errors(figures, a * b)])


def errors(figures: dict[str, Any], all_pairs: int) -> list[str]:
    false, missed = (figures[f"expected_{kind}_links"] for kind in ("false", "missed"))
    lines = [f"expected wrong links: {false:,.0f} false, {missed:,.0f} missed among the compared pairs"]
    lost = figures["expected_missed_by_blocking"]
    if lost is not None and figures["pairs_compared"] < all_pairs:
        bound = ", a lower bound after automatic passes" if figures["automatic_passes"] else ""
        lines.append(f"expected to be missed by blocking: {lost:,.0f}{bound}")
    if figures["warnings"]:
        lines.append(f"warnings: {len(figures['warnings'])}, kept in run.json")
    return lines
