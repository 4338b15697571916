"""The command `explain`."""

from argparse import ArgumentParser
from typing import Any

import fastlink
from fastlink.cli.command import Command, Figures, add_memory, add_run, aligned
from fastlink.verbs.report.waterfall import terms_beside_fields


def _add_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument("id_a", metavar="ID_A", help="a record of A")
    parser.add_argument(
        "id_b", metavar="ID_B", help="a record of B; for dedupe, another of A; for resolve, both source:id"
    )
    parser.add_argument(
        "--out", metavar="PAGE", help="an .html file to write, with a waterfall of the weights"
    )
    add_memory(parser)


def _summary(figures: Figures) -> str:
    parts = [[figures["reason"]], _fields(figures)]
    if figures["outcome"] == "not_compared":
        parts.append(_passes(figures["passes"], figures["files"]))
    if figures["rivals"]:
        parts.append(_rivals(figures["rivals"]))
    return "\n\n".join(map("\n".join, parts))


def _number(value: float | None, form: str = "+.1f") -> str:
    return "" if value is None else format(value, form)


def _fields(figures: Figures) -> list[str]:
    fields = figures["fields"]
    weights = [field["weight"] for field in fields if field["weight"] is not None]
    by_distance = any(field["distance"] is not None for field in fields)
    measure, form = ("distance", ".2f") if by_distance else ("weight", "+.1f")
    rows = [
        ("field", f"A: {figures['id_a']}", f"{figures['files'][1]}: {figures['id_b']}", "agreement", measure)
    ]
    for field in fields:
        a, b = (" ".join(field[side].split()) for side in "ab")
        rows.append((field["field"], a, b, field["agreement"], _number(field[measure], form)))
        rows += [
            ("", f"  {word['a']}", f"  {word['b']}", f"  {word['fate']}", f"({_number(word['weight'])})")
            for word in field["words"]
        ]
    totals = {"all fields": sum(weights)} if weights else {}
    if figures["weight"] is not None:
        totals |= terms_beside_fields(figures)
        totals["the pair's log-odds, rivals aside"] = figures["weight"]
    return aligned([*rows, *(("", "", "", name, _number(total)) for name, total in totals.items())], "<<<<>")


def _passes(passes: list[dict[str, Any]], files: str) -> list[str]:
    rows = [
        (described["block"], apart["key"], apart["a"] or "(missing)", apart["b"] or "(missing)")
        for described in passes
        for apart in described["apart"]
    ]
    return aligned([("pass", "key", *files), *rows], "<<<<")


def _rivals(rivals: list[dict[str, Any]]) -> list[str]:
    rows = [
        (
            f"{rival['id_a']} – {rival['id_b']}",
            f"{rival['probability']:.4f}",
            _number(rival["weight"]),
            f"linked by the {rival['decided_by']}" if rival["linked"] else "",
        )
        for rival in rivals
    ]
    return aligned([("rival pair", "probability", "log-odds", ""), *rows], "<>><")


EXPLAIN = Command(
    "Say why one pair was or was not linked.",
    _add_options,
    lambda options: fastlink.explain(**options),
    _summary,
)
