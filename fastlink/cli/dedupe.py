"""Group the records of one file by person."""

from argparse import ArgumentParser
from typing import Any

import fastlink
from fastlink.cli import flags, link


def add_options(parser: ArgumentParser) -> None:
    flags.add_job(parser, files=1)
    flags.add_decision(parser, files=1)


def run(options: dict[str, Any]) -> dict[str, Any]:
    return fastlink.dedupe(**flags.keywords(options)).summary


def summary(figures: dict[str, Any]) -> str:
    records, surplus = figures["inputs"]["a"]["records"], figures["links"]
    found = f"{surplus:,} surplus records, each linked to a fuller one," if surplus else "no duplicates"
    return "\n".join(
        [
            f"{found} among {records:,} records, from {figures['pairs_compared']:,} compared pairs",
            f"clusters: {figures['clusters']:,}",
            *link.errors(figures, records * (records - 1) // 2),
        ]
    )
