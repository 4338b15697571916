"""A pass as batches of similar cost: small blocks are batched, and giant ones split into rectangles."""

from dataclasses import dataclass

import numpy as np

from fastlink.fields.pairs import grid_cells, spans
from fastlink.search.passes import Pass
from fastlink_kernels.graph import group_by
from fastlink_kernels.jit import Array

LONGEST_SIDE = 8192
BATCH_PAIRS = 8_000_000
_FEWEST_BATCHES, _LEAST_PAIRS = 4, 1_000_000  # a small pass is shared among threads too
_SHORTEST_CUT = 1024
_TASK_RECTANGLES = 8  # of the largest size; fewer are not worth setting a partition up for
RECORD_COST = 100  # setting a record up in a tile takes about as long as this many pairs


@dataclass(frozen=True)
class Batch:
    rows: Array  # uint32: records of A
    columns: Array  # uint32: records of B
    bounds: Array  # [rectangle]: its first and last-plus-one places in the rows, then in the columns
    blocks: Array  # [rectangle]: the block that it is, or is part of
    half: bool = False  # see the scan kernel

    @property
    def pairs(self) -> int:
        return int((self.bounds[:, 1] - self.bounds[:, 0]) @ (self.bounds[:, 3] - self.bounds[:, 2]))

    @property
    def compared(self) -> int:
        """The pairs, less the mirror images in the rectangles on the diagonal."""
        on_diagonal = self.half & (self.rows[self.bounds[:, 0]] == self.columns[self.bounds[:, 2]])
        sides = (self.bounds[:, 1] - self.bounds[:, 0])[on_diagonal]
        return self.pairs - int(sides @ (sides + 1)) // 2


def batches(blocking: Pass, longest_side: int = LONGEST_SIDE) -> list[Batch]:
    """The split depends on the blocks alone, never on the workers, so neither do the results."""
    count = blocking.sizes.shape[1]
    (rows, row_starts), (columns, column_starts) = (
        group_by(np.maximum(blocks, -1), count) for blocks in blocking.blocks
    )
    if count == 1:  # or a small job would have work for one thread only
        longest_side = min(longest_side, max(-(-int(blocking.sizes.max()) // 2), _SHORTEST_CUT))
    cuts = -(-blocking.sizes // longest_side)
    block, down, across = grid_cells(*cuts)
    if blocking.relation.one_file:
        block, down, across = (array[down <= across] for array in (block, down, across))
    bounds = np.column_stack(
        [
            starts[block] + (piece + end) * blocking.sizes[side][block] // cuts[side][block]
            for side, (starts, piece) in enumerate(((row_starts, down), (column_starts, across)))
            for end in (0, 1)
        ]
    )
    heights, widths = bounds[:, 1] - bounds[:, 0], bounds[:, 3] - bounds[:, 2]
    costs = heights * widths + RECORD_COST * (heights + widths)
    result = []
    for run in spans(
        costs, min(BATCH_PAIRS, longest_side**2, max(costs.sum() / _FEWEST_BATCHES, _LEAST_PAIRS))
    ):
        (top, _, left, _), (_, bottom, _, right) = bounds[run].min(axis=0), bounds[run].max(axis=0)
        shifted = bounds[run] - [top, top, left, left]
        result.append(
            Batch(rows[top:bottom], columns[left:right], shifted, block[run], blocking.relation.one_file)
        )
    return result


def batches_by_task(blocking: Pass, longest_side: int) -> list[list[Batch]]:
    """One task will do unless a block is giant, and then a cluster can share it out."""
    work = batches(blocking, longest_side)
    pairs = np.array([batch.pairs for batch in work])
    return [work[run] for run in spans(pairs, _TASK_RECTANGLES * longest_side**2)]
