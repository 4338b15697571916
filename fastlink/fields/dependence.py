"""Fields that go together, as a postcode and its town do. Records of one file that share a value show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlink.fields.columns import Column
from fastlink_kernels.jit import Array

HOUSEMATES = "housemates"  # the name and the kind of the evidence of --household
_MOST_RECORDS = 60_000  # of a file, that are looked at
_MOST_PAIRS = 5_000
_FEWEST_PAIRS = 10
_IMPLIED = 0.4  # how often agreement on a field must bring that on its parent, beyond chance
_NEARLY_BEST = 0.85  # of the parents that are implied nearly as often as any, the finest says most
_BROAD = np.log(100)  # nats, below which a field is as coarse as a region
_DUPLICATES = 0.25  # pairs that also agree in every other field this often are mostly of one person


@dataclass(frozen=True)
class Dependence:
    """A field's parent is a coarser one that mostly agrees when it does. Arrays are over the fields."""

    parents: tuple[int, ...]  # -1 for none
    evidence: tuple[float, ...]  # nats that agreement on it is worth, by itself
    own_shares: tuple[float, ...]  # the share of its evidence that its parent does not hold

    def ancestors(self, field: int) -> list[int]:
        return [] if (parent := self.parents[field]) < 0 else [parent, *self.ancestors(parent)]

    def root(self, field: int) -> int:
        return [field, *self.ancestors(field)][-1]

    def without_duplicates(self, personal: Array) -> "Dependence":
        """A name or a birth may imply a sex or a region. Only duplicates make it seem to imply more.

        `personal` has each such field's trait, and is empty for the others.
        """
        is_false = [
            parent >= 0 and trait not in ("", personal[parent]) and self.evidence[parent] > _BROAD
            for trait, parent in zip(personal, self.parents, strict=True)
        ]
        return Dependence(
            tuple(np.where(is_false, -1, self.parents).tolist()),
            self.evidence,
            tuple(np.where(is_false, 1.0, self.own_shares).tolist()),
        )

    def as_saved(self, names: Sequence[str], fields: Sequence[Mapping[str, Any]]) -> "Dependence":
        """With the parents that these fields of a model.json have, for which its errors were learned."""
        saved = {field["name"]: field for field in fields if field.get("parent") in names}
        return Dependence(
            tuple(names.index(saved[name]["parent"]) if name in saved else -1 for name in names),
            self.evidence,
            tuple(saved[name]["own_share"] if name in saved else float(name != HOUSEMATES) for name in names),
        )


INDEPENDENT = Dependence((), (), ())  # until the fields are known


def find_dependence(columns: Sequence[Column], files: int) -> Dependence:
    codes = [spaced_codes(columns, side) for side in range(files)]  # a file's values are not the other's
    chance = np.array(
        [_chance_of_agreeing([of_file[:, field] for of_file in codes]) for field in range(len(columns))]
    )
    evidence, parents, own_shares = -np.log(chance), [], []
    order = np.argsort(np.argsort(evidence, kind="stable"))
    for field in range(len(columns)):
        one, other = (
            np.concatenate(ends)
            for ends in zip(*(equal_in(of_file, field) for of_file in codes), strict=True)
        )
        known = ((one > 0) & (other > 0)).sum(axis=0)
        # The lower end of what so many pairs allow.
        implied = (((one == other) & (one > 0)).sum(axis=0) / known.clip(1) - chance) / (1 - chance)
        implied -= 1 / np.sqrt(known.clip(1) * (1 - chance))
        others = (known >= _FEWEST_PAIRS) & (np.arange(len(columns)) != field) & (chance < 0.9)
        coarser = np.where(others & (order < order[field]), implied, 0)
        if coarser.max() < _IMPLIED or implied[others].min() > _DUPLICATES:
            parents.append(-1)
            own_shares.append(float(columns[field].kind.is_of_people))  # no record holds the housemates'
        else:
            parents.append(parent := int(np.argmax(evidence * (coarser >= _NEARLY_BEST * coarser.max()))))
            own_shares.append(float(1 - implied[parent] * evidence[parent] / evidence[field]))
    return Dependence(tuple(parents), tuple(evidence.tolist()), tuple(own_shares))


def spaced_codes(columns: Sequence[Column], side: int) -> Array:
    """[record, column]: the codes of evenly spaced records of one file."""
    step = len(columns[0].codes[side]) // _MOST_RECORDS + 1
    return np.column_stack([column.codes[side][::step] for column in columns])


def _chance_of_agreeing(files: Sequence[Array]) -> float:
    counts = [np.bincount(codes, minlength=1)[1:].astype(np.float64) for codes in files]
    agreeing, pairs = (
        sum((of_file * (of_file - 1)).sum() for of_file in counts),
        sum(of_file.sum() * (of_file.sum() - 1) for of_file in counts),
    )
    return float((agreeing + 1) / (pairs + 2))


def equal_in(codes: Array, field: int) -> tuple[Array, Array]:
    """The codes of some pairs of records that agree in the field. A large group counts by its records."""
    of_field = codes[:, field]
    # Neighbours in the order of the ids may well be neighbours at home.
    shuffled = (np.arange(len(of_field), dtype=np.uint32) * np.uint32(0x9E3779B1) >> 16).astype(np.uint64)
    records = (
        np.sort(of_field.astype(np.uint64) << 36 | shuffled << 20 | np.arange(len(of_field), dtype=np.uint64))
        & 0xFFFFF
    ).astype(np.intp)
    firsts = np.flatnonzero((of_field[records[1:]] == of_field[records[:-1]]) & (of_field[records[1:]] > 0))
    firsts = firsts[:: len(firsts) // _MOST_PAIRS + 1]
    return codes[records[firsts]], codes[records[firsts + 1]]
