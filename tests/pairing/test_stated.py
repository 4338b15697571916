"""What a [[field]] table can say of its columns."""

import pyarrow as pa
import pytest

import fastlink
from fastlink.fields.columns import encode
from fastlink.job.checks import Options
from fastlink.job.parse import parse_job
from fastlink.read.records import identify
from fastlink.read.source import read_source
from tests.pairing.office import PARTS, files, rewritten, table
from tests.read.town import pairs


def read(a, b, /, **keys):
    [field] = parse_job(Options({"field": [{"name": "f"} | keys]})).declared
    column = encode(*(identify(read_source(pa.table(given), ""), None) for given in (a, b)), field)
    return [column.values.take(codes).to_pylist() for codes in column.codes]


def test_codes_are_looked_up_however_they_are_typed():
    a, b = read({"f": ["M", "F", "x"]}, {"f": ["01", "2.0", "9", "X"]}, codes_b={1: "M", "2": "F", "9": ""})
    assert (a, b) == (["m", "f", "x"], ["m", "f", "", "x"])


def test_births_become_ages_on_a_day():
    births = ["1980-03-21", "22/03/1980", "1980", "1980-02", "2021-03-22", "unknown"]
    a, b = read({"f": births}, {"f": ["41", "07"]}, age_on="2021-03-21")
    assert (a, b) == (["41", "40", "40", "41", "-1", ""], ["41", "7"])


def test_the_parts_of_a_date_may_be_unknown():
    parts = {
        "d": ["25", "", "99", "3.0"],
        "m": ["12", "2", "99", "4.0"],
        "y": ["1961", "1970", "1980", "1990.0"],
    }
    a, _ = read(parts, {"f": ["1961-12-25"]}, a="d+m+y", b="f", kind="date", missing=[99])
    assert a == ["19611225", "19700200", "19800000", "19900403"]


def test_a_date_against_a_year():
    assert read({"f": ["1961-12-25"]}, {"f": ["1961"]}, kind="number") == [["1961"], ["1961"]]


def test_day_numbers_among_dates_and_codes_that_only_look_so():
    assert read({"f": ["1961-03-07", "22347", "1962", "4000"]}, {"f": ["1961-03-07"]})[0] == [
        *("19610307", "19610307", "19620000", "19101213")
    ]
    assert read({"f": ["22347", "30001-1234"]}, {"f": ["22347"]})[1] == ["22347"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"age_on": "March"}, "must be a day like"),
        ({"codes_a": ["M"]}, "codes_a must be like"),
        ({"age_on": "2021-03-21"}, "holds ages and no births"),
    ],
)
def test_a_key_that_cannot_be_used(keys, words):
    with pytest.raises(fastlink.FastlinkError, match=words):
        read({"f": ["41"]}, {"f": ["42"]}, **keys)


def married():
    """In B, every third woman has another's surname, and her own in a column `maiden`."""
    a, b, truth = files()
    new = {row["id"]: b[n - 7]["surname"] for n, row in enumerate(b) if row["sex"] == "F" and n % 3 == 0}
    b = rewritten(
        b,
        maiden=lambda row: row["surname"] * (row["id"] in new),
        surname=lambda row: new.get(row["id"], row["surname"]),
    )
    return a, b, truth, {pair for pair in truth if pair[1] in new}


def test_a_maiden_name_is_compared_and_blocked_on():
    a, b, truth, brides = married()
    job = {"block": "surname", "on": ["surname", "name", *PARTS]}
    run = fastlink.link(table(a), b, field=[{"name": "surname", "also_b": "maiden"}], **job)
    assert len(brides & pairs(run)) > 0.8 * len(brides) > 50 and len(pairs(run) - truth) <= 2
    assert not brides & pairs(fastlink.link(table(a), b, **job))
    assert run.job["block"] == [["surname"]] and fastlink.link(table(a), b, **run.job).links.equals(run.links)
    assert pairs(fastlink.link(table(a), b, model=run, block="surname")) >= brides & pairs(run)
    fields = {
        compared["field"]: compared for compared in fastlink.explain(run, *min(brides & pairs(run)))["fields"]
    }
    assert fields["surname"]["agreement"] == "found in another field" and fields["surname"]["weight"] > 2


def test_a_maiden_name_within_one_file():
    a, b, _, brides = married()
    both = pa.concat_tables([table(a), b], promote_options="default")
    run = fastlink.dedupe(both, field=[{"name": "surname", "also_a": "maiden"}], ignore="address")
    cluster = dict(zip(*run.clusters.to_pydict().values(), strict=True))
    assert "maiden:name" not in run.job["on"]
    assert sum(cluster[one] == cluster[other] for one, other in brides) > 0.9 * len(brides)


def test_both_decimal_marks_in_one_column():
    assert read({"f": ["1.5", "2,5", "3,25", "4.75"]}, {"f": ["2.5"]})[0] == ["1.5", "2.5", "3.25", "4.75"]
