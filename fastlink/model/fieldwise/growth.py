"""The search for classes: which are added, and which role each may have."""

from collections import Counter
from dataclasses import replace

import numpy as np

from fastlink.model.constants import (
    FEWEST_STRAYS,
    LEAST_UNSHARED,
    MOST_MATCH_CLASSES,
    MOST_NAMESAKES,
    MOST_OTHER_CLASSES,
    MOST_TRIES,
    STRAY_SHARE,
    SURPRISE,
)
from fastlink.model.fieldwise.classes import Classes, Model, by_state
from fastlink.model.fieldwise.em import Prior
from fastlink.model.fieldwise.kinship import Kinship, Likeness
from fastlink.model.fieldwise.splits import Events, best_split, class_of, closeness_of
from fastlink.model.fieldwise.training import Training
from fastlink_kernels.evidence import IMPOSTOR, MATCH, STRANGER, ClassCounts
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS, MISSING

Seed = tuple[int, Array, int, bool]  # a class, some of its members, their role, and whether they are guarded


class Growth:
    """Remembers what was tried, so that a class that came to nothing is not tried for ever."""

    def __init__(self, kinship: Kinship) -> None:
        self._kinship = kinship
        self._splits: dict[int, set[Events]] = {MATCH: set(), STRANGER: set()}
        self._strays: Counter[Likeness] = Counter()

    def grown(self, model: Model, counts: ClassCounts, training: Training, prior: Prior) -> Model | None:
        """None if no class is added. Matches that look like different people come before any split."""
        classes, sizes, new = model.classes, model.classes.sizes.copy(), []
        others = np.count_nonzero((classes.roles != MATCH) & (classes.most == 0))
        matches = MOST_MATCH_CLASSES if prior.fixed.any() else np.count_nonzero(classes.roles == MATCH)
        room = {MATCH: MOST_MATCH_CLASSES - int(matches), STRANGER: MOST_OTHER_CLASSES - int(others)}
        seeds = self._stray_seeds(model, counts, training, room)
        for parent, members, role, guarded in seeds or self._split_seeds(model, counts, training, room):
            share = min(members.sum() / counts.sizes[parent], 0.9)
            size = members.sum() / training.weights.sum()
            if role != STRANGER or classes.roles[parent] == STRANGER:
                size = classes.sizes[parent] * share
            sizes[parent] *= 1 - share
            child = class_of(
                members, classes[[parent]], prior.start.shared[0], training, model, self._kinship.close
            )
            new.append(
                replace(child, roles=np.array([role]), sizes=np.array([size]), guarded=np.array([guarded]))
            )
        return model.with_classes(replace(classes, sizes=sizes), *new) if new else None

    def _stray_seeds(
        self, model: Model, counts: ClassCounts, training: Training, room: dict[int, int]
    ) -> list[Seed]:
        seeds: list[Seed] = []
        matched = counts.members[:, model.classes.roles == MATCH].sum(axis=1)
        rows = np.flatnonzero(matched > 0.01)
        levels = training.observed.cells[rows] % LEVELS
        close = self._kinship.telling_levels(model.chance)[np.arange(levels.shape[1]), levels]
        likeness = self._kinship.judge(close, levels != MISSING)
        for kind in (Likeness.OTHER_PEOPLE, Likeness.OTHER_NAME):
            members = np.zeros(len(matched))
            members[rows] = matched[rows] * (likeness == kind)
            many = members.sum() > FEWEST_STRAYS + STRAY_SHARE * matched.sum()
            if many and room[STRANGER] > len(seeds) and self._strays[kind] < MOST_TRIES:
                self._strays[kind] += 1
                role = self._role_of(kind) if members.sum() > MOST_NAMESAKES * matched.sum() else STRANGER
                seeds.append((model.classes.main, members, int(role), False))
        return seeds

    def _split_seeds(
        self, model: Model, counts: ClassCounts, training: Training, room: dict[int, int]
    ) -> list[Seed]:
        kinship, roles, seeds = self._kinship, model.classes.roles.tolist(), []
        splits = {
            k: best_split(training, counts.members[:, k], role, kinship.close, self._splits[role])
            for k, role in enumerate(roles)
            if room.get(role, 0) > 0 and not model.classes.most[k]
        }
        telling, loose = kinship.telling_levels(model.chance), kinship.loose_levels(model.chance)
        for k, split in sorted(splits.items(), key=lambda own: -own[1].surprise):
            old = role = roles[k]
            if split.surprise <= SURPRISE or room[old] <= 0 or split.events in self._splits[old]:
                continue
            self._splits[old].add(split.events)
            [likeness] = kinship.judge(*closeness_of(split.members, training, model, telling))
            if old == MATCH and kinship.badly_written(*closeness_of(split.members, training, model, loose)):
                likeness = Likeness.ONE_PERSON
            few = split.members.sum() < MOST_NAMESAKES * training.matches
            if likeness <= Likeness.OTHER_NAME:
                role = int(self._role_of(likeness)) if old == MATCH else STRANGER
            elif not kinship.has_decoys and (old, likeness) != (MATCH, Likeness.ONE_PERSON):
                continue  # they may be duplicates with like errors
            elif (old, likeness) == (MATCH, Likeness.OTHER_BIRTH) and few:
                role = IMPOSTOR
            room[MATCH if role == MATCH else STRANGER] -= 1
            seeds.append((k, split.members, role, role == STRANGER and likeness > Likeness.OTHER_NAME))
        return seeds

    def _role_of(self, likeness: Array | int) -> Array:
        """Of pairs that passed for matches. If they lack other partners, no decoy shows what they are."""
        return np.where((likeness == Likeness.OTHER_PEOPLE) & self._kinship.has_decoys, IMPOSTOR, STRANGER)

    def judged(self, model: Model, counts: ClassCounts, training: Training, start: Classes) -> Model:
        """Without the classes that are empty or mimic the matches, and with no other people among those."""
        kinship, classes, members = self._kinship, model.classes, counts.sizes
        known = by_state(counts.seen)[..., :MISSING].sum(axis=(2, 3))
        shared, known_share = by_state(counts.shared).sum(axis=2), known / (members[:, None] + 1e-9)
        closeness, loosely = (
            (shared * levels).sum(axis=2) / (known + 1e-9)
            for levels in (kinship.telling_levels(model.chance), kinship.loose_levels(model.chance))
        )
        closeness = np.where(kinship.badly_written(loosely, known_share)[:, None], loosely, closeness)
        likeness = kinship.judge(closeness, known_share)
        strayed = (classes.roles == MATCH) & (likeness <= Likeness.OTHER_NAME)
        roles = np.where(strayed, self._role_of(likeness), classes.roles)
        strangers, fitted = roles == STRANGER, (classes.most == 0) & classes.sharing.any(axis=(1, 2))
        sizes = classes.sizes * np.where(strayed & strangers, training.matches / training.weights.sum(), 1)
        guarded = strangers & (likeness > Likeness.OTHER_NAME) & kinship.has_decoys
        untold = (kinship.unshared(closeness) < LEAST_UNSHARED) | (not kinship.has_decoys)
        mimics = np.where(
            roles == IMPOSTOR,
            likeness > Likeness.OTHER_BIRTH,
            strangers & (likeness == Likeness.ONE_PERSON) & untold,
        )
        keep = np.where(fitted, ~mimics & (members >= 1), members >= 0.01)
        keep[np.argmax(members * (classes.roles == MATCH))] = keep[-1] = True
        classes = replace(
            classes, roles=roles, sizes=sizes, guarded=np.where(fitted, guarded, classes.guarded)
        )
        fresh = replace(start[[0]], sizes=np.array([0.1]), gaps=classes.gaps[:1])
        return model.with_classes(classes[keep], *[fresh] * (MATCH not in roles[keep]))
