"""The command `report`."""

from argparse import ArgumentParser

import fastlink
from fastlink.cli.command import Command, Figures, Listed, add_audit, add_follow_up, add_run, add_survey


def _add_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument("--out", metavar="PAGE", required=True, help="the .html file to write")
    parser.add_argument(
        "--by",
        metavar="C,C,…",
        action=Listed,
        help="groups, as in sex,age:band(10), for link rates and errors; the page then holds their labels",
    )
    add_audit(parser)
    add_survey(parser)
    add_follow_up(parser)


def _summary(figures: Figures) -> str:
    attention = [f"- {item}" for item in figures["attention"]]
    steps = [f"{number}. {step}" for number, step in enumerate(figures["next_steps"], 1)]
    where = f"the report is in {figures['page']}" + ", and holds its groups' labels" * ("groups" in figures)
    trust = f"Can that be trusted? {figures['trust']}"
    return "\n".join([figures["verdict"], trust, *attention, "What to do next:", *steps, where])


REPORT = Command(
    "Write one HTML page that says how a run went.",
    _add_options,
    lambda options: fastlink.report(**options),
    _summary,
)
