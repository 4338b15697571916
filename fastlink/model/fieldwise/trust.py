"""Warnings for where a fit should not be trusted."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fastlink.fields.dependence import HOUSEMATES
from fastlink.fields.households import NONE_LINKED
from fastlink.fields.partition import Profile
from fastlink.job.journal import Caution, Journal
from fastlink.job.relations import MANY_TO_ONE, Relation
from fastlink.model.constants import (
    DOUBTFUL_SHARE,
    FEW_MATCHES,
    FEWEST_NOTABLE,
    IDLE,
    LEAST_TOGETHER,
    LOW_OVERLAP,
    MODEL_ERROR,
    NOTABLE_SHARE,
    UNSEEN_MATCHES,
)
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.saved import all_fields
from fastlink.model.method import Fit, Strata
from fastlink_kernels.jit import Array


def _nats(fields: Sequence[Mapping[str, Any]]) -> float:
    """What these fields of model.json give an average match."""
    total = 0.0
    for field in fields:
        by_levels = sum(
            level["match"] * np.log(level["match"] / level["non_match"]) for level in field["levels"]
        )
        total += field["own_share"] * max(by_levels, field.get("word_evidence", 0))
    return float(total)


def can_probe(model: Mapping[str, Any], records_b: int, journal: Journal) -> bool:
    """Whether the model could pick a match out of all of B. If not, a search would report no loss."""
    enough = bool(_nats(all_fields(model)) >= np.log(records_b))
    if not enough:
        journal.warn(
            "loss_unknown",
            "the matches that blocking lost cannot be estimated: outside its block, the compared "
            "fields are too weak to single out a record.",
            "Compare more fields, or measure the loss with an audit.",
        )
    return enough


def doubts_of_fit(model: Mapping[str, Any], converged: bool, relation: Relation) -> Iterator[Caution]:
    if not converged:
        yield Caution(
            "not_converged",
            "the fit was still moving when it stopped, so its probabilities are rough.",
            "Compare more fields if there are any, or check the links with an audit.",
        )
    fields = all_fields(model)
    for field in fields:
        if (
            field["kind"] == HOUSEMATES
            and sum(level["match"] for level in field["levels"][:NONE_LINKED]) < LEAST_TOGETHER
        ):
            yield Caution(
                "households_apart",
                "linked records hardly ever have housemates who are linked to the same household.",
                "Check that --household names the right column, and that its numbers are not "
                "used again in each area.",
            )
        elif _nats([field]) < IDLE * field["own_share"] and field["levels"][0]["match"] < 0.9:
            # A household's number implies where it lives, or its surname.
            grouping = field["kind"] in ("identifier", "number", "name") and field["parent"]
            cure = "" if relation.one_file else "Check that its two columns hold the same thing, coded alike."
            yield Caution(
                "idle_field",
                f"field {field['name']}: linked records agree on it hardly more than any two do.",
                (
                    f"If it numbers each file's households, give --household {field['name']}."
                    if grouping
                    else cure
                ),
            )


def doubts_of_fields(beliefs: Beliefs, profile: Profile) -> Iterator[Caution]:
    """Where the fields could not tell different people apart, however they were fitted."""
    evidence = np.dot(profile.dependence.evidence, profile.dependence.own_shares)
    if beliefs.confounds_families:
        yield Caution(
            "families_confounded",
            "no compared field is a given name, a birth or a personal number, so the members of "
            "a family cannot be told apart, and any link may be false.",
            "Compare such a field, or mark it with `lasting = true`.",
        )
    elif not beliefs.has_rivals and evidence < np.log(profile.totals[0]) / 2:
        yield Caution(
            "weak_fields",
            "the compared fields are far too weak to single out a person, so records that agree "
            "on all of them may be different people.",
            "Compare more fields if there are any.",
        )


def tally(probability: Array, strata: Strata) -> dict[str, Any]:
    return {
        "links": (probability > 0.5).sum(),
        "sure": (probability > 0.9).sum(),
        "false": (1 - probability[probability > 0.5]).sum(),
        "missed": probability[probability <= 0.5].sum(),
        "room": strata.relation.room(strata.sizes).sum(),
        "records_b": strata.sizes[1].sum(),
    }


def warn_of_doubts(fit: Fit, tallies: dict[str, Any], profile: Profile, journal: Journal) -> None:
    relation, links = profile.job.relation, tallies["links"]
    journal.repeat(fit.warnings)
    if min(links, tallies["records_b"]) >= FEW_MATCHES:
        journal.repeat(_doubts_of_links(tallies, relation))
        journal.repeat(_disagreements(fit, tallies))
    elif links or not relation.one_file:  # within one file, none is the usual case
        journal.repeat([_too_few(tallies, relation)])
    journal.repeat(_unplaced(fit, tallies))


def _too_few(tallies: dict[str, Any], relation: Relation) -> Caution:
    if not relation.one_file and tallies["sure"] <= UNSEEN_MATCHES * tallies["room"]:
        return Caution(
            "no_match_class",
            "no match class was found: hardly any pair stands out from the rest.",
            "Unless the files have nobody in common, check with `fastlink plan` that the fields are "
            "enough, and rightly paired.",
        )
    if relation == MANY_TO_ONE:
        return Caution(
            "few_records_of_b",
            "B has too few linked records to tell their households from them.",
            "Check the links by eye.",
        )
    few = "a few duplicates" if relation.one_file else f"{tallies['links']} links"
    return Caution(
        "few_links", f"only {few} were found, too few to learn error rates from.", "Check them by eye."
    )


def _doubts_of_links(tallies: dict[str, Any], relation: Relation) -> Iterator[Caution]:
    links, errors = tallies["links"], tallies["false"] + tallies["missed"]
    if relation.exclusive and links < LOW_OVERLAP * min(tallies["room"], tallies["records_b"]):
        yield Caution(
            "low_overlap",
            f"the files hardly overlap: {links:,} links, for {tallies['room']:,} records that "
            "could have one. So few give the self-test little to go on.",
            "Check a sample of them by eye.",
        )
    if errors > DOUBTFUL_SHARE * links:
        yield Caution(
            "many_in_doubt",
            f"the fields leave many pairs in doubt: about {100 * errors / links:,.0f} errors for "
            "100 links, and such an estimate tends to be too low.",
            "Compare more fields if the files have them.",
        )


def _disagreements(fit: Fit, tallies: dict[str, Any]) -> Iterator[Caution]:
    """Where the self-test found more errors than the model's own error would explain."""
    assert fit.test
    links, false, missed = tallies["links"], fit.test.false, fit.test.missed
    alike = ", ".join(false.fields) or "several fields"
    if false.rate * links > MODEL_ERROR * tallies["false"] + _notable(links):
        yield Caution(
            "false_links",
            f"the self-test suggests that {min(false.rate, 1):.1%} of the links are false, and the model "
            f"expects {tallies['false'] / links:.1%}. Different people often agree in {alike}.",
            "Compare a field that tells them apart, or raise --false-link-cost.",
        )
    if missed.rate * links > MODEL_ERROR * tallies["missed"] + _notable(links):
        yield Caution(
            "missed_links",
            f"about {missed.rate * links:,.0f} pairs were refused for {', '.join(missed.fields)} "
            "alone, more than the model explains.",
            "If they are the same people, check how that is written in each file, or leave it "
            "out with --ignore.",
        )
    if (namesakes := fit.test.namesakes).rate * links > _notable(links):
        yield Caution(
            "namesakes",
            f"about {namesakes.rate * links:,.0f} links are a generation apart in "
            f"{namesakes.fields[0]}, and may join a parent and a child of one name. The range of "
            "false links counts them.",
            "Compare a field that tells them apart, such as Jr and Sr, or a personal number.",
        )
    if (unmet := fit.test.unmet).fields and unmet.rate * links > _notable(links):
        yield Caution(
            "lacking_links",
            f"records with certain values of {unmet.fields[0]} are many in both files, and yet "
            f"have far under the usual share of links: about {unmet.rate * links:,.0f} are "
            "lacking.",
            "Unless other people really took their place, they are written too badly to link. "
            "Look at some by eye.",
        )


def _unplaced(fit: Fit, tallies: dict[str, Any]) -> Iterator[Caution]:
    assert fit.test
    unplaced, links = fit.test.unplaced, tallies["links"]
    pairs = unplaced.rate * (links - tallies["false"] + tallies["missed"] + 1)
    if unplaced.fields and pairs > _notable(links):
        yield Caution(
            "unplaced_pairs",
            f"about {pairs:,.0f} unlinked pairs are alike but for {', '.join(unplaced.fields)}, "
            "and the files cannot tell whether they are relatives or the same people. The range "
            "of missed links counts them.",
            "If people change those fields, give them `lasting = false` in a job file; if not, "
            "add a field that tells relatives apart.",
        )


def _notable(links: int) -> float:
    return max(FEWEST_NOTABLE, NOTABLE_SHARE * links)
