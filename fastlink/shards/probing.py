"""The matches that blocking lost, when the unlinked records lie in many shards."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fastlink.job.settings import Rule
from fastlink.journal import Journal
from fastlink.model.fieldwise.lost import MOST_PROBED
from fastlink.pipeline import Loss, estimate_loss, method_for
from fastlink.shards.opening import Opened, count_shards
from fastlink.shards.profile import Profile
from fastlink.shards.routing import NOWHERE, Shard, Sides, route
from fastlink.work.tasks import Desk, Work


def _probe(profile: Profile, rules: Sequence[Rule], shard: Shard, desk: Desk) -> Loss | None:
    a, b = shard.tables()
    probed = np.arange(len(a) + len(b)) < len(a)
    if profile.job.within:
        a = b = pa.concat_tables([a, b])
    linkage = profile.encode(a, b, desk.at_hand)
    unlinked = linkage.present
    if profile.job.within:
        unlinked = unlinked[0] & probed, unlinked[1] & ~probed
    method = method_for(linkage.job)(linkage, desk.scheduler, Journal())
    return estimate_loss(linkage, method, [linkage.blocked(rule) for rule in rules], unlinked)


def probe_shards(opened: Opened, rules: Sequence[Rule], unlinked: Sides, work: Work) -> Loss:
    """One sample of A's unlinked records meets each shard of B's. The profile's job must hold the model."""
    free_a, free_b = map(np.flatnonzero, unlinked)
    if not len(free_a) or not len(free_b):
        return Loss(0.0)
    probed = free_a[:: -(-len(free_a) // MOST_PROBED)]
    count = count_shards(4 * len(free_b))
    destinations = np.full(len(unlinked[0]), NOWHERE, np.int32), np.full(len(unlinked[1]), NOWHERE, np.int32)
    destinations[0][probed], destinations[1][free_b] = 0, np.arange(len(free_b)) % count
    if opened.profile.job.within:  # one file is routed once, so the sample goes to a shard of its own
        destinations[1][probed] = count
        *shards, sample = route(opened, "route-probe", destinations[::-1], work, count=count + 1)
    else:
        [sample, *_] = shards = route(opened, "route-probe", destinations, work, count=count)
    shards = [replace(shard, parts=(sample.parts[0], shard.parts[1])) for shard in shards]
    losses = [loss for loss in work.map("probe", partial(_probe, opened.profile, rules), shards) if loss]
    largest = max(losses, key=lambda loss: loss.matches, default=Loss(0.0))
    return Loss(sum(loss.matches for loss in losses) * len(free_a) / len(probed), largest.advice)
