"""Files, withdrawals and verdicts enter a register, before anything is compared."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError, OptionError
from fastlink.fields.reading import plain
from fastlink.job.journal import Journal
from fastlink.read.cells import TEXT, joined
from fastlink.read.records import identify
from fastlink.read.source import Source
from fastlink.read.stream import caseless
from fastlink.run.register import Register
from fastlink_kernels.graph import first_connected

Changed = dict[str, pa.Array]  # by source: the ids of its records that are new, replaced or withdrawn
_RECORDS_SEEN = 10_000  # of a source, to see how much each column tells


def as_records(source: Source, id_column: str | None, ignore: Sequence[str]) -> pa.Table:
    """Its cells as text, in the order of the ids. Ignored columns never enter the register."""
    header = (id_column and source.find(id_column)) or source.find("id")
    if not header:
        raise InputError(
            f"{source.label} has no column {id_column or 'id'!r}. A register knows a record by its id, and a "
            "row number would be somebody else's next month. Name a lasting one with --id."
        )
    records, dropped = identify(source, header), {header, source.row_index, *map(source.find, ignore)}
    columns = {
        own + " (of the file)" * (caseless(own) == "id"): source.column(own).take(records.rows)
        for own in sorted(set(source.headers) - dropped, key=source.headers.index)
    }
    return pa.table({"id": records.ids, **columns})


def without_ignored(register: Register, ignore: Sequence[str], journal: Journal) -> Register:
    """The register without these columns. A source that had one is compared anew, and so loses all trace."""
    sources, comparisons = dict(register.sources), register.comparisons
    for name, records in register.sources.items():
        if held := [
            header for header in records.column_names[1:] if caseless(header) in map(caseless, ignore)
        ]:
            journal.say(f"{name}: {', '.join(held)} is taken out of the register")
            sources[name] = records.drop_columns(held)
            comparisons = {
                names: comparison for names, comparison in comparisons.items() if name not in names
            }
    return replace(register, sources=sources, comparisons=comparisons)


def take_in(
    register: Register, files: Mapping[str, pa.Table], journal: Journal
) -> tuple[Register, Changed, Changed]:
    """The register with these records, those that are new or changed, and those that are other people now.

    A record that comes again replaces the old one, and is no change if it is the same.
    """
    sources, changed, strangers = dict(register.sources), {}, {}
    for name, new in files.items():
        if name in sources:
            old, new = sources[name], _as_before(name, new, sources[name].column_names)
            places = pc.index_in(new["id"], old["id"].combine_chunks())
            again, known = new.filter(places.is_valid()), np.asarray(places.is_valid())
            before, same = old.take(places.drop_null()), np.zeros(len(new), np.bool_)
            same[known] = np.all(
                [pc.equal(*own) for own in zip(before.columns, again.columns, strict=True)], axis=0
            )
            worths = [
                np.log(pc.count_distinct(cells[:_RECORDS_SEEN]).as_py() + 1) for cells in old.columns[1:]
            ]
            strangers[name] = _strangers(
                name, before.filter(~same[known]), again.filter(~same[known]), worths, journal
            )
            new = new.filter(~same)
            sources[name] = pa.concat_tables([_without(old, new["id"].combine_chunks()), new]).sort_by("id")
        else:
            sources[name] = new
        changed[name] = new["id"].combine_chunks()
        journal.say(f"{name}: {len(new):,} records are new or changed, of {len(sources[name]):,}")
    return replace(register, sources=dict(sorted(sources.items()))), changed, strangers


def _without(records: pa.Table, ids: pa.Array) -> pa.Table:
    return records.filter(pc.invert(pc.is_in(records["id"], ids)))


def _as_before(name: str, new: pa.Table, headers: list[str]) -> pa.Table:
    own = {caseless(header): header for header in new.column_names}
    if differing := set(own) ^ set(map(caseless, headers)):
        raise InputError(
            f"the file for {name} and its earlier records differ in {', '.join(sorted(differing))}. "
            "Leave new columns out with --ignore, or add it as a source of its own, as NAME=FILE."
        )
    return new.select([own[caseless(header)] for header in headers]).rename_columns(headers)


def _strangers(
    name: str, old: pa.Table, new: pa.Table, worths: Sequence[float], journal: Journal
) -> pa.Array:
    """The ids of the new records that look like other people than the old ones, which get a warning.

    Those who move or marry keep some of their telling values, which are those that few others have.
    """
    kept, known = np.zeros((2, len(old)))
    for before, after, worth in zip(old.columns[1:], new.columns[1:], worths, strict=True):
        before, after = plain(before.combine_chunks()), plain(after.combine_chunks())
        filled = np.asarray(pc.and_(pc.not_equal(before, ""), pc.not_equal(after, "")))
        known, kept = known + worth * filled, kept + worth * (filled & np.asarray(pc.equal(before, after)))
    if len(ids := new["id"].combine_chunks().filter(kept < known / 4)):
        journal.warn(
            f"{len(ids):,} records of {name} replace ones with the same id that look like other people. If "
            "its ids start again with each file, add this one as a source of its own, as NAME=FILE."
        )
    return ids


def withdraw(
    register: Register, changed: Changed, lists: Sequence[Source], journal: Journal
) -> tuple[Register, Changed]:
    sources, changed = dict(register.sources), dict(changed)
    for listed in lists:
        if not (listed.find("source") and listed.find("id")):
            raise InputError(f"{listed.label} must have the columns source and id, as people.* has.")
        names = joined(listed.column("source"), ":", listed.column("id"))
        if unknown := np.count_nonzero(register.numbers(names) < 0):
            journal.warn(
                f"{unknown:,} records to withdraw are not in the register. Check their source and id."
            )
        for name, records in sources.items():
            ids = listed.column("id").filter(pc.equal(listed.column("source"), name))
            sources[name] = _without(records, ids)
            changed[name] = pa.concat_arrays([changed.get(name, pa.array([], TEXT)), ids])
    return replace(register, sources=sources), changed


def with_verdicts(register: Register, new: pa.Table) -> Register:
    """A verdict replaces an earlier one on its pair, and lapses when either record is withdrawn."""
    for column in ("id_a", "id_b"):
        if (unknown := np.flatnonzero(register.numbers(new[column]) < 0)).size:
            row = new.slice(unknown[0], 1).to_pylist()[0]
            raise InputError(
                f"{row['place']} names {row[column]!r}, which is no record of the register. Write source:id."
            )
    latest = pa.concat_tables([register.verdicts, new.drop_columns("place")])
    latest = latest.group_by(["id_a", "id_b"], use_threads=False).aggregate([("match", "last")])
    latest = latest.select(["id_a", "id_b", "match_last"]).rename_columns(register.verdicts.column_names)
    latest = latest.filter((register.numbers(latest["id_a"]) >= 0) & (register.numbers(latest["id_b"]) >= 0))
    a, b = register.numbers(latest["id_a"]), register.numbers(latest["id_b"])
    match = latest["match"].to_numpy()
    people = first_connected(a[match], b[match], int(register.starts[-1]))
    if (clashes := np.flatnonzero(~match & (people[a] == people[b]))).size:
        row = latest.slice(clashes[0], 1).to_pylist()[0]
        raise InputError(
            f"a verdict parts {row['id_a']!r} and {row['id_b']!r}, and others join them through a third. "
            "Give a new verdict on one of these pairs."
        )
    return replace(register, verdicts=latest.sort_by([("id_a", "ascending"), ("id_b", "ascending")]))


def with_distinct(register: Register, names: Sequence[str]) -> Register:
    for name in names:
        if name not in register.sources:
            known = ", ".join(register.sources)
            raise OptionError(f"--distinct names {name!r}, and the sources are {known}.")
    return replace(register, distinct=tuple(sorted({*register.distinct, *names})))
