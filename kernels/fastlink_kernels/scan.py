"""One sweep over all pairs of some rectangles, which leaves only counts, a sample and the best few pairs."""

from typing import NamedTuple

import numpy as np

from fastlink_kernels.hashing import mix
from fastlink_kernels.jit import Array, Number, inlined, kernel, step
from fastlink_kernels.lanes import LANES, flags, lowest_bit
from fastlink_kernels.levenshtein import aligned
from fastlink_kernels.tiles import (
    TILE_COLUMNS,
    TILE_ROWS,
    Bounds,
    Rectangles,
    Scoring,
    TileSpace,
    count_tiles,
    fill_field,
    padded,
    tile_at,
    tile_space,
)

EXCLUDED = np.float32(-1e30)  # as a bonus, it takes a pair out of the scan
UNSEEN = np.float32(-1e20)  # the best score of a record that has met no other yet
_MOST_DOUBLINGS = 14
_TILES_HELD = 16  # are scored before any pair of them is kept, so that most records' best is known by then
_JITTER = 2.0**-13  # orders equal scores at random, so that identical records keep different partners


class Selection(NamedTuple):
    """Arrays over records follow the order of the rectangles' rows and columns."""

    weights: Array  # float32 [rectangle, field]
    bonus_codes_a: Array  # int32 [bonus, row]: a pair whose two codes are equal gets that bonus
    bonus_codes_b: Array
    bonuses: Array  # float32 [bonus]
    keys_a: Array  # uint32: hashes of the records
    keys_b: Array
    best_a: Array  # float32: each record's best score so far; the scan raises it
    best_b: Array
    keep_a: int  # pairs kept for each row
    keep_b: int  # and for each column, which may keep none
    window_a: float  # a pair this far below the best of its row is not kept
    window_b: float  # or of its column
    perfect: float  # a best that falls short of this score is doubtful, and its window wider by as much
    least: float  # no pair that scores below this is kept
    half: bool  # rows and columns are records of one file, in rising order, and a pair is taken once
    packed: bool  # narrow rectangles may share a tile, as they have one set of weights and no histogram
    sample_limit: int  # a pair is sampled if the exclusive or of its keys is below this; see `doublings`
    bins: int  # of the histogram of scores from 0 to -1; 0 for none


class Scanned(NamedTuple):
    """Pairs are rows of (place in the rows, place in the columns), with their scores beside them."""

    kept: Array
    kept_scores: Array
    sampled: Array
    sampled_scores: Array
    histogram: Array  # rows of (rectangle, bin, pairs)
    totals: Array  # rows used in those three, and the pairs that were not excluded


class _Shortlists(NamedTuple):
    """The best few pairs of each row, or of each column, of one rectangle."""

    partners: Array
    scores: Array
    ranks: Array  # scores with their jitter
    sizes: Array
    bars: Array  # the rank to beat


class _ScanSpace(NamedTuple):
    scores: Array  # [tile, row, column]
    line: Array  # the columns' best scores, and bars
    line_keys: Array
    line_codes: Array
    spans: Array  # [row, 2]: the first and last-plus-one columns of the tile that it pairs with
    wanted: Array
    bins: Array
    counts: Array
    by_row: _Shortlists
    by_column: _Shortlists


def scan(scoring: Scoring, rectangles: Rectangles, selection: Selection) -> Scanned:
    heights, widths = (rectangles.bounds[:, k + 1] - rectangles.bounds[:, k] for k in (0, 2))
    pairs = heights * widths
    held = (-(-heights // TILE_ROWS) * -(-widths // TILE_COLUMNS)).max(initial=0).clip(1, _TILES_HELD)
    space = _ScanSpace(
        aligned(held * TILE_ROWS, TILE_COLUMNS, np.float32).reshape(held, TILE_ROWS, TILE_COLUMNS),
        aligned(2, TILE_COLUMNS, np.float32),
        np.zeros(TILE_COLUMNS, np.uint32),
        np.zeros(TILE_COLUMNS, np.int32),
        np.zeros((TILE_ROWS, 2), np.int32),
        aligned(1, TILE_COLUMNS, np.uint8),
        np.zeros(TILE_COLUMNS, np.uint32),
        np.zeros(selection.bins + 1, np.int64),
        _shortlists(heights.max(initial=TILE_ROWS), selection.keep_a),
        _shortlists(widths.max(initial=LANES), selection.keep_b),
    )
    most_kept = np.minimum(pairs, heights * selection.keep_a + widths * selection.keep_b).sum()
    most_bins = np.minimum(pairs, selection.bins + 1).sum() if selection.bins else 0
    most_sampled = 1024 + int(
        pairs.sum() * min(1, 4 * selection.sample_limit / 2**32)
        + (heights + widths).sum() * 2 * (selection.sample_limit > 0)
    )
    while True:
        out = Scanned(
            np.empty((most_kept, 2), np.uint32),
            np.empty(most_kept, np.float32),
            np.empty((most_sampled, 2), np.uint32),
            np.empty(most_sampled, np.float32),
            np.empty((most_bins, 3), np.int64),
            np.zeros(4, np.int64),
        )
        _scan(scoring, rectangles, selection, tile_space(scoring), space, out)
        kept, sampled, bins, _ = out.totals
        if sampled <= most_sampled:
            used = (kept, kept, sampled, sampled, bins, 4)
            return Scanned(*(array[:size].copy() for array, size in zip(out, used, strict=True)))
        most_sampled = sampled  # so many pairs scored well that the sample overflowed


def awaits_compiling() -> bool:
    """Whether another process could compile the scan for this one."""
    return _scan._cache.is_cold and not _scan.signatures  # type: ignore[attr-defined]


def _shortlists(records: int, keep: int) -> _Shortlists:
    lists = (np.empty((records, keep), dtype) for dtype in (np.uint32, np.float32, np.float32))
    return _Shortlists(*lists, np.empty(records, np.int32), np.empty(records, np.float32))  # type: ignore[call-arg]


@inlined
def _offer(lists: _Shortlists, record: int, partner: int, score: float, rank: Number) -> None:
    if rank <= lists.bars[record]:
        return
    ranks, keep = lists.ranks[record], lists.ranks.shape[1]
    at = min(lists.sizes[record], keep - 1)
    lists.sizes[record] = at + 1
    while at > 0 and ranks[at - 1] < rank:
        ranks[at] = ranks[at - 1]
        lists.partners[record, at] = lists.partners[record, at - 1]
        lists.scores[record, at] = lists.scores[record, at - 1]
        at -= 1
    ranks[at], lists.partners[record, at], lists.scores[record, at] = rank, partner, score
    if lists.sizes[record] == keep:
        lists.bars[record] = ranks[keep - 1]


@inlined
def _last_packed(bounds: Array, first: Number) -> Number:
    """Setting a tile up costs more than a small block's pairs, so neighbours share one."""
    last = first
    while last + 1 < len(bounds):
        adjoins = (bounds[last + 1, 0] == bounds[last, 1]) & (bounds[last + 1, 2] == bounds[last, 3])
        height, width = bounds[last + 1, 1] - bounds[first, 0], bounds[last + 1, 3] - bounds[first, 2]
        if not adjoins or height > TILE_ROWS or width > LANES:
            break
        last += 1
    return last


@inlined
def _tile(bounds: Bounds, number: int, pairs_before: Number, diagonal: bool) -> tuple[int, ...]:
    """On the diagonal, it starts after the columns that none of its rows pairs with, and so may have none."""
    tile = tile_at(bounds, number, pairs_before)
    skipped = diagonal * max((tile[0] - bounds[0]) - (tile[2] - bounds[2]) + 1, 0)
    return tile[0], tile[1], tile[2] + skipped, tile[3], tile[4] + skipped, tile[5]


@inlined
def _add_fields(
    scoring: Scoring,
    rectangles: Rectangles,
    weights: Array,
    tile: tuple[int, ...],
    held: Array,
    tiles: TileSpace,
) -> None:
    for field in range(len(scoring.sources)):
        fill_field(scoring, field, rectangles, tile, tiles)
        weight = weights[field]
        for row in range(tile[1] - tile[0]):
            scores, added = held[row], tiles.added[tiles.slots[row]]
            for column in range(padded(tile[3] - tile[2])):
                scores[column] = (scores[column] if field else np.float32(0)) + weight * added[column]


@inlined
def _set_spans(members: Array, tile: tuple[int, ...], diagonal: bool, spans: Array) -> None:
    """A row pairs with the columns of its own rectangle; on the diagonal, with those after its own."""
    for k in range(len(members)):
        for i in range(max(members[k, 0], tile[0]), min(members[k, 1], tile[1])):
            spans[i - tile[0], 0] = members[k, 2] + diagonal * (i - members[k, 0] + 1) - tile[2]
            spans[i - tile[0], 1] = min(members[k, 3], tile[3]) - tile[2]


@step
def _finish_scores(selection: Selection, tile: tuple[int, ...], held: Array, space: _ScanSpace) -> int:
    """Add the bonuses, raise the best scores and fill the histogram. Returns the pairs not excluded."""
    height, width = tile[1] - tile[0], tile[3] - tile[2]
    codes, best = space.line_codes, space.line[0]
    for number in range(len(selection.bonuses)):
        bonus = selection.bonuses[number]
        for column in range(width):
            codes[column] = selection.bonus_codes_b[number, tile[2] + column]
        for row in range(height):
            scores, row_code = held[row], selection.bonus_codes_a[number, tile[0] + row]
            for column in range(padded(width)):
                scores[column] += bonus if codes[column] == row_code else np.float32(0)
    for column in range(width):
        best[column] = selection.best_b[tile[2] + column]
    pairs = 0
    for row in range(height):
        scores, first, stop = held[row], space.spans[row, 0], space.spans[row, 1]
        # Floats are ordered as integers here, since a float maximum would not vectorise.
        highest, counted = np.int32(-(2**31)), np.int32(0)
        for column in range(padded(width)):
            inside = (np.int32(column) >= first) & (np.int32(column) < stop)
            scores[column] = score = scores[column] if inside else EXCLUDED
            best[column] = max(best[column], score)
            counted = np.int32(counted + np.int32(score > UNSEEN))
            highest = max(highest, _ordered(np.float32(score).view(np.int32)))
        pairs += int(counted)
        top = np.int32(_ordered(highest)).view(np.float32)
        selection.best_a[tile[0] + row] = max(selection.best_a[tile[0] + row], top)
        if selection.bins:
            bins, scale = space.bins, np.float32(selection.bins)
            for column in range(padded(width)):
                bins[column] = np.int32(min(np.float32(0.5) - scale * scores[column], scale))
            for column in range(width):
                space.counts[bins[column]] += 1
    for column in range(width):
        selection.best_b[tile[2] + column] = best[column]
    return pairs


@inlined
def _ordered(bits: np.int32) -> np.int32:
    """Maps a float's bits to an integer of the same order, and back."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


def doublings(scores: Array) -> Array:
    """How often a pair's chance of being sampled is doubled. The likeliest strangers matter most."""
    return (scores * np.float32(0.5) + np.float32(3)).clip(0, _MOST_DOUBLINGS).astype(np.uint32)


@inlined
def _doublings(score: Number) -> np.uint32:
    """As `doublings`, for one pair. The two must agree, or sampled pairs would get the wrong weights."""
    count = min(max(score * np.float32(0.5) + np.float32(3), np.float32(0)), np.float32(_MOST_DOUBLINGS))
    return np.uint32(np.int32(count))


@inlined
def _trusted(selection: Selection, best: Number) -> Number:
    """A record's best score, less what it falls short of a perfect one."""
    return best - max(np.float32(selection.perfect) - best, np.float32(0))


@inlined
def _row_floor(selection: Selection, i: Number) -> Number:
    return max(
        _trusted(selection, selection.best_a[i]) - np.float32(selection.window_a), np.float32(selection.least)
    )


@inlined
def _column_floor(selection: Selection, j: Number) -> Number:
    return _trusted(selection, selection.best_b[j]) - np.float32(selection.window_b)


@step
def _select(
    selection: Selection, bounds: Bounds, tile: tuple[int, ...], held: Array, space: _ScanSpace, out: Scanned
) -> None:
    """Flag the pairs that may be kept or sampled in one vector loop, then visit only those."""
    width, left = tile[3] - tile[2], tile[2] - bounds[2]
    lowest, bars, keys, wanted = space.line[0], space.line[1], space.line_keys, space.wanted[0]
    for column in range(width):
        lowest[column] = _column_floor(selection, tile[2] + column)
        bars[column] = space.by_column.bars[left + column]
        keys[column] = selection.keys_b[tile[2] + column]
    limit = np.uint32(min(selection.sample_limit, 2**32 - 1))
    for i in range(tile[0], tile[1]):
        scores, row, key = held[i - tile[0]], i - bounds[0], selection.keys_a[i]
        row_lowest, row_bar = _row_floor(selection, i), space.by_row.bars[row]
        for column in range(padded(width)):
            score = scores[column]
            reach = min(row_bar, bars[column]) - np.float32(_JITTER)
            sampled = np.uint32(np.uint32(key ^ keys[column]) >> _doublings(score)) < limit
            near = score >= max(max(row_lowest, lowest[column]), reach)
            wanted[column] = (score > UNSEEN) & (near | sampled)
        for group in range(0, width, LANES):
            bits = flags(space.wanted, 0, group)
            while bits:
                column = group + lowest_bit(bits)
                bits &= bits - 1
                score, j = scores[column], tile[2] + column
                if np.uint32(np.uint32(key ^ keys[column]) >> _doublings(score)) < limit:
                    _append(out.sampled, out.sampled_scores, out.totals[1:], i, j, score)
                if score >= max(row_lowest, lowest[column]):
                    chance = mix(np.uint64(key) << np.uint64(32) | np.uint64(keys[column])) >> np.uint64(40)
                    rank = np.float32(score + np.int64(chance) * (_JITTER / 2**24))
                    _offer(space.by_row, row, j, score, rank)
                    _offer(space.by_column, left + column, i, score, rank)
                    bars[column] = space.by_column.bars[left + column]


@inlined
def _append(pairs: Array, scores: Array, total: Array, i: Number, j: Number, score: float) -> None:
    if total[0] < len(scores):
        pairs[total[0], 0], pairs[total[0], 1], scores[total[0]] = i, j, score
    total[0] += 1


@step
def _empty_shortlists(selection: Selection, bounds: Bounds, space: _ScanSpace, out: Scanned) -> None:
    """Write out each listed pair once, if it is still within the window."""
    by_row, by_column = space.by_row, space.by_column
    for i in range(bounds[0], bounds[1]):
        for at in range(by_row.sizes[i - bounds[0]]):
            j, score = by_row.partners[i - bounds[0], at], by_row.scores[i - bounds[0], at]
            if score >= max(_row_floor(selection, i), _column_floor(selection, j)):
                _append(out.kept, out.kept_scores, out.totals, i, np.int64(j), score)
    for j in range(bounds[2], bounds[3]):
        for at in range(by_column.sizes[j - bounds[2]]):
            i, score = int(by_column.partners[j - bounds[2], at]), by_column.scores[j - bounds[2], at]
            new = score >= max(_row_floor(selection, i), _column_floor(selection, j))
            for other in range(by_row.sizes[i - bounds[0]]):
                new &= by_row.partners[i - bounds[0], other] != j
            if new:
                _append(out.kept, out.kept_scores, out.totals, i, j, score)


@kernel
def _scan(
    scoring: Scoring,
    rectangles: Rectangles,
    selection: Selection,
    tiles: TileSpace,
    space: _ScanSpace,
    out: Scanned,
) -> None:
    every, k, pairs_before = rectangles.bounds, np.int64(0), np.int64(0)
    column_bar = UNSEEN if selection.keep_b else np.float32(np.inf)
    while k < len(every):
        last = _last_packed(every, k) if selection.packed else k
        bounds = every[k, 0], every[last, 1], every[k, 2], every[last, 3]
        for row in range(bounds[1] - bounds[0]):
            space.by_row.sizes[row], space.by_row.bars[row] = 0, UNSEEN
        for column in range(bounds[3] - bounds[2]):
            space.by_column.sizes[column], space.by_column.bars[column] = 0, column_bar

        diagonal = selection.half and rectangles.rows[bounds[0]] == rectangles.columns[bounds[2]]
        count, room = count_tiles(bounds), len(space.scores)
        for start in range(0, count, room):
            for number in range(start, min(start + room, count)):
                tile, held = _tile(bounds, number, pairs_before, diagonal), space.scores[number - start]
                if tile[2] < tile[3]:
                    _add_fields(scoring, rectangles, selection.weights[k], tile, held, tiles)
                    _set_spans(every[k : last + 1], tile, diagonal, space.spans)
                    out.totals[3] += _finish_scores(selection, tile, held, space)
            for number in range(start, min(start + room, count)):
                tile = _tile(bounds, number, pairs_before, diagonal)
                if tile[2] < tile[3]:
                    _select(selection, bounds, tile, space.scores[number - start], space, out)

        _empty_shortlists(selection, bounds, space, out)
        for place in range(len(space.counts) if selection.bins else 0):
            if space.counts[place]:
                entry = out.histogram[out.totals[2]]
                entry[0], entry[1], entry[2] = k, place, space.counts[place]
                space.counts[place] = 0
                out.totals[2] += 1
        pairs_before += (bounds[1] - bounds[0]) * (bounds[3] - bounds[2])
        k = last + 1
