"""The command `review`."""

from argparse import ArgumentParser

import fastlink
from fastlink.cli.command import Command, Figures, Listed, add_areas, add_memory, add_run


def _add_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument("--out", metavar="SHEET", required=True, help="the new .xlsx file to write")
    parser.add_argument(
        "--cases", metavar="N", type=int, help="the most doubtful cases to show (default: 1000)"
    )
    parser.add_argument(
        "--audit", metavar="N", type=int, help="draw N random cases, and hide the engine's opinion"
    )
    parser.add_argument(
        "--show", metavar="C,C,…", action=Listed, help="further columns to show, that were not compared"
    )
    parser.add_argument("--seed", metavar="N", type=int, help="of the audit's sample (default: 0)")
    parser.add_argument(
        "--follow-up", action="store_true", help="list the census's unlinked records in the surveyed areas"
    )
    add_areas(parser)
    add_memory(parser)


def _summary(figures: Figures) -> str:
    sheet = figures["sheet"]
    if figures["purpose"] == "follow-up":
        return (
            "records to visit in {sheet}: {cases:,} in {areas:,} areas, of which {may_repeat:,} may repeat "
            "another\nwhen it is filled: fastlink coverage DIR --area COL --follow-up {sheet}"
        ).format(**figures)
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
    "Write a workbook for clerks: the doubtful cases, a random sample to audit, or records to visit.",
    _add_options,
    lambda options: fastlink.review(**options),
    _summary,
)
