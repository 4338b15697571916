"""How many duplicates each file holds, though only one record of each person can be linked.

Distinctive records that are equal within a file are duplicates. Most duplicates are not quite equal, and the
links show by how much that falls short: the same share of them are equal and distinctive.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from fastlink.engine.dataset import Dataset, Setting
from fastlink.engine.scheduler import Stage
from fastlink.fields.columns import Column
from fastlink.fields.lasting import BIRTH, OWN_NAME, PERSONAL_NUMBER
from fastlink.fields.pairs import Sides
from fastlink.fields.partition import Profile
from fastlink.fields.records import Records
from fastlink.fields.text import hashed
from fastlink.job.journal import Caution
from fastlink.model.constants import FEWEST_NOTABLE, NOTABLE_SHARE
from fastlink.run.tables import Fate
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array

_CHANCE = 0.001  # of having a double, below which a record is distinctive
_SAMPLED = 400_000  # records of the larger file. They are drawn by their values, so equal ones come together
_FEWEST_EQUAL, _LEAST_EQUAL_SHARE = 20, 0.1  # of the links, to scale up by
_UNLIKE_LINKS = 0.25  # the share by which duplicates may be equal more often than links are, or less


def count_duplicates(
    dataset: Dataset, fates: Stage[Sides], counts: Array, links: int
) -> dict[str, Any] | None:
    """For each file that may not have any: their `count` and its 95% `margin`.

    The result is None where equal records may as well be twins or namesakes.
    """
    profile, exclusive, scheduler = dataset.profile, dataset.job.relation.exclusive, dataset.scheduler
    if not exclusive:
        return None
    share = min(_SAMPLED / max(*profile.totals, 1), 1)
    excluded = counts[:, Fate.excluded].tolist()
    scale_to = links if len(exclusive) > 1 else 0

    def estimates(with_excluded: bool) -> list[tuple[float, float]]:
        given = {"setting": dataset.stored_setting, "share": share, "with_excluded": with_excluded}
        digests = scheduler.map("digests", _digests, dataset.homes, fates, **given)
        return scheduler.get(
            scheduler.call("duplicates", _estimates, parts=digests, share=share, links=scale_to)
        )

    left = estimates(with_excluded=False)
    # A list from `dedupe` has all the equal records, by which the others are counted, but maybe few of those.
    for side, (count, margin) in enumerate(estimates(with_excluded=True) if any(excluded) else ()):
        if count - excluded[side] > max(left[side][0], margin):
            left[side] = count - excluded[side], margin
    found = {
        "ab"[side]: dict(zip(("count", "margin"), left[side], strict=True))
        for side in (1 - other for other in reversed(exclusive))
    }
    dataset.journal.repeat(_cautions(found, profile.totals, excluded))
    return found if _tells_relatives_apart(profile) else None


def _cautions(
    found: dict[str, dict[str, float]], totals: Sequence[int], excluded: Sequence[int]
) -> Iterator[Caution]:
    """One for both files. `coverage` allows for them, so a few need no cure, nor do those after a cure."""
    counts = {file: of_file["count"] for file, of_file in found.items() if of_file["count"]}
    if counts:
        held = " and ".join(f"{count:,.0f} of {file.upper()}" for file, count in counts.items())
        flags = [
            f"--exclude-{file}"
            for file, count in counts.items()
            if count > max(FEWEST_NOTABLE, NOTABLE_SHARE * totals["ab".index(file)])
            and not excluded["ab".index(file)]
        ]
        cure = f"Find them with `fastlink dedupe`, and give its surplus to {' and '.join(flags)}."
        yield Caution(
            "duplicates",
            f"there seem to be duplicates: about {held} repeat another record, and only one of each can be "
            "linked.",
            cure if flags else "",
        )


def _tells_relatives_apart(profile: Profile) -> bool:
    traits = profile.traits.of_fields
    return PERSONAL_NUMBER in traits or (OWN_NAME in traits and BIRTH in traits)


def _digests(
    records: Records, fates: Sides, setting: Setting, share: float, with_excluded: bool
) -> list[list[Array]]:
    """[set of fields][side]: of the sampled, distinctive records, by the lasting fields and by all."""
    profile, counted = setting.profile, [(of_side != Fate.excluded) | with_excluded for of_side in fates]
    compared = zip(profile.job.on or (), profile.traits.lasting, strict=False)
    lasting = [profile.place(field) for field, lasts in compared if lasts and _tells_relatives_apart(profile)]
    others = [place for place, column in enumerate(records.columns) if place not in lasting]
    digests = [np.zeros(size, np.uint64) for size in records.sizes]
    doubles = [np.full(size, float(max(profile.totals))) for size in records.sizes]
    found = []
    for places in filter(None, (lasting, others)):
        _add_fields([records.columns[place] for place in places], digests, doubles)
        kept = (
            counted[side] & (doubles[side] < _CHANCE) & (digests[side] <= share * 2.0**64) for side in (0, 1)
        )
        found.append([of_side[mask] for of_side, mask in zip(digests, kept, strict=True)])
    return found


def _add_fields(columns: Sequence[Column], digests: list[Array], doubles: list[Array]) -> None:
    """Bring both up to date. `doubles` are those that each record would have, were the fields independent."""
    for column in (column for column in columns if column.kind.is_of_people):
        hashes, counts = hashed(column.values, 0), column.counts.sum(axis=0)
        shares = counts / max(counts.sum(), 1)
        shares[0] = 1  # a shared gap is no sign of one person
        for side, codes in enumerate(column.codes):
            digests[side] *= GOLDEN
            digests[side] += hashes[codes]
            doubles[side] *= shares[codes]


def _estimates(parts: list[list[list[Array]]], share: float, links: int) -> list[tuple[float, float]]:
    """For each side, the greater estimate of those that the sets of fields give. `parts` are the homes'."""
    of_sets = [
        [np.concatenate(of_side) for of_side in zip(*of_homes, strict=True)]
        for of_homes in zip(*parts, strict=True)
    ]
    return [max(_estimate(digests, side, share, links) for digests in of_sets) for side in (0, 1)]


def _estimate(digests: Sequence[Array], side: int, share: float, links: int) -> tuple[float, float]:
    """A file's duplicates and their margin; none if chance could explain its equal records."""
    repeats = int(np.count_nonzero(np.diff(np.sort(digests[side])) == 0))
    if repeats <= _CHANCE * len(digests[side]):
        return 0.0, 0.0
    equal_links = len(np.intersect1d(digests[0], digests[1]))
    can_scale = equal_links >= max(_FEWEST_EQUAL, _LEAST_EQUAL_SHARE * share * links)
    count = repeats * max(links / equal_links if can_scale else 0, 1 / share)
    return count, float(count * np.hypot(1.96 / np.sqrt(repeats), _UNLIKE_LINKS))
