"""What each release stored opens, whole, in this one.

A folder here was written by the release that it is named after, and is never made again. Its runs name
inputs that have since moved.
"""

import json
from pathlib import Path

import pytest

import fastlink

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/job.toml"))


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def inputs(release):
    return {"a": release / "a.csv", "b": release / "b.csv"}


@pytest.mark.parametrize("name", ["link", "beta", "dedupe", "reidentify"])
def test_every_table_loads_and_is_saved_again(release, name, tmp_path):
    run, stored = fastlink.load(release / name), json.loads((release / name / "run.json").read_text())
    run.save(tmp_path / "again", format="arrow")
    again = fastlink.load(tmp_path / "again")
    for table, described in stored.pop("tables").items():
        assert set(getattr(run, table).column_names) >= set(described["columns"])
        assert getattr(again, table).equals(getattr(run, table))
    assert len(run.links) == stored["links"] > 0
    assert stored.items() <= run.summary.items()


@pytest.mark.parametrize("name", ["link", "beta", "dedupe"])
def test_the_verbs_on_a_finished_run(release, name, inputs, tmp_path):
    run, truth = release / name, release / ("duplicates.csv" if name == "dedupe" else "truth.csv")
    [link] = fastlink.load(run).links[:1].to_pylist()
    assert fastlink.evaluate(run, truth, **inputs)["f_measure"] > 0.7
    assert fastlink.explain(run, link["id_a"], link["id_b"], **inputs)["outcome"] == "linked"
    assert fastlink.report(run, out=tmp_path / "page.html")["verdict"]
    assert fastlink.review(run, out=tmp_path / "audit.xlsx", audit=10, **inputs)["cases"] == 10


def test_coverage_and_a_filled_audit(release, inputs):
    estimate = fastlink.coverage(release / "link", **inputs)
    assert estimate["population"] > estimate["census"]
    assert fastlink.evaluate(release / "link", audit=release / "audit.xlsx")["cases"] == 20


def test_job_files_replay(release, inputs):
    stored = fastlink.load(release / "link")
    typed = fastlink.link(config=release / "job.toml")
    moved = {**inputs, "exclude_a": release / "dedupe" / "surplus.parquet"}
    for run in (typed, fastlink.link(config=release / "link" / "job.toml", **moved)):
        assert {
            name: run.job[name] for name in ("on", "block", "field", "seed")
        }.items() <= stored.job.items()
        assert len(run.links) == pytest.approx(len(stored.links), rel=0.05)
    assert len(fastlink.dedupe(inputs["a"], config=release / "dedupe" / "job.toml").surplus) > 0


def test_a_model_is_reused(release):
    stored = json.loads((release / "link" / "model.json").read_text())
    run = fastlink.link(config=release / "job.toml", model=release / "link" / "model.json")
    for used, kept in zip(run.model["fields"], stored["fields"], strict=True):
        assert [own["match"] for own in used["levels"]] == [own["match"] for own in kept["levels"]]


def test_a_filled_review_is_honoured(release):
    run = fastlink.link(config=release / "job.toml", decisions=release / "review.xlsx")
    assert "clerk" in run.links["decided_by"].to_pylist()
