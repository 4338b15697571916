"""Lists of items, such as phone numbers, which meet only if they are equal."""

from collections.abc import Sequence

import pyarrow.compute as pc

from fastlink.fields.kinds.identifier import phone_digits
from fastlink.fields.kinds.kind import Kind
from fastlink.fields.kinds.words import PART_OF_NAME, aligned_levels
from fastlink.fields.reading import BETWEEN_ITEMS, Reading
from fastlink.fields.samples import MOST, SOME, Sample, Understanding
from fastlink.job.settings import Field
from fastlink_kernels import levels


def _items(sample: Sample) -> Sample:
    lists = pc.split_pattern_regex(sample.text, BETWEEN_ITEMS)
    shares = sample.shares[pc.list_parent_indices(lists).to_numpy()]
    return Sample(lists.flatten(), shares / max(shares.sum(), 1))


def _read(field: Field, samples: Sequence[Sample]) -> Understanding:
    digits = phone_digits(list(map(_items, samples)))
    return Understanding.alike(Reading("list", field.missing, last_digits=digits))


def _hold_lists(samples: Sequence[Sample]) -> bool:
    """Whether some cells hold several items, and the items are codes, numbers or e-mail addresses."""
    return max(sample.having(rf"\S{BETWEEN_ITEMS}\S") for sample in samples) > SOME and all(
        _items(sample).having(r"^[^\pL]*\d[^\pL]*$|^\S*[\d@]\S*$") > MOST
        for sample in samples
        if len(sample.text)
    )


LIST = Kind(
    levels.IDENTIFIER,
    lambda values: values.form == "list",
    aligned_levels("item"),
    kept=7,
    of_relatives=PART_OF_NAME,
    alike=5,
    far=0.95,
    looser_keys=(("first", 12, 0.5), ("last", 12, 0.5)),
    equal=0.5,
    by_words=True,
    read=_read,
    recognise=lambda field, samples: _read(field, samples) if _hold_lists(samples) else None,
)
