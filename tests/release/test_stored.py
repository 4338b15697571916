"""What each release stored opens, whole, in this one.

A folder here was written by the release that it is named after, and is never made again. Its runs name
inputs that have since moved.
"""

import json
from pathlib import Path

import pytest

import fastlink

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/job.toml"))
RUNS = sorted(path.parent for path in Path(__file__).parent.glob("*/*/run.json"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def inputs(release):
    return {"a": release / "a.csv", "b": release / "b.csv"}


def table_of(run, name):
    """Some tables are only for fastlink's own verbs. surface.txt says which are public."""
    return getattr(run, name) if hasattr(fastlink.Run, name) else run._table(name)


@pytest.mark.parametrize("folder", RUNS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_every_table_loads_and_is_saved_again(folder, tmp_path):
    run, stored = fastlink.load(folder), json.loads((folder / "run.json").read_text())
    run.save(tmp_path / "again", format="arrow")
    again = fastlink.load(tmp_path / "again")
    for table, described in stored.pop("tables").items():
        assert set(table_of(run, table).column_names) >= set(described["columns"])
        assert table_of(again, table).equals(table_of(run, table))
    assert len(run.links) == stored["links"] > 0
    stored.pop("checksums", None)  # like the tables' columns, they describe the files and not the run
    assert stored.items() <= run.summary.items()


@pytest.mark.parametrize("name", ["link", "beta", "dedupe"])
def test_the_verbs_on_a_finished_run(release, name, inputs, tmp_path):
    run, truth = release / name, release / ("duplicates.csv" if name == "dedupe" else "truth.csv")
    inputs = {"a": inputs["a"]} if name == "dedupe" else inputs
    [link] = fastlink.load(run).links[:1].to_pylist()
    assert fastlink.evaluate(run, truth, **inputs)["f_measure"] > 0.7
    assert fastlink.explain(run, link["id_a"], link["id_b"], **inputs)["outcome"] == "linked"
    assert fastlink.report(run, out=tmp_path / "page.html")["verdict"]
    assert fastlink.review(run, out=tmp_path / "audit.xlsx", audit=10, **inputs)["cases"] == 10


def test_coverage_and_a_filled_audit(release, inputs):
    estimate = fastlink.coverage(release / "link", **inputs)
    assert estimate["population"] > estimate["census"]
    assert fastlink.evaluate(release / "link", audit=release / "audit.xlsx")["cases"] == 20


def declared_fields(job):
    """The [[field]] tables without `lasting`, which older releases did not write, unless they say no more."""
    tables = [{key: value for key, value in table.items() if key != "lasting"} for table in job["field"]]
    return [table for table in tables if table.keys() - {"name", "a", "b"}]


def test_job_files_replay(release, inputs):
    stored = fastlink.load(release / "link")
    typed = fastlink.link(config=release / "job.toml")
    moved = {**inputs, "exclude_a": release / "dedupe" / "surplus.parquet"}
    for run in (typed, fastlink.link(config=release / "link" / "job.toml", **moved)):
        assert {name: run.job[name] for name in ("on", "block", "seed")}.items() <= stored.job.items()
        assert declared_fields(run.job) == declared_fields(stored.job)
        assert sum("lasting" in table for table in run.job["field"]) == len(run.job["on"])
        assert len(run.links) == pytest.approx(len(stored.links), rel=0.05)
    assert len(fastlink.dedupe(inputs["a"], config=release / "dedupe" / "job.toml").surplus) > 0


def fixed_rates(model, stored):
    """With classes of matches, a level's overall share also depends on chance, which each run fits anew."""
    if "match_classes" not in stored:
        return [[level["match"] for level in field["levels"]] for field in model["fields"]]
    names = [field["name"] for field in model["fields"]]
    return [
        [(entry["shared"][name], entry["levels"][name]) for name in names] for entry in model["match_classes"]
    ]


def test_a_model_is_reused(release):
    stored = json.loads((release / "link" / "model.json").read_text())
    run = fastlink.link(config=release / "job.toml", model=release / "link" / "model.json")
    assert fixed_rates(run.model, stored) == fixed_rates(stored, stored)


def test_a_filled_review_is_honoured(release):
    run = fastlink.link(config=release / "job.toml", decisions=release / "review.xlsx")
    assert "clerk" in run.links["decided_by"].to_pylist()


@pytest.fixture(
    params=[release for release in RELEASES if (release / "register").exists()], ids=lambda path: path.name
)
def register(request):
    return request.param / "register"


def test_the_verbs_on_a_register(register, tmp_path):
    run, stored = fastlink.load(register), json.loads((register / "run.json").read_text())
    assert len(run.people) == sum(source["records"] for source in stored["sources"].values())
    assert len(set(run.people["person"].to_pylist())) == stored["people"]
    [link] = run.links[:1].to_pylist()
    assert fastlink.explain(register, link["id_a"], link["id_b"])["outcome"] == "linked"
    assert fastlink.report(register, out=tmp_path / "page.html")["verdict"]


def test_a_register_is_updated_and_its_people_keep_their_ids(register):
    before = fastlink.load(register).people.to_pylist()
    after = fastlink.resolve({"again": register.parent / "b.csv"}, register=register).people.to_pylist()
    assert sum(row in after for row in before) > 0.95 * len(before)
    persons = {(row["source"], row["id"]): row["person"] for row in after}
    again = [
        persons.get(("survey", id)) == person for (source, id), person in persons.items() if source == "again"
    ]
    assert sum(again) > 0.95 * len(again) > 0
