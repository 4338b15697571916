"""The objective, the weights and the probabilities of whole jobs, against docs/fieldwise.md in slow loops."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import fastlink
from fastlink.model.fieldwise import expectation, method
from fastlink.model.fieldwise.classes import levels_from, shares
from fastlink.model.fieldwise.likelihood import Objective
from fastlink.model.fieldwise.look_alikes import relatives
from fastlink.model.fieldwise.prior import Prior
from fastlink.model.fieldwise.rivals import Rivals
from fastlink_kernels.evidence import IMPOSTOR, Observed
from fastlink_kernels.levels import LEVELS, MISSING
from tests.model.troubled import files, some, table
from tests.reference import fieldwise as reference

RELATIONS = ("one-to-one", "many-to-one", "within")
_THINNED_PAIRS = 90
_MOST_RIVALS = 10  # pairs, whose matchings can all be listed


def people(whole_names):
    """Rows of A and B with gaps, movers, twins, duplicates, and towns in which the addresses lie."""
    a, b, _ = files(areas=4, area_size=100, noise=2, movers=0.1)
    for seed, rows in enumerate((a, b)):
        for row in rows:
            row["town"] = row["address"] and f"T{sum(row['address'].split()[-2].encode()) % 9}"
        rows += [row | {"id": f"{row['id']}t", "name": "ROBIN"} for row in some(rows, 0.02, seed)]
        rows += [row | {"id": f"{row['id']}d"} for row in some(rows, 0.03, seed + 2)]
        for number, name in enumerate(("born", "sex", "address")):
            for row in some(rows, 0.12, 10 * seed + number):
                row[name] = None
        if whole_names:
            for row in rows:
                row["name"] = " ".join(filter(None, (row["name"], row.pop("surname"))))
                row["born"] = row["born"] and 2020 - int(row["born"][:4])
    return a, b


def recorded(patch, owner, name, note):
    """A list that gets `note(result, *arguments)` at each call of the function."""
    function, notes = getattr(owner, name), []

    def recording(*arguments, **keywords):
        result = function(*arguments, **keywords)
        notes.append(note(result, *arguments))
        return result

    patch.setattr(owner, name, recording)
    return notes


@pytest.fixture(
    scope="module",
    params=[(relation, names) for relation in RELATIONS for names in ("single names", "whole names")],
    ids=", ".join,
)
def job(request):
    """A run, and what went on inside it."""
    relation, names = request.param
    a, b = people(names == "whole names")
    with pytest.MonkeyPatch.context() as patch:
        histories = recorded(patch, Objective, "climb", lambda climb, *_: climb.history)
        fits = recorded(patch, method, "fit_model", lambda fitted, *_: fitted)
        settled = recorded(patch, expectation.Expectation, "settle", lambda _, *arguments: arguments)
        counted = recorded(patch, expectation, "count_values", lambda found, *given: (found[1].copy(), given))
        if relation == "within":
            run = fastlink.dedupe(table(a + b[:120]))
        else:
            run = fastlink.link(table(a), table(b), relation=relation)
    assert bool(fits[-1].model.wordings) == (names == "whole names")
    expected, model, _ = settled[0]
    return SimpleNamespace(
        relation=relation,
        run=run,
        histories=histories,
        objective=fits[-1].objective,
        beliefs=fits[-1].objective.prior.beliefs,
        model=model,
        expected=expected,
        first_count=counted[0],
    )


def plain_model(model, beliefs):
    classes, traits = model.classes, beliefs.traits.of_fields
    fields = [
        reference.Field(kind, trait, traits[parent] if parent >= 0 else None)
        for kind, trait, parent in zip(beliefs.kinds, traits, beliefs.parents, strict=True)
    ]
    mix = classes.mix / classes.mix[classes.is_match].sum(axis=0)
    arrays = classes.roles, classes.sizes, mix, classes.sharing, classes.levels, classes.apart, classes.rare
    plain_classes = [
        reference.Class(reference.ROLES[role], *others)
        for role, *others in zip(*(array.tolist() for array in arrays), strict=True)
    ]
    return reference.Model(
        fields, plain_classes, model.chance.tolist(), model.usual_gaps, model.gap_odds.tolist()
    )


def plain_pairs(observed, *arrays):
    arrays = observed.cells % LEVELS, observed.cells // LEVELS, observed.commonness, *arrays
    return [reference.Pair(*row) for row in zip(*(array.tolist() for array in arrays), strict=True)]


def thinned(job):
    """The last round's objective on a few of its pairs, and the same round for the reference."""
    training, usual_gaps, rng = job.objective.training, job.model.usual_gaps, np.random.default_rng(0)
    sorts = training.probability > 0.5, training.freedom > 0, training.freedom < 0.5
    rows = np.unique([rng.choice(np.flatnonzero(sort), _THINNED_PAIRS // len(sorts)) for sort in sorts])
    of_pairs = ("pairs", "weights", "relevance", "probability", "freedom", "odds", "verdicts")
    training = replace(
        training,
        observed=Observed(*(array[rows] for array in training.observed)),
        **{name: getattr(training, name)[rows] for name in of_pairs},
    )
    prior, exposures = Prior.of(job.beliefs, training, usual_gaps), [0.0, 0.0, 0.0]
    for gaps, share in enumerate(training.free_by_gaps):
        exposures[min(max(gaps - usual_gaps, 0), 2)] += share
    round_ = reference.Round(
        plain_pairs(
            training.observed,
            training.odds,
            training.freedom,
            training.weights,
            training.relevance,
            training.probability,
        ),
        matches=training.matches,
        records=job.expected.strata.sizes.min(),
        one_file=job.relation == "within",
        group_exposures=exposures,
        imaginary_pairs=prior.chance.tolist(),
    )
    return Objective(training, prior), round_


def perturbed(model, beliefs, seed):
    """Models that each differ from this one in one sort of parameter. Tied parameters stay tied."""
    classes, rng = model.classes, np.random.default_rng(seed)

    def jolted(array):
        return array * rng.lognormal(0, 1, array.shape)

    def jolted_chances(chances):
        odds = jolted(chances / (1 - chances + 1e-9))
        return odds / (1 + odds)

    errors = np.where(classes.is_match[:, None, None], jolted(classes.levels[0]), jolted(classes.levels))
    changes = {
        "sizes": jolted(classes.sizes),
        "mix": jolted(classes.mix),
        "sharing": beliefs.tied(jolted_chances(0.9 * classes.sharing)),
        "levels": levels_from(jolted_chances(classes.levels[..., 0]), errors + 1e-300),
    }
    for name, array in changes.items():
        yield name, replace(model, classes=replace(classes, **{name: array}))
    yield "chance", replace(model, chance=shares(jolted(model.chance)))
    yield "gap odds", replace(model, gap_odds=np.sort(jolted(model.gap_odds))[::-1])


def with_more_classes(model, prior):
    """With rare impostors, relatives and a further class of matches, which small jobs seldom keep."""
    twins, main = model.classes[np.flatnonzero(model.classes.rare)[:1]], model.classes[[model.classes.main]]
    careless = replace(
        main, sizes=0.1 * main.sizes, mix=main.mix * [0.1, 0.2, 0.4], sharing=0.8 * main.sharing
    )
    impostors = replace(twins, roles=np.array([IMPOSTOR]), held=twins.held & twins.apart)
    return model.with_classes(model.classes, careless, impostors, relatives(prior, IMPOSTOR, main.levels[0]))


def test_the_objective_is_that_of_the_manual(job):
    objective, round_ = thinned(job)
    for model in (job.model, with_more_classes(job.model, job.objective.prior)):
        plain = plain_model(model, job.beliefs)
        assert objective.prior.penalty(model) == pytest.approx(reference.penalty(plain, round_), abs=1e-6)
        assert objective.evaluate(model)[1] == pytest.approx(reference.objective(plain, round_), abs=1e-5)


def test_each_sort_of_parameter_moves_the_objective_as_in_the_manual(job):
    (objective, round_), model = thinned(job), with_more_classes(job.model, job.objective.prior)
    found = objective.evaluate(model)[1]
    due, largest_terms = reference.objective(plain_model(model, job.beliefs), round_), 0
    for name, other in perturbed(model, job.beliefs, seed=1):
        plain = plain_model(other, job.beliefs)
        change = reference.objective(plain, round_) - due
        assert abs(change) > 1e-3, name
        assert objective.evaluate(other)[1] - found == pytest.approx(change, abs=1e-5), name
        largest_terms = np.maximum(largest_terms, [belief(plain, round_) for belief in reference.BELIEFS])
    assert (largest_terms > 1e-3).all()  # so none could be left out unseen


def test_no_step_of_any_climb_lowers_the_objective(job):
    assert len(job.histories) > 5
    for history in job.histories:
        assert (np.diff(history) > -1e-6).all()


def test_no_step_from_a_perturbed_model_lowers_the_objective(job):
    objective = thinned(job)[0]
    for name, model in perturbed(with_more_classes(job.model, job.objective.prior), job.beliefs, seed=2):
        for with_strangers in (True, False):
            assert (np.diff(objective.climb(model, 4, with_strangers).history) > -1e-6).all(), name


def test_the_saved_objective_never_falls(job):
    saved = job.run.model["objective"]
    assert len(saved) > 1 and saved == sorted(saved)


def test_the_weights_are_those_of_the_manual(job):
    expected, model = job.expected, plain_model(job.model, job.beliefs)
    rows = np.argsort(expected.weight)[:: len(expected.weight) // 200 + 1]
    pairs = plain_pairs(Observed(*(array[rows] for array in expected.observed)), np.exp(expected.prior[rows]))
    assert expected.weight[rows] == pytest.approx([reference.weight(model, pair) for pair in pairs], abs=1e-6)


def groups_of_rivals(pairs, rows):
    """These rows of the pairs, split into those that records connect."""
    a, b = pairs.a[rows].astype(int), pairs.b[rows].astype(int) + int(pairs.a.max()) + 1
    groups = connected_components(coo_array((np.ones(len(a)), (a, b)), shape=(b.max() + 1,) * 2))[1][a]
    return [rows[groups == group] for group in np.unique(groups)]


def test_the_probabilities_are_those_of_the_manual(job):
    pairs, weights, found = job.expected.pairs, job.expected.weight, job.expected.probability
    if job.relation != "one-to-one":
        due = reference.probabilities(job.relation, pairs.a.tolist(), pairs.b.tolist(), weights.tolist())
        np.testing.assert_allclose(found, due, atol=1e-9)
        return
    # Without the slight pairs the groups are small. No probability can move by more than their odds.
    slight = weights < -5
    lost_a, lost_b = (np.bincount(side, np.exp(weights) * slight) for side in (pairs.a, pairs.b))
    groups = [rows for rows in groups_of_rivals(pairs, np.flatnonzero(~slight)) if len(rows) <= _MOST_RIVALS]
    assert len(groups) > 20
    for rows in groups:
        a, b = pairs.a[rows], pairs.b[rows]
        tolerance = 1e-3 + lost_a[np.unique(a)].sum() + lost_b[np.unique(b)].sum()
        due = reference.probabilities(job.relation, a, b, weights[rows])
        assert found[rows] == pytest.approx(due, abs=tolerance)


def test_rivals_share_their_records_as_in_the_manual(job):
    """Slight rivals join most groups into large ones, so only the strong pairs are kept."""
    strong = job.expected.weight > -1
    pairs, weights, relation = (
        job.expected.pairs[strong],
        job.expected.weight[strong],
        job.expected.strata.relation,
    )
    found = Rivals(pairs, relation).probabilities(weights, final=True)
    groups = [
        rows for rows in groups_of_rivals(pairs, np.arange(len(pairs))) if 1 < len(rows) <= _MOST_RIVALS
    ]
    assert len(groups) > (10 if relation.exclusive else 0)
    for rows in groups:
        due = reference.probabilities(job.relation, pairs.a[rows], pairs.b[rows], weights[rows])
        assert found[rows] == pytest.approx(due, abs=1e-3)


def test_the_links_have_those_weights_and_probabilities(job):
    links = job.run.links
    if job.relation == "within":  # larger clusters are weighed as wholes
        ids, clusters = job.run.clusters.to_pydict().values()
        sizes = Counter(clusters)
        paired = {record for record, cluster in zip(ids, clusters, strict=True) if sizes[cluster] == 2}
        links = links.filter([record in paired for record in links["id_a"].to_pylist()])
    assert len(links) > 50
    weights, probabilities = (links[name].to_numpy() for name in ("weight", "probability"))
    found = np.column_stack([job.expected.weight, job.expected.probability])
    for link in np.column_stack([weights, probabilities]):
        assert np.abs(found - link).max(axis=1).min() < 1e-3


def test_the_prior_odds_are_those_of_the_manual(job):
    expected = job.expected
    due = reference.prior_odds(job.relation, expected.probability.sum(), *expected.strata.totals[:, 0])
    assert np.exp(expected.log_priors) == pytest.approx([due], rel=2e-3)


def test_the_commonness_of_equal_values_is_that_of_the_manual(job):
    found, (fields, pairs, levels, probability, weights, one_file) = job.first_count
    assert all((side == 1).all() for side in weights)
    for field in range(len(fields.columns)):
        rows, codes = np.flatnonzero(levels[:, field] == 0), [side[:, field] for side in fields.codes]
        equal_matches = probability[rows[rows < len(probability)]].sum()
        values = (side[side > 0].tolist() for side in codes)
        due = reference.commonness_of_equal_values(*values, equal_matches, one_file)
        of_pairs = [due[value] for value in codes[0][pairs.a[rows]].tolist()]
        np.testing.assert_allclose(found[rows, field], of_pairs, rtol=1e-4)
        assert (found[levels[:, field] == MISSING, field] == 1).all()
