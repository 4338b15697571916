"""Places on the earth, as a latitude and a longitude in degrees, compared by the distance between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.kinds.kind import Kind, ladder
from fastlink.fields.reading import Reading
from fastlink.fields.samples import MOST, Sample, Understanding
from fastlink.job.settings import Field
from fastlink.read.cells import TEXT
from fastlink_kernels import levels
from fastlink_kernels.levels import METRE_GRADES, POINT_UNITS

_DEGREES = r"[-+]?\d{1,3}(?:[.,]\d+)?"
_PAIR = rf"^[(\[]? *(?P<latitude>{_DEGREES})(?: *[;/] *|, *| +)(?P<longitude>{_DEGREES}) *[)\]]?$"
_WELL_KNOWN_TEXT = rf"^point ?\( *({_DEGREES}) +({_DEGREES}) *\)$"  # which has the longitude first
_TO_THE_STREET = r"[.,]\d{3}.*[.,]\d{3}"  # two amounts seldom have so many decimals


@dataclass(frozen=True)
class PointReading(Reading):
    """To about a metre, as `+052.13260 +005.29130`. What is no point is a gap, and so is 0, 0."""

    def canonical(self, text: pa.Array) -> pa.Array:
        found = pc.extract_regex(pc.replace_substring_regex(text, _WELL_KNOWN_TEXT, r"\2 \1"), _PAIR)
        latitude, longitude = (
            pc.replace_substring(pc.struct_field(found, part), ",", ".").cast(pa.float64()) for part in (0, 1)
        )
        on_earth = pc.and_(pc.less_equal(pc.abs(latitude), 90), pc.less_equal(pc.abs(longitude), 180))
        is_known = pc.and_(on_earth, pc.or_(pc.not_equal(latitude, 0), pc.not_equal(longitude, 0)))
        spelt = pc.binary_join_element_wise(_spelt(latitude), _spelt(longitude), pa.scalar(" ", TEXT))
        return pc.if_else(is_known, spelt, None).fill_null("")


def _spelt(degrees: pa.Array) -> pa.Array:
    units = pc.round(pc.multiply(degrees, POINT_UNITS)).cast(pa.int64())
    digits = pc.utf8_replace_slice(pc.utf8_lpad(pc.abs(units).cast(TEXT), 8, "0"), 3, 3, ".")
    signs = pc.if_else(pc.less(units, 0), "-", "+").cast(TEXT)
    return pc.binary_join_element_wise(signs, digits, pa.scalar("", TEXT))


def _read(field: Field, samples: Sequence[Sample]) -> Understanding:
    return Understanding.alike(PointReading("point", field.missing))


def _recognise(field: Field, samples: Sequence[Sample]) -> Understanding | None:
    filled, points = [sample for sample in samples if len(sample.text)], _read(field, samples)
    are_points = filled and all(
        sample.having(_TO_THE_STREET) > MOST / 2
        and sample.share(pc.not_equal(points.readings[0].canonical(sample.text), "")) > MOST
        for sample in filled
    )
    return points if are_points else None


POINT = Kind(
    levels.POINT,
    lambda values: values.form == "point",
    ladder(
        ("equal", 35),
        *(
            (f"within {metres:,.0f} m", share)
            for metres, share in zip(METRE_GRADES, (15, 20, 12, 5, 3, 2, 2, 1), strict=True)
        ),
        ("different", 5),
    ),
    read=_read,
    recognise=_recognise,
    kept=3,
    alike=3,
    looser_keys=(("prefix", 7, 0.8), ("prefix", 8, 0.6)),  # strips of latitude, a kilometre or 100 m wide
    equal=0.4,
    may_be_swapped=False,
)
