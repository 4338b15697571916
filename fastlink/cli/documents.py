"""The commands that write a document for people: `report` and `review`."""

from argparse import ArgumentParser

import fastlink
from fastlink.cli.command import Command, Figures, add_audit, add_memory, add_run
from fastlink.cli.coverage import add_survey


def _add_report_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument("--out", metavar="PAGE", required=True, help="the .html file to write")
    parser.add_argument(
        "--by",
        metavar="C,C,…",
        help="groups, as in sex,age:band(10), for link rates and errors; the page then holds their labels",
    )
    add_audit(parser)
    add_survey(parser)


def _report_summary(figures: Figures) -> str:
    attention = [f"- {item}" for item in figures["attention"]]
    steps = [f"{number}. {step}" for number, step in enumerate(figures["next_steps"], 1)]
    where = f"the report is in {figures['page']}" + ", and holds its groups' labels" * ("groups" in figures)
    trust = f"Can that be trusted? {figures['trust']}"
    return "\n".join([figures["verdict"], trust, *attention, "What to do next:", *steps, where])


REPORT = Command(
    "Write one HTML page that says how a run went.",
    _add_report_options,
    lambda options: fastlink.report(**options),
    _report_summary,
)


def _add_review_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument("--out", metavar="SHEET", required=True, help="the new .xlsx file to write")
    parser.add_argument(
        "--cases", metavar="N", type=int, help="the most doubtful cases to show (default: 1000)"
    )
    parser.add_argument(
        "--audit", metavar="N", type=int, help="draw N random cases, and hide the engine's opinion"
    )
    parser.add_argument("--show", metavar="C,C,…", help="further columns to show, that were not compared")
    parser.add_argument("--seed", metavar="N", type=int, help="of the audit's sample (default: 0)")
    add_memory(parser)


def _review_summary(figures: Figures) -> str:
    sheet = figures["sheet"]
    if not figures["cases"]:
        return f"{sheet} has no cases: no record is in doubt. To check a run, draw a sample with --audit N."
    cases = f"cases in {sheet}: {figures['cases']:,} of the records of {figures['file']}"
    if figures["purpose"] == "audit":
        return f"{cases}, drawn at random\nwhen it is filled: fastlink evaluate DIR --audit {sheet}"
    return (
        f"{cases}, most doubtful first\n"
        f"expected errors: {figures['expected_errors_in_sheet']:,.0f} among them, "
        f"of {figures['expected_errors']:,.0f} among the compared pairs\n"
        f"when it is filled: run the job again, adding --decisions {sheet}"
    )


REVIEW = Command(
    "Write a workbook for clerks: the doubtful cases, or a random sample to audit.",
    _add_review_options,
    lambda options: fastlink.review(**options),
    _review_summary,
)
