"""Rules between whole clusters, and the account that a run gives of each rule."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from fastlink.fields.pairs import Pairs, grid_cells
from fastlink.fields.rules import NO_RULE
from fastlink.job.journal import Caution
from fastlink.model.constants import FEWEST_NOTABLE
from fastlink_kernels.graph import group_by
from fastlink_kernels.hashing import GOLDEN
from fastlink_kernels.jit import Array

# Why a pair that an --always asks for is no link, unless a --never is named.
AGAINST_CLERK, TAKEN, DISTINCT = "clerk", "rival", "distinct"
_OFTEN = 0.05  # of the links


def broken_between(
    clusters: Array, digests: Array, merges: Pairs, of_records: Callable[[Pairs], Array]
) -> Array:
    """For each two clusters, a --never that some two of their records break, or NO_RULE.

    `digests` are equal for records that the rules cannot tell apart, so that one speaks for all of those.
    """
    is_involved = np.zeros(len(clusters), np.bool_)
    is_involved[merges.a] = is_involved[merges.b] = True
    records = np.flatnonzero(is_involved[clusters])
    kinds = clusters[records].astype(np.uint64) * GOLDEN + digests[records]
    records = records[np.unique(kinds, return_index=True)[1]]
    order, starts = group_by(clusters[records], len(clusters))
    members, sizes = records[order], np.diff(starts).astype(np.int64)
    merge, down, across = grid_cells(sizes[merges.a], sizes[merges.b])
    pairs = Pairs(members[starts[merges.a][merge] + down], members[starts[merges.b][merge] + across])
    broken = np.full(len(merges), NO_RULE)
    np.maximum.at(broken, merge, of_records(pairs))
    return broken


def tally_rules(rule: Array, is_linked: Array, probability: Array, conflicts: Array, count: int) -> Array:
    """[rule, figure]: its decisions, those that the model doubts, and its conflicts.

    `rule` decided each pair, and `conflicts` has the --always of each pair that could not be had.
    """
    is_doubted = (probability > 0.5) != is_linked
    decided = rule[rule != NO_RULE], rule[(rule != NO_RULE) & is_doubted], conflicts
    return np.column_stack([np.bincount(numbers, minlength=count) for numbers in decided])


def describe_rules(names: Sequence[str], tally: Array) -> list[dict[str, Any]]:
    """For run.json."""
    described = []
    for name, (decided, doubted, conflicts) in zip(names, tally.tolist(), strict=True):
        made, refused = (decided, conflicts) if name.startswith("always") else (0, decided)
        described.append({"rule": name, "links": made, "refused": refused, "doubted": doubted})
    return described


def doubts_of_rules(described: Sequence[dict[str, Any]], links: int) -> Iterator[Caution]:
    """Where a rule goes against the model so often, for so many `links` in all, that it may be misstated."""
    for entry in described:
        if entry["doubted"] > max(FEWEST_NOTABLE, _OFTEN * links):
            yield Caution(
                "rule_doubted",
                f"the rule {entry['rule']} goes against the model on {entry['doubted']:,} pairs.",
                "Look at some with `fastlink review`, and check that it names the right columns, "
                "coded alike.",
            )
