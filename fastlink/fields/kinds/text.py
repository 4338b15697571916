"""Addresses, titles and other long text, compared by shared words and trigrams."""

import pyarrow.compute as pc

from fastlink.fields.canonical import as_text
from fastlink.fields.kinds.kind import Kind, SampledValues, ladder
from fastlink_kernels import levels
from fastlink_kernels.levels import DISTANCE_GRADES, FAR


def _is_text(values: SampledValues) -> bool:
    words = 1 + pc.count_substring(values.text, " ").to_numpy()
    return bool(words.mean() > 1.8 and values.lengths.mean() > 10)


TEXT = Kind(
    levels.TEXT,
    _is_text,
    ladder(
        ("equal", 40),
        *(
            (f"distance up to {grade}", share)
            for grade, share in zip(DISTANCE_GRADES, (10, 10, 10, 8, 6, 5, 4, 3, 2, 1, 0.5), strict=True)
        ),
        ("different", 0.5),
    ),
    kept=6,
    of_relatives=dict.fromkeys(range(2, FAR), 1),
    alike=3,
    far=0.95,
    looser_keys=(("prefix", 8, 0.4), ("prefix", 4, 0.6)),
    equal=0.6,
    read=as_text,
    is_worded=True,
)
