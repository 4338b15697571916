"""The tiles, through the two kernels that sweep them, against whole matrices."""

import random
from dataclasses import dataclass

import numpy as np
import pytest

from fastlink_kernels.levenshtein import pack
from fastlink_kernels.moments import field_moments
from fastlink_kernels.scan import EXCLUDED, UNSEEN, Selection, scan
from fastlink_kernels.tiles import (
    EDITS,
    GIVEN,
    TABLE,
    TERMS,
    TILE_COLUMNS,
    TILE_ROWS,
    Rectangles,
    Scoring,
    Terms,
)
from tests.reference.edits import relative_edits

VALUES = 30  # in each field, the missing one included
SOURCES = (TABLE, EDITS, TERMS, GIVEN)
SHAPES = ((1, 1), (TILE_ROWS + 3, TILE_COLUMNS + 35), (7, 33), (TILE_ROWS, 32), (2, TILE_COLUMNS))
CLOSE = 5e-4  # above the jitter that orders equal scores


@dataclass
class Case:
    scoring: Scoring
    rectangles: Rectangles
    added: np.ndarray  # [field, row, column]
    rectangle: np.ndarray  # [row, column]: the one that holds the pair, or -1


def make_case(sources=SOURCES, peak=(0.0, 2.0), shapes=SHAPES):
    rng, letters, fields = np.random.default_rng(0), random.Random(0), len(sources)
    texts = [
        "".join(letters.choices("abcж", k=letters.randint(1, 20))) if value % VALUES else ""
        for value in range(fields * VALUES)
    ]
    vectors = rng.random((len(texts), 12)) * (rng.random((len(texts), 12)) < 0.3)
    vectors[::VALUES] = 0
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    peaks, slopes = rng.uniform(*peak, len(texts)), rng.uniform(1, 4, len(texts))
    floors, blanks = rng.uniform(-2, -1, fields), rng.uniform(-0.5, 0, fields)
    tables = rng.random((fields, VALUES, VALUES))

    ends = np.cumsum([(0, 0), *shapes], axis=0)
    bounds = np.column_stack([ends[:-1, 0], ends[1:, 0], ends[:-1, 1], ends[1:, 1]])
    rows, columns = (rng.permutation(size).astype(np.uint32) for size in ends[-1])
    codes_a, codes_b = (rng.integers(0, VALUES, (size, fields), np.uint32) for size in ends[-1])
    rectangle = np.full(ends[-1], -1)
    for k, (top, bottom, left, right) in enumerate(bounds):
        rectangle[top:bottom, left:right] = k

    added, given, table_starts = [], [], []
    for field, source in enumerate(sources):
        of_field, distances = slice(field * VALUES, (field + 1) * VALUES), tables[field]
        if source == EDITS:
            distances = np.array([[relative_edits(x, y) for y in texts[of_field]] for x in texts[of_field]])
        elif source == TERMS:
            distances = 1 - vectors[of_field] @ vectors[of_field].T
        scores = np.maximum(floors[field], peaks[of_field, None] - slopes[of_field, None] * distances)
        scores[0, :] = scores[:, 0] = blanks[field]
        pairs = np.ix_(codes_a[rows, field], codes_b[columns, field])
        added.append((-tables[field] if source == TABLE else scores)[pairs])
        table_starts.append(len(given) if source == GIVEN else field * VALUES**2)
        if source == GIVEN:
            given.append(distances[pairs][rectangle >= 0])

    holder, term = np.nonzero(vectors)
    term_starts = np.searchsorted(holder, np.arange(len(texts) + 1))
    scoring = Scoring(
        codes_a,
        codes_b,
        np.arange(fields + 1) * VALUES,
        np.array(sources),
        pack(np.array([ord(c) for c in "".join(texts)]), np.array([len(text) for text in texts])),
        Terms(term.astype(np.uint32), np.float32(vectors[holder, term]), term_starts, 12),
        np.float32(-tables.ravel()),
        np.array(table_starts),
        *map(np.float32, (peaks, slopes, floors, blanks)),
    )
    given = np.array(given, np.float32).reshape(len(given), (rectangle >= 0).sum())
    return Case(scoring, Rectangles(rows, columns, bounds, given), np.array(added), rectangle)


def select(case, **changes):
    rng, (fields, height, width) = np.random.default_rng(1), case.added.shape
    return Selection(
        weights=np.float32(rng.uniform(0.5, 1, (len(case.rectangles.bounds), fields)) / fields),
        bonus_codes_a=np.zeros((0, height), np.int32),
        bonus_codes_b=np.zeros((0, width), np.int32),
        bonuses=np.zeros(0, np.float32),
        keys_a=rng.integers(0, 2**32, height, np.uint32),
        keys_b=rng.integers(0, 2**32, width, np.uint32),
        best_a=np.full(height, UNSEEN),
        best_b=np.full(width, UNSEEN),
        keep_a=3,
        keep_b=3,
        window_a=np.inf,
        window_b=np.inf,
        perfect=-np.inf,
        least=-np.inf,
        half=False,
        packed=False,
        sample_limit=0,
        bins=0,
    )._replace(**changes)


def all_scores(case, selection):
    """[row, column], with minus infinity for a pair that is not compared."""
    scores = np.einsum("fij,ijf->ij", case.added, selection.weights[case.rectangle])
    for of_a, of_b, bonus in zip(
        selection.bonus_codes_a, selection.bonus_codes_b, selection.bonuses, strict=True
    ):
        scores += (of_a[:, None] == of_b) * float(bonus)
    return np.where((case.rectangle >= 0) & (scores > UNSEEN), scores, -np.inf)


def listed(pairs, their_scores, scores):
    """The pairs as a mask, having checked that each comes once and with its own score."""
    mask = np.zeros(scores.shape, bool)
    mask[pairs[:, 0], pairs[:, 1]] = True
    assert mask.sum() == len(pairs)
    np.testing.assert_allclose(their_scores, scores[pairs[:, 0], pairs[:, 1]], atol=1e-5)
    return mask


def ranked(scores, place):
    """For each pair, the lower of the scores at this place in its row and in its column."""
    return np.minimum(np.sort(scores, axis=1)[:, -place, None], np.sort(scores, axis=0)[-place])


@pytest.fixture(scope="module")
def case():
    return make_case()


each_source = pytest.mark.parametrize(
    "sources",
    [*((source,) for source in SOURCES), SOURCES[::-1] * 2],
    ids=["table", "edits", "terms", "given", "all twice"],
)


@each_source
def test_moments(sources):
    case = make_case(sources)
    inside = [case.added[:, case.rectangle == k] for k in range(len(SHAPES))]
    expected = [np.column_stack([added.sum(axis=1), (added**2).sum(axis=1)]) for added in inside]
    np.testing.assert_allclose(field_moments(case.scoring, case.rectangles), expected, rtol=1e-4, atol=1e-3)


@each_source
def test_every_pair_gets_its_score(sources):
    case = make_case(sources)
    selection = select(case, sample_limit=2**32)
    found, scores = scan(case.scoring, case.rectangles, selection), all_scores(case, selection)
    assert (listed(found.sampled, found.sampled_scores, scores) == (case.rectangle >= 0)).all()
    assert found.totals[3] == sum(height * width for height, width in SHAPES)
    np.testing.assert_allclose(selection.best_a, scores.max(axis=1), atol=1e-5)
    np.testing.assert_allclose(selection.best_b, scores.max(axis=0), atol=1e-5)


@pytest.mark.parametrize("keep", [1, 5])
def test_the_best_few_of_each_row_and_column_are_kept(case, keep):
    selection = select(case, keep_a=keep, keep_b=keep)
    found, scores = scan(case.scoring, case.rectangles, selection), all_scores(case, selection)
    kept = listed(found.kept, found.kept_scores, scores)
    assert kept[scores > ranked(scores, keep + 1) + CLOSE].all()
    assert not kept[scores < ranked(scores, keep) - CLOSE].any()
    assert len(found.sampled) == len(found.histogram) == 0


def test_columns_that_keep_none_leave_each_row_its_best(case):
    selection = select(case, keep_a=1, keep_b=0)
    found, scores = scan(case.scoring, case.rectangles, selection), all_scores(case, selection)
    assert sorted(found.kept[:, 0]) == list(np.flatnonzero((case.rectangle >= 0).any(axis=1)))
    np.testing.assert_allclose(found.kept_scores, scores.max(axis=1)[found.kept[:, 0]], atol=1e-3)


@pytest.mark.parametrize("earlier_best", [UNSEEN, 0.4])
@pytest.mark.parametrize(
    ("of_a", "of_b", "least", "perfect"),
    [
        (0.25, 0.25, -np.inf, -9.0),
        (0.25, np.inf, -np.inf, -9.0),
        (9.0, 9.0, 0.1, -9.0),
        (0.1, 0.1, -np.inf, 0.3),
    ],
)
def test_pairs_far_below_a_records_best_or_below_the_floor_are_dropped(
    case, earlier_best, of_a, of_b, least, perfect
):
    selection = select(case, window_a=of_a, window_b=of_b, least=least, perfect=perfect)
    selection.best_a[::2] = selection.best_b[::3] = earlier_best
    scores = all_scores(case, selection)
    best_a, best_b = np.fmax(scores.max(axis=1), selection.best_a), np.fmax(scores.max(0), selection.best_b)
    best_a, best_b = (best - (perfect - best).clip(0) for best in (best_a, best_b))
    edge = np.maximum.outer(best_a - of_a, best_b - of_b).clip(least)
    found = scan(case.scoring, case.rectangles, selection)
    kept, wanted = listed(found.kept, found.kept_scores, scores), scores > ranked(scores, 4) + CLOSE
    assert (wanted & (scores < edge)).any() and (wanted & (scores > edge)).any()
    assert kept[wanted & (scores > edge + CLOSE)].all()
    assert not kept[scores < edge - CLOSE].any()


@each_source
@pytest.mark.parametrize("size", [1, 2, 33, TILE_ROWS + 1, TILE_COLUMNS + 90])
def test_half_a_square_has_each_pair_once(sources, size):
    case = make_case(sources, shapes=((size, size), (3, 4)))
    case.scoring.codes_b[case.rectangles.rows] = case.scoring.codes_b[case.rectangles.columns[:-1]]
    case.rectangles.columns[:] = [*case.rectangles.rows, len(case.rectangles.rows)]
    # The second rectangle lies off the diagonal.
    case.rectangles.bounds[1, 2] += 1
    selection = select(case, sample_limit=2**32, half=True)
    found, scores = scan(case.scoring, case.rectangles, selection), all_scores(case, selection)
    square = found.sampled[:, 0] < size
    above = np.triu(case.rectangle == 0, 1)
    assert (listed(found.sampled[square], found.sampled_scores[square], scores) == above).all()
    assert found.totals[3] == size * (size - 1) // 2 + 3 * 3


def test_marks_add_their_bonus_or_exclude_the_pair(case):
    rng = np.random.default_rng(2)
    bonus_codes_a, bonus_codes_b = (rng.integers(0, 4, (2, size), np.int32) for size in case.rectangle.shape)
    bonuses = np.float32([1.5, EXCLUDED])
    selection = select(
        case, bonus_codes_a=bonus_codes_a, bonus_codes_b=bonus_codes_b, bonuses=bonuses, sample_limit=2**32
    )
    found, scores = scan(case.scoring, case.rectangles, selection), all_scores(case, selection)
    assert (listed(found.sampled, found.sampled_scores, scores) == np.isfinite(scores)).all()
    assert np.isfinite(scores[listed(found.kept, found.kept_scores, scores)]).all()
    assert found.totals[3] == np.isfinite(scores).sum() < (case.rectangle >= 0).sum()


def test_the_sample_follows_the_keys_and_favours_high_scores():
    case, limit = make_case(peak=(1.0, 4.0)), 2**32 // 100
    selection = select(case, sample_limit=limit)
    found, scores = scan(case.scoring, case.rectangles, selection), all_scores(case, selection)
    drawn = selection.keys_a[:, None] ^ selection.keys_b
    steps = np.nan_to_num(scores / 2 + 3, neginf=0).clip(0, 14)
    expected = np.isfinite(scores) & (drawn < limit * 2 ** np.floor(steps))
    assert (listed(found.sampled, found.sampled_scores, scores) == expected)[
        (abs(steps - steps.round()) > 1e-5) | (steps == 0)
    ].all()
    assert len(found.sampled) > 1024 + 0.04 * found.totals[3]  # more than the first buffer holds


def test_the_histogram_counts_every_pair_of_each_rectangle():
    case, bins = make_case(peak=(-0.1, 0.0)), 64
    selection = select(case, bins=bins, sample_limit=2**32)
    found = scan(case.scoring, case.rectangles, selection)
    listed(found.sampled, found.sampled_scores, all_scores(case, selection))
    places = np.floor(0.5 - bins * found.sampled_scores).clip(max=bins)
    cells = np.column_stack([case.rectangle[found.sampled[:, 0], found.sampled[:, 1]], places])
    np.testing.assert_array_equal(
        found.histogram, np.column_stack(np.unique(cells, axis=0, return_counts=True))
    )
    assert places.max() == bins


def test_identical_records_keep_different_partners():
    case = make_case((TABLE,))
    case.scoring.tables[:] = -0.5
    found = scan(case.scoring, case.rectangles, select(case, keep_a=1, keep_b=1))
    big = found.kept[case.rectangle[found.kept[:, 0], found.kept[:, 1]] == 1]
    assert np.bincount(big[:, 0]).max() < 30 and np.bincount(big[:, 1]).max() < 10


@pytest.mark.parametrize("half", [False, True])
def test_small_rectangles_that_share_a_tile_keep_to_their_own_pairs(half):
    sides = [1, 2, 5, 3, 20, 4, 40, 2, 2, 31, 1, 1]
    case = make_case(SOURCES[:3], shapes=list(zip(sides, sides if half else sides[::-1], strict=True)))
    if half:
        case.rectangles.columns[:] = case.rectangles.rows

    def found(packed):
        selection = select(case, sample_limit=2**30, half=half, packed=packed)
        selection.weights[:] = 1
        own = scan(case.scoring, case.rectangles, selection)
        lists = ((own.kept, own.kept_scores), (own.sampled, own.sampled_scores))
        return own.totals[3], [sorted(zip(pairs.tolist(), scores, strict=True)) for pairs, scores in lists]

    assert found(packed=True) == found(packed=False)
