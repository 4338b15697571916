"""Columns pair themselves."""

import pyarrow as pa
import pytest
from pyarrow import csv

import fastlink
from tests.pairing.office import (
    PARTS,
    age_on,
    as_survey,
    born,
    files,
    numbered,
    rewritten,
    table,
    with_unrelated,
)
from tests.read.town import noted, pairs


def paired(a, b, **options):
    plan = fastlink.plan(a, b, **options)
    return {(pairing["a"], pairing["b"]): pairing["how"] for pairing in plan["paired_columns"]}, plan


def test_a_survey_with_a_full_name_coded_sex_and_an_age(tmp_path, command):
    a, b, truth = files()
    for name, file in (("a", table(a)), ("b", as_survey(b))):
        csv.write_csv(file, tmp_path / f"{name}.csv")
    inputs = tmp_path / "a.csv", tmp_path / "b.csv"
    _, summary, log = command("link", *inputs, "--out", tmp_path / "run")
    run = fastlink.load(tmp_path / "run")
    assert len(pairs(run) ^ truth) <= 6
    assert "paired: birth_year in A with age in B, as ages on 2030-12-31" in summary
    assert "not used of A: birth_day, birth_month (nothing in B goes with it)" in summary
    assert "1 is M" not in summary + log and "1 is M, 2 is F, 9 is a gap" in command("plan", *inputs)[1]

    again = fastlink.link(config=tmp_path / "run" / "job.toml")
    assert again.links.equals(run.links) and again.summary["fingerprint"] == run.summary["fingerprint"]
    assert len(pairs(fastlink.link(*inputs, model=run)) ^ truth) <= 6
    fields = fastlink.explain(run, *min(pairs(run)))["fields"]
    assert [
        compared["agreement"] for compared in fields if compared["field"] in ("sex", "birth_year=age")
    ] == ["equal"] * 2
    strata = [stratum["by"] for stratum in fastlink.coverage(run, by="sex,age:band(50)")["strata"]]
    assert {"sex": "F", "age": "50 to 99"} in strata and not any(
        stratum["sex"] in ("1", "2") for stratum in strata
    )
    with pytest.raises(fastlink.OptionError, match="read as ages"):
        fastlink.coverage(run, by="birth_year:band(10)")


def test_whatever_the_headers_and_beside_unrelated_columns():
    a, b, _ = files()
    b = with_unrelated(as_survey(b), "y", 2)
    header = dict(zip(b.column_names, numbered(b).column_names, strict=True))
    found, plan = paired(with_unrelated(table(a), "x", 1), numbered(b))
    wanted = {
        "name+surname": "full_name",
        "birth_year": "age",
        **{header: header for header in ("sex", "area", "address")},
    }
    assert set(found) == {(in_a, header[in_b]) for in_a, in_b in wanted.items()}
    assert set(plan["unused_columns"]["b"]) == {header[f"y{number}"] for number in range(6)}


def test_one_header_for_different_things():
    a, b, _ = files()
    order = list(reversed(range(1, len(b[0]))))
    found, plan = paired(numbered(table(a)), numbered(table(b).select([0, *order])))
    assert set(found) == {(f"V{place}", f"V{len(order) + 1 - place}") for place in order}
    assert len(plan["fields"]) == len(order)


def test_shared_headers_of_unrelated_columns_are_left_out_with_a_note():
    a, b, truth = files()
    run = fastlink.link(with_unrelated(table(a), "x", 1), with_unrelated(table(b), "x", 2))
    assert noted(run, "no more than any two do on x") and len(pairs(run) ^ truth) <= 2
    assert run.summary["unused_columns"]["a"]["x3"] == "linked records do not agree on it"


@pytest.mark.parametrize("day", [(2030, 6, 30), (2031, 3, 21)])
def test_the_day_on_which_ages_were_taken(day):
    a, b, _ = files()
    [how] = paired(rewritten(a, PARTS, dob=born), rewritten(b, PARTS, age=age_on(*day)))[0].values()
    year, month, of_month = map(int, how.removeprefix("as ages on ").split("-"))
    assert year == day[0] and abs(30 * (month - day[1]) + of_month - day[2]) <= 3


def test_a_month_of_birth_sharpens_an_age_taken_in_mid_year():
    a, b, _ = files()
    [(in_a, _)] = paired(table(a), rewritten(b, PARTS, age=age_on(2030, 6, 30)))[0]
    assert in_a == "birth_month+birth_year"


def test_a_date_and_a_line_against_their_parts():
    a, b, truth = files()
    split = {
        "street": lambda row: row["address"].partition(" ")[2],
        "no": lambda row: row["address"].partition(" ")[0],
    }
    run = fastlink.link(rewritten(a, PARTS, dob=born), rewritten(b, ["address"], **split))
    assert {"dob=birth_day+birth_month+birth_year:date", "address=no+street:text"} <= set(run.job["on"])
    assert len(pairs(run) ^ truth) <= 4


def test_codes_that_meet_and_mean_the_opposite():
    a, b, _ = files()
    a, b = (
        rewritten(rows, sex=lambda row, codes=codes: codes.get(row["sex"], ""))
        for rows, codes in ((a, {"M": "1", "F": "2"}), (b, {"M": "2", "F": "1"}))
    )
    assert fastlink.plan(a, b)["codes"] == {"sex": {"b": {"1": "2", "2": "1"}}}


def test_a_block_key_is_recoded_and_the_finer_coding_gives_way():
    a, b, truth = files()
    b = rewritten(b, area=lambda row: f"Zone {int(row['area']) % 4}")
    run = fastlink.link(table(a), b, block="area")
    [area] = [field for field in run.job["field"] if field.keys() & {"codes_a", "codes_b"}]
    assert area["codes_a"]["5"] == "Zone 1" and len(run.blocks) == 4 and len(pairs(run) ^ truth) <= 2


def test_no_id_row_number_or_weight_is_paired():
    a, b, truth = files()
    person = {record: number for number, pair in enumerate(sorted(truth)) for record in pair}

    def marked(rows, *names):
        ways = (
            lambda row: str(person.get(row["id"], 10**6 + rows.index(row))),
            lambda row: f"{int(row['area']) * 1.37:.2f}",
            lambda row: str(int(row["area"]) % 5 + len(names[2])),
        )
        return rewritten(rows, **dict(zip(names, ways, strict=True)))

    found, plan = paired(marked(a, "row", "w", "stratum"), marked(b, "line", "f", "factor"))
    assert not found
    assert list(plan["unused_columns"]["b"].values()) == [
        "may be an id or a row number",
        "may be a weight",
        "follows from area",
    ]


def test_on_names_the_fields_and_the_links_show_how_to_read_them():
    a, b, _ = files()
    a, b = (
        rewritten(a, PARTS, dob=born),
        rewritten(b, (*PARTS, "sex"), age=age_on(2030, 12, 31), g=lambda row: row["sex"]),
    )
    found, plan = paired(a, b, on="dob=age,name,surname")
    assert list(plan["fields"]) == ["dob=age", "name", "surname"] and not plan["warnings"]
    assert (
        found["dob", "age"].startswith("as ages on 2030-12")
        and plan["unused_columns"]["b"]["g"] == "not named in --on"
    )


def test_a_birth_named_against_an_age_needs_no_links():
    births = pa.table({"dob": ["1980-01-02", "1990-05-06", "2000-09-10"]})
    found, plan = paired(births, pa.table({"age": ["41", "31", "21"]}), on="dob=age")
    assert any("guessed from their median" in warning for warning in plan["warnings"])
    assert found["dob", "age"].startswith("as ages on 2021") and not any(
        "meet" in warning for warning in plan["warnings"]
    )


def test_files_of_different_people_pair_nothing():
    a = files()[0]
    one, other = ([row for row in a if int(row["area"]) % 2 == side] for side in (0, 1))
    found, plan = paired(table(one), rewritten(other, PARTS, age=age_on(2030, 1, 1)))
    assert not found and "age" in plan["unused_columns"]["b"]


def test_a_part_whose_header_holds_a_plus():
    a, b, _ = files()
    a = rewritten(a, ["birth_day"], **{"day+": lambda row: row["birth_day"]})
    assert ("day++birth_month+birth_year", "dob") in paired(a, rewritten(b, PARTS, dob=born))[0]


def test_a_block_key_that_is_read_by_codes_is_named():
    a, b, _ = files()
    assert "codes" in paired(table(a), as_survey(b), block=["area,sex"])[0]["sex", "sex"]


def test_a_mostly_empty_date_does_not_take_the_place_of_a_rough_year():
    a, b, _ = files()
    a = [
        row
        | {
            "born": "" if number % 6 else born(row),
            "birth_year": row["birth_year"] and str(int(row["birth_year"]) + number % 2),
        }
        for number, row in enumerate(a)
    ]
    run = fastlink.link(rewritten(a, PARTS[:2]), rewritten(b, PARTS[:1]))
    assert "birth_year:number" in run.job["on"]
