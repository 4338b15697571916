"""From the comparisons' pairs to a register's people: their tables, expected errors and sources."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from fastlink.engine.dataset import total
from fastlink.engine.scheduler import Loaders, OneByOne
from fastlink.engine.stages.read import scatter
from fastlink.engine.stages.results import Tables
from fastlink.fields.pairs import Pairs
from fastlink.model.constants import LEAST_PROBABILITY, TEST_ERROR
from fastlink.model.method import logistic
from fastlink.quality.ranges import error_range
from fastlink.read.cells import TEXT
from fastlink.run.register import Catalogue, Sources
from fastlink.verbs.resolve.comparing import Compared
from fastlink.verbs.resolve.edges import connected_edges
from fastlink.verbs.resolve.holdings import Holdings
from fastlink.verbs.resolve.people import Comparable, Edges, Members, Merges, Verdicts, cluster
from fastlink.verbs.resolve.person_ids import REASONS, clusters_of, issue_ids, people_tables
from fastlink_kernels.jit import Array


def decide(
    holdings: Holdings, compared: Mapping[Sources, Compared], verdicts: pa.Table, catalogue: Catalogue
) -> tuple[Tables, dict[str, Any]]:
    """The tables people, changes, links and candidates; and the figures for run.json."""
    scheduler, starts, count = holdings.scheduler, holdings.range_starts, len(holdings.range_sources)
    pairs = {sources: found.pairs.pieces for sources, found in compared.items()}
    comparable = Comparable.of({name: source.headers for name, source in holdings.sources.items()}, catalogue)
    shared = {"comparable": comparable, "source_starts": holdings.source_starts, "range_starts": starts}
    clustered = scheduler.map("cluster", _cluster, *connected_edges(holdings, pairs, verdicts), **shared)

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
    for name in ("links", "candidates"):
        tables[name] = [scheduler.map(name, _in_order, clustered.dealt(count, f"{name} "))]
    scheduler.run([by_sources, *people])

    links, false, missed = total(scheduler, clustered.part("sums")).tolist()
    reasons = zip(REASONS, total(scheduler, people.part("reasons")).tolist(), strict=True)
    return tables, {
        "ids_issued": catalogue.ids_issued + scheduler.get(issued.part("new")),
        **_errors(catalogue, int(starts[-1] - links), int(links), false, missed),
        "people_by_sources": scheduler.get(by_sources),
        "changes": {reason: records for reason, records in reasons if records},
    }


def _cluster(
    pieces: list[pa.Table],
    verdicts: pa.Table,
    comparable: Comparable,
    source_starts: Array,
    range_starts: Array,
) -> Iterator[tuple[str, Any]]:
    """A partition's "members" for `clusters_of`, its "sums", and each range's links and candidates."""
    no_probability = verdicts.append_column("probability", [np.zeros(len(verdicts))])
    table = pa.concat_tables([no_probability, *pieces], promote_options="default")

    def of_both_ends(prefix: str) -> Array:
        return np.concatenate([table[f"{prefix}{end}"].to_numpy() for end in "ab"])

    numbers, rows, places = np.unique(of_both_ends(""), return_index=True, return_inverse=True)
    names = pa.chunked_array([*table["id_a"].chunks, *table["id_b"].chunks], TEXT).take(rows)
    members = Members(np.searchsorted(source_starts, numbers, "right") - 1, of_both_ends("filled_")[rows])
    (a, b), ruled = places.reshape(2, -1), len(verdicts)
    edges = Edges(a, b, table["probability"].to_numpy())[ruled:]
    edges = edges[np.lexsort((edges.b, edges.a))]  # however the records were cut into ranges
    clustered = cluster(
        members, edges, Verdicts(a[:ruled], b[:ruled], verdicts["match"].to_numpy()), comparable
    )

    def by_range(name: str, merges: Merges) -> Iterator[tuple[str, pa.Table]]:
        merges = merges[logistic(merges.log_odds) >= LEAST_PROBABILITY]
        ids = {"id_a": names.take(merges.a), "id_b": names.take(merges.b)}
        ends = {"a": numbers[merges.a], "b": numbers[merges.b]}
        rows = pa.table(ids | {"probability": logistic(merges.log_odds)} | ends)
        homes = np.searchsorted(range_starts, ends["a"], "right") - 1
        return (
            (f"{name} {home}", part) for home, part in enumerate(scatter(rows, homes, len(range_starts) - 1))
        )

    yield from by_range("links", clustered.merged)
    yield from by_range("candidates", clustered.apart)
    followers = np.flatnonzero(clustered.clusters != np.arange(len(numbers)))
    yield "members", Pairs(numbers[followers], numbers[clustered.clusters[followers]])
    false, missed = logistic(-clustered.merged.log_odds).sum(), logistic(clustered.apart.log_odds).sum()
    yield "sums", np.array([len(clustered.merged), false, missed])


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
