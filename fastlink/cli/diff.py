"""The command `diff`."""

from argparse import ArgumentParser
from typing import Any

import fastlink
from fastlink.cli.command import Command, Figures


def _add_options(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a run folder or a register")
    parser.add_argument("new", metavar="NEW", help="another, of the same verb")
    parser.add_argument(
        "--out", metavar="FILE", help="an .arrow, .parquet or .csv for the pairs that changed"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace FILE if it exists")


def _summary(figures: Figures) -> str:
    lines = ["links: {added:,} added, {removed:,} removed, {kept:,} kept".format(**figures)]
    lines += [f"input {entry['name']}: {_records(entry['old'], entry['new'])}" for entry in figures["inputs"]]
    for entry in figures["settings"]:
        change = (
            f"{_spelt(entry['old'])}, now {_spelt(entry['new'])}"
            if "old" in entry
            else "differs; see job.toml"
        )
        lines.append(f"setting {entry['name']}: {change}")
    if len(lines) == 1:
        lines.append("the inputs and the settings are the same")
    return "\n".join([*lines, *([f"the pairs are in {figures['file']}"] if "file" in figures else [])])


def _records(old: int | None, new: int | None) -> str:
    if old is None or new is None:
        return f"new, with {new:,} records" if old is None else f"gone, with {old:,} records"
    return f"{old:,} records, of which some differ" if old == new else f"{old:,} records, now {new:,}"


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return (" " if isinstance(value[0], list) else ",").join(map(_spelt, value))
    return "not set" if value is None else str(value)


DIFF = Command(
    "Say what changed between two runs, or two registers.",
    _add_options,
    lambda options: fastlink.diff(**options),
    _summary,
)
