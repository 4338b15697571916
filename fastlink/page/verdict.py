"""How the run went, in plain words."""

from collections.abc import Iterator
from typing import Any

import pyarrow.compute as pc

from fastlink.finished.outcome import Outcome
from fastlink.results.run import Run

_NOTABLE_ERRORS = 0.001  # of the links; above it, review is worth a clerk's time
_DOUBTFUL = 0.01  # expected errors of a record
REASONS = {
    "excluded": "left out on request",
    "no_values": "no value in any compared field",
    "no_key": "lacks a key of every pass",
    "no_block": "no record to pair it with shares its key",
    "lost_to_rival": "its best candidate went to another record",
    "no_match": "no candidate was likely enough",
}


def counted(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def verdict(outcome: Outcome) -> dict[str, Any]:
    summary = outcome.run.summary
    links, (a, b) = summary["links"], map(len, outcome.ids)
    false, missed = summary["expected_false_links"], summary["expected_missed_links"]
    lost = summary["expected_missed_by_blocking"]
    files = f"between {counted(a, 'record')} of A and {b:,} of B."
    errors = (
        f"The model expects {counted(false, 'false link')} and {counted(missed + (lost or 0), 'missed link')}"
    )
    if lost is None:
        errors += ", besides any that blocking lost"
    elif round(lost):
        errors += f", {'at least ' * summary['automatic_passes']}{lost:,.0f} of them lost to blocking"
    if summary.get("false_links_range"):
        false, missed = (
            "{:,} to {:,}".format(*summary[f"{kind}_links_range"]) for kind in ("false", "missed")
        )
        errors += f". Allowing for its own error, {false} links are false and {missed} missed"
    found = f"{counted(links, 'link') if links else 'No links'} {files}"
    if outcome.one_file:
        surplus = (
            f"{counted(links, 'surplus record')}, each linked to a fuller one," if links else "No duplicates"
        )
        found = f"{surplus} among {counted(a, 'record')}."
    return {
        "verdict": f"{found} {errors}.",
        "attention": [*summary["warnings"], *_attention(outcome)],
    }


def register_verdict(run: Run) -> dict[str, Any]:
    summary = run.summary
    records = sum(own["records"] for own in summary["sources"].values())
    false, missed = ("{:,} to {:,}".format(*summary[f"{kind}_links_range"]) for kind in ("false", "missed"))
    errors = summary["expected_false_links"] + summary["expected_missed_links"]
    review = [
        f"clerks could settle about {counted(errors, 'error')}. `fastlink review` writes their workbook."
    ]
    return {
        "verdict": f"{summary['people']:,} people among {counted(records, 'record')}. Allowing for the "
        f"model's own error, {false} records were joined to somebody else, and {missed} people are "
        "counted twice.",
        "attention": [
            *summary["warnings"],
            *review * (errors > max(0.5, _NOTABLE_ERRORS * summary["links"])),
        ],
    }


def _attention(outcome: Outcome) -> Iterator[str]:
    run, summary = outcome.run, outcome.run.summary
    if not summary["links"] and not outcome.one_file:
        yield "nothing was linked. If the files should overlap, check the job with `fastlink plan`."
    doubt = outcome.doubt(outcome.case_side)
    if (doubtful := doubt[doubt >= _DOUBTFUL]).sum() > max(0.5, _NOTABLE_ERRORS * summary["links"]):
        yield (
            f"clerks could settle about {counted(doubtful.sum(), 'error')} by looking at "
            f"{counted(len(doubtful), 'doubtful record')}. `fastlink review` writes their workbook."
        )
    if tied := pc.sum(run.links["tied"]).as_py():
        yield f"lots were drawn for {counted(tied, 'link')} with equal rivals. A further field would help."
    for side, name in enumerate(map(str.upper, summary["inputs"])):
        if keyless := int(outcome.unlinked_for(side, "no_key").sum()):
            yield f"there is no key for {counted(keyless, 'record')} of {name}. Add a pass on other columns."
    if run.model["method"] == "beta":
        yield "the beta method's probabilities ignore the one-to-one rule, so its expected errors are rough."
