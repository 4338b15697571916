"""Tests that do not assume the model: on pairs that cannot be matches, and pairs that surely are."""

import numpy as np

from fastlink.fields.columns import numbers_of
from fastlink.fields.lasting import BIRTH
from fastlink.model import constants
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.classes import Model, shares
from fastlink.model.fieldwise.expectation import Expectation
from fastlink.model.fieldwise.fit import Fitted
from fastlink.model.fieldwise.frequencies import Fields
from fastlink.model.fieldwise.starts import Rival
from fastlink.model.fieldwise.training import Training
from fastlink.model.method import Finding, SelfTest
from fastlink_kernels.evidence import IMPOSTOR, role_densities
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import FAR, LEVELS

_GENERATION = 18, 45  # years between the births of a parent and a child


def self_test(fitted: Fitted, expected: Expectation) -> SelfTest:
    """The errors that the decoys, the known matches and the rival fits show, for each match."""
    model, training, beliefs = fitted.model, fitted.objective.training, fitted.objective.prior.beliefs
    names = np.array([column.field.name for column in expected.fields.columns])
    log_odds, groups = np.log(training.odds), _groups(expected.fields)
    densities = role_densities(training.observed, model.tables)
    weight = model.log_weights(densities, log_odds)
    # A pair is known to be a match if it is sure without one group of fields, whatever that group says.
    without = np.array(
        [
            model.log_weights(role_densities(training.observed, model.tables_without(group)), log_odds)
            for group in groups
        ]
    )
    known, blamed = without > constants.SURE, np.argmax(without, axis=0)
    refused = [sure & (weight < 0) & (blamed == number) for number, sure in enumerate(known)]
    shares_known = (known * training.matched).sum(axis=1) / expected.matches
    kept, changed = beliefs.kept_and_changed(training.observed.cells)

    if beliefs.has_rivals:
        free, decoys = _free_and_decoys(training, expected)
        impostors = training.weights * shares(densities * training.exposure)[:, IMPOSTOR]
        false, unexplained = decoys * (weight > 0), free - decoys - impostors
    else:
        # The pairs refused for one group alone stand in: others like them agree in that group by chance.
        passing = [np.average(~changed[:, group].any(axis=1), weights=training.weights) for group in groups]
        odds = [min(share / (1 - share + 1e-9), 1) for share in passing]
        false = training.weights * (np.array(refused).T @ odds)
        unexplained = training.weights * ~changed[:, beliefs.personal].any(axis=1)
    missed = [
        _total(unexplained[pairs]) / share if share > constants.LEAST_KNOWN else 0.0
        for pairs, share in zip(refused, shares_known, strict=True)
    ]
    untested = np.array(groups)[shares_known <= constants.LEAST_KNOWN].any(axis=0)
    agreeing = (kept * false[:, None]).sum(axis=0) > false.sum() / 2
    # Some of the relatives who take a person's place are her twin or her namesake.
    kin = 2 * constants.USUAL_KIN * model.classes.sizes[model.classes.roles == IMPOSTOR].sum()
    if beliefs.confounds_families:
        kin = expected.matches
    rivals = [Rival(0.0, 0.0, np.zeros(len(names), np.bool_)), *fitted.other_fits]
    unplaced = max(rivals, key=lambda rival: rival.more_missed)
    namesakes = _namesakes(training, expected)
    more_false = max(namesakes.rate * expected.matches, *(rival.more_false for rival in rivals))
    return SelfTest(
        false=Finding(_total(false) / expected.matches, tuple(names[agreeing].tolist())),
        missed=Finding(
            sum(missed) / expected.matches,
            tuple(names[groups[np.argmax(missed)]].tolist()),
        ),
        unmet=_unmet(expected),
        unplaced=Finding(unplaced.more_missed / expected.matches, tuple(names[unplaced.apart].tolist())),
        namesakes=namesakes,
        more_false=(kin + more_false) / expected.matches,
        hidden=_hidden_share(model, beliefs, untested),
        doubt=_doubt(model, beliefs, expected),
        fewer_missed=-min(rival.more_missed for rival in rivals) / expected.matches,
    )


def _namesakes(training: Training, expected: Expectation) -> Finding:
    """The links of a parent with a child. A made-up birth is a generation out only by chance."""
    findings, is_link = [Finding(0.0, ())], training.probability > 0.5
    births = {
        field: expected.fields.columns[field]
        for field in np.flatnonzero(expected.fields.traits.mask(BIRTH)).tolist()
    }
    levels = {field: training.observed.cells[:, field] % LEVELS for field in births}
    # Beside an equal date of birth, an age that is a generation out is only a wrong age.
    has_one_date = np.any([levels[field] == 0 for field in births if births[field].form == "date"], axis=0)
    for field, column in births.items():
        years = numbers_of(column).to_numpy(zero_copy_only=False) // max(column.kind.per_year, 1)
        in_a, in_b = (years[column.codes[side][training.pairs.of(side)]] for side in (0, 1))
        a_generation_apart = (abs(in_a - in_b) >= _GENERATION[0]) & (abs(in_a - in_b) <= _GENERATION[1])
        differing = training.weights * ((levels[field] == FAR) & ~has_one_date)
        links, others = differing * is_link, differing * ~is_link
        by_chance = ((others * a_generation_apart).sum() + 1) / (others.sum() + 2)
        excess = (links * (a_generation_apart - by_chance)).sum()
        if excess > 3 * np.sqrt((links**2).sum() * by_chance * (1 - by_chance)):
            findings.append(Finding(float(excess / (1 - by_chance) / expected.matches), (column.field.name,)))
    return max(findings, key=lambda finding: finding.rate)


def _hidden_share(model: Model, beliefs: Beliefs, untested: Array) -> float:
    """The matches that changed a personal thing and are lost among look-alikes, with no rival to tell.

    `untested` is a mask of the fields without which too few matches are known to show who changes them.
    """
    things = len(beliefs.personal_things)
    if not beliefs.has_rivals:  # with no control at all, they may be twice as many as is believed
        return 2 * constants.CHANGED * things
    among_impostors = things == 1 and (model.classes.roles == IMPOSTOR).any()
    whole_names = np.array([kind.by_words for kind in beliefs.kinds]) & beliefs.personal
    return constants.CHANGED if among_impostors or (untested & whole_names).any() else 0.0


def _doubt(model: Model, beliefs: Beliefs, expected: Expectation) -> float:
    """Among impostors, or within one file, the rival fits and the hidden share stand for the lost matches."""
    if not beliefs.has_rivals or (model.classes.roles == IMPOSTOR).any():
        return 0.0
    return float(np.minimum(expected.probability, 1 - expected.probability).sum() / expected.matches)


def _unmet(expected: Expectation) -> Finding:
    """Where a whole area is written too badly to link, no pair is sure, and only the empty places show it."""
    strata, fields = expected.strata, expected.fields
    if len(strata.relation.exclusive) < 2:
        return Finding(0.0, ())
    partnered, findings = [expected.partnered(side) for side in (0, 1)], [Finding(0.0, ())]
    links = expected.pairs[expected.probability > 0.5]
    groupings = {(column.field.name,): column.codes for column in fields.columns}
    for names, codes in ({(): (strata.of[0] + 1, strata.of[1] + 1)} | groupings).items():
        in_strata = [codes[side].clip(0) * (strata.of[side] >= 0) for side in (0, 1)]
        size = int(max(in_strata[0].max(), in_strata[1].max())) + 1
        room = np.minimum(*(np.bincount(values, minlength=size) for values in in_strata))[1:]
        linked = np.maximum(*(np.bincount(in_strata[side], partnered[side], size) for side in (0, 1)))
        linked = linked[1:].clip(max=room)
        due = room * linked.sum() / max(room.sum(), 1)
        deviation = np.sqrt(due * (1 - due / room.clip(1)) + 1)
        low = (linked < 0.75 * due) & (due - linked > constants.LOW_OVERLAP_SIGMAS * deviation)
        usual = linked[~low].sum() / max(room[~low].sum(), 1)
        suspect = np.append(False, low)[in_strata[0][links.a]]
        # If other people took their place, the links that remain are as good as any.
        scores, others = links.scores[suspect], links.scores[~suspect]
        poor = len(scores) and len(others) and np.median(scores) < np.quantile(others, constants.POOR_LINKS)
        if poor or any(_lack_a_field(fields.codes[side], in_strata[side], low) for side in (0, 1)):
            findings.append(Finding(float((usual * room - linked)[low].sum()) / expected.matches, names))
    return max(findings, key=lambda finding: finding.rate)


def _lack_a_field(codes: Array, values: Array, low: Array) -> bool:
    """Whether the records with the `low` values have a gap more than the others, and may leave no links."""
    among = np.append(False, low)[values]
    if not among.any() or not (others := ~among & (values > 0)).any():
        return False
    return bool((codes[among] == 0).sum(axis=1).mean() > (codes[others] == 0).sum(axis=1).mean() + 0.9)


def _groups(fields: Fields) -> list[Array]:
    """Masks of the fields that go together. The parts of a birth do."""
    roots = np.array([fields.dependence.root(field) for field in range(len(fields.columns))])
    roots[fields.traits.mask(BIRTH)] = -1
    return [roots == root for root in np.unique(roots)]


def _free_and_decoys(training: Training, expected: Expectation) -> tuple[Array, Array]:
    """The pairs without other partners that each pair stands for: as itself, and as a decoy.

    Every exclusive record of a decoy has another partner, so a duplicate in one file makes none.
    """
    free, decoys, worth = training.weights.copy(), training.weights.copy(), np.ones(len(training.weights))
    for side in expected.strata.relation.exclusive:
        records = training.pairs.of(side)
        elsewhere = (expected.partnered(side)[records] - training.probability).clip(0)
        free *= 1 - elsewhere
        decoys *= elsewhere
        worth /= expected.odds_of_partner(side)[records]
    return free, decoys * worth.clip(max=constants.MOST_DECOY_WORTH)


def _total(counts: Array) -> float:
    """The pair that stands for most counts as one at most: alone, it may be luck."""
    return max(float(counts.sum() - counts.max(initial=1) + 1), 0.0)
