"""What a run makes of awkward values."""

import random
import unicodedata

import pytest

from fastlink import InputError
from fastlink.fields.choose import MOST_FIELDS
from fastlink.fields.columns import MOST_CHARACTERS
from fastlink.job.options import METHODS
from tests.read.town import TRUE_PAIRS, changed, link, pairs, saved, text, town

pytestmark = pytest.mark.parametrize("method", METHODS)


def seen(a, b, method, tmp_path, **said):
    """The values that a run compares, when its field cycles through `a` in one file and `b` in the other."""
    values = set()

    def distance(x, y):
        values.update((x, y))
        return float(x != y)

    files = [
        saved(tmp_path / name, text([row | {"f": cells[n % len(cells)]} for n, row in enumerate(rows)]))
        for name, rows, cells in zip(("a.csv", "b.csv"), town(), (a, b), strict=True)
    ]
    link(*files, method=method, field=[{"name": "f", "distance": distance, **said}])
    return values


def test_markers_are_values_in_text_and_gaps_among_numbers(method, tmp_path):
    assert seen(["NULL", "Nan", "NA"], ["Lee", "NA"], method, tmp_path) == {"null", "nan", "na", "lee"}
    assert seen(["7", "NA"], ["8", "NULL", "07"], method, tmp_path) == {"7", "8"}
    assert seen(["1961-03-07", "NA"], ["1950-01-02"], method, tmp_path) == {"19610307", "19500102"}


def test_the_users_markers_are_gaps(method, tmp_path):
    assert seen(["7", "99"], ["8", "9999.0"], method, tmp_path, missing=[99, 9999]) == {"7", "8"}


def test_codes_stay_as_typed(method, tmp_path):
    assert seen(["00184", "20100"], ["00184"], method, tmp_path) == {"00184", "20100"}
    long = ["12345678901234567890123", "12345678901234567890124"]
    assert seen(long, long, method, tmp_path) == set(long)


def test_no_script_is_folded_away(method, tmp_path):
    names = ["NICOLÒ", "NICOLO", "Ελένη", "Дмитрий", "محمد", "王秀英", "प्रिया"]
    decomposed = [unicodedata.normalize("NFD", name) for name in names]
    assert seen(names, decomposed, method, tmp_path) == {name.lower() for name in names}


@pytest.mark.parametrize(
    "first", [0x3B1, 0x430, 0x628, 0x4E00], ids=["Greek", "Cyrillic", "Arabic", "Chinese"]
)
def test_distance_counts_characters(first, method):
    letters = "bcdfglmnprstvzaeiouèò"
    # Steps over ς, which is a second spelling of σ.
    script = str.maketrans(letters, "".join(chr(first + n + (n >= 17)) for n in range(len(letters))))
    a, b = (changed(rows, surname=lambda name: name.lower().translate(script)) for rows in town())
    run, latin = (link(*files, on="surname,name,sex", method=method) for files in ((a, b), town()))
    assert pairs(run) == pairs(latin)
    assert run.links["weight"].to_pylist() == pytest.approx(latin.links["weight"].to_pylist(), rel=0.02)


def test_block_keys_are_respelt_too(method):
    a, b = town()
    b = changed(b, area="0{}.0".format, born=lambda born: "/".join(born.split("-")[::-1]), postcode=int)
    for block, column in (("area", "area"), ("born", "born"), ("postcode:prefix(2)", "postcode")):
        run = link(a, b, block=block, method=method)
        assert run.summary["pairs_compared"] == link(*town(), block=block).summary["pairs_compared"]
        assert run.summary["pairs_compared"] >= sum(bool(row[column]) for row in b[:50])


def test_the_longest_value(method):
    a, b = town()
    a[55]["surname"] = "ab" * (MOST_CHARACTERS // 2)
    assert pairs(link(a, b, method=method)) == TRUE_PAIRS
    a[55]["surname"] += "c"
    with pytest.raises(InputError, match="record 56 of table A has 50,001 characters in column 'surname'"):
        link(a, b, method=method)


def test_the_most_fields(method):
    def widened(count):
        # A value of its own in each field, which follows from the name.
        return (
            [
                {"id": row["id"]}
                | {f"f{n}": random.Random(row["name"] * (n + 1)).randrange(99) for n in range(count)}
                for row in rows
            ]
            for rows in town()
        )

    assert len(pairs(link(*widened(MOST_FIELDS), method=method)) & TRUE_PAIRS) >= 40
    with pytest.raises(InputError, match="251 fields to compare, and the limit is 250"):
        link(*widened(MOST_FIELDS + 1), method=method)
