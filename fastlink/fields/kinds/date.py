"""Dates, compared by their parts."""

from fastlink.fields.canonical import as_suggested
from fastlink.fields.kinds.kind import Kind, ladder
from fastlink_kernels import levels

DATE = Kind(
    levels.DATE,
    lambda values: values.form == "date",
    ladder(
        ("equal", 70),
        ("year and month agree, day unknown", 1),
        ("year agrees, month unknown", 3),
        ("day and month swapped", 2),
        ("one digit differs", 6),
        ("same birthday, within two years", 3),
        ("same birthday", 2),
        ("year and month agree", 2),
        ("year and day agree", 2),
        ("year agrees, one is 1 January", 2),
        ("year agrees", 2),
        ("within two years", 2),
        ("different", 3),
    ),
    kept=9,
    of_relatives={7: 1, 8: 0.4, 10: 18, 11: 80},
    looser_keys=(("year", None, 0.6),),
    read=as_suggested,
    per_year=10_000,
    is_seldom_shared=True,
)
