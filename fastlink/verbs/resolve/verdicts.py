"""The clerks' verdicts that a register keeps in force."""

import numpy as np
import pyarrow as pa

from fastlink.errors import InputError
from fastlink.verbs.resolve.holdings import Holdings
from fastlink_kernels.graph import first_connected


def verdicts_in_force(holdings: Holdings, earlier: pa.Table, new: pa.Table) -> pa.Table:
    """Their id_a, id_b and match, with their records' numbers a and b, and bits filled_a and filled_b.

    A verdict replaces an earlier one on its pair, and lapses when either record is withdrawn, or replaced
    by somebody else.
    """
    verdicts = pa.concat_tables([earlier, new], promote_options="default")
    for end in "ab":
        records = holdings.find(verdicts[f"id_{end}"])
        numbers, filled = (
            records["number"].fill_null(-1).to_numpy(),
            records["filled"].fill_null(0).to_numpy(),
        )
        if (unknown := np.flatnonzero(numbers[len(earlier) :] < 0)).size:
            [row] = new.slice(unknown[0], 1).to_pylist()
            raise InputError(
                f"{row['place']} names {row[f'id_{end}']!r}, which is no record of the register. "
                "Write source:id."
            )
        has_lapsed = records["is_stranger"].fill_null(False).to_numpy() & (
            np.arange(len(verdicts)) < len(earlier)
        )
        numbers = np.where(has_lapsed, -1, numbers)
        verdicts = verdicts.append_column(end, [numbers]).append_column(f"filled_{end}", [filled])
    a, b = verdicts["a"].to_numpy(), verdicts["b"].to_numpy()
    order = np.lexsort((b, a))  # which keeps the later verdicts on a pair after the earlier
    order = order[(a[order] >= 0) & (b[order] >= 0)]
    latest = order[np.diff(a[order] << 32 | b[order], append=-1) != 0]
    verdicts = verdicts.drop_columns("place").take(latest)
    _refuse_clashes(verdicts)
    return verdicts


def _refuse_clashes(verdicts: pa.Table) -> None:
    records, ends = np.unique(np.concatenate([verdicts["a"], verdicts["b"]]), return_inverse=True)
    (a, b), match = ends.reshape(2, -1), verdicts["match"].to_numpy()
    people = first_connected(a[match], b[match], len(records))
    if (clashes := np.flatnonzero(~match & (people[a] == people[b]))).size:
        [row] = verdicts.slice(clashes[0], 1).to_pylist()
        raise InputError(
            f"a verdict parts {row['id_a']!r} and {row['id_b']!r}, and others join them through a third. "
            "Give a new verdict on one of these pairs."
        )
