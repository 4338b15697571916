"""Files and withdrawals enter a register, one range of a source's ids at a time."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.engine.dataset import gathered, total
from fastlink.engine.scheduler import Scheduler, Stage
from fastlink.engine.stages.read import Streamed, deal_by_id, id_bounds, identify_rows
from fastlink.errors import InputError
from fastlink.fields.reading import plain
from fastlink.fields.text import hashed
from fastlink.job.journal import Journal
from fastlink.model.constants import FEWEST_NOTABLE
from fastlink.read.cells import TEXT, joined
from fastlink.read.partitions import count_partitions
from fastlink.read.source import Source
from fastlink.read.stream import caseless
from fastlink.verbs.resolve.departed import NOBODY, are_among, departures, returned, still_departed
from fastlink.verbs.resolve.earlier import SERIAL, EarlierSource
from fastlink.verbs.resolve.holdings import HeldSource, Holdings, Standing
from fastlink_kernels.jit import Array

_USUAL_LOSS = 0.2  # absent records for each that a snapshot has again, beyond which it may be broken


@dataclass(frozen=True)
class _Delivery:
    """How a file's rows become a source's records."""

    source: Source
    id_header: str
    headers: dict[str, str]  # of the file, by those of the register
    is_snapshot: bool


class _Counts(NamedTuple):
    """Of a source's records."""

    changed: int  # new ones, and those that replace another
    replaced: int
    strangers: int
    withdrawn: int
    rows_withdrawn: int  # of the lists, which may name a record twice
    absent: int  # from a snapshot, and on no such list
    delivered_again: int


def take_in(
    scheduler: Scheduler,
    earlier: Mapping[str, EarlierSource],
    files: Mapping[str, Streamed],
    withdrawals: pa.Table,
    job: Mapping[str, Any],
    journal: Journal,
) -> Holdings:
    """The register's records now. One that comes again replaces the old one, unless it is the same."""
    sources, unknown = {}, len(withdrawals)
    for name in sorted({*earlier, *files}):
        withdrawn = withdrawals.filter(pc.field("source") == name)["id"].combine_chunks().sort()
        before = earlier[name].departed if name in earlier else NOBODY
        ranges, bounds, headers = _ranges(scheduler, name, earlier.get(name), files.get(name), withdrawn, job)
        counts = _Counts(*total(scheduler, ranges.part("counts")).tolist())
        sizes = gathered(scheduler, ranges.part("size"))
        if counts.absent > counts.delivered_again:
            raise InputError(
                f"the snapshot of {name} lacks {counts.absent:,} of the register's records and has only "
                f"{counts.delivered_again:,}, so it may be cut short, or have other ids. Check the file. If "
                "they have really left, list them for --withdraw."
            )
        departed = scheduler.call(
            "departed", still_departed, earlier=before, back=ranges.part("back"), left=ranges.part("left")
        )
        sources[name] = HeldSource(
            ranges,
            bounds,
            headers,
            sizes,
            is_changed=counts.changed + counts.withdrawn > 0,
            departed=departed,
            has_lost_values=counts.replaced + counts.withdrawn > 0,
        )
        unknown -= counts.rows_withdrawn
        if counts.absent > max(FEWEST_NOTABLE, _USUAL_LOSS * counts.delivered_again):
            journal.warn(
                "many_absent",
                f"the snapshot of {name} lacks {counts.absent:,} of its records, which are now withdrawn.",
                "If it was cut short, discard this update, and give the whole file to the earlier register.",
            )
        if counts.strangers:
            journal.warn(
                "replaced_by_strangers",
                f"{counts.strangers:,} records of {name} replace ones with the same id that look "
                "like other people.",
                "If its ids start again with each file, add this one as a source of its own, as NAME=FILE.",
            )
        if name in files:
            held = sum(sizes) + counts.withdrawn
            journal.say(f"{name}: {counts.changed:,} records are new or changed, of {held:,}")
    if unknown:
        journal.warn(
            "unknown_withdrawals",
            f"{unknown:,} records to withdraw are not in the register.",
            "Check their source and id.",
        )
    return Holdings(sources, scheduler)


def read_withdrawals(lists: Sequence[Source]) -> pa.Table:
    """The `source` and `id` of all their rows."""
    tables = [pa.schema({"source": TEXT, "id": TEXT}).empty_table()]
    for listed in lists:
        if not (listed.find("source") and listed.find("id")):
            raise InputError(f"{listed.label} must have the columns source and id, as people.* has.")
        tables.append(pa.table({name: listed.column(name) for name in ("source", "id")}))
    return pa.concat_tables(tables)


def _ranges(
    scheduler: Scheduler,
    name: str,
    earlier: EarlierSource | None,
    file: Streamed | None,
    withdrawn: pa.Array,
    job: Mapping[str, Any],
) -> tuple[Stage[Any], pa.Array, list[str]]:
    """A source's tasks, the bounds between them, and its headers.

    No range has more than one piece of the earlier records, or more than that many of the file's.
    """
    headers = earlier.outline.headers if earlier else []
    bounds = earlier_bounds = earlier.outline.last_ids[:-1] if earlier else []
    delivery, delivered = None, list[Any]([] for _ in range(len(bounds) + 1))
    if file:
        delivery = _delivery(name, file.source, headers, job)
        headers = ["id", *delivery.headers]
        of_file = id_bounds(scheduler, file, delivery.id_header, count_partitions(2 * file.source.records))
        bounds = sorted({*bounds, *scheduler.get(of_file).to_pylist()})
        columns = [delivery.id_header, *delivery.headers.values()]
        sent = deal_by_id(scheduler, file, delivery.id_header, pa.array(bounds, TEXT), columns)
        delivered = sent.dealt(len(bounds) + 1)
    places = [*(bisect_left(earlier_bounds, bound) for bound in bounds), len(earlier_bounds)]
    pieces = [earlier.pieces[place] if earlier else None for place in places]
    ranges = scheduler.map(
        "take-in",
        _take_in,
        range(len(places)),
        pieces,
        delivered,
        name=name,
        bounds=pa.array(bounds, TEXT),
        headers=headers,
        delivery=delivery,
        withdrawn=withdrawn,
        departed=earlier.departed if earlier else NOBODY,
        worths=earlier.outline.worths if earlier else [0.0 for _ in headers[1:]],
    )
    return ranges, pa.array(bounds, TEXT), headers


def id_names(job: Mapping[str, Any]) -> list[str]:
    """The columns that --id names. A register of 2.0 has just one, as text."""
    given = job.get("id", [])
    return [given] if isinstance(given, str) else list(given)


def _delivery(name: str, source: Source, earlier_headers: list[str], job: Mapping[str, Any]) -> _Delivery:
    """Ignored columns never enter the register."""
    id_columns, is_snapshot = id_names(job), name in job["snapshot"]
    id_header = next(filter(None, map(source.find, (*id_columns, "id"))), None)
    if not id_header:
        raise InputError(
            f"{source.label} has no column {' or '.join(map(repr, id_columns or ['id']))}. A register knows "
            "a record by its id, and a row number would be somebody else's next month. Name a lasting one "
            "with --id."
        )
    dropped = {id_header, source.row_index, *map(source.find, job["ignore"])}
    headers = {
        f"{header} (of the file)" if caseless(header) == "id" else header: header
        for header in source.headers
        if header not in dropped
    }
    if not earlier_headers:
        return _Delivery(source, id_header, headers, is_snapshot)
    of_file = {caseless(header): in_file for header, in_file in headers.items()}
    if differing := set(of_file) ^ set(map(caseless, earlier_headers[1:])):
        raise InputError(
            f"the file for {name} and its earlier records differ in {', '.join(sorted(differing))}. "
            "If it lacks a column, have it delivered again. Leave new columns out with --ignore, or add it "
            "as a source of its own, as NAME=FILE."
        )
    return _Delivery(
        source, id_header, {header: of_file[caseless(header)] for header in earlier_headers[1:]}, is_snapshot
    )


def _take_in(
    number: int,
    piece: pa.Table | None,
    rows: list[pa.Table],
    name: str,
    bounds: pa.Array,
    headers: list[str],
    delivery: _Delivery | None,
    withdrawn: pa.Array,
    departed: pa.Table,
    worths: list[float],
) -> Iterator[tuple[str, Any]]:
    """One range. See HeldSource for its parts."""
    none = pa.schema(dict.fromkeys(headers, TEXT) | {SERIAL: pa.int32()}).empty_table()
    old = none if piece is None else _within(piece, bounds, number)
    withdrawn = _within(pa.table({"id": withdrawn}), bounds, number)["id"].combine_chunks()
    new = _as_records(delivery, rows) if delivery else none.drop_columns(SERIAL)
    places = pc.index_in(new["id"], old["id"].combine_chunks())
    is_absent = np.full(len(old), bool(delivery and delivery.is_snapshot))
    is_absent[places.drop_null().to_numpy()] = False
    absent = old.filter(is_absent & ~np.asarray(pc.is_in(old["id"], withdrawn)))
    before = old.take(places)  # null for a record that comes for the first time
    is_same = np.all([pc.equal(before[header], new[header]).fill_null(False) for header in headers], axis=0)
    new, before = new.filter(~is_same), before.filter(~is_same)
    replaced = before["id"].drop_null().combine_chunks()
    strangers = _strangers(before.drop_columns(SERIAL), new, worths)

    changed = new["id"].combine_chunks()
    records, (former_serials, back) = old, returned(departed, new, worths)
    if len(new):
        with_serials = new.append_column(SERIAL, pc.coalesce(before[SERIAL], pa.array(former_serials)))
        records = pa.concat_tables([old.filter(pc.invert(pc.is_in(old["id"], replaced))), with_serials])
        records = records.sort_by("id")
    leaves = pc.is_in(records["id"], pa.concat_arrays([withdrawn, *absent["id"].chunks]))
    gone, records = records.filter(leaves).select(["id", SERIAL]), records.filter(pc.invert(leaves))

    ids, gone_ids = records["id"].combine_chunks(), gone["id"].combine_chunks()
    cells = records.drop_columns(SERIAL)
    is_changed, is_stranger = (np.asarray(pc.is_in(ids, among)) for among in (changed, strangers))
    yield "records", cells
    yield "index", pa.table({"id": ids, "filled": _filled(cells), "is_stranger": is_stranger})
    yield (
        "standing",
        Standing(records[SERIAL].to_numpy(), is_changed, is_stranger, hashed(joined(name, ":", ids), 0)),
    )
    yield "changed", pa.concat_arrays([changed, gone_ids])
    yield "withdrawn", gone.filter(pc.field(SERIAL) > 0)
    had_departed, withdrawn_keys = are_among(departed, withdrawn)
    rows_withdrawn = pc.or_(pc.is_in(withdrawn, gone_ids), had_departed).true_count
    sizes = map(len, (changed, replaced, strangers, gone))
    yield "counts", np.array([*sizes, rows_withdrawn, len(absent), len(places) - places.null_count])
    yield "back", pa.concat_arrays([back, withdrawn_keys])  # a withdrawal leaves no trace
    yield "left", departures(absent.drop_columns(SERIAL), absent[SERIAL].to_numpy())
    yield "size", len(ids)


def _within(piece: pa.Table, bounds: pa.Array, number: int) -> pa.Table:
    """Those of its records, which are in order, that belong to this range."""

    def up_to(bound: int) -> int:
        return pc.less_equal(piece["id"], bounds[bound]).combine_chunks().true_count

    return piece[up_to(number - 1) if number else 0 : up_to(number) if number < len(bounds) else len(piece)]


def _as_records(delivery: _Delivery, rows: list[pa.Table]) -> pa.Table:
    """Their cells as text, in the order of the ids."""
    records = identify_rows(delivery.source, delivery.id_header, rows)
    cells = {
        name: records.source.column(header).take(records.rows) for name, header in delivery.headers.items()
    }
    return pa.table({"id": records.ids, **cells})


def _strangers(old: pa.Table, new: pa.Table, worths: Sequence[float]) -> pa.Array:
    """The ids of the new records that look like other people than the old ones, which are null if none was.

    Those who move or marry keep some of their telling values, which are those that few others have.
    """
    old, new = old.drop_null(), new.filter(old["id"].is_valid())
    kept, known = np.zeros((2, len(old)))
    for old_cells, new_cells, worth in zip(old.columns[1:], new.columns[1:], worths, strict=True):
        before, after = plain(old_cells.combine_chunks()), plain(new_cells.combine_chunks())
        filled = np.asarray(pc.and_(pc.not_equal(before, ""), pc.not_equal(after, "")))
        known[filled] += worth
        kept[filled & np.asarray(pc.equal(before, after))] += worth
    return new["id"].combine_chunks().filter(kept < known / 4)


def _filled(records: pa.Table) -> Array:
    """For each record, a bit for each column in which it has a value. The first is that of the id."""
    filled = np.zeros(len(records), np.uint64)
    for bit, cells in enumerate(records.columns[:64]):
        filled |= np.asarray(pc.not_equal(cells, ""), np.uint64) << np.uint64(bit)
    return filled
