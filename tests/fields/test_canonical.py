"""Each value has one spelling, whatever the file made of it."""

import pickle
import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastlink import InputError, OptionError
from fastlink.fields.kinds import understand
from fastlink.fields.reading import Reading
from fastlink.job.settings import Field

NUMBERS = [f"{number}.5" for number in range(10)]
DATES = [f"{day}/01/1950" for day in range(13, 23)]


def respelt(a, b=(), **said):
    sides = pa.array(a), pa.array(b)
    readings = understand(Field("f", "f", "f", **said), *sides).readings
    return readings[0].form, *(
        reading.apply(values).to_pylist() for reading, values in zip(readings, sides, strict=True)
    )


@pytest.mark.parametrize(
    ("spelling", "number"),
    {
        **dict.fromkeys(["7", "07", "7.0", "+7.", " 7 ", "７", "0.7e+1"], "7"),
        **dict.fromkeys(["-0.5", "-.50", "−0.5", "-5E-1"], "-0.5"),
        **dict.fromkeys(["1,200,000", "1 200 000", "1'200'000.00"], "1200000"),
        **dict.fromkeys(["NA", "n/a", "#N/A", "NULL", "NaN", ".", "?", "\\N", None], ""),
        "-0.0": "0",
        "100": "100",
        "12345678901234567890123": "12345678901234567890123",
        "12E3": "12e3",
        "12/B": "12 b",
    }.items(),
)
def test_among_numbers(spelling, number):
    assert respelt([spelling, *NUMBERS]) == ("number", [number, *NUMBERS], [])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_a_float_is_its_shortest_plain_decimal(floats):
    expected = [f"{Decimal(repr(number + 0.0)).normalize():f}" for number in floats]
    assert Reading("number").apply(pa.array(floats)).to_pylist() == expected
    assert Reading("number").apply(pa.array(map(repr, floats))).to_pylist() == expected


@pytest.mark.parametrize(
    ("spelling", "day"),
    {
        **dict.fromkeys(["1961-03-07", "1961/3/7", "19610307", "19610307.0", "7.3.1961"], "19610307"),
        **dict.fromkeys(["07MAR1961", "7th March 1961", "Mar 7, 1961", "07-Mar-61"], "19610307"),
        **dict.fromkeys(["1961-03-07T23:10:00+01:00", "7/3/1961 1:05 PM", "07MAR1961:00:00:00"], "19610307"),
        **dict.fromkeys(["1844----", "1844", "00/00/1844", "??/??/1844"], "18440000"),
        **dict.fromkeys(["1844-05", "184405--", "5/1844", "May 1844"], "18440500"),
        **dict.fromkeys(["NA", "--------", "0000-00-00", "NaT"], ""),
        "19611347": "19611347",
        "31/02/1961": "19610231",
        "Spring?": "spring",
    }.items(),
)
def test_among_dates(spelling, day):
    form, values, _ = respelt([spelling, *DATES])
    assert (form, values[0]) == ("date", day)


@pytest.mark.parametrize(
    ("a", "b", "said", "expected"),
    [
        (["7,5", "1.234,5"], [Decimal("7.50")], {}, ("number", ["7.5", "1234.5"], ["7.5"])),
        (["1,234"], ["1.234", "0.5"], {}, ("number", ["1.234"], ["1.234", "0.5"])),
        (["1961"], [1950.0, float("nan")], {}, ("number", ["1961"], ["1950", ""])),
        (["1961"], [date(1961, 3, 7)], {}, ("date", ["19610000"], ["19610307"])),
        (["1961"], [1950], {"kind": "date"}, ("date", ["19610000"], ["19500000"])),
        (["25/12/61"], [datetime(1861, 12, 25, 9)], {}, ("date", ["18611225"], ["18611225"])),
        (["48151623", "19610307"], [], {}, ("number", ["48151623", "19610307"], [])),
        (["19610307"], [], {"kind": "number"}, ("number", ["19610307"], [])),
        (["00184", "20100"], [184.0], {}, ("text", ["00184", "20100"], ["00184"])),
        (["00184"], [184], {"kind": "identifier"}, ("text", ["00184"], ["00184"])),
        (["00184"], [], {"kind": "number"}, ("number", ["184"], [])),
        (["007", "7"], [7.0], {"kind": "identifier"}, ("text", ["007", "7"], ["7"])),
        (["07", "12A", "3B"], [7], {}, ("text", ["7", "12a", "3b"], ["7"])),
        (["NULL", "Nan", "Lee"], ["NA"], {}, ("text", ["null", "nan", "lee"], ["na"])),
        (["#N/A", "#VALUE!", "#b"], [], {}, ("text", ["", "", "b"], [])),
        (["NA"], ["NA"], {}, ("text", ["na"], ["na"])),
        (["ΟΔΟΣ", "STRASSE"], ["οδος", "Straße"], {}, ("text", ["οδοσ", "strasse"], ["οδοσ", "strasse"])),
        (["099", "9"], [99.0], {"missing": ("99",)}, ("number", ["", "9"], [""])),
        (["-1", "1", "x"], ["UNK"], {"missing": ("-1", "unk")}, ("text", ["", "1", "x"], [""])),
        (["1/1/1900", "13/1/1900"], [], {"missing": ("1900-01-01",)}, ("date", ["", "19000113"], [])),
        (
            ["610307"],
            ["3/7/1961"],
            {"date_format": ("%y%m%d", "%m/%d/%Y %H:%M")},
            ("date", *[["19610307"]] * 2),
        ),
        (["3/7/1961"], [date(1961, 3, 7)], {"date_format": ("%m/%d/%Y",) * 2}, ("date", *[["19610307"]] * 2)),
    ],
)
def test_two_columns(a, b, said, expected):
    assert respelt(a, b, **said) == expected


def test_strays_count_by_their_records():
    values = pa.array(["1", "2", "?R", "UNK"])
    assert understand(Field("f", "f", "f"), values, values).readings[0].form == "text"
    counts = [pa.array([500, 500, 3, 1]).to_numpy()] * 2
    assert understand(Field("f", "f", "f"), values, values, counts).readings[0].form == "number"


def test_a_date_format_that_is_wrong():
    with pytest.raises(InputError, match="does not fit 100% of f in A, such as '13/01/1950'"):
        respelt(DATES, date_format=("%m/%d/%Y", None))
    with pytest.raises(OptionError, match="Write the year as %Y"):
        respelt(DATES, date_format=("DD/MM/YYYY", None))


def test_a_reading_ignores_row_order_and_serves_any_part_of_a_column():
    values = [f"{date.fromordinal(700_000 + day):%m/%d/%Y}" for day in range(5000)]
    shuffled = random.Random(0).sample(values, len(values))
    found = understand(Field("f", "f", "f"), pa.array(values), pa.array(shuffled))
    assert found.readings[0] == found.readings[1]
    assert (
        pickle.loads(pickle.dumps(found.readings[0])).apply(pa.array(["03/07/1961"]))[0].as_py() == "19610307"
    )
