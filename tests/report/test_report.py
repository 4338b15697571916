import numpy as np
import pyarrow as pa
import pytest

import fastlink
from fastlink.run.outcome import Outcome
from fastlink.verbs.report.run_charts import expected_errors
from tests.report.browser import CHROMIUM, open_tab

AWKWARD = {"surname": "<b>", "name": "$\\x$ 名前", "area": "<script>alert(1)<&>"}


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with open_tab(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def test_a_browser_draws_the_charts_offline_and_keeps_names_as_text(census, method, tab, tmp_path):
    a, b = census.a.rename_columns(AWKWARD), census.b.rename_columns(AWKWARD)
    page = tmp_path / "report.html"
    run = fastlink.link(a, b, block=AWKWARD["area"], method=method)
    fastlink.report(run, out=page, by=[AWKWARD["area"]])
    tab.call("Emulation.setDeviceMetricsOverride", width=390, height=800, deviceScaleFactor=1, mobile=False)
    tab.open(page)
    assert tab.value("document.querySelector('.answers').getBoundingClientRect().bottom") < 800
    assert tab.value("document.documentElement.scrollWidth") <= 390

    charts = tab.value(
        "[...document.querySelectorAll('.chart svg')].map(chart => [chart.getBoundingClientRect().height,"
        "[...chart.querySelectorAll('path[clip-path]')].filter(mark => mark.getBBox().width > 0).length])"
    )
    assert len(charts) == 4
    assert all(height > 50 and marks for height, marks in charts)
    assert tab.value("document.querySelectorAll('b, script').length") == 0
    assert all(name in tab.value("document.body.textContent") for name in AWKWARD.values())
    assert not tab.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
    assert [sent["request"]["url"] for sent in tab.seen("Network.requestWillBeSent")] == [page.as_uri()]


def test_the_browser_would_notice_an_error_and_a_request(tab, tmp_path):
    (tmp_path / "faulty.html").write_text("<img src='absent.png'><script>undefined.x</script>")
    tab.open(tmp_path / "faulty.html")
    assert tab.seen("Runtime.exceptionThrown")
    assert len(tab.seen("Network.requestWillBeSent")) == 2


def test_the_page_opens_with_the_verdict_and_holds_no_record_values(census, method, command, tmp_path):
    run = fastlink.link(census.a, census.b, block="area", method=method, out=tmp_path / "run")
    status, printed, _ = command("report", tmp_path / "run", "--out", tmp_path / "new" / "page.html")
    text = (tmp_path / "new" / "page.html").read_text(encoding="utf-8")
    assert status == 0 and printed.startswith(f"{len(run.links):,} links between")
    assert text.index(f"{len(run.links):,} links") < text.index("<svg")
    values = {value for name in ("surname", "address") for value in census.a[name].drop_null().to_pylist()}
    assert not [value for value in values if len(value) > 3 and value in text]


@pytest.mark.parametrize("block", ["none", "town"])
def test_a_run_without_links_says_so(method, block, tmp_path):
    a = pa.table({"name": ["Ann Lee", "Bob Ray"], "town": ["Ayr", "Ely"]})
    b = pa.table({"name": ["Quentin Zu", "Xiu Wm"], "town": ["Cork", "Bonn"]})
    run = fastlink.link(a, b, block=block, method=method, false_link_cost=1e15)
    words = fastlink.report(run, out=tmp_path / "page.html")
    assert words["verdict"].startswith("No links between 2 records")
    assert "<code>fastlink plan</code>" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_the_trade_off_passes_through_the_runs_own_figures(census):
    run = fastlink.link(census.a, census.b, on="surname,sex,birth_year,birth_month", block="area")
    false, missed = expected_errors(Outcome.of(run), np.array([0.1, 1, 10]))
    assert false[0] > false[1] > false[2] and missed[0] < missed[1] < missed[2]
    summary = run.summary
    expected = (
        summary["expected_false_links"]
        + summary["expected_missed_links"]
        + summary["expected_missed_by_blocking"]
    )
    assert false[1] + missed[1] == pytest.approx(expected, rel=0.02)
