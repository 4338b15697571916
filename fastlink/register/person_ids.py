"""Each cluster's id: that of an earlier person if it is their heir, or one that was never issued."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.text import hashed
from fastlink.read.cells import TEXT, joined
from fastlink.register.stored import Register
from fastlink.results.tables import labels
from fastlink.tasks.threads import parallel_map
from fastlink_kernels.jit import Array

_NONE = np.iinfo(np.int64).max
_REASONS = ("withdrawn", "merged", "split", "moved")


def with_ids(register: Register, clusters: Array) -> tuple[Register, pa.Table]:
    """Its `people` are the earlier ones. Also gives the changes.

    Ids count up, so the lower is the older. New ones follow a hash, so their order tells nothing.
    """
    earlier, now = register.people, np.full(len(register.people), -1)
    was = pc.utf8_slice_codeunits(earlier["person"], 1).cast(pa.int64()).to_numpy()

    def find(source: str) -> None:
        own = np.asarray(pc.equal(earlier["source"], source))
        now[own] = register.numbers_in(source, earlier["id"].filter(own))

    parallel_map(find, list(register.sources))
    stayed = now >= 0
    heirs = _heirs(was[stayed], clusters[now[stayed]], register.ids_issued)
    serials = np.full(len(clusters), _NONE)
    np.minimum.at(serials, heirs[heirs >= 0], np.flatnonzero(heirs >= 0))
    new = np.flatnonzero((clusters == np.arange(len(clusters))) & (serials == _NONE))
    new = new[np.argsort(hashed(register.names(new).combine_chunks(), 0), kind="stable")]
    serials[new] = register.ids_issued + 1 + np.arange(len(new))

    cluster, serial = (np.append(own, -1)[now] for own in (clusters, serials[clusters]))
    reasons = np.select([~stayed, heirs[was] == cluster, serial > register.ids_issued], [0, 1, 2], 3)
    changed = serial != was
    changes = earlier.filter(changed).rename_columns({"person": "was"})
    changes = changes.append_column("person", pc.if_else(stayed[changed], _spelt(serial[changed]), None))
    people = register.records.append_column("person", _spelt(serials[clusters]))
    return (
        replace(register, people=people, ids_issued=register.ids_issued + len(new)),
        changes.append_column("reason", labels(_REASONS, reasons[changed])),
    )


def _heirs(serials: Array, clusters: Array, issued: int) -> Array:
    """[serial]: the cluster with most of that person's records, the first of equals; -1 if they have none."""
    parts, sizes = np.unique(serials << 32 | clusters, return_counts=True)
    parts = parts[np.lexsort((-sizes, parts >> 32))]
    largest, heirs = parts[np.diff(parts >> 32, prepend=-1) != 0], np.full(issued + 1, -1)
    heirs[largest >> 32] = largest & 0xFFFFFFFF
    return heirs


def _spelt(serials: Array) -> pa.Array:
    """The letter keeps a spreadsheet from taking it for a number."""
    return joined("P", pc.utf8_lpad(pa.array(serials).cast(TEXT), 9, "0"))
