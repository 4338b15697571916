"""What is said before the work starts. None of it may give away a record's value."""

import pytest

from fastlink.job.options import METHODS
from tests.read.town import TRUE_PAIRS, changed, link, noted, pairs, saved, text, town, warned

pytestmark = pytest.mark.parametrize("method", METHODS)


def test_each_column_is_described(method, tmp_path, capsys):
    a, b = town()
    a[0]["area"] = "north"
    b = changed(
        b, born=lambda born: "/".join(born.split("-")[::-1]), height=lambda cell: cell.replace(".", ",")
    )
    path = saved(
        tmp_path / "b.csv", "Survey\n" + text([row | {"clerk": "x"} for row in b], delimiter=";") + "\n"
    )
    link(a, path, method=method, progress=True)
    said = capsys.readouterr().err
    for words in (
        "60 records (text separated by semicolons, header on line 2, empty rows skipped: 1)",
        "B: id is id; not used: clerk",
        "area: in A numbers, 4 distinct, 1 kept as text",
        "in B dates (day first or year first), 59 distinct, 1 missing",
        "in B numbers with decimal commas",
        "postcode: in A codes of 5 digits",
    ):
        assert words in said
    assert not any(row["surname"].lower() in said.lower() for row in a)


@pytest.mark.parametrize(
    ("in_a", "in_b", "words"),
    [
        (["x", "y"], [""], "f is empty in B"),
        (["secret"], ["SECRET"], "f has the same value throughout"),
        (["M", "F"], ["1", "2", "3"], "the values of f in A and in B never meet"),
        (["M", "F"] * 20 + ["9"], ["1", "2", "3"] * 13 + ["9"], "the values of f in A and in B seldom meet"),
        (
            ["secret"] * 20 + [f"v{n // 2}" for n in range(40)],
            ["v1", "v2"],
            "20 records of A (33%) have one value of f",
        ),
        (["1,234", "5,678"], ["1234", "5678"], "in A may have a decimal point or a decimal comma"),
        (["22347", "30001"], ["1961-03-07"], "values of f in A were read as a spreadsheet's day numbers"),
        (["spring", "autumn"], ["1961-03-07"], "most values of f in A do not read as dates"),
        (["25/12/61", "26/12/61"], ["1961-12-25"], "in A have years of two digits"),
    ],
)
def test_a_field_that_will_hurt(in_a, in_b, words, method):
    a, b = (
        [row | {"f": spellings[n % len(spellings)]} for n, row in enumerate(rows)]
        for rows, spellings in zip(town(), (in_a, in_b), strict=True)
    )
    run = link(a, b, method=method)
    is_handled = "same value" in words or "have one value" in words
    assert (noted if is_handled else warned)(run, words)
    assert not warned(run, "secret") and not noted(run, "secret")


def test_dates_that_fit_either_order(method):
    a, b = town()
    for n, (row_a, row_b) in enumerate(zip(a, b, strict=True)):
        year, month, day = 1940 + n, n % 12 + 1, n % 7 + 1
        row_a["born"], row_b["born"] = f"{year}-{month}-{day}", f"{month}/{day}/{year}"
    guessed = link(a, b, method=method)
    [warning] = warned(guessed, "born in B could be day-first or month-first, and were read month first")
    assert "date_format" in warning
    told = link(a, b, method=method, field=[{"name": "born", "date_format": ["", "%m/%d/%Y"]}])
    assert not warned(told, "day-first")
    assert pairs(told) == pairs(guessed) >= TRUE_PAIRS


def test_duplicates_within_a_file(method):
    a, b = town()
    a += changed(a[:3], id="again{}".format, surname=str.upper)
    run, weak = link(a, b, method=method), link(a, b, on="sex,area", method=method)
    assert noted(run, "about 4 of A") and not warned(run, "duplicates")
    assert not noted(weak, "duplicates") and not warned(weak, "duplicates")
