"""The command line: a thin shell over the verbs, with one module for each command."""

import argparse
import json
import sys
from collections.abc import Sequence

from fastlink.cli import coverage, dedupe, demo, evaluate, explain, link, plan, reidentify, report, review
from fastlink.errors import FastlinkError
from fastlink.version import __version__

# Each has `add_options(parser)`, `run(options) -> figures` and `summary(figures) -> text`.
_COMMANDS = {
    "link": link,
    "dedupe": dedupe,
    "demo": demo,
    "evaluate": evaluate,
    "plan": plan,
    "explain": explain,
    "report": report,
    "review": review,
    "coverage": coverage,
    "reidentify": reidentify,
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastlink", description="Record linkage with no labels and no thresholds."
    )
    parser.add_argument("--version", action="version", version=f"fastlink {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        # An abbreviation that works today would break when a later release adds an option.
        own = commands.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        command.add_options(own)
        own.add_argument("--json", action="store_true", help="print the figures as JSON")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = vars(make_parser().parse_args(arguments))
    command, as_json = _COMMANDS[options.pop("command")], options.pop("json")
    try:
        figures = command.run(options)
    except FastlinkError as error:
        print(f"fastlink: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("fastlink: interrupted.", file=sys.stderr)
        return 1
    print(json.dumps(figures, indent=1) if as_json else command.summary(figures))
    return 0
