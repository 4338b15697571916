import numpy as np
import pytest

from fastlink_kernels.dealing import recode_groups


@pytest.mark.parametrize("seed", range(5))
def test_each_group_keeps_the_values_that_it_holds_in_their_order(seed):
    rng = np.random.default_rng(seed)
    values, starts = np.array([1, 64, 65, 700]), np.array([0, *np.sort(rng.integers(0, 300, 4)), 300, 300])
    codes = rng.integers(0, values[:, None], (4, 300)).astype(np.uint32)
    kept, sizes = recode_groups(recoded := codes.copy(), starts, values)
    held = iter(np.split(kept, np.cumsum(sizes)))
    for group in map(slice, starts[:-1], starts[1:]):
        for old, new, first in zip(
            codes[:, group], recoded[:, group], np.cumsum(values) - values, strict=True
        ):
            own = next(held) - first
            assert own.tolist() == sorted({0, *old}) and np.array_equal(own[new], old)
