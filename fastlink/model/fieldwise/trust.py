"""Warnings for where a fit should not be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastlink.job.settings import MANY_TO_ONE
from fastlink.journal import Journal
from fastlink.model.constants import DOUBTFUL_SHARE, FEW_MATCHES, IDLE
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.model.fieldwise.partners import room_for_matches
from fastlink.model.fieldwise.saved import Model
from fastlink.model.method import Fit, Strata
from fastlink.partition import Profile
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING


def can_probe(model: Mapping[str, Any], records_b: int, journal: Journal) -> bool:
    """Whether the model could pick a match out of all of B. If not, a search would report no loss."""
    levels = [level for field in (*model["fields"], *model["keys"]) for level in field["levels"]]
    nats = sum(level["match"] * np.log(level["match"] / level["non_match"]) for level in levels)
    enough = bool(nats >= np.log(records_b))
    if not enough:
        journal.warn(
            "the matches that blocking lost cannot be estimated: outside its block, the compared fields "
            "are too weak to single out a record."
        )
    return enough


def doubts_of_fit(model: Model, fields: Fields) -> tuple[str, ...]:
    evidence = (model.matches * np.log(model.matches / model.plain_chance))[:, :MISSING].sum(axis=1)
    idle = [
        f"field {column.field.name}: linked records agree on it hardly more than any two do. "
        "Check that its two columns hold the same thing, coded alike."
        for column, nats, equal in zip(fields.columns, evidence, model.matches[:, 0], strict=True)
        if nats < IDLE and equal < 0.9
    ]
    moving = "the fit was still moving when it stopped, so its probabilities are rough."
    return (*([] if model.converged else [moving]), *idle)


def tally(probability: Array, strata: Strata) -> dict[str, Any]:
    return {
        "links": (probability > 0.5).sum(),
        "sure": (probability > 0.9).sum(),
        "errors": np.minimum(probability, 1 - probability).sum(),
        "room": room_for_matches(strata.sizes, strata.relation).sum(),
        "records_b": strata.sizes[1].sum(),
    }


def warn_of_doubts(fit: Fit, tallies: dict[str, Any], profile: Profile, journal: Journal) -> None:
    relation, links, errors = profile.job.relation, tallies["links"], tallies["errors"]
    if relation.one_file and not links:  # the usual case, and no cause for doubt
        return
    if not relation.one_file and tallies["sure"] <= 0.002 * tallies["room"] and links < FEW_MATCHES:
        journal.warn(
            "no match class was found: hardly any pair stands out from the rest. The files may have nobody "
            "in common, or the compared fields may be too few or wrongly paired."
        )
    elif min(links, tallies["records_b"]) < FEW_MATCHES and relation == MANY_TO_ONE:
        journal.warn(
            "B has too few linked records to tell their households from them. Check the links by eye."
        )
    elif links < FEW_MATCHES:
        few = "a few duplicates" if relation.one_file else f"{links} links"
        journal.warn(f"only {few} were found, too few to learn error rates from. Check them by eye.")
    else:
        if errors > DOUBTFUL_SHARE * links:
            journal.warn(
                f"the fields leave many pairs in doubt: about {errors:,.0f} errors for {links:,} links, and "
                "such an estimate tends to be too low. Compare more fields if the files have them."
            )
        for warning in fit.warnings:
            journal.warn(warning)
