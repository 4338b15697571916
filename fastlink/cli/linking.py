"""The commands that take input files: link, dedupe, plan and reidentify."""

from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import fastlink
from fastlink.cli.command import Command, Figures, add_flags, caution_lines
from fastlink.errors import OptionError
from fastlink.job.files import named_source, with_job_file
from fastlink.job.options import DedupeOptions, LinkOptions, PlanOptions, ReidentifyOptions, names_of

_SHOWN_CODES = 30


def _command(verb: str, files: str, options: type, summary: Callable[[Figures], str], help: str) -> Command:
    def add_options(parser: ArgumentParser) -> None:
        for file, which in zip(files, ("first", "second"), strict=False):
            parser.add_argument(
                file,
                metavar=file.upper(),
                nargs="?",
                help=f"the {which} file, or a folder or 'pattern' of several",
            )
        add_flags(parser, options)

    return Command(help, add_options, partial(call_verb, verb, options), summary)


def call_verb(verb: str, options: type, given: dict[str, Any]) -> Figures:
    merged, writes = with_job_file(given), "out" in names_of(options)
    if writes and "out" not in merged:
        raise OptionError("say where the results go, with --out DIR.")
    del given["quiet"]
    result = getattr(fastlink, verb)(**given, progress=not merged.get("quiet"))
    return result.summary if writes else result


def _link_summary(figures: Figures) -> str:
    a, b, links = figures["inputs"]["a"]["records"], figures["inputs"]["b"]["records"], figures["links"]
    lines = [
        f"{links:,} links between {a:,} and {b:,} records, from {figures['pairs_compared']:,} compared pairs",
        f"unlinked: {figures['unlinked']['a']:,} of A, {figures['unlinked']['b']:,} of B",
    ]
    return "\n".join([*_columns(figures), *lines, *error_lines(figures, figures["pairs_compared"] < a * b)])


def _columns(figures: Figures) -> list[str]:
    pairs = figures["paired_columns"]
    lines = [
        f"paired: {pair['a']} in A with {pair['b']} in B, {pair['how']}".removesuffix(", ") for pair in pairs
    ]
    for file, reasons in figures["unused_columns"].items():
        for reason in dict.fromkeys(reasons.values()):
            names = ", ".join(name for name, why in reasons.items() if why == reason)
            lines.append(f"not used of {file.upper()}: {names} ({reason})")
    return lines


def error_lines(figures: Figures, blocked: bool = False) -> list[str]:
    false, missed = (figures[f"expected_{kind}_links"] for kind in ("false", "missed"))
    lines = [f"expected wrong links: {false:,.0f} false, {missed:,.0f} missed among the compared pairs"]
    if "household_links" in figures:
        lines.insert(0, f"links between households: {figures['household_links']:,}")
    lost = figures["expected_missed_by_blocking"]
    if lost is not None and blocked:
        bound = ", a lower bound after automatic passes" if figures["automatic_passes"] else ""
        lines.append(f"expected to be missed by blocking: {lost:,.0f}{bound}")
    if figures.get("false_links_range"):
        false, missed = (
            "{:,} to {:,}".format(*figures[f"{kind}_links_range"]) for kind in ("false", "missed")
        )
        lines.append(f"95% ranges, after the self-test: {false} false, {missed} missed in all")
    return [*lines, *map(_rule_line, figures.get("rules", ())), *_warning_lines(figures)]


def _rule_line(entry: dict[str, Any]) -> str:
    if entry["rule"].startswith("always"):
        return "{rule}: {links:,} links, of which the model doubts {doubted:,}; {refused:,} conflicts".format(
            **entry
        )
    return "{rule}: {refused:,} links refused, of which the model would have made {doubted:,}".format(**entry)


def _warning_lines(figures: Figures) -> list[str]:
    return [f"warnings: {len(figures['warnings'])}, kept in run.json"] if figures["warnings"] else []


def _dedupe_summary(figures: Figures) -> str:
    records, surplus = figures["inputs"]["a"]["records"], figures["links"]
    found = f"{surplus:,} surplus records, each linked to a fuller one," if surplus else "no duplicates"
    return "\n".join(
        [
            *_columns(figures),
            f"{found} among {records:,} records, from {figures['pairs_compared']:,} compared pairs",
            f"clusters: {figures['clusters']:,}",
            *error_lines(figures, figures["pairs_compared"] < records * (records - 1) // 2),
        ]
    )


def _plan_summary(figures: Figures) -> str:
    if "comparisons" not in figures:
        return _one_plan(figures)
    plans = []
    for plan in figures["comparisons"]:
        other = "itself" if plan["a"] == plan["b"] else f"{plan['b']} (B)"
        plans.append(f"{plan['a']} (A) with {other}: {_one_plan(plan)}")
    return "\n\n".join([*plans, *caution_lines(figures)])


def _one_plan(figures: Figures) -> str:
    lines = [
        f"{figures['records']['a']:,} × {figures['records']['b']:,} records",
        "--on " + ",".join(f"{name}:{kind}" if kind else name for name, kind in figures["fields"].items()),
        *_columns(figures),
    ]
    for words, lasts in (("people keep", True), ("people may change", False)):
        if names := [name for name, lasting in figures["lasting"].items() if lasting == lasts]:
            lines.append(f"{words}: {', '.join(names)}")
    lines += [f"rule: {rule}" for rule in figures["rules"]]
    for name, tables in figures["codes"].items():
        for file, table in tables.items():
            codes = [f"{code} is {meaning or 'a gap'}" for code, meaning in table.items()]
            more = (
                f", and {len(codes) - _SHOWN_CODES:,} more (see --json)" if len(codes) > _SHOWN_CODES else ""
            )
            lines.append(f"codes of {name} in {file.upper()}: {', '.join(codes[:_SHOWN_CODES])}{more}")
    for values in figures["placeholders"]:
        lines.append("taken for a gap: " + ", ".join(f"{name} {value}" for name, value in values.items()))
    for name, spelling in figures["spelling"].items():
        lines.append(f"spelling of {name}: {', '.join(_spelling_notes(spelling))}")
    if forms := figures["short_forms"]:
        more = f", and {len(forms) - _SHOWN_CODES:,} more (see --json)" if len(forms) > _SHOWN_CODES else ""
        lines.append("short forms: " + ", ".join(map(" = ".join, forms[:_SHOWN_CODES])) + more)
    for described in figures["passes"]:
        lines += ["", *_pass_lines(described)]
    pairs, seconds = sum(described["pairs"] for described in figures["passes"]), figures["expected_seconds"]
    duration = f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    chosen = " in passes chosen from the data" if figures["automatic_passes"] else ""
    lines += ["", f"{pairs:,} pairs{chosen}; expect about {duration} on this machine"]
    return "\n".join([*lines, *caution_lines(figures)])


def _spelling_notes(spelling: dict[str, Any]) -> Iterator[str]:
    if spelling["to_latin"]:
        yield "other scripts are put into Latin letters"
    if any(old == 2 * new for old, new in spelling["rules"]):
        yield "doubled letters count once"
    for old, new in spelling["rules"]:
        if old != 2 * new:
            letters, instead = ("a last " if old.endswith("$") else "") + old.rstrip("$"), new.rstrip("$")
            yield f"{letters} = {instead}" if instead else f"{letters} may be left out"


def _pass_lines(described: dict[str, Any]) -> Iterator[str]:
    yield f"--block {described['block']}: {described['blocks']:,} blocks, {described['pairs']:,} pairs"
    for block in described["largest"] if described["block"] != "none" else ():
        size = f"{block['records_a']:>7,} × {block['records_b']:<7,}"
        yield f"  block {block['block']:>7}  {size} {block['key']}"
    for side, left in described["left_out"].items():
        if left["no_key"] or left["no_block"]:
            examples = f" (such as {'; '.join(left['unmatched_keys'])})" if left["no_block"] else ""
            yield (
                f"  left out of {side.upper()}: {left['no_key']:,} with no key, "
                f"{left['no_block']:,} with a key that the other file lacks{examples}"
            )


def _reidentify_summary(figures: Figures) -> str:
    a, b = (figures["inputs"][side]["records"] for side in "ab")
    lines = [f"{figures['links']:,} links between {a:,} and {b:,} records, the most confident first"]
    if any((incomplete := figures["incomplete_records"]).values()):
        lines.append(f"unlinked for a missing value: {incomplete['a']:,} of A, {incomplete['b']:,} of B")
    return "\n".join([*lines, *_warning_lines(figures), figures["caution"]])


LINK = _command("link", "ab", LinkOptions, _link_summary, "Link two files.")
DEDUPE = _command("dedupe", "a", DedupeOptions, _dedupe_summary, "Group the records of one file by person.")


def _add_plan_options(parser: ArgumentParser) -> None:
    for file in "ab":
        parser.add_argument(
            file, metavar=file.upper(), nargs="?", help="an input; or a source, as for resolve"
        )
    parser.add_argument("more", metavar="SOURCE", nargs="*", help="further sources")
    add_flags(parser, PlanOptions)


def _plan(given: dict[str, Any]) -> Figures:
    """It is that of `resolve` for more than two files, for a source with a name, or with a register."""
    files = [*filter(None, (given["a"], given["b"])), *given.pop("more")]
    is_named = any(map(named_source, files))
    if len(files) > 2 or is_named or given["register"]:
        given = given | {"a": None, "b": None, "files": files or None}
    return call_verb("plan", PlanOptions, given)


PLAN = Command(
    "Say what link or resolve would do and cost, without doing it.", _add_plan_options, _plan, _plan_summary
)
REIDENTIFY = _command(
    "reidentify",
    "ab",
    ReidentifyOptions,
    _reidentify_summary,
    "Link two numeric files that share no column, to gauge the risk of disclosure.",
)
