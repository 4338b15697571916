"""Link two files."""

from argparse import ArgumentParser
from typing import Any

import fastlink
from fastlink.cli import flags
from fastlink.job.settings import METHODS, SOLVERS


def add_job(parser: ArgumentParser) -> None:
    """The flags that say what is compared."""
    flags.add_inputs(parser)
    parser.add_argument(
        "--on",
        metavar="F,F,…",
        help="fields to compare: col or col_in_a=col_in_b, with an optional :kind "
        "(default: every shared column but the id)",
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
    parser.add_argument("--method", choices=METHODS, help=f"(default: {METHODS[0]})")
    parser.add_argument("--seed", metavar="N", type=int, help="of samples and tie-breaks (default: 0)")


def add_options(parser: ArgumentParser) -> None:
    add_job(parser)
    parser.add_argument(
        "--solver", choices=SOLVERS, help="of the one-to-one step (default: exact; evolution with beta)"
    )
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
    parser.add_argument("--exclude-a", metavar="FILE", help="ids of A to leave out, in a column named id")
    parser.add_argument("--exclude-b", metavar="FILE", help="the same for B")
    flags.add_output(parser)
    flags.add_workers(parser)
    parser.add_argument(
        "--memory", metavar="SIZE", help="the budget, such as 8GB (default: what this process may use)"
    )


def run(options: dict[str, Any]) -> dict[str, Any]:
    return fastlink.link(**flags.keywords(options)).summary


def summary(figures: dict[str, Any]) -> str:
    a, b, links = figures["inputs"]["a"]["records"], figures["inputs"]["b"]["records"], figures["links"]
    lines = [
        f"{links:,} links between {a:,} and {b:,} records, from {figures['pairs_compared']:,} compared pairs",
        f"unlinked: {a - links:,} of A, {b - links:,} of B",
        f"expected errors: {figures['expected_false_links']:,.0f} false links, "
        f"{figures['expected_missed_links']:,.0f} missed among the compared pairs",
    ]
    lost = figures["expected_missed_by_blocking"]
    if lost is not None and figures["pairs_compared"] < a * b:
        bound = ", a lower bound after automatic passes" if figures["automatic_passes"] else ""
        lines.append(f"expected to be missed by blocking: {lost:,.0f}{bound}")
    if figures["warnings"]:
        lines.append(f"warnings: {len(figures['warnings'])}, kept in run.json")
    return "\n".join(lines)
