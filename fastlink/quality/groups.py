"""Link rates and errors by group, with the small groups hidden."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from scipy.special import chdtrc

from fastlink.job.journal import Caution
from fastlink.quality.population.cautions import FEWEST_LINKS, NAMES_STRATA
from fastlink.quality.population.strata import Strata
from fastlink.run.outcome import Outcome
from fastlink_kernels.jit import Array

FEWEST_RECORDS = 10  # of a file, in a group that has any of them and is shown
_BY_CHANCE = 0.001  # strict, since the members of a household are linked or missed together


def by_group(outcome: Outcome, strata: Strata, false: float, missed: float) -> list[dict[str, Any]]:
    """A row for each group that may be shown, and last, with None for `by`, one for all others together.

    The rows' errors sum to `false` and `missed`. They count for the smaller file's records, since a census
    has many where its survey never went; or for those of the only file that has groups. If no group may be
    shown, there are no rows.
    """
    files = [
        (side, file) for side, file in enumerate(outcome.run.summary["inputs"]) if strata.of[side].max() >= 0
    ]
    case_side = files[0][0] if len(files) == 1 else outcome.case_side

    def sums(side: int, of_records: Array) -> Array:
        within = strata.of[side] >= 0
        return np.bincount(strata.of[side][within], of_records[within], len(strata.labels))

    records = np.array([sums(side, outcome.in_scope(side)) for side, _ in files])
    linked = np.array([sums(side, outcome.total(side, lambda pairs: pairs.linked) > 0) for side, _ in files])
    errors = [
        sums(case_side, errors)
        for errors in _errors_by_record(outcome, case_side, strata.of[case_side] >= 0, false, missed)
    ]
    if (hidden := to_hide(records, strata.codes.T == 0)).all():
        return []
    rows: list[tuple[Any, Any]] = [(strata.labels[stratum], [stratum]) for stratum in np.flatnonzero(~hidden)]
    return [
        {
            "by": label,
            "records": {file: int(records[row, members].sum()) for row, (_, file) in enumerate(files)},
            "linked": {file: int(linked[row, members].sum()) for row, (_, file) in enumerate(files)},
            "false_links": float(errors[0][members].sum()),
            "missed_links": float(errors[1][members].sum()),
        }
        for label, members in ([*rows, (None, hidden)] if hidden.any() else rows)
    ]


def to_hide(records: Array, lacking: Array) -> Array:
    """The small groups, and the next smallest until no total gives those away.

    `records` is [file, group], and `lacking` is [column, group]: whether the group's value is missing.
    """
    hidden, order = np.asarray(_small(records).any(axis=0)), np.argsort(records.sum(axis=0), kind="stable")
    # The report counts the gaps, so the records with a value, and those without, are totals too.
    gaps = np.vstack([lacking, lacking.any(axis=0)])
    for members in (*gaps, *~gaps, np.ones_like(hidden)):
        for group in order[(members & ~hidden)[order]]:
            if not (exposed := _small(records[:, members & hidden].sum(axis=1))).any():
                break
            hidden[group] = records[exposed, group].any()
    return hidden | _small(records[:, hidden].sum(axis=1)).any()


def _small(records: Array) -> Array:
    return (records > 0) & (records < FEWEST_RECORDS)


def counting_file(outcome: Outcome, groups: Sequence[Mapping[str, Any]]) -> str:
    """The letter of the file whose records the errors of `by_group` count for."""
    files = list(groups[0]["records"]) if groups else []
    return files[0] if len(files) == 1 else "ab"[outcome.case_side]


def rates_differ(groups: Sequence[dict[str, Any]], file: str) -> bool:
    """Whether the link rates of this file's groups differ by more than chance, by Pearson's test."""
    counts = np.array(
        [[group[name][file] for group in groups if group["records"][file]] for name in ("linked", "records")]
    )
    linked, records = counts.reshape(2, -1)
    if len(records) < 2 or linked.sum() in (0, records.sum()):
        return False
    rate = linked.sum() / records.sum()
    statistic = ((linked - rate * records) ** 2 / (records * rate * (1 - rate))).sum()
    return bool(chdtrc(len(records) - 1, statistic) < _BY_CHANCE)


def _errors_by_record(
    outcome: Outcome, side: int, within: Array, false: float, missed: float
) -> tuple[Array, Array]:
    chance, has_link = outcome.chance_of, outcome.total(side, lambda pairs: pairs.linked) > 0
    return (
        _shared_out(
            false,
            outcome.total(side, lambda piece: (1 - chance(piece)).clip(0) * piece.linked),
            has_link,
            within,
        ),
        _shared_out(
            missed, outcome.total(side, lambda piece: chance(piece) * ~piece.linked), ~has_link, within
        ),
    )


def _shared_out(total: float, foreseen: Array, liable: Array, within: Array) -> Array:
    """In proportion to the model's doubts, as far as those go. The rest may be any `liable` record's."""
    foreseen, liable = foreseen * within, liable & within if (liable & within).any() else within
    if total < foreseen.sum():
        return foreseen * total / foreseen.sum()
    return foreseen + liable * (total - foreseen.sum()) / max(liable.sum(), 1)


def without_hidden(
    coverage: dict[str, Any], cautions: list[Caution], groups: list[dict[str, Any]]
) -> tuple[dict[str, Any], list[Caution]]:
    """The estimate with only the strata that are among these rows of `by_group`.

    A warning that names strata gives way to one that names none, and to `few_links` in their rows.
    """
    labels = {tuple(group["by"].values()) for group in groups if group["by"]}
    strata = [row | {"few_links": row["links"] < FEWEST_LINKS} for row in coverage["strata"]]
    shown = np.array([tuple(row["by"].values()) in labels for row in strata], np.bool_)
    records = np.array([[row[file] for row in strata] for file in ("census", "survey")])
    # The strata have no missing values, so the hidden ones may be too few here though they were enough there.
    safe = np.count_nonzero(~shown) != 1 and not _small(records[:, ~shown].sum(axis=1)).any()
    cautions = [caution for caution in cautions if caution.code != NAMES_STRATA]
    if any(row["few_links"] for row in strata):
        finding = f"some groups have under {FEWEST_LINKS} links, too few to trust."
        cautions.append(Caution("thin_groups", finding, "Use wider groups."))
    return coverage | {"strata": list(compress(strata, shown & safe))}, cautions
