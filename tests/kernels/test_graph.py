import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastlink_kernels.graph import among_best, components, group_by, join_up_to, roots


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15)), max_size=25))
def test_components_are_named_by_their_first_record(pairs):
    names = [a for a, _ in pairs]
    for _ in pairs:
        names = [min(n for n, (x, y) in zip(names, pairs, strict=True) if x == a or y == b) for a, b in pairs]
    assert components(*np.array(pairs, np.uint32).reshape(-1, 2).T).tolist() == names


def test_a_long_chain_is_one_component():
    rng = np.random.default_rng(0)
    a, b = rng.permutation(5000), rng.permutation(5000)
    assert not components(np.append(a, a[1:]), np.append(b, b[:-1])).any()


@given(st.lists(st.integers(-1, 5), max_size=40))
def test_grouping_is_stable_and_leaves_out_minus_one(groups):
    order, starts = group_by(np.array(groups, np.int32), 7)
    assert [part.tolist() for part in np.split(order, starts[1:-1])] == [
        [k for k, label in enumerate(groups) if label == group] for group in range(7)
    ]


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=30), st.integers(1, 12))
def test_groups_grow_up_to_a_limit(pairs, largest):
    groups, refused = [{node} for node in range(12)], []
    for one, other in pairs:
        joined = groups[one] | groups[other]
        refused.append(len(joined) > largest)
        for node in () if refused[-1] else joined:
            groups[node] = joined
    forest = np.full(12, -1, np.int32)
    left, right = np.array(pairs, np.int64).reshape(-1, 2).T
    assert join_up_to(forest, left, right, largest).tolist() == refused
    tops = roots(forest)
    assert [set(np.flatnonzero(tops == top)) for top in tops] == groups


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-4, 4)), min_size=1, max_size=40), st.integers(1, 5))
def test_a_pair_is_among_the_best_if_too_few_of_its_record_are_better(pairs, keep):
    records, scores = np.array(pairs).T
    better = [sum(other == record and higher > score for other, higher in pairs) for record, score in pairs]
    assert list(among_best(records, scores.astype(np.float32), keep)) == [count < keep for count in better]
