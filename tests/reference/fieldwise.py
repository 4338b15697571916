"""The fieldwise model as docs/fieldwise.md states it, in loops over plain numbers."""

import math
from dataclasses import dataclass

from fastlink.fields.kinds import KINDS
from fastlink.fields.kinds.kind import Kind
from fastlink.model import constants
from fastlink_kernels.levels import FAR, MISSING, MOVED, SWAPPED
from tests.reference.matching import pair_probabilities

ROLES = MATCH, IMPOSTOR, REPEAT, STRANGER = "match", "impostor", "repeat", "stranger"
PARENT_STATES = NO_PARENT, PARENT_AGREES, PARENT_DIFFERS = range(3)
GAP_GROUPS = range(3)


@dataclass
class Field:
    kind: Kind
    trait: str
    parents_trait: str | None

    @property
    def lasting(self):
        return self.trait != "changing"

    @property
    def has_one_sharing(self):
        return self.lasting and self.parents_trait != self.trait

    @property
    def start_levels(self):
        """Of a shared field, which is never simply different."""
        start = self.kind.start.tolist()
        return scaled([0 if level in (FAR, MISSING) else share for level, share in enumerate(start)])


@dataclass
class Class:
    role: str
    size: float  # n_k
    mix: list[float]  # [gap group]: π, if it is a class of matches
    sharing: list[list[float]]  # [field, whether its parent differs]: s
    levels: list[list[float]]  # [field, level]: m
    apart: list[bool]  # [field]
    rare: bool


@dataclass
class Model:
    fields: list[Field]
    classes: list[Class]  # the last is chance
    chance: list[list[list[float]]]  # [field, state of its parent, level]: u
    usual_gaps: int
    gap_odds: list[float]  # [gap group]: o

    def pairs_of(self, role):
        return sum(members.size for members in self.classes if members.role == role)


@dataclass
class Pair:
    levels: list[int]  # [field]
    parent_states: list[int]
    commonness: list[float]
    prior_odds: float
    free: float = 0.0
    stands_for: float = 1.0
    relevance: float = 1.0  # how many times it counts among the strangers
    probability: float = 0.0  # in the round before


@dataclass
class Round:
    """What stands still while the objective is maximised."""

    pairs: list[Pair]
    matches: float  # M
    records: float  # R
    one_file: bool
    group_exposures: list[float]  # [gap group]: E
    imaginary_pairs: list[list[list[float]]]  # [field, state of its parent, level]

    @property
    def usual_kin(self):
        return constants.USUAL_KIN * (self.records if self.one_file else 2 * self.matches)


def scaled(counts):
    total = sum(counts)
    return [count / total for count in counts]


def divergence(first, second):
    return sum(a * math.log(a / b) for a, b in zip(first, second, strict=True) if a > 0)


def binary_divergence(first, second):
    return divergence((first, 1 - first), (second, 1 - second))


def excess(ratio):
    return ratio - 1 - math.log(ratio)


def gap_group(model, pair):
    return min(max(pair.levels.count(MISSING) - model.usual_gaps, 0), 2)


def class_density(model, members, pair):
    density = 1.0
    for field, (level, state) in enumerate(zip(pair.levels, pair.parent_states, strict=True)):
        if level != MISSING:
            shared = members.sharing[field][state == PARENT_DIFFERS]
            by_chance = model.chance[field][state][level] * pair.commonness[field]
            density *= shared * members.levels[field][level] + (1 - shared) * by_chance
    return density


def role_density(model, role, pair):
    group, total = gap_group(model, pair), 0.0
    for members in model.classes:
        if members.role == role:
            size = members.size
            if role == MATCH:
                size = model.pairs_of(MATCH) * model.gap_odds[group] * members.mix[group]
            total += size * class_density(model, members, pair)
    return total


def log_likelihood(model, round_):
    all_pairs = sum(pair.stands_for for pair in round_.pairs)
    not_free = sum(pair.stands_for * (1 - pair.free) for pair in round_.pairs) + 1
    total = 0.0
    for pair in round_.pairs:
        if_free = pair.prior_odds * pair.free / pair.relevance / round_.matches
        exposure = {MATCH: if_free, IMPOSTOR: if_free, REPEAT: (1 - pair.free) / not_free}
        exposure[STRANGER] = 1 / all_pairs
        intensity = sum(exposure[role] * role_density(model, role, pair) for role in ROLES)
        total += pair.stands_for * math.log(intensity)
    for group in GAP_GROUPS:
        total -= model.pairs_of(MATCH) * round_.group_exposures[group] * model.gap_odds[group]
    return total - sum(members.size for members in model.classes if members.role != MATCH)


def _share_not_kept(model, members, field):
    kept = [*range(model.fields[field].kind.kept + 1), SWAPPED, MOVED]
    return 1 - members.sharing[field][False] * sum(members.levels[field][level] for level in kept)


def _keeping_one_of(fields, allowed, model, round_):
    """The penalty, at a strength of 1, of the matches that keep none of these fields."""
    matched = [1.0 for _ in GAP_GROUPS]
    for pair in round_.pairs:
        matched[gap_group(model, pair)] += pair.stands_for * pair.probability
    total = 0.0
    for group, share in enumerate(scaled(matched)):
        keepers = math.sqrt(round_.records * round_.matches) * share + constants.FEWEST_KEEPERS
        changed = sum(
            members.mix[group] * math.prod(_share_not_kept(model, members, field) for field in fields)
            for members in model.classes
            if members.role == MATCH
        )
        total += keepers * binary_divergence(allowed, max(changed, allowed))
    return total


def matches_keep_each_lasting_field(model, round_):
    return sum(
        constants.KEEPS_A_LASTING_FIELD * _keeping_one_of([place], constants.CHANGED, model, round_)
        for place, field in enumerate(model.fields)
        if field.lasting
    )


def _personal_fields(model):
    traits = [field.trait for field in model.fields]
    personal = {"own name", "birth"} & set(traits) or {"personal number"} & set(traits)
    return [place for place, trait in enumerate(traits) if trait in personal]


def _is_sex_of_relatives(model, members, field):
    apart = [members.apart[place] for place in _personal_fields(model)]
    return field.trait == "sex" and apart and all(apart) and not members.rare


def matches_keep_something_personal(model, round_):
    if not (fields := _personal_fields(model)):
        return 0.0
    has_name = any(field.trait == "own name" for field in model.fields)
    births = [field.kind for field in model.fields if field.trait == "birth"]
    has_date = len(births) > 1 or births == [KINDS["date"]]
    allowed = constants.BOTH_CHANGED if has_name and has_date else constants.CHANGED
    penalty = _keeping_one_of(fields, allowed, model, round_)
    if has_name and births and not has_date and round_.one_file:
        names = [place for place in fields if model.fields[place].trait == "own name"]
        penalty += _keeping_one_of(names, constants.RENAMED, model, round_)
    return constants.KEEPS_SOMETHING_PERSONAL * penalty


def twins_and_namesakes_are_few(model, round_):
    total, usual = 0.0, round_.usual_kin
    for members in model.classes:
        if members.rare:
            fewer = members.size < usual and any(members.apart)
            strength = constants.AGAINST_FEWER_KIN if fewer else constants.AGAINST_MORE_KIN
            total += strength * usual * excess(members.size / usual)
    return total


def matches_and_chance_win_a_tie(model, _):
    pairs = sum(members.size for members in model.classes if any(members.apart) and not members.rare)
    return constants.LOOK_ALIKE_COST * pairs


def _sharing_is_fitted(members, place, field):
    if members.apart[place]:
        return FAR not in field.kind.of_relatives
    if members.rare and members.role == STRANGER:
        return any(members.apart) and not field.lasting
    return members.role != REPEAT


def sharing_is_near_its_start(model, round_):
    total = 0.0
    for members in model.classes[:-1]:
        for place, field in enumerate(model.fields):
            if not _sharing_is_fitted(members, place, field) or _is_sex_of_relatives(model, members, field):
                continue
            for parent_differs in [False] if field.has_one_sharing else [False, True]:
                start, strength = 0.5, 0.01
                if (members.role == MATCH or members.rare) and not members.apart[place]:
                    start = constants.SHARED_APART if parent_differs else 1 - field.kind.start[FAR]
                    strength = constants.PRIOR_PAIRS if field.lasting else constants.PRIOR_OF_CHANGING
                    if members.rare:
                        strength += round_.usual_kin
                total += strength * binary_divergence(start, members.sharing[place][parent_differs])
    return total


def levels_are_near_their_start(model, round_):
    total = 0.0
    for place, field in enumerate(model.fields):
        start, of_relatives = field.start_levels, field.kind.of_relatives
        unequal = scaled(model.classes[0].levels[place][1:])  # all classes of matches err alike
        total += sum(start[1:]) * divergence(scaled(start[1:]), unequal)
        for members in model.classes[:-1]:
            levels, is_ordinary = members.levels[place], not members.rare and members.role != REPEAT
            if _is_sex_of_relatives(model, members, field):
                continue
            if members.apart[place]:
                if FAR not in of_relatives and 0 not in of_relatives:  # a couple's ages are given
                    fitted = [levels[level] for level in of_relatives]
                    total += divergence(scaled(of_relatives.values()), fitted)
            elif members.role == MATCH or (is_ordinary and (round_.one_file or not field.kind.near)):
                total += binary_divergence(start[0], levels[0])
    return constants.PRIOR_PAIRS * total


def chance_is_near_the_counts_of_values(model, round_):
    total = 0.0
    for field in range(len(model.fields)):
        for state in PARENT_STATES:
            imaginary = round_.imaginary_pairs[field][state]
            total += sum(imaginary) * divergence(scaled(imaginary), model.chance[field][state])
    return total


def gaps_are_no_evidence(model, _):
    return constants.PRIOR_PAIRS * sum(excess(odds / model.gap_odds[0]) for odds in model.gap_odds)


BELIEFS = (
    matches_keep_each_lasting_field,
    matches_keep_something_personal,
    twins_and_namesakes_are_few,
    matches_and_chance_win_a_tie,
    sharing_is_near_its_start,
    levels_are_near_their_start,
    chance_is_near_the_counts_of_values,
    gaps_are_no_evidence,
)


def penalty(model, round_):
    return sum(belief(model, round_) for belief in BELIEFS)


def objective(model, round_):
    return log_likelihood(model, round_) - penalty(model, round_)


def weight(model, pair):
    q = pair.prior_odds * model.pairs_of(STRANGER) / model.pairs_of(MATCH)
    others = role_density(model, STRANGER, pair) + q * role_density(model, IMPOSTOR, pair)
    return math.log(q * role_density(model, MATCH, pair) / others)


def probabilities(relation, a, b, weights):
    """Of the pairs (a[k], b[k]). One to one, it lists every matching."""
    odds = [math.exp(min(weight, 65 + (weight - 65) / 8, 85)) for weight in weights]
    if relation == "one-to-one":
        return pair_probabilities(a, b, odds)
    if relation == "many-to-one":
        totals = dict.fromkeys(a, 1.0)
        for record, w in zip(a, odds, strict=True):
            totals[record] += w
        return [w / totals[record] for record, w in zip(a, odds, strict=True)]
    return [w / (1 + w) for w in odds]


def prior_odds(relation, matches, records_a, records_b):
    """Without blocks, for records whose relative odds are 1."""
    if relation == "one-to-one":
        return matches / ((records_a - matches + 0.5) * (records_b - matches + 0.5))
    if relation == "many-to-one":
        return matches / ((records_a - matches + 0.5) * records_b)
    return (matches + 0.5) / (records_a * (records_a - 1) / 2)


def commonness_of_equal_values(values_a, values_b, equal_matches, one_file):
    """For each value of both lists, which hold no gaps. So many of the pairs of equal values are matches."""
    meetings = sum(values_b.count(value) for value in values_a) - equal_matches
    if one_file:  # each record meets itself, and each match is met from both ends
        meetings -= len(values_a) + equal_matches
    usual_share = (max(meetings, 0) + 0.5) / (len(values_a) * len(values_b) + 1)
    commonness = {}
    for value in set(values_a) & set(values_b):
        ratios = [
            (max(values.count(value) - (2 if one_file else 1), 0) + 0.5) / (usual_share * len(values) + 0.5)
            for values in (values_a, values_b)
        ]
        commonness[value] = math.sqrt(ratios[0] * ratios[1])
    return commonness
