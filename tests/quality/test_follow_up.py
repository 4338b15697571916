"""The whole estimate of a post-enumeration survey."""

import numpy as np
import openpyxl
import pyarrow as pa
import pytest

import fastlink
from fastlink.verbs.demo.files import make_census
from tests.quality.test_coverage import linked, people

DESIGN = {"weight": "w", "area": "area"}
ERRONEOUS, CORRECT = [*range(40, 45), *range(80, 90)], [*range(45, 50), *range(90, 100)]


def statuses(**ids):
    return pa.Table.from_pylist([{"id": str(k), "status": status} for status in ids for k in ids[status]])


@pytest.fixture(scope="module")
def run():
    """The census has four areas of 50, and the survey takes two, with the weights 1 and 3.

    In the first it finds 40 of the census's people and 10 others, and in the second 30 and 20.
    """

    def area(k):
        return k // 50 if k < 200 else int(k >= 210)

    shared = {"area": area, "age": lambda k: 5 * (k % 10)}
    survey = people([*range(40), *range(50, 80), *range(200, 230)], w=lambda k: 1 + 2 * area(k), **shared)
    return linked(people(range(200), **shared), survey)


def test_a_survey_worked_by_hand(run):
    found = fastlink.coverage(run, follow_up=statuses(erroneous=ERRONEOUS, correct=CORRECT), **DESIGN)
    rate = (5 + 3 * 10) / (50 + 3 * 50)
    ratio = (50 + 3 * 50) / (40 + 3 * 30)
    correct = 200 * (1 - rate)
    # What the first area adds to the rate and to the ratio. The second takes as much away.
    to_rate, to_ratio = (5 - rate * 50) / 200, (50 - ratio * 40) / 130
    spread = np.sqrt((1 - 70 / 200) * 2 * 2)
    by_hand = {
        "population": 253.846,
        "omissions": 88.846,
        "omissions_rate": 0.35,
        "erroneous": 35,
        "erroneous_rate": 0.175,
        "undercount": 53.846,
        "undercount_rate": 0.21212,
        "sampling_standard_error": spread * abs(correct * to_ratio - 200 * ratio * to_rate),
        "omissions_sampling_standard_error": spread * abs(correct * to_ratio - 200 * (ratio - 1) * to_rate),
        "erroneous_sampling_standard_error": spread * abs(200 * to_rate),
    }
    assert {name: found["plain"][name] for name in by_hand} == pytest.approx(by_hand, rel=1e-4)
    assert {name: found[name] for name in by_hand} == pytest.approx(by_hand, rel=0.01)
    margin = 12.706 * by_hand["erroneous_sampling_standard_error"]  # Student's t, for two areas
    assert found["plain"]["erroneous_interval"] == pytest.approx([0, 35 + margin], rel=1e-4)
    assert found["plain"]["erroneous_rate_interval"] == pytest.approx([0, (35 + margin) / 200], rel=1e-4)
    assert found["follow_up"] == {
        "correct": 15,
        "erroneous": 15,
        "unresolved": 0,
        "unvisited": 0,
        "linked": 70,
    }


def test_open_cases_are_imputed_and_their_extremes_shown(run):
    visits = statuses(erroneous=ERRONEOUS[:-2], correct=CORRECT[:-2], unresolved=[88, 98])
    found = fastlink.coverage(run, follow_up=visits, **DESIGN)
    assert found["plain"]["erroneous"] == pytest.approx(35)
    assert found["plain"]["extremes"] == pytest.approx(np.array([200 - 41, 200 - 29]) * 200 / 130)
    assert (found["follow_up"]["unresolved"], found["follow_up"]["unvisited"]) == (2, 2)


def test_strata_are_cut_as_an_office_publishes_them_and_add_up(run, tmp_path, command):
    options = {"follow_up": statuses(erroneous=ERRONEOUS, correct=CORRECT), "by": "age:cut(5, 25)", **DESIGN}
    found = fastlink.coverage(run, **options)
    assert [row["by"]["age"] for row in found["strata"]] == ["under 5", "5 to 24", "25 and over"]
    assert [row["plain"]["erroneous"] for row in found["strata"]] == pytest.approx([4, 16, 15])
    for name in ("population", "omissions", "erroneous", "undercount"):
        assert found["all_strata"][name] == pytest.approx(sum(row[name] for row in found["strata"]))
    fastlink.report(run, out=tmp_path / "page.html", **options)
    page = (tmp_path / "page.html").read_text()
    assert "Net undercount" in page and "Coverage by group" in page and "25 and over" in page


def test_without_a_follow_up_one_note_says_what_is_unknown(run):
    found = fastlink.coverage(run, **DESIGN)
    assert "erroneous" not in found and "cannot know" in found["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,status\n40,correct\n999,correct\n", "row 3 has the id '999'"),
        ("Visits of May;\nID;Status\n40;Correct\n;\n41;moved\n", "row 5 has the status 'moved'"),
        ("id,status\n40,correct\n40,erroneous\n", "row 2 and .* row 3 disagree"),
        ("id,status\n40,\n", "Fill in"),
        ("id,result\n40,correct\n", "columns id and status"),
    ],
)
def test_a_wrong_sheet_is_refused_with_its_row(run, tmp_path, text, message):
    (tmp_path / "visits.csv").write_text(text)
    with pytest.raises(fastlink.InputError, match=message):
        fastlink.coverage(run, follow_up=tmp_path / "visits.csv", **DESIGN)


def test_the_sheet_lists_the_unlinked_of_the_surveyed_areas_and_marks_duplicates(tmp_path):
    town = make_census(areas=12, area_size=90, duplicates=0.05, seed=2)
    taken = ["000002", "000003", "000007"]
    survey = town.b.filter(np.isin(town.b["area"], taken)).to_pylist()
    survey[0]["area"] = "000009"  # a slip, which must not add an area
    run = fastlink.link(town.a, pa.Table.from_pylist(survey))
    figures = fastlink.review(run, out=tmp_path / "visits.xlsx", follow_up=True, area="area")
    book = openpyxl.load_workbook(tmp_path / "visits.xlsx")
    rows = list(book.active.iter_rows(4, values_only=True))
    unlinked = set(run.unlinked_a["id"].to_pylist())
    due = {row["id"] for row in town.a.to_pylist() if row["area"] in taken} & unlinked
    assert {row[0] for row in rows} == due and figures["areas"] == 3
    assert [row[2] for row in rows] == sorted(row[2] for row in rows)
    repeated = due & {*town.duplicates["id_a"].to_pylist(), *town.duplicates["id_b"].to_pylist()}
    assert len({row[0] for row in rows if row[-2]} ^ repeated) <= 1 < len(repeated)
    for number, row in enumerate(rows, 4):
        book.active.cell(number, 2).value = "erroneous" if row[-2] else "correct"
    book.save(tmp_path / "visits.xlsx")
    found = fastlink.coverage(run, follow_up=tmp_path / "visits.xlsx", area="area")
    assert found["follow_up"]["erroneous"] == figures["may_repeat"]
    assert found["interval"][0] < town.population < found["interval"][1]


def test_areas_that_happen_to_agree_leave_the_error_of_drawing_the_records_one_by_one(run):
    visits = statuses(erroneous=[*range(40, 45), *range(80, 85)], correct=[*range(45, 50), *range(85, 100)])
    found = fastlink.coverage(run, follow_up=visits, **DESIGN)["plain"]
    # Half of the census is sampled, and each area has 5 erroneous records and 45 correct ones.
    squared_weights = 0.5 * (1 + 3**2)
    variance, imagined = squared_weights * (5 * 0.9**2 + 45 * 0.1**2), squared_weights * 45 * 0.9**2 / 100
    margin = 1.96 * np.sqrt(variance + imagined)
    assert found["erroneous_interval"] == pytest.approx([20 - margin, 20 + margin], rel=1e-3)
