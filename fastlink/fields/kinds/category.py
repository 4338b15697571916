"""A few short values, such as sexes or regions."""

from fastlink.fields.canonical import as_suggested
from fastlink.fields.kinds.kind import Kind, SampledValues, ladder
from fastlink_kernels import levels

_MOST_CATEGORIES = 40


def _is_category(values: SampledValues) -> bool:
    few = values.distinct <= _MOST_CATEGORIES and values.records >= 5 * values.distinct
    return values.distinct <= 2 or (values.form == "text" and few and values.lengths.mean() < 10)


CATEGORY = Kind(
    levels.CATEGORY,
    _is_category,
    ladder(("equal", 90), ("one edit", 2), ("different", 8)),
    kept=1,
    read=as_suggested,
    is_code=True,
    is_numbered_within_parent=True,
    may_be_swapped=False,
)
