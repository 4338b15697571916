"""A few records of a large run, with all that bears on them and a sample of the rest, as a small run."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.households import MOST_MEMBERS
from fastlink.read.cells import TEXT
from fastlink.run.finished import Run, in_memory
from fastlink.run.index import best_of_each, flat
from fastlink.run.outcome import Outcome
from fastlink.run.reopen import Ids, Inputs, Originals

_MOST_PAIRS = 25  # that are followed from a record. No sheet shows so many, and a firm may have millions
_ID_COLUMNS = ("id_a", "id_b")


def excerpt(originals: Originals, ids: Ids) -> tuple[Outcome, Inputs]:
    """These records, their housemates, their clusters' heads and the rivals of all. A small run is whole."""
    run = originals.run
    if originals.small:
        inputs = originals.sample
    else:
        ids = _with_housemates(originals, ids) if originals.job.household else ids
        ids = with_rivals(run, _with_heads(run, ids) if originals.job.relation.one_file else ids)
        run, inputs = _among(originals, ids), originals.sample_with(ids)
    return Outcome.among(run, inputs.partition.records.ids), inputs


def with_rivals(run: Run, ids: Ids) -> Ids:
    """And the other records of their likeliest kept pairs."""
    ids = _union(run, [ids])
    columns = {"record": pa.int32(), "other": TEXT, "linked": pa.bool_(), "probability": pa.float64()}
    best = [pa.schema(columns).empty_table()] * 2
    for name in ("links", "candidates"):
        for piece in run._pieces(name):
            for side, (column, other) in enumerate((_ID_COLUMNS, _ID_COLUMNS[::-1])):
                rows = piece.select([column, other, "probability"]).filter(pc.is_in(piece[column], ids[side]))
                linked = pa.repeat(name == "links", len(rows))
                found = [pc.index_in(rows[column], ids[side]), rows[other], linked, rows["probability"]]
                met = pa.concat_tables([best[side], pa.table(found, list(columns))])
                ranks = -met["probability"].to_numpy(), ~met["linked"].to_numpy()
                best[side] = met.take(best_of_each(met["record"].to_numpy(), _MOST_PAIRS, *ranks))
    return _union(run, [ids, (flat(best[1]["other"]), flat(best[0]["other"]))])


def _union(run: Run, lists: Sequence[Ids]) -> Ids:
    """Within one file, a record may stand on either side of a pair, so both sides get all."""
    a, b = ([by_side[side] for by_side in lists] for side in (0, 1))
    if run.summary["verb"] == "dedupe":
        a = b = a + b
    return pa.concat_arrays(a).unique(), pa.concat_arrays(b).unique()


def _with_heads(run: Run, ids: Ids) -> Ids:
    ids = _union(run, [ids])
    heads = (
        flat(piece["cluster"].filter(pc.is_in(piece["id"], ids[0]))) for piece in run._pieces("clusters")
    )
    return _union(run, [ids, *((head, head) for head in heads)])


def _with_housemates(originals: Originals, ids: Ids) -> Ids:
    """Of a home that is too large to count as one, only enough to show that."""
    ids, mates = _union(originals.run, [ids]), []
    inputs = originals.sample_with(ids)
    field = inputs.partition.job.household
    assert field
    known = inputs.partition.column(field)
    for side in range(len(originals.files)):
        codes = known.codes[side][np.asarray(pc.is_in(inputs.texts[side].ids, ids[side]))]
        wanted, found, homes = known.values.take(codes[codes > 0]), ids[side][:0], np.zeros(0, np.int32)
        for piece in originals.pieces(side):
            [column] = inputs.encoded(inputs.alone(side, piece), [field])
            places = np.asarray(pc.index_in(column.values, wanted).fill_null(-1))[column.codes[side]]
            found = pa.concat_arrays([found, piece.ids.filter(places >= 0)])
            homes = np.append(homes, places[places >= 0])
            kept = best_of_each(homes, MOST_MEMBERS + 1)
            found, homes = found.take(kept), homes[kept]
        mates.append(found)
    return _union(originals.run, [ids, (mates[0], mates[-1])])


def _among(originals: Originals, ids: Ids) -> Run:
    """The run's rows about the sample and these records alone."""
    run, tables, rows, count = originals.run, {}, [], 0
    for name in ("links", "candidates"):
        pieces = []
        for piece in run._pieces(name):
            kept = np.flatnonzero(originals.taken(0, flat(piece["id_a"]), ids))
            kept = kept[originals.taken(1, flat(piece["id_b"].take(kept)), ids)]
            pieces.append(piece.take(kept))
            rows.append(count + kept)
            count += len(piece)
        tables[name] = pieces
    if "evidence" in run._tables:  # it has no ids, and its rows are those of the links and the candidates
        left, tables["evidence"] = np.concatenate(rows), []
        for piece in run._pieces("evidence"):
            tables["evidence"].append(piece.take(left[left < len(piece)]))
            left = left[left >= len(piece)] - len(piece)
    for name, side in (("unlinked_a", 0), ("unlinked_b", 1), ("clusters", 0)):
        if name in run._tables:
            tables[name] = [
                piece.filter(originals.taken(side, flat(piece["id"]), ids)) for piece in run._pieces(name)
            ]
    held = {name: in_memory(pa.concat_tables(pieces)) for name, pieces in tables.items()}
    return Run(held, run.summary, run.model, run.job, run._call)
