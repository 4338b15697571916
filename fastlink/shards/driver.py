"""A whole job: its rounds, shard by shard. The main process keeps only a few bytes for each record."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastlink.blocking.advice import no_shared_key
from fastlink.job.settings import SavedModel, spell
from fastlink.journal import Journal
from fastlink.model.fieldwise.trust import can_probe
from fastlink.pipeline import Loss, method_for, still_open
from fastlink.read.settled import Settled
from fastlink.results.tables import Fate, Sums
from fastlink.shards.collecting import Piece, collect_records, numbered_blocks, placed_blocks
from fastlink.shards.homes import Parts
from fastlink.shards.linking import LinkedShard, Linker
from fastlink.shards.opening import Opened
from fastlink.shards.placement import LARGEST_GROUP, place
from fastlink.shards.probing import probe_shards
from fastlink.shards.routing import ANYWHERE, NOWHERE, Shard, Sides, route
from fastlink.shards.rulings import apply_rulings
from fastlink.work.journalled import journalled
from fastlink.work.store import Held
from fastlink.work.tasks import Work
from fastlink_kernels.jit import Array

_LARGE_LOSS = 0.0025  # of the links; England's 2021 census allowed that share to be missed


class Driver:
    def __init__(self, opened: Opened, settled: Settled, work: Work, journal: Journal) -> None:
        self._opened, self._work, self._journal, self._job = opened, work, journal, opened.profile.job
        self._rulings = apply_rulings(settled, opened.homes, self._job)
        self._fates = self._rulings.fates
        [self._ruled] = work.hold("ruled", [(self._rulings.forbidden, self._rulings.required)])
        self._outcomes: list[LinkedShard] = []
        self._blocks: list[Parts] = []  # for each pass
        self._sums = Sums(links=len(self._rulings.links))
        self._loss: Loss | None = None
        self._cut = 0
        self.model: dict[str, Any] = {"method": self._job.method}

    def run(self) -> dict[str, list[Piece]]:
        """The run's tables."""
        for number, rules in enumerate(method_for(self._job).rounds(self._job.block or ())):
            linker = Linker(self._opened.profile, rules, self._opened.homes[0].starts, self._ruled)
            (self._link_whole if self._opened.whole else self._link_shards)(f"link-{number}", linker)
        if self._loss and self._job.within:  # only half of the pairs were searched
            self._loss = replace(self._loss, matches=2 * self._loss.matches)
        if self._loss and not can_probe(self.model, len(self._fates[1]), self._journal):
            self._loss = None
        self._warn()
        with self._journal.stage("results"):
            tables = collect_records(
                self._opened, self._outcomes, self._rulings.links, self._fates, self._work
            )
        return tables | {"blocks": numbered_blocks(self._blocks)}

    def figures(self) -> dict[str, Any]:
        all_pairs = () in (self._job.block or ())
        unlinked = [fates != Fate.linked for fates in self._fates]
        counts: dict[str, Any] = {
            "unlinked": {side: int(own.sum()) for side, own in zip("ab", unlinked, strict=True)}
        }
        if self._job.within:
            counts = {"clusters": int(unlinked[0].sum())}
        return (
            asdict(self._sums)
            | counts
            | {
                "expected_missed_by_blocking": 0.0 if all_pairs else self._loss and float(self._loss.matches),
                "automatic_passes": self._job.chosen and not all_pairs,
                "shards": self._opened.shards,
                "pairs_cut": self._cut,
            }
        )

    def _free(self) -> Sides:
        a, b = (
            fates < Fate.excluded if side in self._job.exclusive else fates != Fate.excluded
            for side, fates in enumerate(self._fates)
        )
        return a, b

    def _link_whole(self, stage: str, linker: Linker) -> None:
        item = self._opened.whole, *self._work.hold(f"{stage}-free", [self._free()])
        outcome = journalled(self._work, stage, linker.link_whole, item, self._journal)
        self._take([outcome])
        self._keep_model(outcome)
        self._blocks += outcome.blocks
        self._loss = outcome.loss

    def _link_shards(self, stage: str, linker: Linker) -> None:
        rules, work = linker.rules, self._work
        a, b = (np.where(free, np.int8(ANYWHERE), np.int8(NOWHERE)) for free in self._free())
        required, placement = self._rulings.required, None
        if len(rules) > 1 or len(required):
            placement = place(self._opened, rules, (a, b), required, work, self._journal)
        with self._journal.stage("route"):
            destinations, rule = (placement.destinations, None) if placement else ((a, b), rules[0])
            shards = route(self._opened, f"route-{stage}", destinations, work, rule=rule)
        outcomes, fitted = self._fit_and_link(stage, replace(linker, placed=placement is not None), shards)
        self._take(outcomes)
        if placement:
            swept = [shard for own in placement.swept for shard in own]
            self._raise_fates(shard.fates for shard in swept)
            self._sums = replace(self._sums, pairs_compared=sum(shard.compared for shard in swept))
            self._cut = placement.cut
            with self._journal.stage("results"):
                self._blocks += placed_blocks(placement.swept, outcomes, work)
        else:
            self._blocks.append([outcome.blocks[0][0] for outcome in outcomes])
            if rules[0] and not any(outcome.sums.pairs_compared for outcome in outcomes):
                self._journal.warn(f"pass {spell(rules[0])}: {no_shared_key(self._job.within)}")
        if fitted.profile.job.model and () not in rules:
            present = [(fates != Fate.no_values) & (fates != Fate.excluded) for fates in self._fates]
            unlinked = still_open(self._job, present, [fates == Fate.linked for fates in self._fates])
            with self._journal.stage("probe"):
                self._loss = probe_shards(
                    replace(self._opened, profile=fitted.profile), rules, unlinked, work
                )

    def _fit_and_link(
        self, stage: str, linker: Linker, shards: Sequence[Shard]
    ) -> tuple[list[LinkedShard], Linker]:
        """The shard with most room for matches goes first, and the others take its error rates.

        Within one file each fits its own, since those of the households and of the duplicates are one fit.
        """
        first = max(range(len(shards)), key=lambda number: min(shards[number].sizes))
        with self._journal.stage("fit"):
            voice = self._journal.aside(f"in shard {first + 1} of {len(shards)}, counting within it: ")
            pilot = journalled(self._work, f"{stage}-first", linker.link_shard, shards[first], voice)
        self._keep_model(pilot)
        fitted = linker
        if "fields" in pilot.model and not self._job.model:
            job = replace(self._job, model=SavedModel(Path(), pilot.model))
            fitted = replace(linker, profile=replace(linker.profile, job=job))
        others = [shard for number, shard in enumerate(shards) if number != first]
        with (
            self._journal.stage("link"),
            self._journal.counting("linking", [sum(shard.sizes) for shard in others], "records") as done,
        ):
            outcomes = self._work.map(
                stage, (linker if self._job.within else fitted).link_shard, others, done
            )
        return [*outcomes[:first], pilot, *outcomes[first:]], fitted

    def _take(self, outcomes: Sequence[LinkedShard]) -> None:
        self._outcomes += outcomes
        self._sums = sum((outcome.sums for outcome in outcomes), self._sums)
        self._raise_fates(outcome.fates for outcome in outcomes)

    def _keep_model(self, outcome: LinkedShard) -> None:
        for name, value in outcome.model.items():
            self.model[name] = self.model.get(name, []) + value

    def _raise_fates(self, held: Iterable[Held[list[tuple[Array, Array]]]]) -> None:
        for sides in held:
            for known, (numbers, fates) in zip(self._fates, sides.get(), strict=True):
                known[numbers] = np.maximum(known[numbers], fates)

    def _warn(self) -> None:
        if self._loss and self._loss.matches > max(10, _LARGE_LOSS * self._sums.links):
            bound = "at least" if self._job.chosen else "about"
            wider = " A higher --max-pairs would widen all passes." if self._job.chosen else ""
            lost = f"{bound} {self._loss.matches:,.0f} matches were in no pass's blocks."
            self._journal.warn(lost + self._loss.advice + wider)
        if self._cut:
            self._journal.warn(
                f"more than {LARGEST_GROUP:,} records are candidates for each other, and had to be decided "
                f"in parts. That parted {self._cut:,} pairs that might have been links."
            )
