import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import fastlink
from fastlink.quality.groups import FEWEST_RECORDS, to_hide, without_hidden


def test_small_groups_leave_no_label_and_the_rest_add_up(census, tmp_path):
    def labelled(table):
        labels = ["Tiny"] * 3 + ["Next"] * 30 + ["<i>North", "South"] * len(table)
        return table.append_column("region", pa.array(labels[: len(table)]))

    a, b = labelled(census.a), labelled(census.b)
    run, page = fastlink.link(a, b, block="area", on="surname,name,birth_year"), tmp_path / "page.html"
    *shown, pooled = groups = fastlink.report(run, out=page, by="region")["groups"]
    text = page.read_text(encoding="utf-8")
    assert "Tiny" in str(fastlink.coverage(run, by="region")["warnings"])
    assert not re.search("Tiny|Next|<i>", text) and text.count("&lt;i&gt;North") == 3
    assert "This report holds values" in text and "some groups have under" in text.lower()

    assert (pooled["by"], pooled["records"]) == (None, {"a": 33, "b": 33})
    region = dict(zip(b["id"].to_pylist(), b["region"].to_pylist(), strict=True))
    linked = Counter(region[record] for record in run.links["id_b"].to_pylist())
    assert [group["linked"]["b"] for group in shown] == [linked["<i>North"], linked["South"]]
    summary = run.summary
    assert sum(group["false_links"] for group in groups) == pytest.approx(summary["expected_false_links"])
    assert sum(group["missed_links"] for group in groups) == pytest.approx(
        summary["expected_missed_links"] + summary["expected_missed_by_blocking"]
    )


def test_the_group_for_which_linkage_fails_needs_attention(census, tmp_path):
    def spoilt(table):
        poor = pc.equal(table["birth_month"], 1).fill_null(False)
        for name in ("name", "birth_year"):
            table = table.drop_columns(name).append_column(name, pc.if_else(poor, None, table[name]))
        return table.append_column("region", pc.if_else(poor, "poor", "good"))

    run = fastlink.link(spoilt(census.a), spoilt(census.b), block="area", on="surname,name,birth_year,sex")
    attention = fastlink.report(run, out=tmp_path / "page.html", by="region")["attention"]
    assert any("worst for region poor" in advice for advice in attention)


def test_no_total_gives_a_small_group_away():
    rng = np.random.default_rng(0)
    for _ in range(300):
        records, lacking = rng.choice([0, 2, 9, 10, 40, 40, 500, 500], (2, 8)), rng.random((2, 8)) < 0.3
        hidden = to_hide(records, lacking)
        assert not ((records > 0) & (records < FEWEST_RECORDS))[:, ~hidden].any()
        for members in (np.ones(8, bool), *lacking, *~lacking):
            for of_file in records:
                assert (
                    not of_file[members & ~hidden].any()
                    or not 0 < of_file[members & hidden].sum() < FEWEST_RECORDS
                )
        assert hidden.sum() != 1


def test_the_sum_of_strata_does_not_give_away_a_lone_hidden_one():
    strata = [{"by": {"sex": sex}, "census": 500, "survey": 500, "links": 400} for sex in "FM"]
    groups = [{"by": {"sex": "M"}}, {"by": None}]
    assert without_hidden({"strata": strata}, [], groups)[0]["strata"] == []
