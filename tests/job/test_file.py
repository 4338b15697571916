import shutil

import pytest

import fastlink


def test_paths_are_relative_to_the_file_and_flags_override_it(census_folder, command, tmp_path):
    shutil.copytree(census_folder, tmp_path / "data")
    (tmp_path / "job.toml").write_text(
        'a = "data/a.csv"\nb = "data/b.csv"\nout = "run"\nmethod = "beta"\nblock = "area"\nseed = 1\n'
        "quiet = true\nfalse-link-cost = 3\n[evolution]\npopulation = 20\n",
        encoding="utf-8-sig",
    )
    status, _, error = command("link", "--config", tmp_path / "job.toml", "--seed", 2)
    job = fastlink.load(tmp_path / "run").job
    assert (status, error) == (0, "")
    assert (job["seed"], job["false_link_cost"], job["evolution"]["population"]) == (2, 3, 20)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("seed = ", "not valid TOML"),
        ("sede = 1", "Did you mean 'seed'"),
        ("format_version = 99", "later fastlink"),
        ("out = 5", "must be a path"),
        ('overwrite = "false"', "true or false"),
    ],
)
def test_a_wrong_job_file(census, tmp_path, text, named):
    (tmp_path / "job.toml").write_text(text)
    with pytest.raises(fastlink.OptionError, match=named):
        fastlink.link(census.a, census.b, config=tmp_path / "job.toml")


def test_awkward_column_names_survive_a_replay(census, tmp_path):
    a = census.a.rename_columns({"surname": "name: last, or only"})
    field = [{"name": "last", "a": "name: last, or only", "b": "surname"}]
    run = fastlink.link(a, census.b, field=field, block="area", method="beta", out=tmp_path)
    assert fastlink.link(a, census.b, config=tmp_path / "job.toml").links.equals(run.links)


def test_a_replay_does_not_quietly_drop_the_users_function(census, tmp_path):
    field = [{"name": "sex", "distance": lambda x, y: x != y}]
    fastlink.link(census.a, census.b, field=field, block="area", method="beta", out=tmp_path)
    with pytest.raises(fastlink.OptionError, match="only a call from Python"):
        fastlink.link(census.a, census.b, config=tmp_path / "job.toml")
