"""The command `coverage`."""

from argparse import ArgumentParser

import fastlink
from fastlink.cli.command import (
    Command,
    Figures,
    Listed,
    add_audit,
    add_memory,
    add_run,
    add_survey,
    aligned,
    warned,
)


def _add_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument(
        "--by",
        metavar="C,C,…",
        action=Listed,
        help="strata: col or col_in_a=col_in_b, with an optional :band(N), as in sex,age:band(10)",
    )
    add_survey(parser)
    add_audit(parser)
    add_memory(parser)


def _summary(figures: Figures) -> str:
    overall = [
        ("", "population", "95% interval", "undercount", "rate"),
        (
            "corrected by the audit" if figures["audit_cases"] else "corrected for linkage error",
            *_cells(figures),
        ),
        ("plain", *_cells(figures["plain"])),
    ]
    lines = [
        f"census {figures['census']:,}, survey {figures['survey']:,}, links {figures['links']:,} "
        f"({figures['expected_matches']:,.0f} after correction)",
        "",
        *aligned(overall, "<>>>>"),
    ]
    return "\n".join([*lines, *_strata(figures)] if "strata" in figures else lines)


def _count(value: float | None) -> str:
    return "none" if value is None else f"{value:,.0f}"


def _cells(estimate: Figures) -> tuple[str, ...]:
    if estimate["population"] is None:
        return "none", "", "", ""
    interval = " to ".join(map(_count, estimate["interval"]))
    return (
        _count(estimate["population"]),
        interval,
        _count(estimate["undercount"]),
        f"{estimate['undercount_rate']:.2%}",
    )


def _strata(figures: Figures) -> list[str]:
    columns = list(figures["strata"][0]["by"])
    header = (
        *columns,
        "census",
        "survey",
        "links",
        "plain",
        "corrected",
        "95% interval",
        "undercount",
        "rate",
    )
    rows = [
        (
            *row["by"].values(),
            *map(_count, (row["census"], row["survey"], row["links"], row["plain"]["population"])),
            *_cells(row),
        )
        for row in figures["strata"]
    ]
    note = "A linked pair that disagrees is placed by the census's value. Other records are shared out."
    if figures["sum_of_strata"] is not None:
        interval = " to ".join(map(_count, figures["sum_of_strata_interval"]))
        note = f"The strata sum to {_count(figures['sum_of_strata'])} (95% interval {interval}).\n{note}"
    return ["", *aligned([header, *rows], "<" * len(columns) + ">" * 8), "", note]


COVERAGE = Command(
    "Estimate the population and the undercount, A being the census and B the survey.",
    _add_options,
    lambda options: warned(fastlink.coverage(**options)),
    _summary,
)
