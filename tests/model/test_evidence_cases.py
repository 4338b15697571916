"""Shapes of file on which look-alikes pass for matches, or matches for strangers."""

import random

import pytest

import fastlink
from tests.model.troubled import files, link, pairs, ranges_hold, some, table
from tests.read.town import warned

NAMES = ["name", "surname"]
CYRILLIC = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "АБЦДЕФГХИЙКЛМНОПЧРСТУВШЩЫЗ")


def only(rows, columns):
    return [{name: row[name] for name in ("id", *columns)} for row in rows]


def homes(rows):
    """The rows of a file without errors, by their address."""
    by_address = {}
    for row in rows:
        by_address.setdefault(row["address"], []).append(row)
    return list(by_address.values())


def whole_town(**shape):
    """Everybody as they really are, and a function that gives one's record in A or B."""
    people, _, _ = files(overlap=1, noise=0, **shape)
    draw = random.Random(1)

    def record(person, side):
        row = person | {"id": f"{side}{person['id']}"}
        for name in ("name", "surname", "address"):
            if draw.random() < 0.04:
                at = draw.randrange(len(row[name]))
                row[name] = row[name][:at] + draw.choice("ABEIKLMNORST") + row[name][at + 1 :]
        return row

    return people, record


def same_person(a, b):
    ids = {row["id"][1:] for row in a} & {row["id"][1:] for row in b}
    return {(f"a{one}", f"b{one}") for one in ids}


def merges(run):
    """The false ones and all, where a person's ids differ in their first letter alone."""
    false = [pair for pair in pairs(run) if pair[0][1:] != pair[1][1:]]
    return len(false), len(run.links)


def holds(run, kind, count):
    low, high = run.summary[f"{kind}_links_range"]
    return low <= count <= high


def made_up_birth(draw):
    return f"{draw.randint(1935, 2020)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"


def test_a_couple_is_two_people():
    people, record = whole_town(areas=12)
    rows = [record(one, "a") for one in people] + [record(one, "b") for one in some(people, 0.06)]
    run = fastlink.dedupe(table(only(rows, [*NAMES, "address"])))
    false, merged = merges(run)
    # Only a child with a parent's name cannot be told from a duplicate.
    namesakes = len(people) - len({(one["name"], one["surname"], one["address"]) for one in people})
    assert false <= namesakes + 5 and merged - false > 0.9 * 0.06 * len(people)
    assert holds(run, "false", false)


def test_a_couple_is_two_people_in_a_register():
    people, record = whole_town(areas=12)
    sources = {
        side: table(only([record(one, side) for one in some(people, 0.85, seed)], [*NAMES, "address"]))
        for seed, side in enumerate("ab")
    }
    found = fastlink.resolve(sources).people.to_pylist()
    persons, real = {row["person"] for row in found}, {row["id"][1:] for row in found}
    assert len(persons) == pytest.approx(len(real), rel=0.02)


def test_names_and_a_zip_without_duplicates_give_hardly_any_merges():
    people, _ = whole_town(areas=3)
    zips = {home[0]["address"]: f"{10_000 + 37 * (n % 40)}" for n, home in enumerate(homes(people))}
    rows = [row | {"zip": zips[row["address"]]} for row in people[:500]]
    run = fastlink.dedupe(table(only(rows, [*NAMES, "zip"])))
    assert len(run.links) <= 0.02 * len(rows) and holds(run, "false", len(run.links))


@pytest.mark.parametrize("afresh", [1, 0.04])
def test_housemates_are_not_linked_where_each_file_has_one_of_a_home(afresh):
    (people, record), draw = whole_town(areas=40), random.Random(0)
    a = [record(home[0], "a") for home in homes(people)]
    b = [record(draw.choice(home) if draw.random() < afresh else home[0], "b") for home in homes(people)]
    run, truth = link(a, b), same_person(a, b)
    assert len(pairs(run) ^ truth) < 0.025 * len(truth)  # some housemates have one name
    assert holds(run, "false", len(pairs(run) - truth)) and holds(run, "missed", len(truth - pairs(run)))


def test_everyone_against_one_member_of_each_home():
    people, record = whole_town(areas=15)
    a, b = [record(one, "a") for one in people], [record(home[0], "b") for home in homes(people)]
    run, truth = link(a, b, relation="many-to-one"), same_person(a, b)
    assert len(pairs(run) ^ truth) < 0.03 * len(truth) and ranges_hold(run, truth)


def share_linked(run, truth, rows):
    ids = {row["id"] for row in rows}
    wanted = {pair for pair in truth if pair[1] in ids}
    return len(wanted & pairs(run)) / len(wanted)


def test_names_in_another_alphabet_are_linked_by_the_rest():
    a, b, truth = files(areas=12)
    for row in (others := some(b, 0.1)):
        row |= {name: row[name] and row[name].translate(CYRILLIC) for name in NAMES}
    run = link(a, b)
    assert share_linked(run, truth, others) > 0.9 and ranges_hold(run, truth)


def test_made_up_births_are_linked():
    (a, b, truth), draw = files(areas=12), random.Random(0)
    for row in (guessed := some(b, 0.04)):
        row["born"] = made_up_birth(draw)
    run = link(a, b)
    assert share_linked(run, truth, guessed) > 0.9
    # They might be sons who stand in for their fathers, so the range of false links is wide.
    assert holds(run, "false", len(pairs(run) - truth)) and holds(run, "missed", len(truth - pairs(run)))


def test_brides_are_found_under_their_married_names():
    people, record = whole_town(areas=12)
    brides, draw = [one for one in people if one["sex"] == "F"][:100], random.Random(0)
    again = [record(one, "b") | {"surname": draw.choice(people)["surname"]} for one in brides]
    false, merged = merges(fastlink.dedupe(table([record(one, "a") for one in people] + again)))
    assert merged - false > 90 and false <= 5


def test_a_few_identical_rows_among_many_relatives_are_merged():
    people, _ = whole_town(areas=12)
    rows = [one | {"id": f"a{one['id']}"} for one in people]
    rows += [one | {"id": f"b{one['id']}"} for one in people[5:1000:400]]
    assert merges(fastlink.dedupe(table(rows))) == (0, 3)


def test_twins_with_consecutive_numbers_are_kept_apart_in_a_register():
    (people, record), draw = whole_town(areas=12), random.Random(0)
    people = [one | {"number": draw.randrange(10**7, 10**8) * 10} for one in people]
    twins = [
        one | {"id": f"{one['id']}t", "name": other["name"], "number": one["number"] + 1}
        for one, other in zip(people[:60], people[60:], strict=False)
        if other["name"] != one["name"]
    ]
    sources = {
        side: table([record(one, side) for one in some(people + twins, 0.85, seed)])
        for seed, side in enumerate("ab")
    }
    persons = {}
    for row in fastlink.resolve(sources).people.to_pylist():
        persons.setdefault(row["id"][1:], set()).add(row["person"])
    assert sum(bool(persons.get(one["id"], set()) & persons.get(one["id"][:-1], set())) for one in twins) <= 2


def test_namesakes_of_one_birth_with_another_home_and_number_are_refused_or_counted():
    (people, record), draw = whole_town(areas=12), random.Random(0)
    people = [one | {"number": draw.randrange(10**8, 10**9)} for one in people]
    a, b = ([record(one, side) for one in some(people, 0.85, seed)] for seed, side in enumerate("ab"))
    in_b = {row["id"][1:] for row in b}
    for n, row in enumerate([row for row in a if row["id"][1:] not in in_b][:20]):
        elsewhere = {"address": draw.choice(people)["address"], "number": draw.randrange(10**8, 10**9)}
        b.append(row | elsewhere | {"id": f"bx{n}"})
    run = link(a, b)
    assert holds(run, "false", len(pairs(run) - same_person(a, b)))


def test_the_range_holds_for_movers_who_are_known_by_their_names_and_year_alone():
    a, b, truth = files(areas=60)
    for row in a + b:
        row["born"] = (row["born"] or "")[:4]
    for row, host in zip(b[::7], some(b, 0.5), strict=False):
        row["address"] = host["address"]
    assert ranges_hold(link(a, b), truth)


def test_names_that_never_meet_give_a_range_that_cannot_tell():
    a, b, truth = files(areas=12)
    for row in a + b:
        row["born"] = (row["born"] or "")[:4]
    draw = random.Random(0)
    for row in b:
        row |= {name: "".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for name in NAMES}
    run = link(*(only(rows, [*NAMES, "sex", "born"]) for rows in (a, b)))
    assert holds(run, "missed", len(truth - pairs(run))) and warned(run, "no match class")


def test_one_record_is_found_in_a_register_by_a_saved_model():
    a, b, truth = files(areas=12)
    model, by_id = link(a, b).model, {row["id"]: row for row in a}
    for one, other in sorted(truth)[:5]:
        run = link([by_id[one]], b, model=model)
        assert pairs(run) == {(one, other)} and not warned(run, "no match class")
    stranger = next(row for row in a if row["id"] not in dict(truth))
    assert not pairs(link([stranger], b, model=model))


def test_housemates_stay_apart_though_the_free_relatives_have_drifted_to_the_neighbours(monkeypatch):
    """In a file of millions they do, and the people of one home were then taken for duplicates."""
    from fastlink.model.fieldwise import fit, look_alikes
    from fastlink.verbs.demo.files import make_census

    def neighbours(*arguments):
        drifted = relatives(*arguments)
        drifted.sharing[0, 1:] = 0  # they share the area alone
        drifted.held[:] = True
        return drifted

    relatives = look_alikes.relatives
    monkeypatch.setattr(look_alikes, "relatives", neighbours)
    monkeypatch.setattr(fit, "with_split", lambda *_: None)  # whose sample is too thin there
    monkeypatch.setattr("fastlink.engine.stages.groups.FITTED_RECORDS", 1500)
    assert len(fastlink.dedupe(make_census(areas=20).a).surplus) <= 2
