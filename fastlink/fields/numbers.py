"""Numbers as people write them. They stay text throughout, since a float would round a long one."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from fastlink.read.cells import rewrite, without_exponent

DECIMAL_MARKS = (".", ",")


def read_numbers(text: pa.Array, mark: str) -> pa.Array:
    """Each value as its shortest plain decimal; null where it is no number with this decimal mark."""
    point, group = re.escape(mark), f"[{',' if mark == '.' else '.'} '’]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)"
    # An exponent needs its sign: 12E3 is more often a code than twelve thousand.
    number = rf"^[-+−]?({whole}({point}\d*)?|{point}\d+|\d+({point}\d+)?e[+-]\d{{1,3}})$"

    def shortest(numbers: pa.Array) -> pa.Array:
        for old, new in ((rf"{group}|^\+", ""), (point, "."), ("−", "-")):
            numbers = pc.replace_substring_regex(numbers, old, new)
        numbers = without_exponent(numbers)
        for old, new in (
            (r"^(-?)\.", r"\10."),
            (r"^(-?)0+(\d)", r"\1\2"),
            (r"\.0*$|(\.\d*[1-9])0+$", r"\1"),
            ("^-0$", "0"),
        ):
            numbers = pc.replace_substring_regex(numbers, old, new)
        return numbers

    fits = pc.match_substring_regex(text, number)
    untidy = pc.and_not(fits, pc.match_substring_regex(text, r"^[1-9]\d*$"))
    return pc.if_else(fits, rewrite(text, untidy, shortest), None)


def as_floats(values: pa.Array) -> pa.Array:
    """Values that were read as numbers, as floats; null where one is not a number."""
    return pc.if_else(pc.match_substring_regex(values, r"^-?\d+(\.\d+)?$"), values, None).cast(pa.float64())


def code_width(text: pa.Array) -> int:
    """The width of codes such as postcodes, whose leading zeros are part of them; 0 for other values.

    Shorter runs of digits are days, months or ages, padded only to fill a column.
    """
    digits = text.filter(pc.ascii_is_decimal(text))
    widths = pc.unique(pc.binary_length(digits)).to_pylist()
    padded = pc.match_substring_regex(digits, "^0+[1-9]").true_count
    return widths[0] if len(widths) == 1 and widths[0] >= 4 and padded else 0
