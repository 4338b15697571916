"""What the commands share: their shape, their flags, and their tables of text."""

import sys
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fastlink.job.options import LinkOptions, flags_of

Figures = Mapping[str, Any]
FLAGS_SEEN = "flags seen"  # no option is called so


@dataclass(frozen=True)
class Command:
    help: str
    add_options: Callable[[ArgumentParser], None]
    run: Callable[[dict[str, Any]], Figures]
    summary: Callable[[Figures], str]


class Once(Action):
    """A flag with one value. argparse would keep the last of several."""

    def __call__(self, parser: ArgumentParser, given: Namespace, value: Any, flag: str | None = None) -> None:
        seen = vars(given).setdefault(FLAGS_SEEN, set())
        if self.dest in seen:
            parser.error(f"{flag} takes one value, and was given twice")
        seen.add(self.dest)
        setattr(given, self.dest, value)


class Listed(Action):
    """A flag with a list of names, to which each repeat adds."""

    def __call__(self, _: ArgumentParser, given: Namespace, value: Any, flag: str | None = None) -> None:
        earlier = getattr(given, self.dest)
        setattr(given, self.dest, value if earlier is None else f"{earlier},{value}")


def add_flags(parser: ArgumentParser, options: type) -> None:
    """The flags of these declared options, and --quiet in place of Python's `progress`."""
    for name, flag in flags_of(options).items():
        how: dict[str, Any] = {"action": "store_true", "default": None}
        if flag.metavar or flag.choices:
            how = {"metavar": flag.metavar, "choices": flag.choices or None, "type": flag.type}
            how["action"] = "append" if flag.repeatable else Listed if flag.listed else Once
        parser.add_argument(f"--{name.replace('_', '-')}", help=flag.help, **how)
    parser.add_argument("--quiet", action="store_true", default=None, help="show no progress")


def add_run(parser: ArgumentParser, inputs: bool = True) -> None:
    parser.add_argument("run", metavar="DIR", help="the run folder")
    for side in "ab" if inputs else "":
        parser.add_argument(f"--{side}", metavar="FILE", help=f"input {side.upper()}, if it has moved")


def add_memory(parser: ArgumentParser) -> None:
    flag = flags_of(LinkOptions)["memory"]
    parser.add_argument("--memory", metavar=flag.metavar, help=flag.help)


def add_audit(parser: ArgumentParser, purpose: str = "to correct the errors by") -> None:
    described = f"a filled sheet of `review --audit`, {purpose}; repeatable"
    parser.add_argument("--audit", metavar="SHEET", action="append", help=described)


def add_survey(parser: ArgumentParser) -> None:
    parser.add_argument("--weight", metavar="COL", help="the survey's weights")
    add_areas(parser)


def add_areas(parser: ArgumentParser) -> None:
    parser.add_argument("--area", metavar="COL", help="the areas, if the survey took a sample of them")
    parser.add_argument(
        "--design-strata", metavar="COL", action=Listed, help="the strata in which the survey was drawn"
    )


def add_follow_up(parser: ArgumentParser) -> None:
    described = "a filled sheet of `review --follow-up`, or a table of id,status; repeatable"
    parser.add_argument("--follow-up", metavar="FILE", action="append", help=described)


def caution_lines(figures: Figures) -> list[str]:
    return [f"{label}: {message}" for label in ("note", "warning") for message in figures[f"{label}s"]]


def warned(figures: Figures) -> Figures:
    """For a verb that keeps no journal, which would have shown them."""
    for line in caution_lines(figures):
        print(line, file=sys.stderr)
    return figures


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """`sides` has a < or a > for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in rows
    ]
