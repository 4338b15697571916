"""From the comparisons' pairs to a register's people: their tables, expected errors and sources."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.decide.links import BY_CLERK, BY_MODEL, BY_RULE, DECIDERS
from fastlink.decide.rules import AGAINST_CLERK, DISTINCT, describe_rules, tally_rules
from fastlink.engine.dataset import total
from fastlink.engine.scheduler import Loaders, OneByOne
from fastlink.engine.stages.read import scatter
from fastlink.engine.stages.results import Tables
from fastlink.fields.pairs import Pairs
from fastlink.fields.rules import NO_RULE
from fastlink.model.constants import LEAST_PROBABILITY, TEST_ERROR
from fastlink.model.method import logistic
from fastlink.quality.ranges import error_range
from fastlink.read.cells import TEXT
from fastlink.run.register import Catalogue, Sources
from fastlink.run.tables import RULE, labels
from fastlink.verbs.resolve.comparing import Compared
from fastlink.verbs.resolve.edges import connected_edges
from fastlink.verbs.resolve.holdings import Holdings
from fastlink.verbs.resolve.never import NeverRules
from fastlink.verbs.resolve.people import BY_DISTINCT, Comparable, Edges, Members, Merges, Verdicts, cluster
from fastlink.verbs.resolve.person_ids import REASONS, clusters_of, issue_ids, people_tables
from fastlink.verbs.resolve.settings import rule_names
from fastlink_kernels.jit import Array


@dataclass(frozen=True)
class _Setting:
    """What every partition knows of the register."""

    comparable: Comparable
    range_sources: list[str]
    source_starts: Array
    range_starts: Array
    rules: list[str]
    least_log_odds: float  # of a merge that pays


def decide(
    holdings: Holdings,
    compared: Mapping[Sources, Compared],
    verdicts: pa.Table,
    catalogue: Catalogue,
    job: Mapping[str, Any],
) -> tuple[Tables, dict[str, Any]]:
    """The tables people, changes, links and candidates; and the figures for run.json."""
    scheduler, starts, count = holdings.scheduler, holdings.range_starts, len(holdings.range_sources)
    pairs = {sources: found.pairs.pieces for sources, found in compared.items()}
    comparable = Comparable.of({name: source.headers for name, source in holdings.sources.items()}, catalogue)
    rules, costs = rule_names(job), job.get("false_link_cost", 1) / job.get("missed_link_cost", 1)
    setting = _Setting(
        comparable, holdings.range_sources, holdings.source_starts, starts, rules, float(np.log(costs))
    )
    of_rules = json.dumps(
        [
            [sources, found.comparison.job, found.comparison.never]
            for sources, found in compared.items()
            if found.comparison.never
        ]
    )
    edges = connected_edges(holdings, pairs, verdicts, with_records="never" in job)
    clustered = scheduler.map("cluster", _cluster, *edges, setting=setting, never=of_rules)

    members, standings = OneByOne([clustered.part("members")]), OneByOne([*holdings.part("standing")])
    issued = scheduler.call(
        "issue-ids",
        issue_ids,
        members=members,
        standings=standings,
        starts=starts,
        issued=catalogue.ids_issued,
    )
    by_sources = scheduler.call(
        "by-sources",
        _by_sources,
        members=members,
        sources=list(holdings.sources),
        starts=holdings.source_starts,
    )
    people = scheduler.map(
        "people",
        people_tables,
        holdings.range_sources,
        holdings.part("index"),
        holdings.part("standing"),
        [issued.part(number) for number in range(count)],
        holdings.part("withdrawn"),
    )
    tables: Tables = {name: [people.part(name)] for name in ("people", "changes")}
    for name in ("links", "candidates", "conflicts") if rules else ("links", "candidates"):
        tables[name] = [scheduler.map(name, _in_order, clustered.dealt(count, f"{name} "))]
    scheduler.run([by_sources, *people])

    links, false, missed = total(scheduler, clustered.part("sums")).tolist()
    reasons = zip(REASONS, total(scheduler, people.part("reasons")).tolist(), strict=True)
    return tables, {
        "ids_issued": catalogue.ids_issued + scheduler.get(issued.part("new")),
        **_errors(catalogue, int(starts[-1] - links), int(links), false, missed),
        **({"rules": describe_rules(rules, total(scheduler, clustered.part("rules")))} if rules else {}),
        "people_by_sources": scheduler.get(by_sources),
        "changes": {reason: records for reason, records in reasons if records},
    }


def _cluster(
    pieces: list[pa.Table], verdicts: pa.Table, records: list[pa.Table], setting: _Setting, never: str
) -> Iterator[tuple[str, Any]]:
    """A partition's "members" for `clusters_of`, its "sums", and each range's links and candidates."""
    no_probability = verdicts.append_column("probability", [np.zeros(len(verdicts))])
    no_probability = no_probability.append_column(RULE, [np.full(len(verdicts), NO_RULE, np.int16)])
    table = pa.concat_tables([no_probability, *pieces], promote_options="default")

    def of_both_ends(prefix: str) -> Array:
        return np.concatenate([table[f"{prefix}{end}"].to_numpy() for end in "ab"])

    numbers, rows, places = np.unique(of_both_ends(""), return_index=True, return_inverse=True)
    names = pa.chunked_array([*table["id_a"].chunks, *table["id_b"].chunks], TEXT).take(rows)
    members = Members(
        np.searchsorted(setting.source_starts, numbers, "right") - 1, of_both_ends("filled_")[rows]
    )
    (a, b), ruled = places.reshape(2, -1), len(verdicts)
    edges = Edges(a, b, table["probability"].to_numpy(), table[RULE].to_numpy())[ruled:]
    edges = edges[np.lexsort((edges.b, edges.a))]  # however the records were cut into ranges
    by_clerks = Verdicts(a[:ruled], b[:ruled], verdicts["match"].to_numpy())
    forbidding = (
        NeverRules(json.loads(never), _by_source(records, setting.range_sources)) if records else None
    )
    clustered = cluster(members, edges, by_clerks, setting.comparable, forbidding, setting.least_log_odds)

    def by_range(name: str, pairs: Pairs, columns: dict[str, Any]) -> Iterator[tuple[str, pa.Table]]:
        ids = {"id_a": names.take(pairs.a), "id_b": names.take(pairs.b)}
        ends = {"a": numbers[pairs.a], "b": numbers[pairs.b]}
        homes = np.searchsorted(setting.range_starts, ends["a"], "right") - 1
        parts = scatter(pa.table(ids | columns | ends), homes, len(setting.range_sources))
        return ((f"{name} {home}", part) for home, part in enumerate(parts))

    merged, apart, conflicts, rules = clustered.merged, clustered.apart, clustered.conflicts, setting.rules
    listed = apart[(logistic(apart.log_odds) >= LEAST_PROBABILITY) | (apart.rule != NO_RULE)]
    deciders = np.select([merged.log_odds == np.inf, merged.rule != NO_RULE], [BY_CLERK, BY_RULE], BY_MODEL)
    yield from by_range("links", merged, _shown(merged, rules) | {"decided_by": labels(DECIDERS, deciders)})
    yield from by_range("candidates", listed, _shown(listed, rules))
    if rules:
        causes = clustered.causes
        places = np.select([causes == BY_DISTINCT, causes == NO_RULE], [len(rules), len(rules) + 1], causes)
        reasons = labels([*rules, DISTINCT, AGAINST_CLERK], places)
        yield from by_range("conflicts", conflicts, {"reason": reasons, RULE: labels(rules, conflicts.rule)})
        decided = Merges.joined([merged, apart])
        is_linked = np.arange(len(decided)) < len(merged)
        yield (
            "rules",
            tally_rules(decided.rule, is_linked, logistic(decided.log_odds), conflicts.rule, len(rules)),
        )
    followers = np.flatnonzero(clustered.clusters != np.arange(len(numbers)))
    yield "members", Pairs(numbers[followers], numbers[clustered.clusters[followers]])
    false, missed = logistic(-clustered.merged.log_odds).sum(), logistic(clustered.apart.log_odds).sum()
    yield "sums", np.array([len(clustered.merged), false, missed])


def _shown(merges: Merges, rules: list[str]) -> dict[str, Any]:
    named = {RULE: labels(rules, pa.array(merges.rule, mask=merges.rule == NO_RULE))} if rules else {}
    return {"probability": logistic(merges.log_odds)} | named


def _by_source(records: list[pa.Table], range_sources: list[str]) -> dict[str, pa.Table]:
    ranges = groupby(zip(range_sources, records, strict=True), key=lambda of_range: of_range[0])
    return {source: pa.concat_tables(table for _, table in of_source) for source, of_source in ranges}


def _in_order(merges: list[pa.Table]) -> pa.Table:
    return pa.concat_tables(merges).sort_by([("a", "ascending"), ("b", "ascending")]).drop_columns(["a", "b"])


def _errors(catalogue: Catalogue, people: int, links: int, false: float, missed: float) -> dict[str, Any]:
    """Errors count surplus records. The self-tests are those of the comparisons, for each of their links."""
    tested = {
        name: sum(comparison.tally.get(name, 0) for comparison in catalogue.comparisons.values())
        for name in ("links", "false", "missed", "lost")
    }
    scale = links / tested["links"] if tested["links"] > links else 1
    lost = scale * tested["lost"]
    return {
        "people": people,
        "links": links,
        "expected_false_links": false,
        "expected_missed_links": missed,
        "expected_missed_by_blocking": lost,
        "false_links_range": error_range(false, scale * tested["false"] / TEST_ERROR, links),
        "missed_links_range": error_range(missed + lost, scale * tested["missed"] / TEST_ERROR, people),
    }


def _by_sources(members: Loaders[Pairs], sources: list[str], starts: Array) -> list[dict[str, Any]]:
    """The table from which a multiple-system estimate starts."""
    clusters = clusters_of(members, starts[-1])
    patterns, named = np.zeros(len(clusters), np.int32), list[list[str]]([[]])  # [cluster]; [pattern]
    for source, (start, stop) in zip(sources, pairwise(starts), strict=True):
        # Each pattern that one of this source's people had so far gives a new one.
        before = patterns[clusters[start:stop]]
        is_extended = np.bincount(before, minlength=len(named)) > 0
        patterns[clusters[start:stop]] = (len(named) - 1 + np.cumsum(is_extended))[before]
        named += [[*named[pattern], source] for pattern in np.flatnonzero(is_extended)]
    counts = np.bincount(patterns, minlength=len(named)).tolist()
    rows = [
        {"sources": names, "people": count}
        for names, count in zip(named, counts, strict=True)
        if names and count
    ]
    return sorted(rows, key=lambda row: [source not in row["sources"] for source in sources])
