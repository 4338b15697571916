"""Values that mislead: stand-ins for names, columns that only look like counterparts, points and dates."""

import random
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

import fastlink
from tests.model.troubled import files, link, pairs, ranges_hold, table


def errors(run, truth):
    return len(pairs(run) ^ truth)


def only(rows, *kept):
    return [{key: row[key] for key in ("id", *kept)} for row in rows]


def by_person(truth, make):
    """A value for each record, which the two records of a person share."""
    values = {}
    for one, other in sorted(truth):
        values[one] = values[other] = make()
    return lambda row: values.setdefault(row["id"], make())


STAND_INS = {
    "two": lambda row, draw: "Baby Boy" if row["sex"] == "M" else "Baby Girl",
    "many": lambda row, draw: draw.choice(
        ["Child F", "Daughter Of", "Name withheld", "Infant", "Baby A", "Twin 2", "Son of", "Newborn", "B/O"]
    ),
}


@pytest.mark.parametrize("stand_in", STAND_INS)
def test_babies_are_found_again_under_their_names(stand_in):
    rows, draw = files()[0], random.Random(1)
    babies = draw.sample([row for row in rows if all(row.values())], 60)
    again = [row | {"id": f"x{row['id']}", "name": STAND_INS[stand_in](row, draw)} for row in babies]
    clusters = dict(zip(*fastlink.dedupe(table(rows + again)).clusters.to_pydict().values(), strict=True))
    assert sum(clusters[row["id"]] == clusters[f"x{row['id']}"] for row in babies) >= 55


def test_a_stand_in_is_taken_out_of_a_whole_name():
    a, b, _ = files()
    a, b = (
        [{"id": row["id"], "born": row["born"], "full": f"{row['name']} {row['surname']}"} for row in rows]
        for rows in (a, b)
    )
    for row in b[:5]:
        row["full"] = "Baby Girl " + row["full"].split()[-1]
    assert {"full": "*baby girl*"} in fastlink.plan(table(a), table(b))["placeholders"]


@pytest.mark.parametrize("name", ["Child", "Baby", "Missing", "Zwolinski"])
@pytest.mark.parametrize("in_one_place", [False, True])
def test_a_real_family_name_is_no_stand_in(name, in_one_place):
    a, b, truth = files()
    bearers = {record for pair in sorted(truth)[:104] for record in pair}
    given = {"surname": name} | ({"address": "1 Hutterite Colony"} if in_one_place else {})
    a, b = ([row | given if row["id"] in bearers else row for row in rows] for rows in (a, b))
    assert fastlink.plan(table(a), table(b))["placeholders"] == []


@pytest.mark.parametrize("seed", range(4))
def test_a_short_list_of_whole_names_is_paired_with_the_parts_in_a_long_one(seed):
    a, b, _ = files(areas=220)
    few = random.Random(seed).sample(b, 200)
    few = [{"id": row["id"], "full": f"{row['name']} {row['surname']}", "born": row["born"]} for row in few]
    fields = fastlink.plan(table(few), table(only(a, "name", "surname", "born")))["fields"]
    assert fields == {"full=name+surname": "words", "born": "date"}


def test_a_former_surname_is_another_value_of_the_surname_and_no_part_of_an_address():
    (a, b, truth), draw = files(), random.Random(2)
    surnames, in_a = [row["surname"] for row in a], {row["id"]: row for row in a}
    brides = {other: one for one, other in sorted(truth) if in_a[one]["sex"] == "F" and draw.random() < 0.4}
    former = {one: draw.choice(surnames) for one in brides.values()}
    a = [row | {"birth_surname": former.get(row["id"], "")} for row in a]
    b = [
        row | {"surname": former[brides[row["id"]]]} if brides.get(row["id"]) and draw.random() < 0.3 else row
        for row in b
    ]
    run = link(a, [{"addr" if key == "address" else key: value for key, value in row.items()} for row in b])
    assert not any("birth_surname" in field for field in run.job["on"])
    assert "address=addr:text" in run.job["on"]
    assert [field.get("also_a") for field in run.job["field"] if field["name"] == "surname"] == [
        "birth_surname"
    ]


def test_an_employers_street_is_no_part_of_an_address():
    (a, b, _), draw = files(), random.Random(3)
    streets = [row["address"] for row in b]
    b = [
        {key: row[key] for key in row if key != "address"}
        | {"home": row["address"], "work": draw.choice(streets)}
        for row in b
    ]
    fields = fastlink.plan(table(a), table(b))["fields"]
    assert "address=home" in fields and not any("work" in field for field in fields)


@pytest.mark.parametrize("headers", [("nin", "tin"), ("id", "id")])
def test_a_national_number_is_compared_once_the_links_show_that_it_agrees(headers):
    (a, b, truth), numbers = files(), iter(random.Random(4).sample(range(10**8, 10**9), 9000))
    number = by_person(truth, lambda: str(next(numbers)))
    a, b = (
        [{key: row[key] for key in ("id", "name", "surname", "sex")} | {header: number(row)} for row in rows]
        for rows, header in zip((a, b), headers, strict=True)
    )
    run = link(a, b)
    assert "=".join(dict.fromkeys(headers)) + ":identifier" in run.job["on"]
    assert len(run.links) == pytest.approx(len(truth), abs=2)


def test_ids_that_only_follow_the_order_of_the_rows_are_not_compared():
    a, b, _ = files()
    a, b = (
        [row | {"id": str(100_000 + number)} for number, row in enumerate(rows)]
        for rows in (a, a[:900] + b[-50:])
    )
    assert "id" not in fastlink.plan(table(a), table(b))["fields"]


POINTS = {
    "one column": lambda north, east: {"home": f"{north:.4f}, {east:.4f}"},
    "well-known text": lambda north, east: {"home": f"POINT ({east:.6f} {north:.6f})"},
    "two columns": lambda north, east: {"Latitude": f"{north:.5f}", "Longitude": f"{east:.5f}"},
}


@pytest.mark.parametrize("spelling", POINTS)
def test_points_are_compared_by_distance(spelling):
    (a, b, truth), draw = files(), random.Random(5)
    home = by_person(truth, lambda: (52 + draw.random() / 10, -0.05 + draw.random() / 10))
    a, b = (only(rows, "name", "surname") for rows in (a, b))
    placed = [
        [row | POINTS[spelling](*(degrees + draw.gauss(0, 1e-4) for degrees in home(row))) for row in rows]
        for rows in (a, b)
    ]
    run = link(*placed)
    assert [field.rpartition(":")[2] for field in run.job["on"]].count("point") == 1 and len(
        run.job["on"]
    ) == 3
    assert errors(run, truth) < errors(link(a, b), truth) / 3 and ranges_hold(run, truth)
    assert pairs(link(*placed, on=run.job["on"])) == pairs(run)


MONTHS = {
    "es": "ene feb mar abr may jun jul ago sep oct nov dic",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "de": "Jan. Feb. März Apr. Mai Juni Juli Aug. Sept. Okt. Nov. Dez.",
    "ru": "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
}


@pytest.mark.parametrize("language", MONTHS)
def test_months_are_read_in_other_languages(language):
    a, b, _ = files()
    b = [row for row in b if row["born"] and 1 <= int(row["born"][5:7]) <= 12]

    def spelt(born):
        year, month, day = map(int, born.split("-"))
        return f"{day}-{MONTHS[language].split()[month - 1]}-{year}"

    assert pairs(link(a, [row | {"born": spelt(row["born"])} for row in b])) == pairs(link(a, b))


@pytest.mark.parametrize("zone", ["Europe/Amsterdam", "America/New_York", "Asia/Tokyo"])
def test_a_birth_at_local_midnight_that_was_stored_in_utc_keeps_its_day(zone):
    a, b, _ = files()
    b = [
        row
        for row in b
        if row["born"] and row["born"][5:7] in ("01", "03", "07") and "01" <= row["born"][8:] <= "31"
    ]
    midnights = [
        datetime.fromisoformat(row["born"]).replace(tzinfo=ZoneInfo(zone)).astimezone(UTC) for row in b
    ]
    stamped = table(b).drop_columns("born").append_column("born", pa.array(midnights))
    assert pairs(fastlink.link(table(a), stamped, block="born")) == pairs(link(a, b, block="born"))


def test_a_heap_of_identical_records_is_a_placeholder_and_the_rest_is_linked():
    a, b, truth = files()
    dummy = {"name": "Test", "surname": "Person", "sex": "M", "born": "1900-01-01", "address": "1 Any Street"}
    run = link(*([*rows, *(rows[0] | dummy | {"id": f"x{k}"} for k in range(12_000))] for rows in (a, b)))
    assert errors(run, truth) <= errors(link(a, b), truth) + 5
