"""Each cluster's id: that of an earlier person if it is their heir, or one that was never issued."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.text import hashed
from fastlink.job.threads import parallel_map
from fastlink.read.cells import TEXT, joined
from fastlink.run.register import Register
from fastlink.run.tables import labels
from fastlink.verbs.resolve.intake import Changed
from fastlink_kernels.jit import Array

_NONE = np.iinfo(np.int64).max
_REASONS = ("withdrawn", "merged", "split", "replaced", "moved")


def with_ids(
    register: Register, clusters: Array, changed: Changed, strangers: Changed
) -> tuple[Register, pa.Table]:
    """The register, whose `people` were the earlier ones, with each cluster's id; and the changes.

    Records that were not `changed` have the first claim to an id, and those that are now `strangers` have
    none. Ids count up, so the lower is the older. New ones follow a hash, so their order tells nothing.
    """
    earlier, now = register.people, np.full(len(register.people), -1)
    was = pc.utf8_slice_codeunits(earlier["person"], 1).cast(pa.int64()).to_numpy()

    def find(source: str) -> None:
        own = np.asarray(pc.equal(earlier["source"], source))
        now[own] = register.numbers_in(source, earlier["id"].filter(own))

    parallel_map(find, list(register.sources))
    stayed = now >= 0
    claiming = stayed & ~_among(register, strangers)[now]
    untouched = ~_among(register, changed)[now[claiming]]
    heirs, is_firm = _heirs(was[claiming], clusters[now[claiming]], untouched, register.ids_issued)
    inherited = np.flatnonzero(heirs >= 0)
    inherited = inherited[np.argsort(~is_firm[inherited], kind="stable")]
    serials, (heirs_met, first) = (
        np.full(len(clusters), _NONE),
        np.unique(heirs[inherited], return_index=True),
    )
    serials[heirs_met] = inherited[first]
    new = np.flatnonzero((clusters == np.arange(len(clusters))) & (serials == _NONE))
    new = new[np.argsort(hashed(register.names(new).combine_chunks(), 0), kind="stable")]
    serials[new] = register.ids_issued + 1 + np.arange(len(new))

    cluster, serial = (np.append(own, -1)[now] for own in (clusters, serials[clusters]))
    is_new = serial > register.ids_issued
    reasons = np.select([~stayed, heirs[was] == cluster, is_new & (heirs[was] >= 0), is_new], [0, 1, 2, 3], 4)
    differs = serial != was
    changes = earlier.filter(differs).rename_columns({"person": "was"})
    changes = changes.append_column("person", pc.if_else(stayed[differs], _spelt(serial[differs]), None))
    people = register.records.append_column("person", _spelt(serials[clusters]))
    return (
        replace(register, people=people, ids_issued=register.ids_issued + len(new)),
        changes.append_column("reason", labels(_REASONS, reasons[differs])),
    )


def _among(register: Register, ids: Changed) -> Array:
    """A mask of these records, with one more place for the number -1."""
    found = np.zeros(register.starts[-1] + 1, np.bool_)
    for source, of_source in ids.items():
        found[register.numbers_in(source, of_source)] = True
    return found


def _heirs(serials: Array, clusters: Array, untouched: Array, issued: int) -> tuple[Array, Array]:
    """[serial] twice: the cluster that inherits it, or -1; and whether by an untouched record.

    That is the one with most of the person's untouched records, then with most of all, and then the first.
    """
    parts, part, sizes = np.unique(serials << 32 | clusters, return_inverse=True, return_counts=True)
    firm = np.bincount(part, untouched, len(parts))
    order = np.lexsort((-sizes, -firm, parts >> 32))
    best = order[np.diff(parts[order] >> 32, prepend=-1) != 0]
    heirs, is_firm = np.full(issued + 1, -1), np.zeros(issued + 1, np.bool_)
    heirs[parts[best] >> 32], is_firm[parts[best] >> 32] = parts[best] & 0xFFFFFFFF, firm[best] > 0
    return heirs, is_firm


def _spelt(serials: Array) -> pa.Array:
    """The letter keeps a spreadsheet from taking it for a number."""
    return joined("P", pc.utf8_lpad(pa.array(serials).cast(TEXT), 9, "0"))
