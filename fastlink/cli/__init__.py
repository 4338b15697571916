"""The command line: a thin shell over the verbs."""

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence
from contextvars import copy_context
from typing import Any

from fastlink.cli.command import FLAGS_SEEN, Command, Figures, Once
from fastlink.cli.coverage import COVERAGE
from fastlink.cli.demo import DEMO
from fastlink.cli.diff import DIFF
from fastlink.cli.evaluate import EVALUATE
from fastlink.cli.explain import EXPLAIN
from fastlink.cli.join import JOIN
from fastlink.cli.linking import DEDUPE, LINK, PLAN, REIDENTIFY
from fastlink.cli.report import REPORT
from fastlink.cli.resolve import RESOLVE
from fastlink.cli.review import REVIEW
from fastlink.errors import FastlinkError
from fastlink.version import __version__

_COMMANDS = {
    "link": LINK,
    "dedupe": DEDUPE,
    "resolve": RESOLVE,
    "join": JOIN,
    "diff": DIFF,
    "demo": DEMO,
    "evaluate": EVALUATE,
    "plan": PLAN,
    "explain": EXPLAIN,
    "report": REPORT,
    "review": REVIEW,
    "coverage": COVERAGE,
    "reidentify": REIDENTIFY,
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fastlink", description="Record linkage with no labels and no thresholds."
    )
    parser.add_argument("--version", action="version", version=f"fastlink {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in _COMMANDS.items():
        # An abbreviation that works today would break when a later release adds an option.
        subparser = commands.add_parser(name, help=command.help, description=command.help, allow_abbrev=False)
        subparser.register("action", None, Once)
        command.add_options(subparser)
        subparser.add_argument("--json", action="store_true", help="print the figures as JSON")
    return parser


def _run(command: Command, options: dict[str, Any]) -> Figures:
    if command in (LINK, DEDUPE, RESOLVE, DEMO) and options.get("workers") != 1:
        from fastlink.engine.resources import before_work

        before_work.set(_compile)
    return command.run(options)


def _compile() -> None:
    from fastlink.cli.first_run import compile_side_by_side

    compile_side_by_side()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = make_parser()
    parsed, further = parser.parse_known_args(arguments)
    if further:
        hint = ". Several files are one input if they are a folder, or a pattern in quotes"
        parser.error(
            f"unrecognized arguments: {' '.join(further)}" + hint * all(map(os.path.isfile, further))
        )
    options = vars(parsed)
    command, as_json = _COMMANDS[options.pop("command")], options.pop("json")
    options.pop(FLAGS_SEEN, None)
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # Windows redirects it in a code page that lacks most letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        figures = copy_context().run(_run, command, options)
    except FastlinkError as error:
        print(f"fastlink: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("fastlink: interrupted.", file=sys.stderr)
        return 1
    print(json.dumps(figures, indent=1) if as_json else command.summary(figures))
    return 0
