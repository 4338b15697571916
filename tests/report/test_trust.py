from pathlib import Path

import pytest

import fastlink
from fastlink.run.finished import Run
from fastlink.verbs.report.headline import Headline
from fastlink.verbs.report.trust import trust

RELEASE = Path(__file__).parent.parent / "release" / "1.0"
SOUND = {
    "links": 10_000,
    "expected_false_links": 20.0,
    "expected_missed_links": 30.0,
    "expected_missed_by_blocking": 0.0,
    "false_links_range": [4, 55],
    "missed_links_range": [8, 78],
    "self_test": {"false_links": {"count": 25.0, "fields": []}},
    "warnings": [],
}
AUDIT = {
    "cases": 1000,
    "blank": 0,
    "unsure": 0,
    "false_links": 25.0,
    "missed_links": 35.0,
    "intervals": {"false_links": [10, 70], "missed_links": [15, 90]},
}


def headline(audit=None, method="fieldwise", **changes):
    return Headline(Run({}, SOUND | changes, {"method": method}, {}), audit)


def test_only_an_audit_earns_a_yes():
    assert (trust(headline()).grade, trust(headline(AUDIT)).grade) == ("partly", "yes")


@pytest.mark.parametrize(
    ("fault", "unaudited", "words"),
    [
        ({"method": "beta"}, "no", "beta"),
        ({"false_links_range": None, "missed_links_range": None}, "no", "no ranges"),
        ({"self_test": {"false_links": {"count": 200.0, "fields": []}}}, "no", "far more errors"),
        ({"self_test": {"lacking_links": {"count": 200.0, "fields": []}}}, "no", "far more errors"),
        ({"links": 20}, "no", "too few"),
        ({"links": 300}, "no", "a tenth"),
    ],
)
def test_no_audit_clears_a_fault_of_the_run(fault, unaudited, words):
    for audit, grade in ((None, unaudited), (AUDIT, "partly")):
        judged = trust(headline(audit, **fault))
        assert judged.grade == grade and words in str(judged)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"cases": 40}, "too few"),
        ({"blank": 300}, "300 more blank"),
        ({"unsure": 200}, "unsure of 200"),
        ({"intervals": {"false_links": [0, 900], "missed_links": [0, 900]}}, "too few"),
        ({"intervals": {"false_links": [10, 70], "missed_links": [90, 200]}}, "more missed links"),
        ({"intervals": {"false_links": [0, 3], "missed_links": [15, 90]}}, "fewer false links"),
    ],
)
def test_a_poor_or_contrary_audit_earns_no_yes(fault, words):
    judged = trust(headline(AUDIT | fault))
    assert judged.grade == "partly" and words in str(judged)


def test_an_audit_far_below_the_model_does_not_lower_what_is_signed_for():
    assert headline(AUDIT | {"intervals": {"false_links": [0, 3], "missed_links": [15, 90]}}).worst == [
        55,
        90,
    ]


def test_the_headline_is_the_audits_with_the_models_beside_it(command, tmp_path):
    run, sheet, page = RELEASE / "link", RELEASE / "audit.xlsx", tmp_path / "page.html"
    status, printed, _ = command("report", run, "--out", page, "--audit", sheet)  # its inputs have moved
    false, text = fastlink.evaluate(run, audit=sheet)["false_links"], page.read_text(encoding="utf-8")
    assert status == 0 and "Only with reservations" in printed and "The model expects 0 false" in printed
    assert f">{false:.0f} false<" in text and "The model's own" in text
    assert f"{fastlink.coverage(run, audit=sheet)['population']:.0f}</strong>" in text
