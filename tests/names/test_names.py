"""Names in one column or several, as people write them."""

import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from tests.model.troubled import files, link, pairs, ranges_hold, table

SPELLINGS = {
    "plain": "{name} {surname}",
    "turned": "{surname}, {name}",
    "reversed": "{surname} {name}",
    "titled": "{title} {name} {surname}",
    "initial": "{name[0]}. {surname}",
}


def whole(rows, spelling="plain", header="full", kept=()):
    def spelt(row):
        title = "Mrs" if row["sex"] == "F" else "Mr"
        return SPELLINGS[spelling].format(name=row["name"] or " ", surname=row["surname"] or "", title=title)

    dropped = {"name", "surname", "address"}.difference(kept)
    return [{key: row[key] for key in row if key not in dropped} | {header: spelt(row)} for row in rows]


def parts(rows, **renamed):
    return [{renamed.get(key, key): row[key] for key in row if key != "address"} for row in rows]


def f_measure(run, truth):
    return 2 * len(pairs(run) & truth) / (len(run.links) + len(truth))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_whole_name_finds_its_parts_in_the_other_file(spelling):
    a, b, truth = files()
    run = link(whole(a, spelling), parts(b))
    assert run.job["on"][0] in ("full=name+surname:words", "full=surname+name:words")
    assert f_measure(run, truth) > 0.995 and ranges_hold(run, truth)
    assert pairs(link(whole(a, spelling), parts(b), on=run.job["on"])) == pairs(run)


def test_a_header_that_means_the_whole_in_one_file_and_a_part_in_the_other():
    a, b, _ = files()
    fields = fastlink.plan(table(parts(a)), table(whole(b, header="name")))["fields"]
    assert fields == {"name+surname=name": "words", "sex": "category", "born": "date"}


def test_a_spouses_name_is_paired_with_the_spouses():
    (a, b, truth), spouses = files(), files(seed=5)[0]
    spouse_of = {record: spouses[k % len(spouses)] for k, pair in enumerate(sorted(truth)) for record in pair}
    a, b = whole(a), parts(b)
    for row in a:
        row["spouse"] = "{name} {surname}".format(**spouse_of.get(row["id"], spouses[-1]) | {}).replace(
            "None", ""
        )
    for row in b:
        row |= {f"other_{key}": spouse_of.get(row["id"], {}).get(key) for key in ("name", "surname")}
    fields = fastlink.plan(table(a), table(b), placeholders=[])["fields"]
    assert {"full=name+surname", "spouse=other_name+other_surname"} <= set(fields)


def test_columns_that_share_no_words_stay_unpaired():
    a, b, _ = files()
    for number, row in enumerate(b):
        row["employer"] = f"firm{chr(97 + number % 26)}{chr(97 + number // 26 % 26)} works"
    for number, row in enumerate(a):
        row["school"] = f"saint{chr(97 + number % 26)}{chr(97 + number // 26 % 26)} academy"
    assert not [name for name in fastlink.plan(table(a), table(b))["fields"] if "=" in name]


def test_letter_case_and_accents_change_nothing():
    a, b, _ = files()
    a, b = whole(a, "initial"), whole(b)
    dressed = [row | {"full": row["full"].title().replace("e", "é")} for row in b]
    assert link(a, b).links.equals(link(a, dressed).links)


def test_the_search_reaches_names_in_any_order_on_a_small_budget():
    a, b, truth = files()
    a, b = whole(a, "reversed"), whole(b)
    run = link(a, b, on="full,sex", max_pairs=len(a) * len(b) // 8)
    assert fastlink.evaluate(run, table([{"id_a": x, "id_b": y} for x, y in truth]))["blocking_recall"] > 0.9


def test_short_forms_are_learned_and_can_be_given():
    a, b, _ = files()
    a, b = (
        [row | {"full": f"{row['full']} {end}"} for row in whole(rows)]
        for rows, end in ((a, "gmbh"), (b, "ges"))
    )
    assert fastlink.plan(table(a), table(b))["short_forms"] == [["ges", "gmbh"]]
    a, b = (pa.table({"name": [name, "ada lovelace"]}) for name in ("Giuseppe Verdi", "Beppe Verdi"))
    run = fastlink.link(a, b, on="name:words", short_forms=[["Giuseppe", "Beppe"]])
    assert fastlink.explain(run, 1, 1)["fields"][0]["agreement"] == "the same words, some shortened"
    with pytest.raises(fastlink.OptionError, match="two words"):
        fastlink.link(a, b, short_forms=["beppe"])


def test_explain_shows_which_word_met_which():
    a, b, _ = files()
    same = {"id": "x", "sex": "M", "born": "1973-04-24"}
    run = link(
        [*whole(a), same | {"full": "Sir SR Tendulkar"}],
        [*whole(b), same | {"full": "Sachin Ramesh Tendulkar"}],
    )
    [name] = (
        compared for compared in fastlink.explain(run, "x", "x")["fields"] if compared["field"] == "full"
    )
    assert [(word["a"], word["b"], word["fate"]) for word in name["words"]] == [
        ("sir", "", "in one only"),
        ("sr", "sachin ramesh", "initials"),
        ("tendulkar", "tendulkar", "equal"),
    ]
    assert sum(word["weight"] for word in name["words"]) == pytest.approx(name["weight"], abs=1)


def test_twins_are_not_duplicates_where_the_name_is_one_column():
    a = whole(files()[0], kept=["address"])
    assert len(fastlink.dedupe(table(a)).surplus) <= 2


def test_a_script_without_spaces_is_graded_by_its_edits():
    draw = random.Random(0)
    names = ["".join(chr(0x4E00 + draw.randrange(400)) for _ in range(4)) for _ in range(500)]
    for spelt in (names, [f"{name[:2]} {name[2:]}" for name in names]):
        assert fastlink.plan(*[pa.table({"name": spelt})] * 2)["fields"] == {"name": "name"}


def with_phones():
    (a, b, truth), draw = files(), random.Random(0)
    numbers = {record: f"415{draw.randrange(10**7):07}" for record in (row["id"] for row in a + b)}
    numbers |= {other: numbers[one] for one, other in truth}
    return parts(a), parts(b), numbers, draw


def test_phone_numbers_are_equal_however_they_are_written():
    a, b, numbers, draw = with_phones()
    spellings = ["({}) {}-{}", "{}{}{}", "+1{}{}{}", "+1 {} {} {}"]

    def spelt(rows, among):
        groups = ((number[:3], number[3:6], number[6:]) for number in (numbers[row["id"]] for row in rows))
        return [
            row | {"phone": draw.choice(among).format(*parts)}
            for row, parts in zip(rows, groups, strict=True)
        ]

    a = spelt(a, spellings[:1])
    assert link(a, spelt(b, spellings)).links.equals(link(a, spelt(b, spellings[:1])).links)


@pytest.mark.parametrize("cell", [list, "; ".join], ids=["list", "text"])
def test_any_shared_item_of_two_lists_agrees(cell):
    a, b, numbers, draw = with_phones()
    for row in a + b:
        items = [
            numbers[row["id"]],
            *(f"+1 212 {draw.randrange(10**7):07}" for _ in range(draw.randrange(3))),
        ]
        row["phones"] = cell(draw.sample(items, len(items)))
    run = link(a, b, on="phones,sex")
    assert run.job["on"][0] == "phones:list" and f_measure(run, files()[2]) > 0.995


@pytest.mark.parametrize(
    ("spelling", "kind"),
    [
        ("{0:03} {1:03} 779", "identifier"),
        ("{2:02}-{1:03}-{0:03}", "identifier"),
        ("{2:02}-19{3:02}", "date"),
        ("+41.{0:03}{1:03}", "number"),
    ],
)
def test_ids_dates_and_amounts_are_no_phone_numbers(spelling, kind):
    values = [spelling.format(k % 900, 7 * k % 50, 1 + k % 12, k % 97) for k in range(900)]
    planned = fastlink.plan(*[pa.table({"own": values, "other": values})] * 2, on="own", block="other")
    assert planned["fields"] == {"own": kind} and planned["passes"][0]["blocks"] == len(set(values))


def test_a_stray_semicolon_makes_no_list():
    a, b, _ = files()
    for row in a[::40]:
        row["surname"] = "O&#39;BRIEN"
    assert fastlink.plan(table(a), table(b))["fields"]["surname"] == "name"


def test_four_parts_with_few_words_each_are_paired_and_two_towns_are_not():
    draw = random.Random(0)
    words = [
        [f"{part}{letter}{letter}" for letter in "abcdefghijkl"] for part in ("ho", "dem", "lot", "ten", "by")
    ]
    rows = [list(map(draw.choice, words)) for _ in range(800)]
    a = table([dict(zip("pqrst", row, strict=True)) for row in rows])
    b = table([{"full": " ".join(row[:4]), "work": draw.choice(words[4])} for row in rows])
    assert fastlink.plan(a, b)["fields"] == {"p+q+r+s=full": "words"}


def test_names_aligned_in_short_runs_weigh_the_same(census, monkeypatch):
    a, b = (
        table.append_column("whole", pc.binary_join_element_wise(table["name"], table["surname"], " "))
        for table in (census.a, census.b)
    )
    at_once = fastlink.link(a, b, on="whole:words,birth_year", block="area")
    monkeypatch.setattr("fastlink.model.fieldwise.word_weights._ALIGNED_RUN", 97)
    in_runs = fastlink.link(a, b, on="whole:words,birth_year", block="area")
    assert len(at_once.links) > 97
    assert in_runs.links.equals(at_once.links)
