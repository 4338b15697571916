"""Link rates and errors by group, with the small groups hidden."""

from typing import Any

import numpy as np

from fastlink.estimation.columns import Strata
from fastlink.finished.outcome import Outcome
from fastlink_kernels.jit import Array

FEWEST_RECORDS = 10  # of a file, in a group that has any of them and is shown


def by_group(outcome: Outcome, strata: Strata, false: float, missed: float) -> list[dict[str, Any]]:
    """A row for each group that may be shown, and last, with None for `by`, one for all others together.

    The rows' errors sum to `false` and `missed`. If no group may be shown, there are no rows.
    """
    files = list(enumerate(outcome.run.summary["inputs"]))

    def sums(side: int, of_records: Array) -> Array:
        within = strata.of[side] >= 0
        return np.bincount(strata.of[side][within], of_records[within], len(strata.labels))

    records = np.array([sums(side, outcome.in_scope(side)) for side, _ in files])
    linked = np.array([sums(side, outcome.total(side, outcome.pairs.linked) > 0) for side, _ in files])
    errors = [sums(outcome.case_side, own) for own in _errors_by_record(outcome, false, missed)]
    if (hidden := to_hide(records)).all():
        return []
    rows: list[tuple[Any, Any]] = [(strata.labels[own], [own]) for own in np.flatnonzero(~hidden)]
    return [
        {
            "by": label,
            "records": {file: int(records[side, members].sum()) for side, file in files},
            "linked": {file: int(linked[side, members].sum()) for side, file in files},
            "false_links": float(errors[0][members].sum()),
            "missed_links": float(errors[1][members].sum()),
        }
        for label, members in rows + [(None, hidden)] * bool(hidden.any())
    ]


def to_hide(records: Array) -> Array:
    """Given the [file, group] records: the small groups, and the next smallest until those are safe."""
    hidden = _small(records).any(axis=0)
    for group in np.argsort(records.sum(axis=0), kind="stable"):
        if not (exposed := exposed_files(records[:, hidden])).any():
            break
        hidden[group] |= records[exposed, group].any()
    return hidden | exposed_files(records[:, hidden]).any()


def exposed_files(hidden: Array) -> Array:
    """Those whose total, less the rows shown, would give a small count or a single hidden group's."""
    return _small(hidden.sum(axis=1)) | (np.count_nonzero(hidden, axis=1) == 1)


def _small(records: Array) -> Array:
    return (records > 0) & (records < FEWEST_RECORDS)


def _errors_by_record(outcome: Outcome, false: float, missed: float) -> tuple[Array, Array]:
    """For the file that audits are drawn from: a census has many records where its survey never went."""
    side, linked, chance = outcome.case_side, outcome.pairs.linked, outcome.chance
    within, has_link = outcome.in_scope(side), outcome.partners(side) >= 0
    return (
        _shared_out(false, outcome.total(side, (1 - chance).clip(0) * linked), has_link, within),
        _shared_out(missed, outcome.total(side, chance * ~linked), ~has_link, within),
    )


def _shared_out(total: float, foreseen: Array, liable: Array, within: Array) -> Array:
    """In proportion to the model's doubts, as far as those go. The rest may be any `liable` record's."""
    foreseen, liable = foreseen * within, liable & within if (liable & within).any() else within
    if total < foreseen.sum():
        return foreseen * total / foreseen.sum()
    return foreseen + liable * (total - foreseen.sum()) / max(liable.sum(), 1)
