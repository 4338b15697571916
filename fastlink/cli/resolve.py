"""The command `resolve`."""

from argparse import ArgumentParser

from fastlink.cli.command import Command, Figures, add_flags, aligned
from fastlink.cli.linking import call_verb, error_lines
from fastlink.job.options import ResolveOptions


def _add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", metavar="FILE", nargs="*", help="a source, named by its stem or as NAME=FILE"
    )
    add_flags(parser, ResolveOptions)


def _summary(figures: Figures) -> str:
    records = sum(source["records"] for source in figures["sources"].values())
    counts = [(", ".join(row["sources"]), f"{row['people']:,}") for row in figures["people_by_sources"]]
    changes = ", ".join(f"{count:,} {reason}" for reason, count in figures["changes"].items())
    return "\n".join(
        [
            f"{figures['people']:,} people among {records:,} records",
            *aligned([("in just these sources", "people"), *counts], "<>"),
            *([f"earlier records whose person changed: {changes}"] if changes else []),
            *error_lines(figures),
        ]
    )


RESOLVE = Command(
    "Give each person one lasting id, across any number of files.",
    _add_options,
    lambda given: call_verb("resolve", ResolveOptions, given | {"files": given["files"] or None}),
    _summary,
)
