"""Codes into a shared vocabulary become codes into the values that one group of records holds."""

import numpy as np

from fastlink_kernels.jit import Array, kernel
from fastlink_kernels.lanes import lowest_bit


@kernel
def _recode(
    codes: Array, starts: Array, first: Array, held: Array, new: Array, kept: Array, sizes: Array
) -> None:
    """`held` has a bit for each code that the group holds, and is zero at rest."""
    total = 0
    for group in range(len(starts) - 1):
        for column in range(len(codes)):
            of_group, before = codes[column, starts[group] : starts[group + 1]], total
            held[0] = 1  # code 0 stays the missing value
            for code in of_group:
                held[code >> 6] |= 1 << (code & 63)
            for word in range((first[column + 1] - first[column] + 63) >> 6):
                bits, held[word] = held[word], 0
                while bits:
                    code = word * 64 + lowest_bit(bits)
                    bits &= bits - 1
                    new[code], kept[total] = total - before, first[column] + code
                    total += 1
            for record in range(len(of_group)):
                of_group[record] = new[of_group[record]]
            sizes[group, column] = total - before


def recode_groups(codes: Array, starts: Array, values: Array) -> tuple[Array, Array]:
    """Renumber uint32 codes [column, record] in place, for each run of records from `starts` on.

    `values` is the size of each column's vocabulary. A group keeps code 0 and the order of the others.
    Returns the kept values' places in the vocabularies laid end to end, and their count by [group, column].
    """
    sizes, most = np.empty((len(starts) - 1, len(codes)), np.int64), int(values.max())
    kept = np.empty(codes.size + sizes.size, np.uint32)
    held, new = np.zeros(most // 64 + 1, np.int64), np.empty(most, np.uint32)
    _recode(codes, starts, np.append(0, np.cumsum(values)), held, new, kept, sizes)
    return kept[: sizes.sum()], sizes
