"""The command `evaluate`."""

from argparse import ArgumentParser
from decimal import MIN_EMIN, Context, Decimal

import fastlink
from fastlink.cli.command import Command, Figures, add_audit, add_memory, add_run, aligned

_MEASURES = {"precision": "precision", "recall": "recall", "f_measure": "F-measure"}
_TESTS_OF_CHANCE = {
    "formula": "Nin and Torra's formula, for two files of the same people",
    "permutation": "a permutation test, since the files hold different people; it cannot go below 0.0001",
}


def _add_options(parser: ArgumentParser) -> None:
    add_run(parser)
    parser.add_argument(
        "truth",
        metavar="TRUTH",
        nargs="?",
        help="the true pairs: id_a, id_b; or household_a, household_b; or, for dedupe, id, cluster",
    )
    add_audit(parser, "in place of TRUTH")
    parser.add_argument(
        "--encoding", metavar="NAME", default="utf-8", help="of TRUTH or SHEET (default: utf-8)"
    )
    add_memory(parser)


def _share(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4f}"


def _chance(figures: Figures) -> list[str]:
    chance, hits = figures["chance"], figures["correct_links"]
    # From the logarithms, since a Decimal goes far below the smallest float.
    exactly, at_least = (
        "0" if power is None else f"{Context(prec=3, Emin=MIN_EMIN).power(10, Decimal(power)):g}"
        for power in (chance["log10_exactly"], chance["log10_at_least"])
    )
    return [
        f"{'hits':16}{hits:,}; by luck: P(exactly {hits:,}) = {exactly}, P(at least {hits:,}) = {at_least}",
        f"{'':16}({_TESTS_OF_CHANCE[chance['test']]})",
        figures["caution"],
    ]


def _audit(figures: Figures) -> str:
    rows = [("", "estimate", "95% interval")]
    for name, label in (_MEASURES | {"false_links": "false links", "missed_links": "missed links"}).items():
        spell = _share if name in _MEASURES else "{:,.0f}".format
        rows.append((label, spell(figures[name]), " to ".join(map(spell, figures["intervals"][name] or ()))))
    columns = ("records", "cases", "unsure", "false_links", "missed_links")
    strata = [(row["stratum"], *(f"{row[name]:,}" for name in columns)) for row in figures["strata"]]
    return "\n".join(
        [
            f"{figures['links']:,} links, audited on {figures['cases']:,} cases; {figures['blank']:,} blank",
            "",
            *aligned(rows, "<>>"),
            "",
            *aligned([("stratum", "records", "cases", "unsure", "false", "missed"), *strata], "<>>>>>"),
        ]
    )


def _clusters(figures: Figures) -> str:
    rows = [
        (label, _share(figures[name]), _share(figures["b_cubed"][name])) for name, label in _MEASURES.items()
    ]
    return "\n".join(
        [
            f"{figures['clusters']:,} clusters for {figures['true_clusters']:,} people",
            f"{figures['links']:,} pairs within them for {figures['true_pairs']:,} true pairs: "
            f"{figures['false_links']:,} false, {figures['missed_links']:,} missed",
            *aligned([("", "pairwise", "B-cubed"), *rows], "<>>"),
        ]
    )


def _summary(figures: Figures) -> str:
    if "intervals" in figures:
        return _audit(figures)
    if "b_cubed" in figures:
        return _clusters(figures)
    lines = [
        f"{figures['links']:,} links for {figures['true_pairs']:,} true pairs: "
        f"{figures['false_links']:,} false, {figures['missed_links']:,} missed"
    ]
    for name, label in _MEASURES.items():
        lines.append(f"{label:16}{_share(figures[name])}")
        if "otfs" in figures:
            lines[-1] += f"   OTFS {_share(figures['otfs'][name])}   Lambda {_share(figures['lambda'][name])}"
    if "chance" in figures:
        lines += _chance(figures)
    elif figures.get("blocking_recall") is not None:
        lines.append(f"{'blocking recall':16}{_share(figures['blocking_recall'])}")
    elif figures["true_pairs"] and "blocking_recall" in figures:
        lines.append("blocking recall needs the run's inputs: pass them with --a and --b")
    return "\n".join(lines)


EVALUATE = Command(
    "Score a run against all known pairs, or against an audited sample.",
    _add_options,
    lambda options: fastlink.evaluate(**options),
    _summary,
)
