import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from bench.clerk import filled
from fastlink.quality.population.dual_system import estimate
from fastlink.quality.population.placing import place
from fastlink.quality.population.shares import Shares
from fastlink.quality.population.strata import Strata
from fastlink.quality.population.survey import Survey
from fastlink.quality.population.tally import Tally
from fastlink.verbs.demo.files import make_census


def people(numbers, **columns):
    """Records that cannot be mistaken for each other."""
    rng = np.random.default_rng(0)
    words = ["".join(word) for word in rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (1200, 9))]
    names = {name: [words[3 * k + at] for k in numbers] for at, name in enumerate(("one", "two", "three"))}
    return pa.table(
        {
            "id": [str(k) for k in numbers],
            **names,
            **{name: list(map(of, numbers)) for name, of in columns.items()},
        }
    )


def linked(a, b, **options):
    return fastlink.link(a, b, on="one,two,three", **options)


def test_the_plain_estimate_and_its_interval_are_the_textbooks():
    found = fastlink.coverage(linked(people(range(200)), people(range(100, 250))))
    assert (found["census"], found["survey"], found["links"]) == (200, 150, 100)
    plain = found["plain"]
    assert (plain["population"], plain["undercount"], plain["undercount_rate"]) == pytest.approx(
        (300, 100, 1 / 3)
    )
    deviation = np.sqrt(200 * 150 * 100 * 50 / 100**3)
    assert plain["interval"][1] - 300 == pytest.approx(1.96 * deviation, rel=0.01)
    assert found["population"] == pytest.approx(300, rel=0.01)


def test_weights_scale_the_ratio_and_not_the_census():
    survey = people(range(100, 250), w=lambda k: "2,5" if k < 200 else "10")
    found = fastlink.coverage(linked(people(range(200)), survey), weight="w")
    assert found["plain"]["population"] == pytest.approx(200 * (250 + 500) / 250)


def test_a_pair_that_disagrees_is_placed_by_the_census_and_the_unlinked_follow_the_pairs():
    census = people(range(200), age=lambda k: 9 if k < 150 else 100)
    survey = people(range(100, 250), years=lambda k: 10 if k < 150 or k >= 200 else 100)
    found = fastlink.coverage(linked(census, survey), by="age=years:band(10)")
    assert [(*row["by"].values(), row["census"], row["links"]) for row in found["strata"]] == [
        ("0 to 9", 150, 50),
        ("100 to 109", 50, 50),
    ]
    assert [row["plain"]["population"] for row in found["strata"]] == pytest.approx([300, 50], abs=1)
    low, high = found["sum_of_strata_interval"]
    assert low < found["sum_of_strata"] < high and found["strata"][1]["plain"]["interval"][1] > 50
    json.dumps(found, allow_nan=False)


def estimated(in_census, in_survey, survey, labels=None):
    """From the true links. `labels` are each person's code in each file."""
    a, b = np.flatnonzero(in_census), np.flatnonzero(in_survey)
    partners = np.where(in_census, np.cumsum(in_census) - 1, -1)[b]
    shares = Shares(
        np.arange(len(b)), partners, np.ones(len(b)), 1.0 * (partners >= 0), np.zeros((2, 2, len(b)))
    )
    strata = Strata.single((in_census[a], in_survey[b]))
    if labels:
        strata = Strata((labels[0][a], labels[1][b]), [], np.arange(max(map(max, labels)) + 1)[:, None])
    tally = Tally.of([shares], survey, strata)
    return estimate(tally, survey, place(tally, strata))


@pytest.mark.parametrize("blank", [(0.2, 0.2), (0.3, 0.0)], ids=["at random", "of one sex"])
@pytest.mark.parametrize("side", [0, 1], ids=["census", "survey"])
def test_missing_and_wrong_values_leave_the_rates_alone(side, blank):
    rng = np.random.default_rng(0)
    sex = rng.integers(2, size=200_000)
    in_census, in_survey = (rng.random(len(sex)) < np.take(rates, sex) for rates in ((0.8, 0.95), (0.3, 0.5)))
    labels = [sex + 1, np.where(rng.random(len(sex)) < 0.05 * side, 2 - sex, sex + 1)]
    labels[side] = labels[side] * (rng.random(len(sex)) >= np.take(blank, sex))
    found = estimated(in_census, in_survey, Survey.simple(in_survey[in_survey]), labels)
    assert (1 - found.census / found.population.value)[:2] == pytest.approx([0.2, 0.05], abs=0.005)
    assert found.population.value[:2] == pytest.approx(np.bincount(sex), rel=0.01)


def test_the_standard_error_of_a_stratified_total_is_the_textbooks():
    rng, areas, stratum = np.random.default_rng(0), np.arange(6000) // 50, np.arange(6000) // 2000
    in_census, sex = rng.random(6000) < rng.beta(8, 2, 120)[areas], rng.integers(2, size=6000)
    in_survey = areas % 40 < np.take([5, 10, 20], stratum)
    weights = np.take([8.0, 4.0, 2.0], stratum) * in_survey
    survey = Survey(weights[in_survey], stratum[in_survey], areas[in_survey])
    found = estimated(in_census, in_survey, survey, [sex + 1] * 2)
    census, everybody, held = (
        np.bincount(sex, counted) for counted in (in_census, weights, weights * in_census)
    )
    residuals = np.bincount(areas, weights * (census / held)[sex] * (1 - (everybody / held)[sex] * in_census))
    parts = [residuals[40 * k :][:n].var(ddof=1) * n * (1 - n / 40) for k, n in enumerate((5, 10, 20))]
    assert found.population.value[-1] == pytest.approx((census * everybody / held).sum())
    assert found.population.standard_error[-1] == pytest.approx(np.sqrt(sum(parts)), rel=0.01)


def test_the_design_need_only_be_in_the_survey():
    survey = people(
        range(100, 250), zone=lambda k: "NS"[k % 2], street=lambda k: k // 10, w=lambda k: 1 + k % 2
    )
    run = linked(people(range(200)), survey)
    nested = fastlink.coverage(run, weight="w", area="street", design_strata="zone")
    assert nested["sampling_standard_error"] > 1.5 * fastlink.coverage(run)["sampling_standard_error"]
    lone = fastlink.coverage(run, area="street", design_strata="street")
    assert "a single area in 15 of" in lone["warnings"][-1] and lone["sampling_standard_error"] > 0


def test_dates_are_banded_by_year():
    born = {"born": lambda k: f"{1990 + k % 20}-03-04"}
    found = fastlink.coverage(
        linked(people(range(60), **born), people(range(80), **born)), by="born:band(10)"
    )
    assert [row["by"]["born"] for row in found["strata"]] == ["1990 to 1999", "2000 to 2009"]
    assert "under 50 links" in found["warnings"][-1]


@pytest.mark.parametrize("strays", [1, 10])
def test_only_a_negligible_stratum_without_matches_is_counted_in_the_total(strays):
    a, b = (
        people(numbers, kind=lambda k: "stray" if k < strays else "usual")
        for numbers in (range(300), range(100, 400))
    )
    found = fastlink.coverage(linked(a, b), by="kind")
    assert found["strata"][0]["population"] is None
    assert found["sum_of_strata"] == (pytest.approx(450, abs=1) if strays == 1 else None)


def test_a_placeholder_is_no_stratum(census):
    def unknown(table):
        years = pc.if_else(np.arange(len(table)) % 10 == 0, "9999", table["birth_year"].cast(pa.string()))
        return table.drop_columns("birth_year").append_column("birth_year", years)

    run = fastlink.link(unknown(census.a), unknown(census.b), block="area")
    found = fastlink.coverage(run, by="birth_year:band(50)")
    assert not any(row["by"]["birth_year"].startswith("99") for row in found["strata"])
    assert any("lack a value" in note for note in found["notes"])


def test_an_audit_restores_what_the_run_knew_nothing_of(tmp_path):
    census = make_census(areas=12, area_size=90, overlap=0.8, movers=0.15)
    run = fastlink.link(census.a, census.b, block="area", method="beta")
    fastlink.review(run, out=tmp_path / "audit.xlsx", audit=600)
    found = fastlink.coverage(run, audit=filled(tmp_path / "audit.xlsx", census.truth))
    ideal = len(census.a) * len(census.b) / len(census.truth)
    assert found["audit_cases"] == 600
    assert abs(found["population"] - ideal) < abs(found["plain"]["population"] - ideal) / 4
    assert found["interval"][0] < census.population < found["interval"][1] < found["plain"]["population"]


def test_excluded_records_count_nowhere():
    gone_a, gone_b = (pa.table({"id": [str(k) for k in numbers]}) for numbers in (range(50), range(225, 250)))
    found = fastlink.coverage(
        linked(people(range(200)), people(range(100, 250)), exclude_a=gone_a, exclude_b=gone_b)
    )
    assert (found["census"], found["survey"], found["plain"]["population"]) == (150, 125, 187.5)


def test_no_links_give_no_estimate():
    found = fastlink.coverage(linked(people(range(50)), people(range(50, 99)), block="one"))
    assert found["plain"]["population"] is None and "no links" in found["warnings"][-1]
    json.dumps(found, allow_nan=False)


def test_the_correction_restores_what_blocking_lost():
    census = make_census(areas=30, area_size=90, noise=2, overlap=0.8, movers=0.05)
    found = fastlink.coverage(fastlink.link(census.a, census.b, block="area"))
    ideal = len(census.a) * len(census.b) / len(census.truth)
    assert abs(found["population"] - ideal) < abs(found["plain"]["population"] - ideal) / 4
    assert found["interval"][0] < census.population < found["interval"][1]


def test_areas_that_are_missed_together_widen_the_interval():
    rng, held = np.random.default_rng(0), {"areas": [], "records": []}
    for _ in range(60):
        counted = rng.random((300, 60)) < rng.beta(8, 2, (300, 1))  # [area, person]
        records = np.arange(1800)
        for name, areas in (("areas", records // 60), ("records", None)):
            survey = Survey(np.ones(1800), 0 * records, areas)
            found = estimated(counted.ravel(), np.arange(counted.size) < 1800, survey)
            held[name].append(abs(found.population.value[0] - counted.size) <= found.population.margins[0, 0])
    assert np.mean(held["records"]) < 0.7 < 0.9 < np.mean(held["areas"]) < 0.995


def test_the_command_takes_a_survey_of_some_areas(census, method, command, tmp_path):
    survey = census.b.filter(pc.field("area") <= "000004")
    pa.csv.write_csv(survey, tmp_path / "b.csv")
    pa.csv.write_csv(census.a, tmp_path / "a.csv")
    fastlink.link(tmp_path / "a.csv", tmp_path / "b.csv", block="area", method=method, out=tmp_path / "run")
    status, printed, error = command("coverage", tmp_path / "run", "--area", "area", "--by", "area", "--json")
    found = json.loads(printed)
    assert status == 0 and "only 4 areas" in error
    assert found["interval"][0] < census.population < found["interval"][1]
    assert [row["population"] is None for row in found["strata"]] == [False] * 4 + [True] * 8
    status, printed, _ = command("coverage", tmp_path / "run", "--by", "sex")
    assert status == 0 and "\nF " in printed and "placed by the census's value" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "onee"}, "Did you mean 'one'"),
        ({"by": "one:band(5)"}, "needs numbers"),
        ({"area": "none"}, "leave the option out"),
        ({"weight": "w"}, "no weight above 0 in the column 'w', such as '0'"),
        ({"area": "one,two"}, "one column"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(fastlink.FastlinkError, match=message):
        fastlink.coverage(linked(people(range(20)), people(range(30), w=lambda k: k)), **options)
