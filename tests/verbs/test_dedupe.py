import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv

import fastlink
from fastlink.verbs.demo.files import make_census, write_census
from tests.engine.small import partitions_of

TABLES = ("clusters", "surplus", "links", "candidates", "unlinked_a", "blocks")
PERSON = ["surname", "name", "sex", "birth_day", "birth_month", "birth_year"]
JOBS = {
    "all pairs": {},
    "one pass": {"block": "area"},
    "several passes": {"block": ["area", "surname,birth_year", "name,birth_day,birth_month"]},
    "automatic passes": {"max_pairs": 400_000},
}


@pytest.fixture(scope="module")
def town():
    return make_census(areas=60, area_size=100, duplicates=0.05, seed=3)


@pytest.fixture(scope="module")
def run(town):
    return fastlink.dedupe(town.a)


def cluster_of(run):
    return dict(zip(*run.clusters.to_pydict().values(), strict=True))


def with_records(table, *records):
    """The table and these records, as text."""
    table = table.cast(pa.schema(dict.fromkeys(table.column_names, pa.string())))
    rows = [dict(zip(table.column_names, record.split(","), strict=True)) for record in records]
    return pa.concat_tables([table, pa.Table.from_pylist(rows, table.schema)])


def verdicts(*rows):
    return pa.Table.from_pylist([dict(zip(("id_a", "id_b", "verdict"), row, strict=True)) for row in rows])


def assert_consistent(run, table):
    clusters = cluster_of(run)
    assert list(clusters) == sorted(table["id"].to_pylist())
    assert all(clusters[name] == name for name in clusters.values())
    surplus = [record for record, name in clusters.items() if record != name]
    assert run.surplus["id"].to_pylist() == run.links["id_a"].to_pylist() == surplus
    assert all(clusters[link["id_a"]] == clusters[link["id_b"]] for link in run.links.to_pylist())
    assert all(clusters[pair["id_a"]] != clusters[pair["id_b"]] for pair in run.candidates.to_pylist())
    sizes = Counter(clusters.values())
    assert run.unlinked_a["id"].to_pylist() == [record for record in clusters if sizes[record] == 1]
    assert run.summary["clusters"] == len(sizes)


def test_duplicates_are_found_at_home_and_elsewhere(town, run):
    assert_consistent(run, town.a)
    assert fastlink.evaluate(run, town.duplicates)["f_measure"] > 0.97
    assert run.summary["pairs_compared"] == len(town.a) * (len(town.a) - 1) // 2


def test_the_fullest_record_is_kept(town, run):
    gaps = {row["id"]: list(row.values()).count(None) for row in town.a.to_pylist()}
    differences = [gaps[record] - gaps[name] for record, name in cluster_of(run).items()]
    assert min(differences) == 0 < max(differences)


@pytest.mark.parametrize("on", [None, PERSON, [*PERSON, "area"]], ids=["address", "person alone", "area"])
def test_twins_and_namesakes_are_no_duplicates(on):
    census = make_census(areas=120, seed=4).a
    twins = census.group_by(["address", "surname", "birth_day", "birth_month", "birth_year"]).aggregate(
        [([], "count_all")]
    )
    assert (twins["count_all"].to_numpy() > 1).sum() > 50
    run = fastlink.dedupe(census, on=on)
    assert len(run.surplus) < 5
    assert run.summary["expected_missed_by_blocking"] < 5


def test_families_stay_apart_in_a_small_file():
    towns = [make_census(areas=1, area_size=150, duplicates=0.1, seed=seed) for seed in range(5)]
    scores = [fastlink.evaluate(fastlink.dedupe(town.a), town.duplicates) for town in towns]
    assert sum(score["false_links"] + score["missed_links"] for score in scores) <= 4


@pytest.mark.parametrize("on", ["name,surname,address", "full,address,sex"])
def test_housemates_are_mostly_kept_apart_where_no_birth_is_known(on):
    town = make_census(areas=1, area_size=60, duplicates=0.5, elsewhere=0)
    full = pc.binary_join_element_wise(town.a["name"], town.a["surname"], " ")
    run = fastlink.dedupe(town.a.append_column("full", full), on=on)
    assert fastlink.evaluate(run, town.duplicates)["f_measure"] > 0.8


def test_an_obvious_duplicate_among_three_records(tmp_path):
    table = pa.table(
        {
            "name": ["John", "Mary", "Jon"],
            "surname": ["Smith", "Jones", "Smith"],
            "born": ["1980-01-15", "1975-06-02", "1980-01-15"],
        }
    )
    assert cluster_of(fastlink.dedupe(table)) == {"1": "1", "2": "2", "3": "1"}
    copies = fastlink.dedupe(table.take([0] * 9 + [1]))
    assert fastlink.report(copies, out=tmp_path / "page.html")["verdict"].startswith("8 surplus records")


def test_one_weak_field_merges_nobody_and_is_warned_of(town):
    run = fastlink.dedupe(town.a, on="sex")
    assert not len(run.surplus) and "too weak" in run.summary["warnings"][0]


def test_a_full_name_beside_its_parts_does_not_count_twice(town, run):
    table = town.a.append_column("full", pc.binary_join_element_wise(town.a["name"], town.a["surname"], " "))
    assert fastlink.dedupe(table).job["on"] == run.job["on"]
    assert "full:words" in fastlink.dedupe(table[:300], on="name,surname,full").job["on"]


@pytest.mark.parametrize("option", [{"on": "name=surname"}, {"block": "area=sex"}, {"id": "id=name"}])
def test_a_pair_of_columns_is_refused(town, option):
    with pytest.raises(fastlink.OptionError, match="one file"):
        fastlink.dedupe(town.a, **option)


def test_a_clean_file_is_said_to_be(command, census_folder, tmp_path):
    status, output, _ = command("dedupe", census_folder / "a.csv", "--out", tmp_path / "run")
    assert status == 0 and output.startswith("no duplicates among") and "warnings" not in output


def test_a_vague_record_does_not_join_two_people(town):
    table = with_records(
        town.a,
        "x1,000001,QUILLFEATHER,ORLANDO,M,3,4,1950,9 ELM ROAD",
        "x2,000001,QUILLFEATHER,ORLANDO,M,,,,",
        "x3,000044,QUILLFEATHER,ORLANDO,M,21,11,1987,70 OAK STREET",
    )
    run = fastlink.dedupe(table)
    clusters = cluster_of(run)
    assert (clusters["x1"], clusters["x3"]) == ("x1", "x3") and clusters["x2"] in ("x1", "x3")
    assert fastlink.explain(run, "x1", "x3")["outcome"] == "no_match"


@pytest.mark.parametrize("others", [0, 3000])
@pytest.mark.parametrize("records", [500_000, 9000], ids=["whole", "partitioned"])
def test_thousands_of_identical_records_are_one_cluster_for_few_comparisons(town, others, records):
    table = with_records(
        town.a[:others], *(f"x{n},000001,DOE,JANE,F,1,2,1990,1 HIGH ROAD" for n in range(12_000))
    )
    with partitions_of(records):
        run = fastlink.dedupe(table, block=None if others else "none")
    (heap, size), *rest = Counter(cluster_of(run).values()).most_common(2)
    assert (heap, size) == ("x0", 12_000) and all(size <= 3 for _, size in rest)
    assert run.summary["pairs_compared"] < (others + 100) ** 2
    assert_consistent(run, table)


def clusters_of_copies(town, count, area="000001", **options):
    """The clusters that so many identical records fall into, in a partitioned job of two passes."""
    copies = (f"x{n},{area},DOE,JANE,F,1,2,1990,1 HIGH ROAD" for n in range(count))
    with partitions_of(1000):
        run = fastlink.dedupe(
            with_records(town.a[:2000], *copies), block=["area", "surname,birth_year"], **options
        )
    return {cluster for record, cluster in cluster_of(run).items() if record.startswith("x")}


def test_identical_records_that_lack_the_first_key_are_one_cluster(town):
    assert clusters_of_copies(town, 16, area="") == {"x0"}


def test_more_identical_records_than_a_group_holds_are_one_cluster(town, monkeypatch):
    monkeypatch.setattr("fastlink.engine.stages.groups.LARGEST_GROUP", 100)
    assert clusters_of_copies(town, 200) == {"x0"}


@pytest.mark.parametrize("other", ["a700", "a1200", "a1700"])
def test_a_verdict_on_one_of_many_identical_records_leaves_them_one_cluster(town, other):
    assert clusters_of_copies(town, 16, decisions=verdicts(("x0", other, "match"))) == {other}


@pytest.mark.parametrize("rows", [[], ["ann,lee"], ["ann,lee", ","], ["ann,lee", "bob,ray"]], ids=len)
def test_a_file_with_next_to_nothing_in_it(rows, tmp_path):
    lines = ["id,name,surname", *(f"{number},{row}" for number, row in enumerate(rows))]
    (tmp_path / "a.csv").write_text("\n".join(lines) + "\n")
    run = fastlink.dedupe(tmp_path / "a.csv", out=tmp_path / "run")
    assert (len(run.clusters), len(run.surplus)) == (len(rows), 0)
    assert fastlink.report(run, out=tmp_path / "page.html")["verdict"].startswith("No duplicates")


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("records", [500_000, 5000], ids=["whole", "partitioned"])
def test_workers_and_row_order_change_nothing(town, job, records):
    shuffled = town.a.take(np.random.default_rng(0).permutation(len(town.a)))
    with partitions_of(records):
        one, other = (
            fastlink.dedupe(town.a, workers=1, **JOBS[job]),
            fastlink.dedupe(shuffled, workers=3, **JOBS[job]),
        )
    for name in TABLES:
        assert getattr(one, name).equals(getattr(other, name)), name
    assert_consistent(one, town.a)
    assert pc.sum(one.blocks["links"]).as_py() == len(one.links)
    scores = fastlink.evaluate(one, town.duplicates)
    assert scores["precision"] > 0.95
    if job == "one pass":
        missed = scores["missed_links"]
        assert one.summary["expected_missed_by_blocking"] == pytest.approx(missed, rel=0.6)
        assert missed <= one.summary["missed_links_range"][1]
    else:
        assert scores["recall"] > 0.95


def test_a_cluster_gives_the_same_clusters(town, run, client, tmp_path):
    assert fastlink.dedupe(town.a, client=client, work_dir=tmp_path).clusters == run.clusters


@pytest.mark.parametrize("records", [500_000, 5000], ids=["whole", "partitioned"])
def test_verdicts_and_exclusions_are_honoured(town, records):
    plain = fastlink.dedupe(town.a, block="area")
    (parted, joined, left_out), single = (
        plain.links.sort_by("weight")[-3:].to_pylist(),
        plain.unlinked_a["id"].to_pylist(),
    )
    decisions = verdicts(
        (parted["id_b"], parted["id_a"], "non-match"),
        (single[0], joined["id_a"], "match"),
        (single[1], single[2], "match"),
        (single[3], single[2], "match"),
    )
    with partitions_of(records):
        run = fastlink.dedupe(
            town.a, block="area", decisions=decisions, exclude_a=pa.table({"id": [left_out["id_a"]]})
        )
    clusters = cluster_of(run)
    assert_consistent(run, town.a)
    assert clusters[parted["id_a"]] != clusters[parted["id_b"]]
    assert clusters[single[0]] == clusters[joined["id_a"]] == clusters[joined["id_b"]]
    assert clusters[single[1]] == clusters[single[2]] == clusters[single[3]]
    assert {"id": left_out["id_a"], "reason": "excluded"} in run.unlinked_a.to_pylist()
    assert run.links["decided_by"].to_pylist().count("clerk") == 3


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a1", "a2", "match"), ("a2", "a3", "match"), ("a3", "a1", "no")], "join through a third"),
        ([("a1", "a2", "match"), ("a2", "a1", "no")], "disagree"),
        ([("a1", "a1", "match")], "with itself"),
        ([("a1", "b1", "match")], "which input A does not have"),
    ],
)
def test_impossible_verdicts_are_refused(town, rows, message):
    with pytest.raises(fastlink.InputError, match=message):
        fastlink.dedupe(town.a, decisions=verdicts(*rows))


def test_costs_move_the_doubtful_merges(town, run):
    wary, eager = (fastlink.dedupe(town.a, false_link_cost=cost) for cost in (200, 1 / 200))
    assert len(wary.surplus) < len(run.surplus) < len(eager.surplus)


def test_from_duplicates_to_a_population(command, tmp_path, monkeypatch):
    population = write_census(tmp_path, areas=40, duplicates=0.03, seed=5)
    monkeypatch.chdir(tmp_path)
    assert command("dedupe", "a.csv", "--out", "people")[0] == 0
    assert command("dedupe", "--config", "people/job.toml", "--out", "again", "--format", "csv")[0] == 0
    assert csv.read_csv("again/clusters.csv").to_pydict() == fastlink.load("people").clusters.to_pydict()
    assert "B-cubed" in command("evaluate", "people", "duplicates.csv")[1]
    status, _, message = command("coverage", "people")
    assert status == 2 and "--exclude-a" in message
    status, _, said = command("link", "a.csv", "b.csv", "--exclude-a", "people/surplus.arrow", "--out", "run")
    assert status == 0 and "warning" not in said
    assert json.loads(command("evaluate", "run", "truth.csv", "--json")[1])["recall"] > 0.998
    assert json.loads(command("coverage", "run", "--json")[1])["population"] == pytest.approx(
        population, rel=0.003
    )


def test_a_job_file_for_two_files_is_refused(town, tmp_path):
    (tmp_path / "job.toml").write_text('method = "beta"')
    with pytest.raises(fastlink.OptionError, match="one to one only"):
        fastlink.dedupe(town.a, config=tmp_path / "job.toml")


@pytest.mark.parametrize("spelt", ["{age}", "{start}", "{start}-{end}"])
def test_housemates_stay_apart_in_a_census_with_ages_and_household_numbers(spelt):
    rows, numbers = make_census(areas=40, area_size=170, households=True, noise=3).a.to_pylist(), {}
    for row in rows:
        of_area, year = numbers.setdefault(row["area"], {}), row.pop("birth_year")
        row["household"] = of_area.setdefault(row["household"], len(of_area) + 1)
        age = 2025 - (year or 0)
        row["age"] = year and spelt.format(age=age, start=age - age % 5, end=age - age % 5 + 4)
        del row["birth_day"], row["birth_month"], row["address"]
    run = fastlink.dedupe(pa.Table.from_pylist(rows))
    assert len(run.surplus) <= min(run.summary["false_links_range"][1], 10)


def test_a_serial_number_under_another_header_is_not_compared():
    rows = make_census(areas=6, area_size=120, duplicates=0.05).a.to_pylist()
    cards = [row | {"card": f"C{number:05}"} for number, row in enumerate(rows)]
    plain, numbered = (fastlink.dedupe(pa.Table.from_pylist(given)) for given in (rows, cards))
    assert numbered.surplus == plain.surplus and "card" in numbered.summary["unused_columns"]["a"]
