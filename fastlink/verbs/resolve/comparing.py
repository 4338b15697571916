"""Each two sources are linked, and each is deduplicated, as far as their records have changed."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import combinations_with_replacement, zip_longest
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine import driver
from fastlink.engine.scheduler import Loaders, OneByOne, Scheduler, Stored
from fastlink.engine.stages.read import Streamed
from fastlink.errors import NoFieldsError
from fastlink.job.checks import Options
from fastlink.job.files import LISTS
from fastlink.job.journal import Journal
from fastlink.job.parse import job_options, parse_job
from fastlink.job.saved_model import MODEL_FORMAT
from fastlink.read.cells import TEXT
from fastlink.read.verdicts import read_lists
from fastlink.run.register import Comparison, Sources
from fastlink.search.automatic import PAIRS_PER_RECORD
from fastlink.verbs.resolve.earlier import PairPieces, as_parts, pair_pieces
from fastlink.verbs.resolve.holdings import HeldSource, Holdings
from fastlink.verbs.resolve.nearby import nearby, those_of

# Below these, whole sources are compared again: that shows each new record its rivals, and costs little more.
FEW_RECORDS, _LARGE_SHARE = 100_000, 0.2
_LEAST_PAIRS = 5_000_000
_READING = ("on", "field", "placeholders", "short_forms", "spelling")
_COLUMNS = {"id_a": TEXT, "id_b": TEXT, "probability": pa.float64(), "weight": pa.float64()}
# What `link` and `dedupe` would warn of, and is in order here.
_EXPECTED = {"duplicates"}
# And of a few records with those nearby, whose values are heaped by being chosen.
_EXPECTED_OF_FEW = {
    "no_match_class",
    "few_links",
    "low_overlap",
    "empty_field",
    "constant_field",
    "heaped_value",
    "values_apart",
}

Changed = list[Stored[pa.Array]]  # for each of two sources: the ids of the records to compare again


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    pairs: PairPieces


@dataclass(frozen=True)
class _Linkage:
    """A job for the engine."""

    files: Callable[[], list[Streamed]]  # two, or one to deduplicate
    options: dict[str, Any]
    is_whole: bool  # whether it is of the whole sources


def compare(
    holdings: Holdings,
    known: Mapping[Sources, Compared],
    distinct: Sequence[str],
    seed: int,
    journal: Journal,
) -> dict[Sources, Compared]:
    """All comparisons. Pairs of unchanged records keep what was found of them, so people keep their ids."""
    comparisons = {}
    for a, b in combinations_with_replacement(holdings.sources, 2):
        if a == b and a in distinct:
            continue
        compared, passing = known.get((a, b)), list[str]()
        sources = [holdings.sources[name] for name in dict.fromkeys((a, b))]
        if not compared or any(source.is_changed for source in sources):
            journal.say(f"comparing {a} with {'itself' if a == b else b}")
            with journal.stage("compare"):
                compared, passing = _updated(holdings.scheduler, compared, sources, seed)
        if compared:
            comparisons[a, b] = compared
            for warning in (*compared.comparison.warnings, *passing):
                journal.warn(
                    "of_comparison",
                    f"within {a}: {warning}" if a == b else f"between {a} (A) and {b} (B): {warning}",
                )
    return comparisons


def _updated(
    scheduler: Scheduler, known: Compared | None, sources: list[HeldSource], seed: int
) -> tuple[Compared | None, list[str]]:
    """The comparison, unless a source is still empty; and the warnings about some of its records alone."""
    changed = _changed(scheduler, known.pairs, sources) if known else None
    comparison, found, passing = known.comparison if known else None, [], list[str]()
    for linkage in _linkages(scheduler, comparison, sources, changed):
        try:
            task = scheduler.after_stages("compared", _pairs_found, partial(_link, scheduler, linkage, seed))
        except NoFieldsError:
            lacking = ["they have no column in common, so their records meet only through other sources."]
            if known and known.comparison.job:  # whose pairs of unchanged records still stand
                passing += lacking
                continue
            empty = pa.schema(_COLUMNS | {"linked": pa.bool_()}).empty_table()
            no_pairs = PairPieces([scheduler.keep("no-pairs", empty)], empty)
            return Compared(Comparison({}, {}, {}, lacking if len(sources) > 1 else []), no_pairs), []
        found.append(pair_pieces(scheduler, task))
        latest = Comparison(**json.loads(scheduler.get(task.part("comparison"))))
        if comparison and not linkage.is_whole:
            passing += latest.warnings
            tally = {name: comparison.tally[name] + more for name, more in latest.tally.items()}
            latest = replace(comparison, tally=tally)
        comparison = latest
    if not comparison:
        return None, []
    pairs = _renewed(scheduler, known.pairs, found, changed) if known and changed else found[0]
    return Compared(comparison, pairs), passing


def _changed(scheduler: Scheduler, pairs: PairPieces, sources: list[HeldSource]) -> Changed:
    """The records that changed, and those that were linked to them: these may now have other partners."""
    parts = [source.ranges.part("changed") for source in (sources[0], sources[-1])]
    changed = list(scheduler.map("changed", pa.concat_arrays, parts))
    # Within a source the links lead to a cluster's head, and only from there to its other records.
    for _ in range(1 if len(sources) > 1 else 2):
        partners = scheduler.map("partners", _partners, pairs.pieces, changed=changed)
        ends = [[changed[side], *partners.part(side)] for side in (0, 1)]
        if len(sources) == 1:
            ends = [ends[0] + ends[1]] * 2
        changed = list(scheduler.map("changed", _distinct, ends))
    return changed


def _distinct(ids: list[pa.Array]) -> pa.Array:
    return pa.concat_arrays(ids).unique()


def _touches(pairs: pa.Table, changed: list[pa.Array]) -> pa.ChunkedArray:
    return pc.or_(pc.is_in(pairs["id_a"], changed[0]), pc.is_in(pairs["id_b"], changed[1]))


def _partners(pairs: pa.Table, changed: list[pa.Array]) -> Iterator[tuple[int, pa.Array]]:
    """For each side, the ids in the links of the changed records."""
    links = pairs.filter(pc.and_(pairs["linked"], _touches(pairs, changed)))
    yield from enumerate(links[end].combine_chunks() for end in ("id_a", "id_b"))


def _linkages(
    scheduler: Scheduler, known: Comparison | None, sources: list[HeldSource], changed: Changed | None
) -> list[_Linkage]:
    files = [source.as_input(letter) for source, letter in zip(sources, "AB", strict=False)]
    records, whole = [file.source.records for file in files], [_Linkage(lambda: files, {}, is_whole=True)]
    if not all(records):
        return []
    if not (known and changed):
        return whole
    new = [those_of(scheduler, file, _among, ids=ids) for file, ids in zip(files, changed, strict=False)]
    counts = [file.source.records for file in new]
    if not any(counts):
        return []
    is_much = any(count > _LARGE_SHARE * size for count, size in zip(counts, records, strict=True))
    if not known.job or is_much or records[0] + records[-1] < FEW_RECORDS:
        return whole

    def old_a() -> Streamed:
        return those_of(scheduler, files[0], _not_among, ids=changed[0])

    def within() -> list[Streamed]:
        return [new[0].followed_by(nearby(scheduler, new[0], old_a(), 1, known.job))]

    def of_new_a() -> list[Streamed]:
        return [new[0], nearby(scheduler, new[0], files[1], 1, known.job)]

    def of_new_b() -> list[Streamed]:
        return [nearby(scheduler, new[1], old_a(), 0, known.job), new[1]]

    options = known.job | {"max_pairs": max(2 * PAIRS_PER_RECORD * max(counts), _LEAST_PAIRS)}
    if known.model.get("fields"):  # a few records could not teach the error rates
        options["model"] = known.model
    jobs = [within] if len(files) == 1 else [of_new_a, of_new_b]
    return [_Linkage(job, options, is_whole=False) for job, count in zip(jobs, counts, strict=True) if count]


def _among(records: pa.Table, ids: pa.Array) -> pa.ChunkedArray:
    return pc.is_in(records["id"], ids)


def _not_among(records: pa.Table, ids: pa.Array) -> pa.ChunkedArray:
    return pc.invert(_among(records, ids))


def _link(scheduler: Scheduler, linkage: _Linkage, seed: int) -> dict[str, Any]:
    """The arguments of `_pairs_found`, once the engine has done the job."""
    files, journal = linkage.files(), Journal(heard=False)
    job = parse_job(Options(linkage.options | {"seed": seed}), one_file=len(files) == 1)
    dataset = driver.prepare(job, files, scheduler, journal)
    results = driver.link(dataset, read_lists({name: [] for name in LISTS}, job))
    figures, options = results.figures, job_options(dataset.job)
    tally = {kind: (figures[f"{kind}_links_range"] or [0, 0])[1] for kind in ("false", "missed")}
    expected = _EXPECTED if linkage.is_whole else _EXPECTED | _EXPECTED_OF_FEW
    comparison = Comparison(
        {name: options[name] for name in _READING if name in options},
        {"format_version": MODEL_FORMAT, **results.model},
        tally | {"links": figures["links"], "lost": figures["expected_missed_by_blocking"] or 0},
        [caution.message for caution in journal.cautions if caution.code not in expected],
    )
    tables = {name: OneByOne(results.tables.get(name, [])) for name in ("links", "candidates", "evidence")}
    return tables | {"comparison": json.dumps(asdict(comparison))}


def _pairs_found(
    links: Loaders[pa.Table], candidates: Loaders[pa.Table], evidence: Loaders[pa.Table], comparison: str
) -> Iterator[tuple[object, Any]]:
    def pieces() -> Iterator[pa.Table]:
        for number, (load, load_evidence) in enumerate(zip_longest([*links, *candidates], evidence)):
            pairs = load().select(list(_COLUMNS))
            pairs = pairs.append_column("linked", pa.repeat(number < len(links), len(pairs)))
            parts = load_evidence() if load_evidence else pa.table({})
            for name in parts.column_names:
                pairs = pairs.append_column(name, parts[name])
            yield pairs

    yield from as_parts(pieces())
    yield "comparison", comparison


def _renewed(
    scheduler: Scheduler, known: PairPieces, found: list[PairPieces], changed: Changed
) -> PairPieces:
    """The known pairs of unchanged records, and those that were now found for the changed ones."""
    empty = pa.concat_tables([pairs.empty for pairs in (known, *found)], promote_options="default")
    pieces = [piece for pairs in (known, *found) for piece in pairs.pieces]
    is_new = [number >= len(known.pieces) for number in range(len(pieces))]
    return PairPieces(scheduler.map("renew", _renew, pieces, is_new, changed=changed, empty=empty), empty)


def _renew(pairs: pa.Table, is_new: bool, changed: list[pa.Array], empty: pa.Table) -> pa.Table:
    kept = pairs.filter(pc.equal(_touches(pairs, changed), is_new))
    return pa.concat_tables([empty, kept], promote_options="default")
