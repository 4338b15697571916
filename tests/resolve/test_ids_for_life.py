"""An id stays with its person and goes to nobody else, and what leaves a register leaves no trace."""

import pyarrow as pa
import pytest

import fastlink
from tests.read.town import people

EVERYBODY = people(120, 1, "")


def table(rows):
    return pa.Table.from_pylist(rows)


def ids(run):
    return {(row["source"], row["id"]): row["person"] for row in run.people.to_pylist()}


@pytest.fixture(scope="module")
def january():
    return fastlink.resolve({"a": table(EVERYBODY), "b": table(EVERYBODY[:100])})


@pytest.mark.parametrize(("corrected", "untouched"), ["ab", "ba"])
@pytest.mark.parametrize("kept", [(), ("surname", "sex")])
def test_the_untouched_record_keeps_the_id_when_the_other_is_corrected(january, corrected, untouched, kept):
    stranger = people(1, 9, "")[0] | {name: EVERYBODY[0][name] for name in kept}
    run = fastlink.resolve({corrected: table([stranger])}, register=january)
    assert ids(run)[untouched, "1"] == ids(january)[untouched, "1"] != ids(run)[corrected, "1"]
    assert run.changes.select(["source", "reason"]).to_pylist() == [
        {"source": corrected, "reason": "replaced"}
    ]


@pytest.mark.parametrize(("corrected", "untouched"), [(110, 111), (111, 110)])
def test_a_record_that_is_corrected_into_another_person_takes_that_persons_id(january, corrected, untouched):
    run = fastlink.resolve(
        {"a": table([EVERYBODY[untouched - 1] | {"id": str(corrected)}])}, register=january
    )
    assert ids(run)["a", str(corrected)] == ids(january)["a", str(untouched)]


def test_a_stranger_does_not_inherit_the_id_of_the_only_record_that_it_replaces(january):
    run = fastlink.resolve({"a": table([people(1, 9, "")[0] | {"id": "120"}])}, register=january)
    assert ids(run)["a", "120"] not in ids(january).values()
    assert run.changes["reason"].to_pylist() == ["replaced"]


@pytest.mark.parametrize("is_update", [True, False])
def test_no_id_is_issued_twice_whatever_is_overwritten(january, is_update, tmp_path):
    def newcomers(seed, **options):
        files, register = {"b": table(people(30, seed, "new"))}, january if is_update else None
        run = fastlink.resolve(files, register=register, out=tmp_path / "february", **options)
        return {person for (_, record), person in ids(run).items() if record.startswith("new")}

    first, second = newcomers(2), newcomers(3, overwrite=True)
    assert newcomers(3) == second
    assert len(first | second | newcomers(4, overwrite=True)) == 90


def test_only_a_register_that_knows_its_ids_is_saved_over_another(january, tmp_path):
    one, other = (fastlink.resolve({"b": table(people(9, seed, "new"))}, register=january) for seed in (2, 3))
    for run in (january, one):
        run.save(tmp_path / "register", overwrite=True)
    with pytest.raises(fastlink.OutputError, match="other people"):
        other.save(tmp_path / "register", overwrite=True)
    assert ids(fastlink.load(tmp_path / "register")) == ids(one)


def test_a_stranger_does_not_inherit_a_verdict(january):
    verdict = table([{"id_a": "a:1", "id_b": "b:1", "verdict": "match"}])
    ruled = fastlink.resolve(register=january, decisions=verdict)
    run = fastlink.resolve({"a": table(people(1, 9, ""))}, register=ruled)
    assert ids(run)["a", "1"] != ids(run)["b", "1"] == ids(january)["b", "1"]


@pytest.mark.parametrize("withdrawn", ["1", "copy 0", "copy 1", "copy 2"])
def test_a_person_stays_whole_when_one_of_their_records_is_withdrawn(withdrawn):
    first = EVERYBODY[0]
    slips = [{"name": first["name"][:-1]}, {"surname": first["surname"][:-1], "height": ""}, {"postcode": ""}]
    copies = [first | slip | {"id": f"copy {number}"} for number, slip in enumerate(slips)]
    before = fastlink.resolve({"a": table(EVERYBODY + copies), "b": table(EVERYBODY[:100])})
    run = fastlink.resolve(register=before, withdraw=table([{"source": "a", "id": withdrawn}]))
    assert run.changes["reason"].to_pylist() == ["withdrawn"]
    assert list(ids(run).values()).count(ids(run)["b", "1"]) == 4


def test_links_outlast_an_update_after_which_no_columns_can_be_paired():
    other = table(EVERYBODY[:100]).rename_columns(["id", *"stuvwxy"])
    before = fastlink.resolve({"a": table(EVERYBODY), "b": other})
    gone = [{"source": "b", "id": str(number)} for number in range(3, 101)]
    strangers = table(people(1, 9, "new")).rename_columns(other.column_names)
    run = fastlink.resolve({"b": strangers}, register=before, withdraw=table(gone))
    assert ids(run)["a", "1"] == ids(run)["b", "1"] == ids(before)["b", "1"]


def stored_text(run, folder):
    run.save(folder, format="csv")
    return "".join(path.read_text() for path in folder.iterdir()).lower()


def test_a_column_that_is_ignored_later_leaves_the_register(january, tmp_path):
    run = fastlink.resolve(register=january, ignore="born")
    assert EVERYBODY[0]["born"] not in stored_text(run, tmp_path / "register") and ids(run) == ids(january)


def test_a_placeholder_lapses_with_the_last_record_that_has_it(tmp_path):
    rows = people(600, 1, "")
    a = [row | {"born": "1881-11-11"} for row in rows[:40]] + rows[40:]
    first = fastlink.resolve({"a": table(a), "b": table(rows)})

    def without(count):
        withdrawn = table([{"source": "a", "id": row["id"]} for row in a[:count]])
        return stored_text(fastlink.resolve(register=first, withdraw=withdrawn), tmp_path / str(count))

    assert "18811111" in without(39) and "18811111" not in without(40)


def test_so_do_a_code_and_a_short_form(tmp_path):
    from fastlink.verbs.resolve.lapsed_values import quotes_borne, still_borne

    a = table([{"id": "1", "name": "Giuseppe Rossi", "job": "baker"}])
    b = table([{"id": "1", "name": "Beppe Rossi", "job": "7"}])
    job = {"on": ["name:words", "job:category"], "short_forms": [["giuseppe", "beppe"], ["ottavia", "tavi"]]}
    job["field"] = [{"name": "job", "a": "job", "b": "job", "codes_b": {"7": "Baker", "8": "Spy"}}]
    kept = still_borne(job, set(quotes_borne(a, b, job)))
    assert kept["short_forms"] == [["giuseppe", "beppe"]] and kept["field"][0]["codes_b"] == {"7": "Baker"}
