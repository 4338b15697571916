"""The second step's likelihood (17) and its gradient, beside the same in numpy, on one block's histogram."""

import numpy as np
from scipy import special, stats

from bench.report import Row, make_parser, report
from bench.timing import race
from fastlink_kernels.beta_mixture import Sample, log_likelihood
from fastlink_kernels.jit import Array


def by_numpy(sample: Sample, most_share: float, point: Array) -> tuple[float, Array]:
    """Gets the same precomputed logarithms as the kernel."""
    shapes, share, pairs = np.exp(point[:2]), point[2] * most_share, sample.counts.sum()
    odds = (shapes[0] - 1) * sample.log_distance + (shapes[1] - 1) * sample.log_rest - sample.log_unmatched
    odds += special.logit(share) - special.betaln(*shapes)
    inside = sample.counts * special.expit(odds)
    members, sums = inside.sum(), np.array([inside @ sample.log_distance, inside @ sample.log_rest])
    by_shape = shapes * (sums + members * (special.digamma(shapes.sum()) - special.digamma(shapes)))
    by_share = most_share * (members / share - (pairs - members) / (1 - share))
    return sample.counts @ np.logaddexp(0, odds) + pairs * np.log1p(-share), np.append(by_shape, by_share)


def measure(records: int) -> Row:
    rng = np.random.default_rng(0)
    drawn = np.append(rng.beta(1.5, 25, records), rng.beta(14, 4, records * (records - 1)))
    bins, counts = np.unique((drawn * 2048).astype(int), return_counts=True)
    distances = (bins + 0.5) / 2048
    sample = Sample(
        np.log(distances), np.log1p(-distances), counts * 1.0, stats.beta.logpdf(distances, 14, 4)
    )
    arguments, gradient = (sample, 1 / records, np.array([np.log(2), np.log(20), 0.8])), np.empty(3)
    value = log_likelihood(*arguments, gradient)
    np.testing.assert_allclose([value, *gradient], np.append(*by_numpy(*arguments)), rtol=1e-6)
    ours, theirs = race(lambda: log_likelihood(*arguments, gradient), lambda: by_numpy(*arguments))
    return {
        "records a side": records,
        "bins": len(bins),
        "fastlink, µs": 1e6 * ours,
        "numpy, µs": 1e6 * theirs,
        "times as fast": theirs / ours,
    }


def main() -> None:
    options = make_parser(__doc__).parse_args()
    report([measure(records) for records in (30, 170, 2000)], options.json, ["numpy", "scipy"], decimals=2)


if __name__ == "__main__":
    main()
