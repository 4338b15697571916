"""Write one HTML page that says how a run went."""

from argparse import ArgumentParser
from typing import Any

import fastlink
from fastlink.cli.finished import add_run


def add_options(parser: ArgumentParser) -> None:
    add_run(parser, inputs=False)
    parser.add_argument("--out", metavar="PAGE", required=True, help="the .html file to write")


def run(options: dict[str, Any]) -> dict[str, Any]:
    return fastlink.report(**options)


def summary(figures: dict[str, Any]) -> str:
    attention = [f"- {item}" for item in figures["attention"]]
    return "\n".join([figures["verdict"], *attention, f"the report is in {figures['page']}"])
