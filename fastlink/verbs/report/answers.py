"""The first screen, in plain words: how many links, how wrong, whether to trust that, and what to do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastlink.quality.groups import counting_file, rates_differ
from fastlink.run.outcome import Outcome
from fastlink.verbs.report.headline import Headline
from fastlink.verbs.report.trust import Trust, doubts_of_audit, trust
from fastlink.verbs.report.wording import counted, percent, span

_NOTABLE_ERRORS = 0.001  # of the links; above it, review is worth a clerk's time
_DOUBTFUL = 0.01  # expected errors of a record
_NOTABLE_IN_GROUP, _FAR_WORSE = 5, 3  # errors; and times the overall rate


@dataclass(frozen=True)
class Answers:
    headline: Headline
    found: str  # what was found, and
    among: str  # the rest of that sentence
    rates: str
    errors: str
    attention: list[str]
    steps: list[str]

    @property
    def trust(self) -> Trust:
        return trust(self.headline)

    def words(self) -> dict[str, Any]:
        """As `report` returns them."""
        return {
            "verdict": f"{self.found} {self.among} {self.errors}",
            "trust": str(self.trust),
            "attention": self.attention,
            "next_steps": self.steps,
        }


def of_run(outcome: Outcome, headline: Headline, groups: Sequence[dict[str, Any]] = ()) -> Answers:
    links, (a, b) = headline.links, map(len, outcome.ids)
    if outcome.one_file:
        found = counted(links, "surplus record") if links else "No duplicates"
        among, rates = f"among {counted(a, 'record')}.", f"That is {percent(links / max(a, 1))} of the file."
    else:
        found = counted(links, "link") if links else "No links"
        among = f"between {counted(a, 'record')} of A and {b:,} of B."
        of_a, of_b = (
            percent(1 - len(outcome.unlinked(side)) / size if size else 0) for side, size in enumerate((a, b))
        )
        rates = f"They cover {of_a} of A and {of_b} of B."
    doubt = outcome.doubt(outcome.case_side)
    doubtful = doubt[doubt >= _DOUBTFUL]
    review = _review(headline, doubtful.sum(), f" by looking at {counted(len(doubtful), 'doubtful record')}")
    attention = [
        *headline.warnings,
        *_unequal_rates(outcome, groups),
        *_worst_group(outcome, groups),
        *review,
        *_attention(outcome),
    ]
    steps = list(_steps(headline, bool(review)))
    return Answers(headline, found, among, rates if links else rates[:0], _errors(headline), attention, steps)


def of_register(headline: Headline) -> Answers:
    summary = headline.run.summary
    records = sum(source["records"] for source in summary["sources"].values())
    false, missed = (span(count.range or ()) for count in headline.errors.values())
    review = _review(headline, summary["expected_false_links"] + summary["expected_missed_links"], "")
    return Answers(
        headline,
        f"{summary['people']:,} people",
        f"among {counted(records, 'record')}.",
        f"It took {counted(headline.links, 'link')} to join them.",
        f"Allowing for the model's own error, {false} records were joined to somebody else, and {missed} "
        "people are counted twice.",
        [*headline.warnings, *review],
        list(_steps(headline, bool(review))),
    )


def _errors(headline: Headline) -> str:
    summary, (false, missed) = headline.run.summary, headline.by_model.values()
    lost = summary["expected_missed_by_blocking"]
    words = (
        f"The model expects {counted(false.estimate, 'false link')} and "
        f"{counted(missed.estimate, 'missed link')}"
    )
    if lost is None:
        words += ", besides any that blocking lost"
    elif round(lost):
        words += f", {'at least ' * summary['automatic_passes']}{lost:,.0f} of them lost to blocking"
    if headline.audit:
        false, missed = headline.errors.values()
        return (
            f"By the audit, there are {counted(false.estimate, 'false link')} ({span(false.range or ())}) "
            f"and {counted(missed.estimate, 'missed link')} ({span(missed.range or ())}). {words}."
        )
    if false.range and missed.range:
        ranges = f"{span(false.range)} links are false and {span(missed.range)} missed"
        words += f". Allowing for its own error, {ranges}"
    if headline.reviewed:
        words += ". That takes the clerks' verdicts to be right"
    return f"{words}."


def _review(headline: Headline, errors: float, how: str) -> list[str]:
    if errors <= max(0.5, _NOTABLE_ERRORS * headline.links):
        return []
    return [
        f"clerks could mend up to {counted(errors, 'error')}{how}. `fastlink review` writes their workbook."
    ]


def _worst_group(outcome: Outcome, groups: Sequence[dict[str, Any]]) -> Iterator[str]:
    errors = np.array([group["false_links"] + group["missed_links"] for group in groups])
    links = np.array([group["linked"][counting_file(outcome, groups)] for group in groups]).clip(1)
    rates, overall = errors / links * (errors >= _NOTABLE_IN_GROUP), errors.sum() / max(links.sum(), 1)
    if rates.max(initial=0) > _FAR_WORSE * overall:
        yield (
            f"linkage is worst for {_name(groups[rates.argmax()])}: {100 * rates.max():.1f} errors per 100 "
            f"links, against {100 * overall:.1f} overall."
        )


def _unequal_rates(outcome: Outcome, groups: Sequence[dict[str, Any]]) -> Iterator[str]:
    file = counting_file(outcome, groups)
    if not outcome.one_file and rates_differ(groups, file):
        rates = [
            (group["linked"][file] / group["records"][file], _name(group))
            for group in groups
            if group["records"][file]
        ]
        low, high = (f"{percent(rate)} for {name}" for rate, name in (min(rates), max(rates)))
        yield (
            f"the link rates of {file.upper()} differ by more than chance, from {low} to {high}. An analysis "
            "of the linked records should use `fastlink join --link-weights`."
        )


def _name(group: dict[str, Any]) -> str:
    if not group["by"]:
        return "the groups that are not shown"
    return ", ".join(f"{column} {value or 'missing'}" for column, value in group["by"].items())


def _attention(outcome: Outcome) -> Iterator[str]:
    run, summary = outcome.run, outcome.run.summary
    if not summary["links"] and not outcome.one_file:
        yield "nothing was linked. If the files should overlap, check the job with `fastlink plan`."
    if tied := pc.sum(run.links["tied"]).as_py():
        yield f"lots were drawn for {counted(tied, 'link')} with equal rivals. A further field would help."
    for side, name in enumerate(map(str.upper, summary["inputs"])):
        if keyless := int(outcome.unlinked_for(side, "no_key").sum()):
            yield f"there is no key for {counted(keyless, 'record')} of {name}. Add a pass on other columns."
    if run.model["method"] == "beta":
        yield "the beta method's probabilities ignore the one-to-one rule, so its expected errors are rough."


def _steps(headline: Headline, worth_review: bool) -> Iterator[str]:
    """What changes the links comes before the audit, which holds for one run only."""
    run, verb = headline.run, headline.run.summary["verb"]
    if not headline.links and verb == "link":
        yield "Check the fields and the passes with `fastlink plan`, and link again."
        return
    if run.model["method"] == "beta" and not headline.audit:
        yield "Link again without `--method beta`, for a model that tests itself."
    elif "false_links_range" not in run.summary and not headline.audit:
        yield "Run the job again with this release, which tests its model."
    if warnings := len(headline.warnings):
        yield f"Resolve {'each' if warnings > 1 else 'the'} warning, or note why it does no harm."
    if not headline.audit:
        if worth_review:
            yield "Have clerks settle the doubtful cases that `fastlink review` lists."
        yield "Before signing, audit the final run: `fastlink review --audit 1000`, then `report --audit`."
    elif any(doubts_of_audit(headline)):
        yield "Before signing, have clerks finish the audit or judge a larger one."
    else:
        false, missed = headline.worst
        yield f"Sign only if your use can bear {false:,.0f} false and {missed:,.0f} missed links."
        if worth_review:
            yield "If it cannot, have clerks settle the doubtful cases, and audit the new run."
