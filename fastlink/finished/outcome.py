"""What a run of `link` or `dedupe` decided, as arrays over record numbers."""

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.finished.reopen import Inputs
from fastlink.job.settings import BETWEEN_FILES, WITHIN_ONE_FILE, Relation
from fastlink.pairs import Pairs
from fastlink.results.run import Run, load
from fastlink_kernels.jit import Array

GivenRun = Run | str | os.PathLike[str]
_CERTAIN = 300.0  # log-odds beyond which a sum of odds could overflow


def linked_run(given: GivenRun, verb: str, or_register: bool = False) -> Run:
    run = given if isinstance(given, Run) else load(given)
    if run.summary["verb"] not in ("link", "dedupe", *["resolve"] * or_register):
        raise InputError(
            f"{verb} needs a run of `link` or `dedupe`, and this is a run of `{run.summary['verb']}`. "
            "To score that one, use `fastlink evaluate DIR TRUTH`."
        )
    return run


def relation_of(run: Run) -> Relation:
    return WITHIN_ONE_FILE if run.summary["verb"] == "dedupe" else BETWEEN_FILES[run.job["relation"]]


def run_ids(run: Run) -> tuple[pa.Array, pa.Array]:
    """Each file's ids without reading it. Between two files, those of the links come first."""
    if run.summary["verb"] == "dedupe":
        return (ids := run.clusters["id"].combine_chunks()), ids
    a, b = (
        pa.concat_arrays([run.links[column].unique(), *left["id"].chunks])
        for column, left in (("id_a", run.unlinked_a), ("id_b", run.unlinked_b))
    )
    return a, b


@dataclass(frozen=True)
class Kept(Pairs):
    linked: Array
    probability: Array  # as the run gives it
    weight: Array  # NaN if a clerk decided


@dataclass(frozen=True)
class Outcome:
    """A record is its place among `ids`."""

    run: Run
    ids: tuple[pa.Array, pa.Array]

    @classmethod
    def beside(cls, run: Run, inputs: Inputs) -> "Outcome":
        return cls(run, inputs.partition.records.ids)

    @property
    def one_file(self) -> bool:
        return relation_of(self.run).one_file

    @property
    def single(self) -> tuple[int, ...]:
        """The sides whose records have one link at most. Within one file, it leads to a fuller record."""
        return relation_of(self.run).exclusive or (0,)

    @cached_property
    def clusters(self) -> Array:
        """Within one file: the head of each record's cluster."""
        heads = np.empty(len(self.ids[0]), np.int64)
        heads[self.numbers(0, self.run.clusters["id"])] = self.numbers(0, self.run.clusters["cluster"])
        return heads

    def numbers(self, side: int, ids: pa.Array | pa.ChunkedArray) -> Array:
        """-1 for an id that the file does not have."""
        return np.asarray(pc.index_in(ids, self.ids[side]).fill_null(-1))

    @cached_property
    def pairs(self) -> Kept:
        """The rows of the run's links, then those of its candidates."""
        columns = ["id_a", "id_b", "probability", "weight"]
        table = pa.concat_tables([self.run.links.select(columns), self.run.candidates.select(columns)])
        return Kept(
            self.numbers(0, table["id_a"]),
            self.numbers(1, table["id_b"]),
            np.arange(len(table)) < len(self.run.links),
            table["probability"].to_numpy(),
            table["weight"].to_numpy(),
        )

    def evidence(self, pair: Pairs) -> dict[str, float] | None:
        """The parts of a kept pair's weight as the run reckoned them. A run of 1.0 did not store them."""
        either_way = [pair, Pairs(pair.b, pair.a)] if self.one_file else [pair]
        row = max(own.places_among(self.pairs)[0] for own in either_way)
        if row < 0 or "evidence" not in self.run._tables or np.isnan(self.pairs.weight[row]):
            return None
        return self.run._table("evidence").slice(row, 1).to_pylist()[0]

    @cached_property
    def chance(self) -> Array:
        """The pairs' probabilities under the one-to-one rule.

        Those of `beta` ignore it, so a pair shares its odds with the rivals of its more contested record.
        """
        pairs = self.pairs
        if self.run.model["method"] != "beta":
            return pairs.probability
        weights = np.where(np.isnan(pairs.weight), np.where(pairs.linked, np.inf, -np.inf), pairs.weight)
        odds = np.exp(weights.clip(-_CERTAIN, _CERTAIN))
        return odds / (1 + np.maximum(*(self.total(side, odds)[pairs.of(side)] for side in (0, 1))))

    @property
    def unlisted(self) -> float:
        """The expected matches among the compared pairs that were too unlikely to be kept."""
        listed = self.pairs.probability[~self.pairs.linked].sum()
        return max(self.run.summary["expected_missed_links"] - float(listed), 0.0)

    @property
    def case_side(self) -> int:
        """Cases are drawn from the smaller file: a census has many records where its survey never went."""
        return min(self.single, key=lambda side: self.in_scope(side).sum())

    def total(self, side: int, of_pairs: Array) -> Array:
        """Each record's sum over its pairs."""
        return np.bincount(self.pairs.of(side), of_pairs, len(self.ids[side])).astype(np.float64)

    def partners(self, side: int) -> Array:
        """The record that each is linked to, or -1. Only the `single` sides have one."""
        links = self.pairs[self.pairs.linked]
        partners = np.full(len(self.ids[side]), -1)
        partners[links.of(side)] = links.of(1 - side)
        return partners

    def doubt(self, side: int) -> Array:
        """The false and missed links that each record is expected to be part of."""
        return self.total(side, np.where(self.pairs.linked, 1 - self.chance, self.chance))

    def unlinked(self, side: int) -> pa.Table:
        return self.run.unlinked_b if side and not self.one_file else self.run.unlinked_a

    def unlinked_for(self, side: int, reason: str) -> Array:
        """Which records have this reason for having no link."""
        ids = self.unlinked(side).filter(pc.field("reason") == reason)["id"]
        return np.bincount(self.numbers(side, ids), minlength=len(self.ids[side])) > 0

    def in_scope(self, side: int) -> Array:
        return ~self.unlinked_for(side, "excluded")
