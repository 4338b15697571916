from itertools import combinations

import pyarrow as pa
import pytest
from pyarrow import csv

import fastlink
from tests.read.town import town

table = pa.Table.from_pylist


def test_two_runs(command, tmp_path):
    a, b = town()
    fastlink.link(table(a), table(b[1:]), out=tmp_path / "old")
    fastlink.link(table(a), table(b[:1] + b[3:]), never="sex", out=tmp_path / "new")
    _, said, _ = command("diff", tmp_path / "old", tmp_path / "new", "--out", tmp_path / "pairs.csv")
    assert "1 added, 2 removed, 47 kept" in said and "input b: 59 records, now 58" in said
    assert "setting never: not set, now sex" in said and "input a" not in said
    assert csv.read_csv(tmp_path / "pairs.csv").to_pydict() == {
        "id_a": [1, 2, 3],
        "id_b": ["b1", "b2", "b3"],
        "change": ["added", "removed", "removed"],
    }
    assert "are the same" in command("diff", tmp_path / "new", tmp_path / "new")[1]


def test_clusters_differ_by_the_pairs_within_them(tmp_path):
    a, b = town()
    rows = a + b + [row | {"id": f"c{row['id']}"} for row in a[:9]]
    runs = fastlink.dedupe(table(rows[2:])), fastlink.dedupe(table(rows[:-4]))
    old, new = (
        {
            (one["id"], other["id"])
            for one, other in combinations(run.clusters.sort_by("id").to_pylist(), 2)
            if one["cluster"] == other["cluster"]
        }
        for run in runs
    )
    figures = fastlink.diff(*runs, out=tmp_path / "pairs.csv")
    assert [figures[name] for name in ("added", "removed", "kept")] == [4, 8, len(old & new)]
    assert {
        (str(row["id_a"]), row["id_b"]) for row in csv.read_csv(tmp_path / "pairs.csv").to_pylist()
    } == old ^ new
    with pytest.raises(fastlink.InputError, match="two of one kind"):
        fastlink.diff(runs[0], fastlink.link(table(a), table(b)))
