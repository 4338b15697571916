"""What became of one pair, and why."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.pairs import Pairs
from fastlink.job.settings import Key, spell
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Inputs

_MOST_RIVALS = 10


def passes_of(inputs: Inputs, pair: Pairs) -> list[dict[str, Any]]:
    """For each pass, the keys that kept the two records apart; none if they shared a block."""
    return [
        {"block": spell(rule), "apart": [apart for key in rule if (apart := _apart(inputs, key, pair))]}
        for rule in inputs.partition.job.block or ()
    ]


def _apart(inputs: Inputs, key: Key, pair: Pairs) -> dict[str, str] | None:
    column = inputs.partition.key_column(key)
    a, b = (column.values[code].as_py() for code in (column.codes[0][pair.a[0]], column.codes[1][pair.b[0]]))
    return None if a and a == b else {"key": str(key), "a": a, "b": b}


def kept_pairs(outcome: Outcome, pair: Pairs) -> tuple[dict[str, Any] | None, list[dict[str, Any]]]:
    """The pair's row in the run, if it was kept, and those of the others that share a record with it."""
    pairs, run = outcome.pairs, outcome.run
    shared = (pairs.a == pair.a).astype(np.int8) + (pairs.b == pair.b)
    if outcome.one_file:
        shared = np.isin(pairs.a, [pair.a, pair.b]).astype(np.int8) + np.isin(pairs.b, [pair.a, pair.b])

    def row(place: int) -> dict[str, Any]:
        linked = bool(pairs.linked[place])
        table, at = (run.links, place) if linked else (run.candidates, place - len(run.links))
        return {"linked": linked, "decided_by": None} | table.slice(at, 1).to_pylist()[0]

    rivals = np.flatnonzero(shared == 1)
    rivals = rivals[np.lexsort((-pairs.probability[rivals], ~pairs.linked[rivals]))][:_MOST_RIVALS]
    return next(map(row, np.flatnonzero(shared == 2).tolist()), None), list(map(row, rivals.tolist()))


def fate(
    outcome: Outcome,
    inputs: Inputs,
    pair: Pairs,
    ids: tuple[str, str],
    kept: dict[str, Any] | None,
    rivals: list[dict[str, Any]],
    passes: list[dict[str, Any]],
) -> tuple[str, str]:
    """The outcome as one word for programs, and as a sentence."""
    if kept and kept["linked"]:
        tie = " Another pair had the same evidence, so this one was drawn by lot." if kept["tied"] else ""
        if kept["decided_by"] == "clerk":
            return "linked", "Linked by a clerk's verdict."
        return (
            "linked",
            f"Linked by the {kept['decided_by']}, with probability {kept['probability']:.4f}.{tie}",
        )
    if outcome.one_file and outcome.clusters[pair.a] == outcome.clusters[pair.b]:
        name = inputs.texts[0].ids[int(outcome.clusters[pair.a[0]])].as_py()
        return "linked", f"Both are in the cluster {name}, joined through its other records."
    for side, identifier in enumerate(ids):
        for reason in outcome.unlinked(side).filter(pc.field("id") == identifier)["reason"].to_pylist():
            if reason in ("excluded", "no_values"):
                why = "was excluded" if reason == "excluded" else "has no value in any compared field"
                return (
                    reason,
                    f"Never compared: {identifier} of {'A' if outcome.one_file else 'AB'[side]} {why}.",
                )
    shared = [described["block"] for described in passes if not described["apart"]]
    if not shared:
        keys = dict.fromkeys(apart["key"] for described in passes for apart in described["apart"])
        return "not_compared", f"Never compared: they were kept apart by {', '.join(keys)}."
    if outcome.one_file and not kept:
        return "no_match", _clusters_apart(outcome, pair)
    taken = [
        rival
        for rival in rivals
        if rival["linked"]
        and not outcome.one_file
        and any(rival[f"id_{'ab'[side]}"] == ids[side] for side in outcome.single)
    ]
    instead = "".join(f" {rival['id_a']} is linked to {rival['id_b']}." for rival in taken)
    order = [described["block"] for described in passes]
    before = ["clerk", *(order[: order.index(shared[0])] if outcome.run.model["method"] == "beta" else ())]
    if not kept and any(rival["found_by"] in before for rival in taken):
        return "lost_to_rival", f"Not linked: a record was taken before their pass.{instead}"
    word = "lost_to_rival" if taken else "no_match"
    if kept:
        return word, f"Compared and not linked: its probability is {kept['probability']:.4f}.{instead}"
    return word, f"Not linked: {_unkept(outcome)}.{instead}"


def _unkept(outcome: Outcome) -> str:
    ruled_out = ", or ruled out by a clerk" if outcome.run.job.get("decisions") else ""
    return f"too unlikely to be kept as a candidate{ruled_out}"


def _clusters_apart(outcome: Outcome, pair: Pairs) -> str:
    heads = Pairs(outcome.clusters[pair.a], outcome.clusters[pair.b])
    if weighed := kept_pairs(outcome, heads)[0]:
        return (
            f"Not joined: their clusters, {weighed['id_a']} and {weighed['id_b']}, were weighed "
            f"as wholes, and are one person with probability {weighed['probability']:.4f}."
        )
    return f"Not joined: {_unkept(outcome)}."
