import json

import pytest

import fastlink
from fastlink.verbs.demo.files import make_census


@pytest.fixture(scope="module")
def trained(census, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    fastlink.link(census.a, census.b, on="surname:text,name,birth_day,birth_year", block="area", out=folder)
    return folder


def error_rates(run):
    classes = [(entry["shared"], entry["levels"]) for entry in run.model["match_classes"]]
    return [(field["name"], field["kind"]) for field in run.model["fields"]], classes


def test_fields_kinds_and_error_rates_are_kept_and_the_overlap_is_not(trained):
    new = make_census(areas=4, area_size=100, noise=1, overlap=0.5, seed=5)
    run = fastlink.link(new.a, new.b, block="area", model=trained / "model.json")
    assert error_rates(run) == error_rates(fastlink.load(trained))
    assert fastlink.evaluate(run, new.truth)["f_measure"] > 0.98
    assert sum(run.blocks["expected_matches"].to_pylist()) == pytest.approx(len(new.truth), rel=0.05)


def test_the_command_applies_a_runs_model_to_its_own_files(trained, census_folder, command, tmp_path):
    files = census_folder / "a.csv", census_folder / "b.csv"
    assert command("link", *files, "--block", "area", "--model", trained, "--out", tmp_path)[0] == 0
    again, first = (fastlink.load(folder).links.select(["id_a", "id_b"]) for folder in (tmp_path, trained))
    assert again.equals(first)


def test_the_model_holds_no_record_value(trained, census):
    text = (trained / "model.json").read_text().upper()
    assert not [name for name in census.a["surname"].to_pylist() if f'"{name}"' in text]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"on": "surname,sex"}, "does not have sex"),
        ({"on": "surname:name"}, "does not have surname as asked"),
        ({"method": "beta"}, "needs the fieldwise method"),
        ({"field": [{"name": "name", "distance": lambda x, y: 0}]}, "your distance for name"),
    ],
)
def test_a_job_that_does_not_fit_the_model_is_refused(trained, census, options, words):
    with pytest.raises(fastlink.OptionError, match=words):
        fastlink.link(census.a, census.b, block="area", model=trained, **options)


@pytest.mark.parametrize("damage", [{"match": -1}, {"level": 99}, {"match": "high"}], ids=str)
def test_a_damaged_model_is_refused(trained, census, damage, tmp_path):
    model = json.loads((trained / "model.json").read_text())
    model["fields"][0]["levels"][1] |= damage
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(fastlink.OptionError, match="not a model that fastlink wrote"):
        fastlink.link(census.a, census.b, model=tmp_path)


def test_a_run_or_its_model_serves_as_its_file_does(trained, census, command, tmp_path):
    first = fastlink.load(trained)
    runs = [fastlink.link(*census[:2], block="area", model=saved) for saved in (trained, first, first.model)]
    assert all(run.links.equals(runs[0].links) for run in runs)
    runs[-1].save(tmp_path / "run")
    run, link = fastlink.load(tmp_path / "run"), runs[0].links.to_pylist()[0]
    assert fastlink.explain(run, link["id_a"], link["id_b"], a=census.a, b=census.b)["outcome"] == "linked"
    assert command("report", tmp_path / "run", "--out", tmp_path / "run.html")[0] == 0
    with pytest.raises(fastlink.OptionError, match="pass it again"):
        fastlink.link(*census[:2], config=tmp_path / "run/job.toml")


@pytest.mark.parametrize("option", ["model", "seed", "on"])
def test_a_refusal_does_not_quote_a_large_value_whole(census, option):
    with pytest.raises(fastlink.OptionError, match=option) as refusal:
        fastlink.link(census.a, census.b, **{option: list(range(10_000))})
    assert len(str(refusal.value)) < 1000
