"""A latitude and a longitude in two columns become one field. Only their headers can tell which is which."""

import re
from collections.abc import Sequence
from contextlib import suppress

from fastlink.errors import InputError
from fastlink.fields.columns import encode
from fastlink.job.settings import Field
from fastlink.read.records import TextRecords

_LATITUDE = re.compile(r"(.*[\W_]|)(lat|latitude?|latitudine|breite|breitengrad)([\W_].*|)", re.IGNORECASE)
_LONGITUDE = "(lon|lng|long|longitude?|longitudine|länge|laenge|längengrad)"
_RECORDS_SEEN = 500


def pair_coordinates(files: Sequence[TextRecords], headers: Sequence[Sequence[str]]) -> list[Field]:
    """Fields of the points among these columns of each file, of which one file at least has them in two."""
    joined = [_joined(of_file) for of_file in headers]
    if not any(joined):
        return []
    few, fields = [file.spaced(_RECORDS_SEEN) for file in files], []
    points = [
        [name for name in joined[side] or headers[side] if _holds_points(few[side], name)]
        for side in range(len(files))
    ]
    for a in points[0]:
        # Among several places, only the header can say which is the same.
        same = points[-1] if len(points[0]) == 1 else [b for b in points[-1] if b.lower() == a.lower()]
        if len(same) == 1:
            fields.append(Field("=".join(dict.fromkeys((a, same[0]))), a, same[0], kind="point"))
    return fields


def _joined(headers: Sequence[str]) -> list[str]:
    """`latitude+longitude`, for each two headers that differ only in those words."""
    names = []
    for header in headers:
        if found := _LATITUDE.fullmatch(header):
            pattern = re.escape(found[1]) + _LONGITUDE + re.escape(found[3])
            names += [f"{header}+{other}" for other in headers if re.fullmatch(pattern, other, re.IGNORECASE)]
    return names


def _holds_points(file: TextRecords, name: str) -> bool:
    with suppress(InputError):
        return encode(file, file, Field(name, name, name)).form == "point"
    return False
