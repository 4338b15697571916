"""Files on which a fit can go astray and not know it."""

import random
import zlib

import pyarrow.compute as pc
import pytest

import fastlink
from bench.troubles import Troubles, troubled_census
from fastlink.verbs.demo.files import make_census
from tests.model.troubled import files, link, pairs, ranges_hold, some, table
from tests.read.town import noted, people, warned


def placed(rows, columns):
    """With columns that follow from the street."""
    for row in rows:
        street = zlib.crc32((row["address"] or "").split(" ")[-2:][0][:3].encode())
        places = {
            "postcode": f"Q{street % 997}X",
            "zip": f"{10_000 + street % 997 // 3 * 37}",
            "town": f"T{street % 997 // 60}",
        }
        places["county"] = f"C{street % 997 // 240}"
        row |= {name: places[name] for name in columns}
    return rows


@pytest.mark.parametrize(
    "columns",
    [["postcode", "zip"], ["postcode", "zip", "town"], ["postcode", "zip", "town", "county"]],
    ids=len,
)
def test_movers_link_however_many_columns_say_where_they_live(columns):
    a, b, truth = files()
    for row, host in zip(movers := some(b, 0.1), some(b, 0.1, seed=1), strict=True):
        row["address"] = host["address"]
    run = link(placed(a, columns), placed(b, columns))
    moved = {pair for pair in truth if pair[1] in {row["id"] for row in movers}}
    assert len(moved & pairs(run)) > 0.95 * len(moved) > 150
    assert ranges_hold(run, truth)


def test_movers_into_the_next_rows_home_are_linked_by_a_name_and_a_year():
    a, b, truth = files()
    for row in a + b:
        row["born"] = (row["born"] or "")[:4]
    for row, host in zip(b[::5], b[1::5], strict=False):
        row["address"] = host["address"]
    run = link(placed(a, ["postcode"]), placed(b, ["postcode"]))
    moved = {pair for pair in truth if pair[1] in {row["id"] for row in b[::5]}}
    assert len(moved & pairs(run)) > 0.9 * len(moved)
    assert ranges_hold(run, truth)


def with_fathers_in_a_and_sons_in_b(count):
    (a, b, truth), draw = files(), random.Random(0)
    for number, man in enumerate([row for row in files(seed=9, noise=0)[0] if row["sex"] == "M"][:count]):
        year = 1940 + number % 30
        for rows, suffix, later in ((a, "Sr", 0), (b, "Jr", draw.randint(22, 38))):
            born = f"{year + later}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
            rows.append(man | {"id": f"{suffix}{number}", "suffix": suffix, "born": born})
    return a, b, truth


@pytest.mark.parametrize("count", [10, 30, 100])
def test_fathers_in_one_file_are_not_their_sons_in_the_other(count):
    a, b, truth = with_fathers_in_a_and_sons_in_b(count)
    run = link(a, b)
    assert not any(father.startswith("Sr") for father, _ in pairs(run))
    assert ranges_hold(run, truth)


@pytest.mark.parametrize("count", [30, 100])
def test_without_a_suffix_fathers_who_are_linked_to_their_sons_are_counted_and_named(count):
    a, b, truth = with_fathers_in_a_and_sons_in_b(count)
    run = link(a, b, ignore="suffix")
    assert ranges_hold(run, truth) and warned(run, "a generation apart in born")


def test_a_wrong_age_beside_an_equal_date_of_birth_is_no_father():
    a, b, _ = files()

    def with_ages(rows, wrong_every):
        ages = (2030 - int((row["born"] or "2000")[:4]) for row in rows)
        return [
            row | {"age": str(age + (30 if number % wrong_every == 0 else 0))}
            for number, (row, age) in enumerate(zip(rows, ages, strict=True))
        ]

    assert not warned(link(with_ages(a, len(a)), with_ages(b, 15)), "a generation apart")


def test_strangers_under_made_up_names_are_not_merged():
    a, draw = files()[0], random.Random(0)
    for row in a:
        row["phone"] = f"+1 415 {draw.randrange(10**7):07}"
        del row["address"]
    for number in range(60):
        name, surname = [("John", "Doe"), ("Unknown", "Unknown"), ("No", "Name")][number % 3]
        born = draw.choice([None, "1900-01-01"])
        a.append({"id": f"x{number}", "name": name, "surname": surname, "phone": "+1", "born": born})
    run = fastlink.dedupe(table(a))
    assert not [record for record in run.surplus["id"].to_pylist() if record.startswith("x")]
    assert "phone" in " ".join(noted(run, "placeholder"))


@pytest.mark.parametrize("values", [("UNKNOWN", 99, 99, 9999), ("SANS PRENOM", 1, 1, 1900)], ids=str)
def test_a_placeholder_across_columns_is_as_good_as_empty_cells(values):
    census, names = (
        make_census(areas=18, area_size=170, overlap=0.85),
        ("name", "birth_day", "birth_month", "birth_year"),
    )

    def run_with(cells):
        a, b = census.a.to_pylist(), census.b.to_pylist()
        for row in some(a + b, 0.05):
            row |= dict(zip(names, cells, strict=True))
        return link(a, b)

    run, blank = run_with(values), run_with([None] * 4)
    assert len(pairs(run) ^ pairs(blank)) <= 4
    [note] = noted(run, "placeholder")
    assert "birth_year" in note and not any(str(value) in note for value in values[::3])


def test_sons_with_their_fathers_names_are_counted_as_false_where_there_is_no_birth():
    census = make_census(areas=18, duplicates=0.05)
    run = fastlink.dedupe(census.a, on="name,surname,sex,address")
    low, high = run.summary["false_links_range"]
    assert 0 < low <= fastlink.evaluate(run, census.duplicates)["false_links"] <= high
    assert warned(run, "many pairs in doubt")


def test_two_populations_with_the_same_areas_have_next_to_no_links():
    one, other = (make_census(areas=12, area_size=60, seed=seed) for seed in (3, 4))
    run = fastlink.link(one.a, other.b, block="area")
    assert len(run.links) <= 3 and run.summary["warnings"]


def test_small_samples_of_one_population_do_not_link_neighbours():
    a, b, truth = files(areas=600, overlap=0.03)
    run = link(a, b)
    assert len(pairs(run) ^ truth) < 0.1 * len(truth) and ranges_hold(run, truth)
    assert warned(run, "hardly overlap")


def test_all_troubles_together_give_classes_of_matches_and_an_honest_population():
    census = troubled_census(
        Troubles(areas=40, places=True, movers=0.05, bad_areas=0.1, proxies=0.1, placeholders=0.02)
    )
    run, truth = fastlink.link(census.a, census.b), set(zip(*census.truth.to_pydict().values(), strict=True))
    assert fastlink.evaluate(run, census.truth)["f_measure"] > 0.98 and ranges_hold(run, truth)
    assert max(entry["missing"]["birth_day"] for entry in run.model["match_classes"]) > 0.8
    low, high = fastlink.coverage(run)["interval"]
    assert low < len(census.a) * len(census.b) / len(truth) < high < 1.04 * low


def test_beta_links_no_strangers_without_a_match_class():
    run = link(people(50, 1, "a"), people(50, 2, "b"), method="beta")
    assert not len(run.links) and warned(run, "no match class")


def test_beta_links_in_a_second_pass_whose_blocks_are_tiny():
    a, b = people(300, 1, "a"), people(300, 1, "b")
    for row in b[::7]:
        row["surname"] = row["surname"][:-1]
    b[1]["postcode"] = b[2]["postcode"] = None
    for row in a + b:
        row["postcode"] = row["postcode"] and row["postcode"][:2]
    run = link(a, b, method="beta", on="surname,name,sex,born,height,postcode", block=["postcode", "born"])
    assert {("a2", "b2"), ("a3", "b3")} <= pairs(run)


def with_duplicates(change=lambda row, draw: row, dropped=()):
    a, b, truth = files()
    draw, again = random.Random(0), {one: other for other, one in sorted(truth)[:250]}
    rows = [*a, *(change(row, draw) for row in b if row["id"] in again)]
    return [{name: value for name, value in row.items() if name not in dropped} for row in rows], again


def found_among(run, again):
    home = dict(zip(*run.clusters.to_pydict().values(), strict=True))
    return sum(home[one] == home[other] for one, other in again.items())


def test_the_date_of_a_visit_is_not_taken_for_the_birth():
    (rows, again), draw = with_duplicates(), random.Random(1)
    for row in rows:
        year, month, day = (row.pop("born") or "--").split("-")
        row |= {"year": year, "month": month, "day": day}
        row["visit"] = f"2021-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
    assert found_among(fastlink.dedupe(table(rows)), again) > 240


@pytest.mark.parametrize("house_numbers", [False, True])
def test_without_a_birth_copies_are_merged_and_the_run_warns(house_numbers):
    rows, again = with_duplicates(dropped=["born"])
    for row in rows * house_numbers:
        row["house"] = "".join(filter(str.isdigit, row["address"] or ""))
    run = fastlink.dedupe(table(rows))
    assert found_among(run, again) > 200 and warned(run, "many pairs in doubt")


def test_more_namesakes_than_a_population_has_are_duplicates():
    def imputed(row, draw):
        born = f"{draw.randint(1935, 2020)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
        return row | {"born": born} if draw.random() < 0.3 else row

    rows, again = with_duplicates(imputed)
    run = fastlink.dedupe(table(rows))
    found = found_among(run, again)
    assert found > 0.9 * len(again) and len(run.links) - found <= run.summary["false_links_range"][1]


def test_classes_of_matches_where_some_blocks_are_in_one_file_only():
    census = troubled_census(Troubles(areas=40, bad_areas=0.3))
    survey = census.b.filter(pc.greater(census.b["area"], "000003"))
    run = fastlink.link(census.a, survey, block="area")
    assert len(run.model["match_classes"]) > 1 and len(run.links) > 0.85 * len(survey)


@pytest.mark.parametrize("on", [None, "name+surname,sex,birth_year,area,address"], ids=["all", "few"])
def test_areas_with_twenty_times_the_errors_are_linked_or_counted_as_missed(on):
    census = troubled_census(Troubles(areas=30, noise=2, bad_areas=0.15))
    run = fastlink.link(census.a, census.b, on=on)
    truth = set(zip(*census.truth.to_pydict().values(), strict=True))
    assert len(truth - pairs(run)) <= run.summary["missed_links_range"][1]
    assert len(truth - pairs(run)) < 0.08 * len(truth) or warned(run, "written too badly to link")


def test_a_placeholder_within_a_whole_name():
    a, b, truth = files()

    def run_with(**values):
        rows = (
            [row | values if n % 25 == side else row for n, row in enumerate(of_side)]
            for side, of_side in enumerate((a, b))
        )
        return link(*rows, on="name+surname,sex,born,address")

    run, gaps = run_with(name="UNKNOWN", born="1900-01-01"), run_with(name="", born="")
    assert {"name+surname": "*unknown*"} in run.job["placeholders"] and pairs(run) == pairs(gaps)
    assert len(pairs(run) & truth) > 0.98 * len(truth)


def test_a_survey_of_one_area_in_ten_has_few_false_links():
    census = make_census(areas=60, area_size=150, noise=4, overlap=0.8, seed=1)
    survey = census.b.filter(pc.field("area") <= "000006")
    surveyed = set(survey["id"].to_pylist())
    truth = {pair for pair in zip(*census.truth.to_pydict().values(), strict=True) if pair[1] in surveyed}
    run = fastlink.link(census.a, survey)
    assert len(pairs(run) - truth) <= 2 and ranges_hold(run, truth)


def test_relatives_with_one_title_or_initial_are_seldom_merged():
    a, draw = files()[0], random.Random(0)
    a += [row | {"id": row["id"] + "+"} for row in some(a, 0.1)]
    for row in a:
        title = draw.choice(["", "", "Mr" if row["sex"] == "M" else "Mrs"])
        row["name"] = " ".join(filter(None, (title, row["name"], row.pop("surname"))))
        row["born"] = draw.choice([None, row["born"]])
        del row["sex"]
    run = fastlink.dedupe(table(a))
    false = sum(one.rstrip("+") != other.rstrip("+") for one, other in pairs(run))
    assert false <= min(run.summary["false_links_range"][1], 0.2 * len(run.links))
