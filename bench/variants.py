"""The default model with one ingredient patched out, or with one constant changed."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

from fastlink.fields import grading, profiling
from fastlink.fields.dependence import Dependence, find_dependence
from fastlink.fields.lasting import Traits
from fastlink.fields.spelling import for_kernels, learning
from fastlink.fields.spelling.short_forms import coded_short_forms
from fastlink.model import constants
from fastlink.model.fieldwise import (
    classes,
    expectation,
    fit,
    growth,
    look_alikes,
    prior,
    rivals,
    starts,
    word_counts,
)
from fastlink.model.fieldwise.beliefs import Beliefs
from fastlink.model.fieldwise.classes import GAP_GROUPS, Classes, Model
from fastlink.model.fieldwise.likelihood import Climb, Objective
from fastlink.model.fieldwise.partners import PartnerOdds, log_priors
from fastlink.model.fieldwise.prior import Prior
from fastlink.model.fieldwise.word_weights import LOOSE_LEVELS, AlignedField, Wording
from fastlink.model.method import Strata
from fastlink_kernels.evidence import MATCH, REPEAT, STRANGER
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS, NAME, Vocabulary, pair_levels

Patch = AbstractContextManager[Any]

_BY_PARTS, _LOOSELY_ALIKE = (4, 5, 6, 10), 11  # levels of a name
_FAINT = 1e-3  # what is left of a prior without which EM would divide by zero


@contextmanager
def _everywhere(home: ModuleType, **values: Any) -> Iterator[None]:
    """A patch of these names in their module, and in every loaded one that has imported them."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("fastlink.")]
    with ExitStack() as stack:
        for name, value in values.items():
            original = getattr(home, name)
            for module in modules:
                if vars(module).get(name) is original:
                    stack.enter_context(patch.object(module, name, value))
        yield


def _with_result(owner: Any, name: str, change: Callable[[Any], Any]) -> Patch:
    """A patch that passes a function's result through `change`."""
    original = getattr(owner, name)
    return patch.object(owner, name, lambda *arguments: change(original(*arguments)))


def _skipped(step: str) -> Patch:
    """A patch under which this step of the search for classes leaves the fit as it is."""
    return patch.object(fit, step, lambda _, climb: climb)


def _independent(columns: Any, files: int) -> Dependence:
    count = len(columns)
    return replace(find_dependence(columns, files), parents=(-1,) * count, own_shares=(1,) * count)


def _names_by_edits(vocabulary: Vocabulary, a: Array, b: Array, known: Array | None = None) -> Array:
    levels = pair_levels(vocabulary, a, b, known)
    levels[np.isin(levels, _BY_PARTS) & (vocabulary.kinds[: levels.shape[1]] == NAME)] = _LOOSELY_ALIKE
    return levels


def _pooled_priors(strata: Strata, expected: Array) -> Array:
    room = strata.sizes.min(axis=0)
    return log_priors(strata, room * expected.sum() / room.sum())


def _without_frequencies(from_level: int) -> Patch:
    count_values = expectation.count_values

    def flat(fields: Any, pairs: Any, levels: Array, *others: Any) -> tuple[Any, Array]:
        counted, commonness = count_values(fields, pairs, levels, *others)
        commonness[levels >= from_level] = 1
        return counted, commonness

    return patch.object(expectation, "count_values", flat)


def _without_new_classes(role: int) -> Patch:
    new_classes = growth._new_classes

    def of_other_roles(
        objective: Objective, climb: Climb, members: Array, parent: int, roles: Sequence[int]
    ) -> Iterator[Classes]:
        return new_classes(objective, climb, members, parent, [other for other in roles if other != role])

    return patch.object(growth, "_new_classes", of_other_roles)


def _without_strict_steps() -> Patch:
    """A patch under which the starts cannot change which fields are held."""

    def replace_but_held(instance: Any, **changes: Any) -> Any:
        changes.pop("held", None)
        return replace(instance, **changes)

    return patch.object(starts, "replace", replace_but_held)


def _without_loose_scales() -> Patch:
    commonness = AlignedField._commonness

    def by_level_ratios(field: AlignedField, ratios: Array, wording: Wording, level_ratios: Array) -> Array:
        plain = replace(wording, loose_scales=level_ratios[LOOSE_LEVELS])
        return commonness(field, ratios, plain, level_ratios)

    return patch.object(AlignedField, "_commonness", by_level_ratios)


def _without_bold_steps() -> Patch:
    deal_keepers = Prior.deal_keepers
    return patch.object(Prior, "deal_keepers", lambda self, dealt_to, _: deal_keepers(self, dealt_to, False))


def _without_cost_of_matches() -> Patch:
    merit = growth.merit

    def refunded(objective: Objective, climb: Climb) -> float:
        return merit(objective, climb) + growth.class_cost(objective) * climb.model.classes.is_match.sum()

    return patch.object(growth, "merit", refunded)


@contextmanager
def _faint_belief_in_levels() -> Iterator[None]:
    """A patch of the imaginary pairs, and of the penalty of equal values, which does not use them."""
    with (
        _with_result(Prior, "imaginary_levels", lambda pairs: _FAINT * pairs),
        _with_result(Prior, "_penalties_of_levels", lambda terms: (_FAINT * terms[0], *terms[1:])),
    ):
        yield


@contextmanager
def _faint_belief_in_gaps() -> Iterator[None]:
    """A patch of both the step and the penalty, since other beliefs use the same constant."""
    matches_by_gaps, penalty = Objective._matches_by_gaps, Prior.penalty

    def faint_step(objective: Objective, model: Model, matched: Array) -> tuple[float, Array]:
        with patch.object(constants, "PRIOR_PAIRS", _FAINT * constants.PRIOR_PAIRS):
            return matches_by_gaps(objective, model, matched)

    def faint_penalty(self: Prior, model: Model) -> float:
        without = penalty(self, replace(model, gap_odds=np.ones(GAP_GROUPS)))
        return without + _FAINT * (penalty(self, model) - without)

    with (
        patch.object(Objective, "_matches_by_gaps", faint_step),
        patch.object(Prior, "penalty", faint_penalty),
    ):
        yield


# These act on the fields or on the search for candidates.
EARLY_INGREDIENTS: dict[str, Callable[[], Patch]] = {
    "placeholders": lambda: patch.object(profiling, "named_placeholders", lambda *_: []),
    "parents": lambda: patch.object(profiling, "find_dependence", _independent),
    "swaps": lambda: patch.object(grading, "_siblings", lambda *_: np.zeros((0, 2), np.int64)),
    "number-steps": lambda: patch.object(
        grading, "_measures", lambda column: np.full(len(column.values), np.nan)
    ),
    "letter-rules": lambda: patch.object(learning, "learn_rules", lambda _, known=(): known),
    "latin-letters": lambda: patch.object(learning, "are_in_two_scripts", lambda *_: False),
    "learned-short-forms": lambda: patch.object(learning, "_short_forms", lambda *_: []),
    "nicknames": lambda: patch.object(
        for_kernels, "coded_short_forms", lambda texts, forms, _: coded_short_forms(texts, forms, False)
    ),
    "name-parts": lambda: patch.object(grading, "pair_levels", _names_by_edits),
}
INGREDIENTS: dict[str, Callable[[], Patch]] = EARLY_INGREDIENTS | {
    # Weights and probabilities
    "frequencies": lambda: _without_frequencies(from_level=0),
    "near-frequencies": lambda: _without_frequencies(from_level=1),
    "near-scales": lambda: patch.object(
        expectation, "near_scales_of_strangers", lambda fields, *_: np.ones((len(fields.columns), LEVELS))
    ),
    "loose-scales": _without_loose_scales,
    "replaced-words": lambda: patch.object(word_counts, "_with_replaced", lambda fates, *_: fates),
    "places-of-words": lambda: _with_result(word_counts.WordCounts, "_shares_in_place", np.ones_like),
    "partner-odds": lambda: patch.object(
        expectation, "partner_odds", lambda _, partnered, *__: PartnerOdds.even(len(partnered))
    ),
    "block-overlap": lambda: patch.object(expectation, "log_priors", _pooled_priors),
    "exact-sums": lambda: patch.object(rivals, "sum_small_components", lambda *_: None),
    # Classes
    "further-matches": lambda: _without_new_classes(MATCH),
    "further-strangers": lambda: _without_new_classes(STRANGER),
    "careless-start": lambda: _with_result(look_alikes, "_careless_matches", lambda one: one.without(0)),
    "impostors": lambda: patch.object(Beliefs, "has_impostors", False),
    "twins-and-namesakes": lambda: patch.object(look_alikes, "_twins_and_namesakes", lambda *_: []),
    "repeats": lambda: _with_result(starts, "stated_classes", lambda stated: stated[stated.roles != REPEAT]),
    "gap-groups": lambda: _everywhere(classes, gap_groups=lambda gaps, _: np.zeros_like(gaps)),
    "gap-odds": lambda: patch.object(
        Objective, "_matches_by_gaps", lambda _, __, matched: (float(matched.sum()), np.ones(GAP_GROUPS))
    ),
    # The fit
    "recasting": lambda: _skipped("recast"),
    "pruning": lambda: _skipped("pruned"),
    "strict-steps": _without_strict_steps,
    "other-readings": lambda: patch.object(Traits, "alternatives", lambda _: []),
    "bold-steps": _without_bold_steps,
    "rival-fits": lambda: patch.object(fit, "rival_fits", lambda *_: []),
    "surplus-kin": lambda: patch.object(fit, "surplus_kin", lambda *_: []),
    "cost-of-matches": _without_cost_of_matches,
    # The terms of the penalty
    "belief-lasting": lambda: _everywhere(constants, KEEPS_A_LASTING_FIELD=0.0),
    "belief-personal": lambda: _everywhere(constants, KEEPS_SOMETHING_PERSONAL=0.0),
    "belief-few-kin": lambda: _everywhere(constants, AGAINST_MORE_KIN=0.0, AGAINST_FEWER_KIN=0.0),
    "belief-ties": lambda: _everywhere(prior, member_costs=lambda of_classes: np.zeros(len(of_classes))),
    "belief-sharing": lambda: _with_result(Prior, "imaginary_sharing", lambda pairs: _FAINT * pairs),
    "belief-levels": _faint_belief_in_levels,
    "belief-chance": lambda: _with_result(prior, "_imaginary_chance", lambda pairs: _FAINT * pairs),
    "belief-gaps": _faint_belief_in_gaps,
}

# Constants that are varied only if they are asked for by name, since they cannot move these jobs' links.
IDLE_CONSTANTS = {
    "what is listed": ("LEAST_PROBABILITY", "UNSETTLED"),
    "larger jobs": ("FITTED_RECORDS",),
    "households": ("LONE_LINK_ODDS", "LEAST_TOGETHER"),
    "verdicts": (
        "FEWEST_VERDICTS",
        "MOST_OVERTURNED",
        "WEAKEST_SURE",
        "CORRECTION_SPREAD",
        "VERDICT_ROUNDS",
        "NEWTON_STEPS",
    ),
    "the self-test": ("SURE", "MOST_DECOY_WORTH", "LEAST_KNOWN", "POOR_LINKS", "MODEL_ERROR", "TEST_ERROR"),
    "warnings": (
        "FEW_MATCHES",
        "UNSEEN_MATCHES",
        "LOW_OVERLAP",
        "DOUBTFUL_SHARE",
        "FEWEST_NOTABLE",
        "NOTABLE_SHARE",
        "IDLE",
        "LOW_OVERLAP_SIGMAS",
    ),
}
EARLY_CONSTANTS = ("SAMPLED_PAIRS", "FITTED_RECORDS")
_BOUNDS = {
    "REFIT_EVERY": (3, np.inf),  # the rounds of one cycle do three different things
    "SOFT_CAP": (0, constants.HARD_CAP),
    "HARD_CAP": (constants.SOFT_CAP, constants.HARD_CAP),  # beyond it, products overflow
}


@dataclass(frozen=True)
class Variant:
    """The model without the ingredient `subject`, or with this value of the constant `subject`."""

    name: str
    subject: str
    value: Any = None

    @property
    def acts_before_fit(self) -> bool:
        return self.subject in EARLY_INGREDIENTS or self.subject in EARLY_CONSTANTS

    def patched(self) -> Patch:
        """Its patch. Enter it after a plain run, or a module that loads late would keep the patched value."""
        if self.subject in INGREDIENTS:
            return INGREDIENTS[self.subject]()
        return _everywhere(constants, **{self.subject: self.value})


def constant_names() -> list[str]:
    """The names of all the model's constants."""
    return [name for name in vars(constants) if name.isupper()]


def active_constants() -> list[str]:
    """The names of the constants that act on the fit or on the weights."""
    idle = {name for names in IDLE_CONSTANTS.values() for name in names}
    return [name for name in constant_names() if name not in idle]


def _scaled(name: str, factor: float) -> Any:
    """The constant times the factor, as far as its meaning allows."""
    value = getattr(constants, name)
    if isinstance(value, tuple):  # shares that sum to one: the odds of all but the first are scaled
        weights = [value[0], *(factor * share for share in value[1:])]
        return tuple(weight / sum(weights) for weight in weights)
    low, high = _BOUNDS.get(name, (0, np.inf))
    scaled = min(max(value * factor, low), high)
    if isinstance(value, int):
        return max(int(scaled), 1)
    is_share = value < 1 and not name.endswith("_SPREAD")
    return min(scaled, (1 + value) / 2) if is_share else scaled


def variants_of(subject: str) -> list[Variant]:
    """The one variant without an ingredient, or those with a constant halved and doubled."""
    if subject in INGREDIENTS:
        return [Variant(subject, subject)]
    usual, variants = getattr(constants, subject), []
    for factor in (0.5, 2):
        value = _scaled(subject, factor)
        if isinstance(value, tuple):
            variants.append(Variant(f"{subject}, odds × {factor}", subject, value))
        elif value != usual:
            variants.append(Variant(f"{subject} {usual:g} → {value:g}", subject, value))
    return variants
