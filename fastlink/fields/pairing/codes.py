"""Two codings of one category: a table from the values of one file to those of the other."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.columns import vocabulary
from fastlink.fields.pairing.linked import Linked, Pairing, beyond_chance
from fastlink.fields.reading import as_codes
from fastlink.job.settings import Codes
from fastlink_kernels.jit import Array

_PREDICTED = 0.7  # of the links, beyond chance, that a table must get right; and of those of one code
_MOST_CODES = 5000
_FEWEST_BEARERS = 3  # linked, of a code that gets a meaning
_COVERED = 0.9  # of the links must have such a code; names and household numbers fall short
_BEYOND_LUCK = 2.5  # standard errors
_EITHER_WAY = 0.02  # B is recoded unless the other way is this much better


def pair_codes(source: Linked, free: Sequence[Linked]) -> Pairing | None:
    """With the column of the other file that it predicts best. The finer coding is read as the coarser."""
    fits = {column: predictability(source.codes, column.codes) for column in free}
    if not fits or max(fits.values()) < _PREDICTED:
        return None
    target = max(fits, key=fits.__getitem__)
    if predictability(target.codes, source.codes) > fits[target] + _EITHER_WAY * (1 if source.side else -1):
        source, target = target, source
    table = _table(source, target)
    if not table:
        return None
    codes = ((), table) if source.side else (table, ())
    return Pairing((target, source), max(fits.values()), {"kind": "category", "codes": codes})


def going_together(columns: Sequence[Linked]) -> Array:
    """[source, target]: a quick look at all pairs. Links with one source must often have one target."""
    codes = np.column_stack([column.codes for column in columns])
    chance = np.array([np.mean(np.bincount(column.codes)[column.codes] - 1) for column in columns]) / len(
        codes
    )
    together = np.zeros((len(columns), len(columns)), bool)
    for source, (one, other) in enumerate(column.alike for column in columns):
        excess = np.count_nonzero(codes[one] == codes[other], axis=0) - chance * len(one)
        together[source] = excess > np.maximum(
            len(one) / 50, _BEYOND_LUCK * np.sqrt(chance * (1 - chance) * len(one))
        )
    return together


def predictability(source: Array, target: Array) -> float:
    """How well, beyond chance, a link's target is predicted by the other links with its source."""
    known = (source > 0) & (target > 0)
    source, target = source[known], target[known]
    bearers = np.bincount(source, minlength=1)
    if np.count_nonzero(bearers[source] >= _FEWEST_BEARERS) <= _COVERED * len(source):
        return 0.0
    _, best, runner_up = _commonest(source, target)
    right = best[best - 1 > runner_up].sum()  # left out, a link of the commonest must leave it so
    return beyond_chance(right, np.bincount(target).max(), len(source))


def _commonest(source: Array, target: Array) -> tuple[Array, Array, Array]:
    """For each code of the source: the commonest of the target, its count, and that of the next."""
    cells, counts = np.unique(source.astype(np.int64) << 32 | target, return_counts=True)
    order = np.lexsort((counts, cells >> 32))
    codes, counts = cells[order] >> 32, counts[order]
    commonest, best, runner_up = np.zeros((3, source.max() + 1), np.int64)
    last = np.diff(codes, append=-1) != 0
    commonest[codes[last]], best[codes[last]] = cells[order][last] & 0xFFFFFFFF, counts[last]
    np.maximum.at(runner_up, codes[~last], counts[~last])
    return commonest, best, runner_up


def _table(source: Linked, target: Linked) -> Codes:
    """A code that the links give no one meaning becomes a gap, unless most codes mean themselves."""
    every = pc.unique(as_codes(source.file.source.distinct(source.header)[0])).to_pylist()
    if len(every) > _MOST_CODES:
        return ()
    olds, old = vocabulary(as_codes(source.records.source.column(source.header)))
    news, new = vocabulary(pc.if_else(target.codes > 0, target.records.source.column(target.header), ""))
    spelling = _commonest(target.codes, new)[0]  # of each value, as most links have it
    known = (source.codes > 0) & (target.codes > 0)
    commonest, best, _ = _commonest(old[known], target.codes[known])
    sure = np.flatnonzero((best >= _FEWEST_BEARERS) & (best >= _PREDICTED * np.bincount(old[known])))
    meanings = news.take(spelling[commonest[sure]])
    same = np.asarray(pc.equal(olds.take(sure), as_codes(meanings)))
    table = dict(zip(olds.take(sure).to_pylist(), meanings.to_pylist(), strict=True))
    if 2 * same.sum() > len(same):
        return tuple(entry for entry, is_same in zip(table.items(), same, strict=True) if not is_same)
    return tuple(
        (code, table.get(code, "")) for code in sorted(every, key=lambda text: (len(text), text)) if code
    )
