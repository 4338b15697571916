"""Warnings for where a fit should not be trusted."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fastlink.compare.grading import Grader
from fastlink.journal import Journal
from fastlink.model.fieldwise.fit import Fitted
from fastlink.model.fieldwise.partners import Strata
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import MISSING

_FEW_MATCHES = 30
_DOUBTFUL_SHARE = 0.1  # expected errors for each link
_IDLE = 0.05  # nats that a field gives an average match
_LOW_OVERLAP_SIGMAS = 6.0


def low_overlap(strata: Strata, matches: Array) -> Array:
    """The blocks with under half the usual share of matches, and too many records for that to be chance."""
    room = strata.room
    due = room * matches.sum() / room.sum()
    return (matches < due / 2) & (due - matches > _LOW_OVERLAP_SIGMAS * np.sqrt(due))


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


def warn_of_doubts(
    fit: Fitted, grader: Grader, strata: Strata, matches: Array, within: bool, journal: Journal
) -> None:
    """`matches` are those expected in each stratum."""
    probability = fit.probability
    links, errors = (probability > 0.5).sum(), np.minimum(probability, 1 - probability).sum()
    if within and not links:  # the usual case, and no cause for doubt
        return
    if not within and (probability > 0.9).sum() <= 0.002 * strata.room.sum() and links < _FEW_MATCHES:
        journal.warn(
            "no match class was found: hardly any pair stands out from the rest. The files may have nobody "
            "in common, or the compared fields may be too few or wrongly paired."
        )
        return
    if min(links, strata.sizes[1].sum()) < _FEW_MATCHES and strata.many_to_one:
        journal.warn(
            "B has too few linked records to tell their households from them. Check the links by eye."
        )
        return
    if links < _FEW_MATCHES:
        few = "a few duplicates" if within else f"{links} links"
        journal.warn(f"only {few} were found, too few to learn error rates from. Check them by eye.")
        return
    if errors > _DOUBTFUL_SHARE * links:
        journal.warn(
            f"the fields leave many pairs in doubt: about {errors:,.0f} errors for {links:,} links, and such "
            "an estimate tends to be too low. Compare more fields if the files have them."
        )
    if not fit.converged:
        journal.warn("the fit was still moving when it stopped, so its probabilities are rough.")
    evidence = (fit.matches * np.log(fit.matches / fit.plain_chance))[:, :MISSING].sum(axis=1)
    for column, nats, equal in zip(grader.values.columns, evidence, fit.matches[:, 0], strict=True):
        if nats < _IDLE and equal < 0.9:
            journal.warn(
                f"field {column.field.name}: linked records agree on it hardly more than any two do. "
                "Check that its two columns hold the same thing, coded alike."
            )
    if strata.are_blocks and (low := np.flatnonzero(low_overlap(strata, matches)) + 1).size:
        journal.warn(
            f"{len(low):,} blocks have under half the usual share of matches ({', '.join(map(str, low[:5]))}"
            f"{', …' if len(low) > 5 else ''}; see the table of blocks). Their keys may be wrong in one file."
        )
