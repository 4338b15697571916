"""Each two sources are linked, and each is deduplicated, as far as their records have changed."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import combinations_with_replacement, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine import driver
from fastlink.engine.scheduler import Loaders, OneByOne, Scheduler, Stored
from fastlink.engine.stages.read import Streamed
from fastlink.errors import NoFieldsError
from fastlink.fields.kinds import check_kinds
from fastlink.job.checks import Options
from fastlink.job.files import LISTS
from fastlink.job.journal import Caution, Journal, warnings_and_notes
from fastlink.job.parse import job_options, parse_job
from fastlink.job.saved_model import MODEL_FORMAT
from fastlink.job.settings import Job
from fastlink.model.constants import FEWEST_NOTABLE, NOTABLE_SHARE
from fastlink.read.cells import TEXT
from fastlink.read.verdicts import read_lists
from fastlink.run.register import Comparison, Sources
from fastlink.run.tables import RULE
from fastlink.search.automatic import PAIRS_PER_RECORD
from fastlink.verbs.resolve.earlier import PairPieces, as_parts, pair_pieces
from fastlink.verbs.resolve.holdings import HeldSource, Holdings
from fastlink.verbs.resolve.nearby import nearby, those_of
from fastlink.verbs.resolve.never import stored_rules
from fastlink.verbs.resolve.settings import Between, uncovered_columns

# Below these, whole sources are compared again: that shows each new record its rivals, and costs little more.
FEW_RECORDS, _LARGE_SHARE = 100_000, 0.2
_FEWEST_TO_SETTLE = 200  # records of the smaller source
_COSTS = ("false_link_cost", "missed_link_cost")
_LEAST_PAIRS = 5_000_000
_READING = ("on", "field", "placeholders", "short_forms", "spelling")
_COLUMNS = {"id_a": TEXT, "id_b": TEXT, "probability": pa.float64(), "weight": pa.float64()}
# What `link` and `dedupe` would warn of, and is in order here.
_EXPECTED = {"duplicates", "rule_doubted"}
_NO_CURE_HERE = {"age_day_guessed"}  # its cure is a key that a register's fields lack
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
_NO_COLUMN = Caution(
    "no_common_column",
    "they have no column in common, so their records meet only through other sources.",
    "If they have one under other names, give it to --on as NAME=NAME.",
)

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
    job: Mapping[str, Any],
    journal: Journal,
) -> dict[Sources, Compared]:
    """All comparisons. Pairs of unchanged records keep what was found of them, so people keep their ids."""
    comparisons, said = {}, list[Caution]()
    for a, b in combinations_with_replacement(holdings.sources, 2):
        if a == b and a in job["distinct"]:
            continue
        compared, cautions = known.get((a, b)), list[Caution]()
        sources = [holdings.sources[name] for name in dict.fromkeys((a, b))]
        between = Between(job, {name: holdings.sources[name].headers for name in (a, b)})
        if not compared or any(source.is_changed for source in sources):
            journal.say(f"comparing {a} with {'itself' if a == b else b}")
            with journal.stage("compare"):
                compared, cautions = _updated(holdings.scheduler, compared, sources, between)
        if compared:
            comparisons[a, b] = compared
            where = f"within {a}" if a == b else f"between {a} (A) and {b} (B)"
            said += [caution._replace(finding=f"{where}: {caution.finding}") for caution in cautions]
            for name, column in uncovered_columns(between, compared.comparison.model.get("fields", ())):
                journal.warn(
                    "rule_lacks_column",
                    f"a rule names {name}, and so does not cover the column {column}, which seems "
                    "to hold the same.",
                    f"To cover it, write {name}={column}.",
                )
    journal.repeat(_one_for_each_cure(said))
    return comparisons


def _one_for_each_cure(cautions: Iterable[Caution]) -> Iterator[Caution]:
    """A fault of one source shows in every comparison that it is in."""
    findings = defaultdict(list)
    for code, finding, cure in cautions:
        findings[code, cure].append(finding)
    for (code, cure), found in findings.items():
        yield Caution(code, " Also ".join(found), cure)


def _updated(
    scheduler: Scheduler, known: Compared | None, sources: list[HeldSource], between: Between
) -> tuple[Compared | None, list[Caution]]:
    """The comparison, unless a source is still empty; and what its jobs had to say."""
    changed = _changed(scheduler, known.pairs, sources) if known else None
    comparison, found, cautions = known.comparison if known else None, [], list[Caution]()
    for linkage in _linkages(scheduler, comparison, sources, changed, between):
        try:
            task = scheduler.after_stages(
                "compared", _pairs_found, partial(_link, scheduler, linkage, between)
            )
        except NoFieldsError:
            if known and known.comparison.job:  # whose pairs of unchanged records still stand
                cautions.append(_NO_COLUMN)
                continue
            empty = pa.schema(_COLUMNS | {"linked": pa.bool_()}).empty_table()
            no_pairs = PairPieces([scheduler.keep("no-pairs", empty)], empty)
            cautions = [_NO_COLUMN] if len(sources) > 1 else []
            return Compared(
                Comparison({}, {}, {}, [caution.message for caution in cautions]), no_pairs
            ), cautions
        found.append(pair_pieces(scheduler, task))
        latest = Comparison(**json.loads(scheduler.get(task.part("comparison"))))
        cautions += scheduler.get(task.part("cautions"))
        if comparison and not linkage.is_whole:
            tally = {name: comparison.tally.get(name, 0) + more for name, more in latest.tally.items()}
            latest = replace(comparison, tally=tally)
        comparison = latest
    if not comparison:
        return None, []
    pairs = _renewed(scheduler, known.pairs, found, changed) if known and changed else found[0]
    return Compared(comparison, pairs), cautions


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
    scheduler: Scheduler,
    known: Comparison | None,
    sources: list[HeldSource],
    changed: Changed | None,
    between: Between,
) -> list[_Linkage]:
    files = [source.as_input(letter) for source, letter in zip(sources, "AB", strict=False)]
    records, whole = (
        [file.source.records for file in files],
        [_Linkage(lambda: files, whole_options(between, known), is_whole=True)],
    )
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

    reading = known.job | between.rules()

    def old_a() -> Streamed:
        return those_of(scheduler, files[0], _not_among, ids=changed[0])

    def within() -> list[Streamed]:
        return [new[0].followed_by(nearby(scheduler, new[0], old_a(), 1, reading))]

    def of_new_a() -> list[Streamed]:
        return [new[0], nearby(scheduler, new[0], files[1], 1, reading)]

    def of_new_b() -> list[Streamed]:
        return [nearby(scheduler, new[1], old_a(), 0, reading), new[1]]

    costs = {name: between.settings[name] for name in _COSTS if name in between.settings}
    options = reading | costs | {"max_pairs": max(2 * PAIRS_PER_RECORD * max(counts), _LEAST_PAIRS)}
    if known.model.get("fields"):  # a few records could not teach the error rates
        options["model"] = known.model
    jobs = [within] if len(files) == 1 else [of_new_a, of_new_b]
    return [_Linkage(job, options, is_whole=False) for job, count in zip(jobs, counts, strict=True) if count]


def whole_options(between: Between, known: Comparison | None) -> dict[str, Any]:
    """Those for whole sources. The fields that an earlier comparison chose stay, if it had records enough."""
    options = between.options()
    if known and known.tally.get("records", 0) >= _FEWEST_TO_SETTLE:
        options |= {name: known.job[name] for name in ("on", "field") if name in known.job}
    return options


def _among(records: pa.Table, ids: pa.Array) -> pa.ChunkedArray:
    return pc.is_in(records["id"], ids)


def _not_among(records: pa.Table, ids: pa.Array) -> pa.ChunkedArray:
    return pc.invert(_among(records, ids))


def job_of(options: dict[str, Any], between: Between) -> Job:
    if options.get("on") == []:
        raise NoFieldsError("the sources have none of the fields of --on in common.")
    job = parse_job(Options(options | {"seed": between.settings["seed"]}), one_file=len(between.headers) == 1)
    check_kinds(job)
    return job


def _link(scheduler: Scheduler, linkage: _Linkage, between: Between) -> dict[str, Any]:
    """The arguments of `_pairs_found`, once the engine has done the job."""
    files, journal = linkage.files(), Journal(heard=False)
    job = job_of(linkage.options, between)
    dataset = driver.prepare(job, files, scheduler, journal)
    results = driver.link(dataset, read_lists({name: [] for name in LISTS}, job))
    figures, options = results.figures, job_options(dataset.job)
    tally = {kind: (figures[f"{kind}_links_range"] or [0, 0])[1] for kind in ("false", "missed")}
    tally["records"] = min(dataset.profile.totals) if linkage.is_whole else 0
    expected = _EXPECTED if linkage.is_whole else _EXPECTED | _EXPECTED_OF_FEW
    cautions = [
        caution._replace(cure="") if caution.code in _NO_CURE_HERE else caution
        for caution in journal.cautions
        if caution.code not in expected
    ]
    if linkage.is_whole:
        cautions += _not_distinct(figures.get("duplicates") or {}, dataset.profile.totals, between)
    comparison = Comparison(
        {name: options[name] for name in _READING if name in options},
        {"format_version": MODEL_FORMAT, **results.model},
        tally | {"links": figures["links"], "lost": figures["expected_missed_by_blocking"] or 0},
        warnings_and_notes(cautions)["warnings"],
        stored_rules(dataset.profile, between.rule_numbers()),
    )
    names = ("links", "candidates", "evidence", "conflicts")
    tables = {name: OneByOne(results.tables.get(name, [])) for name in names}
    always = dict(zip(map(str, dataset.job.always), between.rule_numbers(), strict=False))
    return tables | {"always": always, "comparison": json.dumps(asdict(comparison)), "cautions": cautions}


def _not_distinct(duplicates: Mapping[str, Any], sizes: Sequence[int], between: Between) -> Iterator[Caution]:
    """Of each source that is said to hold nobody twice, where a linkage has counted many `duplicates`."""
    for side, source, size in zip("ab", between.headers, sizes, strict=False):
        count = duplicates.get(side, {}).get("count", 0)
        if source in between.settings["distinct"] and count > max(FEWEST_NOTABLE, NOTABLE_SHARE * size):
            yield Caution(
                "not_distinct",
                f"about {count:,.0f} records of {source} repeat another, and --distinct keeps them apart.",
                f"Build the register without {source} in --distinct.",
            )


def _pairs_found(
    links: Loaders[pa.Table],
    candidates: Loaders[pa.Table],
    evidence: Loaders[pa.Table],
    conflicts: Loaders[pa.Table],
    always: dict[str, int],
    comparison: str,
    cautions: list[Caution],
) -> Iterator[tuple[object, Any]]:
    """`always` has the number that each of those rules has in the register."""

    def asking(pairs: pa.Table) -> pa.ChunkedArray:
        return pa.array(always.values(), pa.int16()).take(pc.index_in(pairs[RULE], pa.array(always, TEXT)))

    def pieces() -> Iterator[pa.Table]:
        for number, (load, load_evidence) in enumerate(zip_longest([*links, *candidates], evidence)):
            found = load()
            pairs = found.select(list(_COLUMNS)).append_column(
                "linked", pa.repeat(number < len(links), len(found))
            )
            if always:
                pairs = pairs.append_column(RULE, asking(found))
            parts = load_evidence() if load_evidence else pa.table({})
            for name in parts.column_names:
                pairs = pairs.append_column(name, parts[name])
            yield pairs
        # What two sources alone could not grant, the whole register may: a rival may be a duplicate.
        for found in (load() for load in conflicts) if always else ():
            asked = {
                RULE: asking(found),
                "probability": np.zeros(len(found)),
                "linked": pa.repeat(False, len(found)),
            }
            rows = pa.table({"id_a": found["id_a"], "id_b": found["id_b"], **asked})
            yield pa.concat_tables([pairs[:0], rows], promote_options="default")

    yield from as_parts(pieces())
    yield "comparison", comparison
    yield "cautions", cautions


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
