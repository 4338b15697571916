"""Each two sources are linked, and each is deduplicated, as far as their records have changed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import NoFieldsError
from fastlink.job.journal import Journal
from fastlink.read.cells import TEXT
from fastlink.run.finished import Run
from fastlink.run.register import Comparison, Register
from fastlink.search.automatic import PAIRS_PER_RECORD
from fastlink.verbs.resolve.intake import Changed
from fastlink.verbs.resolve.nearby import nearby

# Below these, whole sources are compared again: that shows each new record its rivals, and costs little more.
FEW_RECORDS, _LARGE_SHARE = 100_000, 0.2
_LEAST_PAIRS = 5_000_000
_READING = ("on", "field", "placeholders", "short_forms")
_NONE = pa.array([], TEXT)
# What `link` and `dedupe` would warn of, and is in order here.
_EXPECTED = ("seems to hold duplicates", "has a header and no records")
# And of a few records with those nearby, whose values are heaped by being chosen.
_EXPECTED_OF_FEW = (
    "no match class",
    "too few to learn",
    "hardly overlap",
    "is empty in",
    "have one value of",
    "the same value throughout",
    " meet. ",
)


@dataclass(frozen=True)
class Verbs:
    link: Callable[..., Run]
    dedupe: Callable[..., Run]


def compare(register: Register, changed: Changed, verbs: Verbs, journal: Journal) -> Register:
    """Pairs of unchanged records keep what was found of them, so that people keep their ids."""
    comparisons = {}
    for a, b in combinations_with_replacement(register.sources, 2):
        if a == b and a in register.distinct:
            continue
        known, passing = register.comparisons.get((a, b)), list[str]()
        ids = [
            changed.get(name, _NONE) if known else register.sources[name]["id"].combine_chunks()
            for name in (a, b)
        ]
        if any(map(len, ids)):
            journal.say(f"comparing {a} with {'itself' if a == b else b}")
            with journal.stage("compare"):
                sources = [register.sources[a], register.sources[b]]
                known = _updated(known, sources, ids, a == b, verbs, passing)
        if known:
            comparisons[a, b] = known
            for warning in (*known.warnings, *passing):
                journal.warn(
                    f"within {a}: {warning}" if a == b else f"between {a} (A) and {b} (B): {warning}"
                )
    return replace(register, comparisons=comparisons)


def _touches(pairs: pa.Table, ids: list[pa.Array]) -> pa.ChunkedArray:
    return pc.or_(pc.is_in(pairs["id_a"], ids[0]), pc.is_in(pairs["id_b"], ids[1]))


def _updated(
    known: Comparison | None,
    sources: list[pa.Table],
    ids: list[pa.Array],
    within: bool,
    verbs: Verbs,
    passing: list[str],
) -> Comparison | None:
    """Warnings about some records alone are added to `passing`, and are not kept."""
    if known and within:  # the other records of a cluster were paired with its head alone
        bereft = known.pairs.filter(_touches(known.pairs, ids))
        ids = [pa.concat_arrays([ids[0], *bereft["id_a"].chunks, *bereft["id_b"].chunks])] * 2
    parts = [known.pairs.filter(pc.invert(_touches(known.pairs, ids)))] if known else []
    result = known
    try:
        for run, whole in _runs(known, sources, ids, within, verbs):
            pairs = _pairs_of(run)
            parts.append(pairs.filter(_touches(pairs, ids)))
            found = _described(run)
            if result and not whole:
                passing += [
                    own for own in found.warnings if not any(words in own for words in _EXPECTED_OF_FEW)
                ]
                found = replace(
                    result, tally={name: result.tally[name] + own for name, own in found.tally.items()}
                )
            result = found
    except NoFieldsError:
        lacking = "they have no column in common, so their records meet only through other sources."
        return Comparison(_pairs_of(None), {}, {}, {}, [lacking] * (not within))
    return result and replace(result, pairs=pa.concat_tables(parts, promote_options="default"))


def _runs(
    known: Comparison | None, sources: list[pa.Table], ids: list[pa.Array], within: bool, verbs: Verbs
) -> Iterator[tuple[Run, bool]]:
    """Each with whether it is of the whole sources."""
    fresh = [pc.is_in(own["id"], changed) for own, changed in zip(sources, ids, strict=True)]
    (new_a, new_b), (a, b) = (own.filter(mask) for own, mask in zip(sources, fresh, strict=True)), sources
    if not (len(new_a) + len(new_b) and len(a) and len(b)):
        return
    much = len(new_a) > _LARGE_SHARE * len(a) or len(new_b) > _LARGE_SHARE * len(b)
    if not known or not known.job or much or len(a) + len(b) < FEW_RECORDS:
        yield verbs.dedupe(a) if within else verbs.link(a, b), True
        return
    old_a = a.filter(pc.invert(fresh[0]))
    budget = max(2 * PAIRS_PER_RECORD * max(len(new_a), len(new_b)), _LEAST_PAIRS)
    # A few records could not teach the error rates.
    options = (
        known.job | {"max_pairs": budget} | ({"model": known.model} if known.model.get("fields") else {})
    )
    if within:
        yield verbs.dedupe(pa.concat_tables([new_a, nearby(new_a, old_a, 1, known.job)]), **options), False
        return
    if len(new_a):
        yield verbs.link(new_a, nearby(new_a, b, 1, known.job), **options), False
    if len(new_b) and len(old_a):
        yield verbs.link(nearby(new_b, old_a, 0, known.job), new_b, **options), False


def _pairs_of(run: Run | None) -> pa.Table:
    columns = {"id_a": TEXT, "id_b": TEXT, "probability": pa.float64(), "weight": pa.float64()}
    if run is None:
        return pa.schema(columns | {"linked": pa.bool_()}).empty_table()
    pairs = pa.concat_tables([run.links.select(list(columns)), run.candidates.select(list(columns))])
    pairs = pairs.append_column("linked", pa.array(np.arange(len(pairs)) < len(run.links)))
    evidence = run._table("evidence") if "evidence" in run._tables else pa.table({})
    for name in evidence.column_names:
        pairs = pairs.append_column(name, evidence[name])
    return pairs


def _described(run: Run) -> Comparison:
    summary = run.summary
    tally = {kind: (summary[f"{kind}_links_range"] or [0, 0])[1] for kind in ("false", "missed")}
    return Comparison(
        _pairs_of(None),
        {name: run.job[name] for name in _READING if name in run.job},
        run.model,
        tally | {"links": summary["links"], "lost": summary["expected_missed_by_blocking"] or 0},
        [own for own in summary["warnings"] if not any(words in own for words in _EXPECTED)],
    )
