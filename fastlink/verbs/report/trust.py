"""Whether the headline's errors can be trusted. The answer is yes only if nothing speaks against it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from fastlink.model.constants import DOUBTFUL_SHARE, FEW_MATCHES, FEWEST_NOTABLE, MODEL_ERROR, NOTABLE_SHARE
from fastlink.verbs.report.headline import KINDS, Headline
from fastlink.verbs.report.wording import counted, listed

_FEWEST_CASES = 100  # a smaller audit cannot rule out an error rate of several per cent
_MOST_UNSURE = 0.05  # of an audit's cases


@dataclass(frozen=True)
class Trust:
    grade: str  # yes, partly or no
    answer: str
    reasons: list[str]

    def __str__(self) -> str:
        return " ".join([self.answer, *self.reasons])


def trust(headline: Headline) -> Trust:
    faults, cautions = list(_faults_of_model(headline)), []
    if warnings := headline.warnings:
        cautions.append(f"The run has {counted(len(warnings), 'warning')}, given below.")
    if audit := headline.audit:
        measured = f"Clerks judged {counted(audit['cases'], 'case')}, drawn at random."
        if doubts := [*doubts_of_audit(headline), *_contradictions(headline), *cautions, *faults]:
            return Trust("partly", "Only with reservations.", [measured, *doubts])
        agrees = "The model and its self-test do not contradict them, and there are no warnings."
        return Trust("yes", "Yes, if the clerks were right.", [measured, agrees])
    if headline.run.summary["expected_missed_by_blocking"] is None:
        cautions.append("The matches that blocking lost could not be estimated, and are not counted.")
    unchecked = "No audit has checked the model's figures, which tend to be hopeful."
    if faults:
        return Trust("no", "No.", [*faults, *cautions, unchecked])
    if cautions:
        return Trust("partly", "Not yet.", [*cautions, unchecked])
    return Trust("partly", "Not yet confirmed.", ["The run and its self-test gave no warning.", unchecked])


def self_test_excess(summary: Mapping[str, Any]) -> list[str]:
    """The findings that the model's own error does not explain, by the rule that gives the run's warnings."""
    notable = max(FEWEST_NOTABLE, NOTABLE_SHARE * summary["links"])
    return [
        name
        for name, found in (summary.get("self_test") or {}).items()
        if found["count"] > MODEL_ERROR * summary.get(f"expected_{name}", 0) + notable
    ]


def _faults_of_model(headline: Headline) -> Iterator[str]:
    run, links = headline.run, headline.links
    if run.model["method"] == "beta":
        yield "The beta method's own estimates are rough, and it has no self-test."
    elif not run.summary.get("false_links_range"):
        yield "The run has no self-test, and so no ranges of its own."
    if links < FEW_MATCHES:
        yield f"There are under {FEW_MATCHES} links, too few to learn error rates from."
    elif sum(count.estimate for count in headline.errors.values()) > DOUBTFUL_SHARE * links:
        yield "The errors exceed a tenth of the links, and so many tend to be underestimated."
    if self_test_excess(run.summary):
        yield "The self-test found far more errors than the model expects."


def doubts_of_audit(headline: Headline) -> Iterator[str]:
    """Those that more work by the clerks could remove."""
    if not (audit := headline.audit):
        return
    likely = audit["false_links"] + audit["missed_links"]
    worst = sum(audit["intervals"][f"{kind}_links"][1] for kind in KINDS)
    if audit["cases"] < _FEWEST_CASES or likely <= DOUBTFUL_SHARE * headline.links < worst:
        yield "That is too few to rule out many errors."
    if audit["blank"]:
        yield f"They left {audit['blank']:,} more blank."
    if audit["unsure"] > _MOST_UNSURE * audit["cases"]:
        yield f"They were unsure of {audit['unsure']:,}."


def _contradictions(headline: Headline) -> Iterator[str]:
    more, fewer = [], []
    for kind in KINDS:
        audited, expected = headline.errors[kind].range, headline.by_model[kind].range
        if audited and expected:
            if audited[0] > expected[1]:
                more.append(kind)
            if audited[1] < expected[0]:
                fewer.append(kind)
    if more:
        yield f"They found more {listed(more)} links than the model's range allows."
    if fewer:
        yield f"They found fewer {listed(fewer)} links than the model allows, and may have overlooked some."
