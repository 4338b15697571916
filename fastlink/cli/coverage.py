"""The command `coverage`."""

from argparse import ArgumentParser

import fastlink
from fastlink.cli.command import (
    Command,
    Figures,
    Listed,
    add_audit,
    add_follow_up,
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
        help="strata: col or col_in_a=col_in_b, with :band(N) or :cut(N,N,…), as in sex,age:cut(5,18,35)",
    )
    add_survey(parser)
    add_follow_up(parser)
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
    if "strata" in figures:
        lines += _strata(figures)
    if "follow_up" in figures and figures["population"] is not None:
        lines += _errors_of_census(figures)
    return "\n".join(lines)


def _errors_of_census(figures: Figures) -> list[str]:
    rows = [(", ".join(row["by"].values()), row) for row in figures.get("strata", ())]
    rows += [("all strata", figures["all_strata"]), ("pooled", figures)] if rows else [("all", figures)]
    table = [("", "omissions", "95% interval", "rate", "erroneous", "95% interval", "rate")]
    for name, row in rows:
        if row["population"] is not None:
            table.append((name, *_error_cells(row, "omissions"), *_error_cells(row, "erroneous")))
    visits = ", ".join(f"{count:,} {fate}" for fate, count in figures["follow_up"].items())
    lines = ["", *aligned(table, "<>>>>>>"), "", f"the census in the surveyed areas: {visits}"]
    low, high = map(_count, figures["extremes"])
    if low != high:
        lines.append(f"were all unresolved and unvisited ones erroneous, or none: {low} or {high} people")
    return lines


def _error_cells(row: Figures, name: str) -> tuple[str, str, str]:
    return _count(row[name]), " to ".join(map(_count, row[f"{name}_interval"])), f"{row[f'{name}_rate']:.2%}"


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
