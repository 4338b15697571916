"""The rough weight of evidence by which candidates are found. The tile kernels compute it, with no fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from fastlink.fields.columns import row_digests
from fastlink.fields.evidence import aligned_words, evidence_columns, overlap_by_block
from fastlink.fields.grading import Grader, make_grader
from fastlink.fields.partition import Partition, Profile
from fastlink.fields.text import packed
from fastlink.fields.values import Values
from fastlink.job.settings import Rule
from fastlink.job.threads import side_by_side
from fastlink.search.scoring import FieldScore, Scorer, make_scorer
from fastlink.search.sweep import Bonus, Shortlist, Sweep
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import LEVELS, MISSING, NAME
from fastlink_kernels.scan import EXCLUDED

_KEEP = 20  # candidates for each record
_WINDOW = 12.0  # nats
_SLIPS = 4.0  # nats that an ordinary match falls short of a perfect one
_FEW = 1000  # records, among which the households are too few to be learnt from their likeliest pairs alone
_HOPELESS = 8.0  # nats short of what singles a record out of its file; twice that if rivals use records up
_UNLIKE = -3.0  # a field's score when its values are simply different
_HIGHEST_PEAK = 9.0  # a value that occurs once may be a typo of a common one; whole names get twice this
_SWAP_BONUS = _COPY_BONUS = 12.0


def shortlist_of(profile: Profile) -> Shortlist:
    """A better pair rules another out only through a record that can have no second partner.

    Many to one, a record of B has no choice to make, and would only collect the records that nobody fits.
    """
    relation, records, dependence = profile.job.relation, profile.totals[0], profile.dependence
    a, b = (_WINDOW if side in relation.exclusive else np.inf for side in (0, 1))
    if relation.exclusive:
        hopeless = np.log(max(profile.totals) + 1) - 2 * _HOPELESS
        return Shortlist(
            (_KEEP, _KEEP * (1 in relation.exclusive)),
            (a, b),
            least=-np.inf if overlap_by_block(profile) else float(hopeless),
            perfect=float(np.minimum(dependence.evidence, _HIGHEST_PEAK) @ dependence.own_shares) - _SLIPS,
        )
    return Shortlist(
        (_KEEP, _KEEP), least=float(np.log(records + 1)) - _HOPELESS if records > _FEW else -np.inf
    )


def _prepared(partition: Partition) -> tuple[Grader, Sweep]:
    """The grader lacks the words of whole names, which only `grader_of` waits for."""
    derived, name = partition.records.derived, ("prepared", *partition.profile.offsets.items())
    if name not in derived:
        grader = make_grader(evidence_columns(partition), {})
        derived[name] = grader, rough_sweep(partition, grader, partition.profile.dependence.own_shares)
    return derived[name]


def grader_of(partition: Partition) -> Grader:
    grader, words = side_by_side(lambda: _prepared(partition)[0], lambda: aligned_words(partition))
    return replace(grader, words=words)


def plain_sweep(partition: Partition) -> Sweep:
    return _prepared(partition)[1]


def rough_sweep(partition: Partition, grader: Grader, own_shares: Sequence[float] = (1,)) -> Sweep:
    """Only a field's own share of its score counts, so fields that go together count once."""
    bonuses = (
        *_swap_bonuses(grader),
        *_crossing_bonuses(grader),
        *([_copy_bonus(grader)] if partition.relation.one_file else ()),
    )
    return Sweep(
        _rough_scorer(grader),
        partition.records.keys,
        shortlist_of(partition.profile),
        np.array(own_shares),
        bonuses,
    )


def neighbours(table: Array, counts: Array) -> Array:
    """[side, value, level]: the records of the other file that lie at this level from the value."""
    size = len(table)
    cells = np.arange(size)[:, None] * LEVELS
    return np.array(
        [
            np.bincount((cells + levels).ravel(), np.tile(other, size), size * LEVELS).reshape(size, LEVELS)
            for levels, other in ((table, counts[1]), (table.T, counts[0]))
        ]
    )


def _rough_scorer(grader: Grader) -> Scorer:
    scores = []
    for column, kind, table in zip(grader.values.columns, grader.kinds, grader.tables, strict=True):
        if table is not None:
            near = neighbours(table, column.counts)[0]
            weights = np.log(kind.start * (near[:, :MISSING].sum(axis=1, keepdims=True) + 1) / (near + 0.5))
            weights[:, MISSING] = 0
            scores.append(FieldScore(table=np.take_along_axis(weights, table.astype(np.intp), axis=1)))
        else:
            share = column.counts.sum(axis=0).clip(1) / (column.counts[:, 1:].sum() or 1)
            peak = np.log(kind.start[0] / share).clip(0, _HIGHEST_PEAK * (1 + kind.by_words))
            scores.append(FieldScore(None, kind.by_terms, peak, (peak - _UNLIKE) / kind.far, _UNLIKE))
    return make_scorer(_respelt(grader.values), scores, grader.vocabulary.terms)


def _respelt(values: Values) -> Values:
    """With the strings of their respellings, so that the scan counts no edits that are mere spelling."""
    if not any(column.respelling for column in values.columns):
        return values
    texts = [column.values if column.respelt is None else column.respelt for column in values.columns]
    return replace(values, strings=packed(pa.concat_arrays(texts)))


def _swap_bonuses(grader: Grader) -> list[Bonus]:
    """Two names in each other's place would otherwise score as two that differ."""
    vocabulary, bonuses = grader.vocabulary, []
    for one, other in vocabulary.siblings[vocabulary.kinds[vocabulary.siblings[:, 0]] == NAME]:
        sides = []
        for side, fields in enumerate(((one, other), (other, one))):
            left, right = (grader.values.columns[field].codes[side] for field in fields)
            first, second = (
                vocabulary.hashes[vocabulary.first[field] :][codes]
                for field, codes in zip(fields, (left, right), strict=True)
            )
            joint = ((first + 3 * second) >> 33).astype(np.int32)
            sides.append(np.where((left > 0) & (right > 0) & (first != second), joint, -1 - side))
        bonuses.append(Bonus((sides[0], sides[1]), _SWAP_BONUS))
    return bonuses


def _crossing_bonuses(grader: Grader) -> list[Bonus]:
    """A maiden name that is the other record's surname makes up for the surnames' differing."""
    codes = (crossing.codes for column in grader.values.columns for crossing in column.crossings)
    return [
        Bonus((a.astype(np.int32), np.where(b > 0, b.astype(np.int32), -1)), _SWAP_BONUS) for a, b in codes
    ]


def _copy_bonus(grader: Grader) -> Bonus:
    """Records that are equal in several fields are candidates, though the file hold no other values."""
    codes = (row_digests(grader.values.columns, 0) >> 33).astype(np.int32)
    several = (grader.values.codes[0] > 0).sum(axis=1) > 1
    return Bonus((np.where(several, codes, -1), np.where(several, codes, -2)), _COPY_BONUS)


def exclusion(partition: Partition, rule: Rule) -> Bonus:
    """Leaves out the pairs that agree on the rule's key."""
    return Bonus(partition.key_codes(rule), float(EXCLUDED))
