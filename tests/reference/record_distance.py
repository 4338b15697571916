"""The distance of §6.2 over all pairs, and the best threshold on it."""

import numpy as np

from tests.reference.edits import relative_edits


def record_distances(fields):
    """[record of A, record of B], from each field's two lists of values."""
    total = 0
    for of_a, of_b in fields:
        of_field = np.array([[relative_edits(x, y) if x and y else 0.5 for y in of_b] for x in of_a])
        total = total + (of_field - of_field.mean()) / of_field.std()
    return (total - total.min()) / (total.max() - total.min())


def best_threshold_f(distances, true):
    """The F-measure of the OTFS; `true` marks the matches."""
    below = (distances <= threshold + 1e-9 for threshold in np.unique(distances[true]))
    return max(2 * (linked & true).sum() / (linked.sum() + true.sum()) for linked in below)
