"""Say what link would do, and what it would cost, without doing it."""

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

import fastlink
from fastlink.cli import flags


def add_options(parser: ArgumentParser) -> None:
    flags.add_job(parser)
    flags.add_workers(parser, cluster=False)


def run(options: dict[str, Any]) -> dict[str, Any]:
    return fastlink.plan(**flags.keywords(options, needs_out=False))


def summary(figures: dict[str, Any]) -> str:
    lines = [
        f"{figures['records']['a']:,} × {figures['records']['b']:,} records",
        "--on " + ",".join(f"{name}:{kind}" if kind else name for name, kind in figures["fields"].items()),
    ]
    for described in figures["passes"]:
        lines += ["", *_pass_lines(described)]
    pairs, seconds = sum(described["pairs"] for described in figures["passes"]), figures["expected_seconds"]
    duration = f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    chosen = " in passes chosen from the data" if figures["automatic_passes"] else ""
    lines += ["", f"{pairs:,} pairs{chosen}; expect about {duration} on this machine"]
    return "\n".join([*lines, *(f"warning: {warning}" for warning in figures["warnings"])])


def _pass_lines(described: dict[str, Any]) -> Iterator[str]:
    yield f"--block {described['block']}: {described['blocks']:,} blocks, {described['pairs']:,} pairs"
    for block in described["largest"] if described["block"] != "none" else ():
        size = f"{block['records_a']:>7,} × {block['records_b']:<7,}"
        yield f"  block {block['block']:>7}  {size} {block['key']}"
    for side, left in described["left_out"].items():
        if left["no_key"] or left["no_block"]:
            examples = f" (such as {'; '.join(left['unmatched_keys'])})" if left["no_block"] else ""
            yield (
                f"  left out of {side.upper()}: {left['no_key']:,} with no key, "
                f"{left['no_block']:,} with a key that the other file lacks{examples}"
            )
