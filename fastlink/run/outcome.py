"""What a run of `link` or `dedupe` decided, as arrays over record numbers.

Its tables are read a piece at a time, so that a sum over the pairs holds only a number for each record.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.pairs import Pairs
from fastlink.job.relations import BETWEEN_FILES, WITHIN_ONE_FILE, Relation
from fastlink.run.finished import Run
from fastlink.run.index import Index, flat
from fastlink_kernels.jit import Array

GivenRun = Run | str | os.PathLike[str]
_CERTAIN = 300.0  # log-odds beyond which a sum of odds could overflow


def linked_run(run: Run, verb: str, or_register: bool = False) -> Run:
    if run.summary["verb"] not in (("link", "dedupe", "resolve") if or_register else ("link", "dedupe")):
        raise InputError(
            f"{verb} needs a run of `link` or `dedupe`, and this is a run of `{run.summary['verb']}`. "
            "To score that one, use `fastlink evaluate DIR TRUTH`."
        )
    return run


def relation_of(run: Run) -> Relation:
    return WITHIN_ONE_FILE if run.summary["verb"] == "dedupe" else BETWEEN_FILES[run.job["relation"]]


def id_pieces(run: Run, side: int) -> Iterator[pa.Array]:
    """A file's ids without reading it. One with several links may recur."""
    file = "ab"[side]
    tables = {"links": f"id_{file}", f"unlinked_{file}": "id"}
    for name, column in ({"clusters": "id"} if run.summary["verb"] == "dedupe" else tables).items():
        yield from (flat(piece[column]) for piece in run._pieces(name))


@dataclass(frozen=True)
class Kept(Pairs):
    linked: Array
    probability: Array  # as the run gives it
    weight: Array  # NaN if a clerk decided


OfPairs = Callable[[Kept], Array]  # a value for each


@dataclass(frozen=True)
class Outcome:
    """A record is its number in `ids`."""

    run: Run
    ids: tuple[Index, Index]

    @classmethod
    def of(cls, run: Run) -> "Outcome":
        files = enumerate(run.summary["inputs"].values())
        ids = [Index.of(partial(id_pieces, run, side), given["records"]) for side, given in files]
        return cls(run, (ids[0], ids[-1]))

    @classmethod
    def among(cls, run: Run, ids: tuple[pa.Array, pa.Array]) -> "Outcome":
        """A record is its place among these ids."""
        return cls(run, relation_of(run).sides(lambda side: Index.listing(ids[side])))

    @property
    def one_file(self) -> bool:
        return bool(self.run.summary["verb"] == "dedupe")

    @property
    def single(self) -> tuple[int, ...]:
        """The sides whose records have one link at most. Within one file, it leads to a fuller record."""
        return relation_of(self.run).exclusive or (0,)

    @cached_property
    def clusters(self) -> Array:
        """Within one file: the head of each record's cluster."""
        heads = np.empty(len(self.ids[0]), np.int32)
        for piece in self.run._pieces("clusters"):
            heads[self.numbers(0, piece["id"])] = self.numbers(0, piece["cluster"])
        return heads

    def numbers(self, side: int, ids: pa.Array | pa.ChunkedArray) -> Array:
        """-1 for an id that the file does not have."""
        return self.ids[side].numbers(ids)

    def ids_of(self, side: int, which: Array) -> pa.Array:
        """Those of a mask's records, in any order."""
        found = [ids.filter(which[self.numbers(side, ids)]) for ids in id_pieces(self.run, side)]
        return pa.concat_arrays(found).unique()

    def pieces(self) -> Iterator[Kept]:
        """The rows of the run's links, then those of its candidates."""
        for name in ("links", "candidates"):
            for piece in self.run._pieces(name):
                yield Kept(
                    self.numbers(0, piece["id_a"]),
                    self.numbers(1, piece["id_b"]),
                    np.full(len(piece), name == "links"),
                    piece["probability"].to_numpy(),
                    piece["weight"].to_numpy(),
                )

    @cached_property
    def pairs(self) -> Kept:
        """All pieces at once."""
        return Kept.joined(list(self.pieces()))

    def evidence(self, pair: Pairs) -> dict[str, float] | None:
        """The parts of a kept pair's weight as the run reckoned them. A run of 1.0 did not store them."""
        either_way = [pair, Pairs(pair.b, pair.a)] if self.one_file else [pair]
        row = max(turned.places_among(self.pairs)[0] for turned in either_way)
        if row < 0 or "evidence" not in self.run._tables or np.isnan(self.pairs.weight[row]):
            return None
        return self.run._table("evidence").slice(row, 1).to_pylist()[0]

    def chance_of(self, pairs: Kept) -> Array:
        """Their probabilities under the one-to-one rule.

        Those of `beta` ignore it, so a pair shares its odds with the rivals of its more contested record.
        """
        if self.run.model["method"] != "beta":
            return pairs.probability
        return _odds(pairs) / (1 + np.maximum(self._all_odds[0][pairs.a], self._all_odds[1][pairs.b]))

    @cached_property
    def _all_odds(self) -> list[Array]:
        return [self.total(side, _odds) for side in (0, 1)]

    @cached_property
    def chance(self) -> Array:
        return self.chance_of(self.pairs)

    @property
    def unlisted(self) -> float:
        """The expected matches among the compared pairs that were too unlikely to be kept."""
        listed = sum(piece["probability"].to_numpy().sum() for piece in self.run._pieces("candidates"))
        return max(self.run.summary["expected_missed_links"] - float(listed), 0.0)

    @cached_property
    def case_side(self) -> int:
        """Cases are drawn from the smaller file: a census has many records where its survey never went."""
        return min(self.single, key=lambda side: self.in_scope(side).sum())

    def total(self, side: int, of_pairs: OfPairs) -> Array:
        """Each record's sum over its pairs."""
        sums = np.zeros(len(self.ids[side]))
        for pairs in self.pieces():
            np.add.at(sums, pairs.of(side), of_pairs(pairs).astype(np.float64))
        return sums

    def partners(self, side: int) -> Array:
        """The record that each is linked to, or -1. Only the `single` sides have one."""
        partners = np.full(len(self.ids[side]), -1, np.int32)
        for links in (pairs[pairs.linked] for pairs in self.pieces()):
            partners[links.of(side)] = links.of(1 - side)
        return partners

    def doubt(self, side: int) -> Array:
        """The false and missed links that each record is expected to be part of."""

        def of_pairs(pairs: Kept) -> Array:
            chance = self.chance_of(pairs)
            return np.where(pairs.linked, 1 - chance, chance)

        return self.total(side, of_pairs)

    def _unlinked_name(self, side: int) -> str:
        return "unlinked_b" if side and not self.one_file else "unlinked_a"

    def unlinked(self, side: int) -> pa.Table:
        return self.run._table(self._unlinked_name(side))

    def unlinked_for(self, side: int, reason: str) -> Array:
        """Which records have this reason for having no link."""
        found = np.zeros(len(self.ids[side]), np.bool_)
        for piece in self.run._pieces(self._unlinked_name(side)):
            found[self.numbers(side, piece["id"].filter(pc.equal(piece["reason"], reason)))] = True
        return found

    def in_scope(self, side: int) -> Array:
        return ~self.unlinked_for(side, "excluded")


def _odds(pairs: Kept) -> Array:
    weights = np.where(np.isnan(pairs.weight), np.where(pairs.linked, np.inf, -np.inf), pairs.weight)
    return np.exp(weights.clip(-_CERTAIN, _CERTAIN))
