import json
from collections import Counter

import pytest

import fastlink

KEYS = {
    "area": lambda row: (row["area"],),
    "surname:prefix(2),sex": lambda row: (row["surname"] and row["surname"][:2].strip(), row["sex"]),
    "birth_year:band(5),name": lambda row: (row["birth_year"] and row["birth_year"] // 5, row["name"]),
    "none": lambda row: (),
}


def test_the_counts_are_exact(census, method):
    planned = fastlink.plan(census.a, census.b, block=list(KEYS), method=method)
    assert planned["expected_seconds"] > 0
    for described, (rule, key) in zip(planned["passes"], KEYS.items(), strict=True):
        a, b = (
            Counter(block_key for block_key in map(key, table.to_pylist()) if None not in block_key)
            for table in census[:2]
        )
        sizes = sorted((a[block_key] * b[block_key] for block_key in a.keys() & b.keys()), reverse=True)
        assert (described["block"], described["blocks"], described["pairs"]) == (rule, len(sizes), sum(sizes))
        assert [block["records_a"] * block["records_b"] for block in described["largest"]] == sizes[:5]
        assert described["left_out"]["a"]["no_key"] == len(census.a) - a.total()
        assert described["left_out"]["b"]["no_block"] == sum(
            b[block_key] for block_key in b.keys() - a.keys()
        )


@pytest.mark.parametrize("options", [{"block": "area"}, {"max_pairs": 20_000}], ids=str)
def test_link_does_what_was_planned(census, options):
    planned, run = (verb(census.a, census.b, **options) for verb in (fastlink.plan, fastlink.link))
    assert [f"{name}:{kind}" for name, kind in planned["fields"].items()] == run.job["on"]
    blocks = run.blocks.to_pandas()
    done = (blocks.records_a * blocks.records_b).groupby(blocks["pass"]).sum().to_dict()
    assert {described["block"]: described["pairs"] for described in planned["passes"]} == done


def test_the_command(census_folder, command):
    call = "plan", census_folder / "a.csv", census_folder / "b.csv", "--block", "area"
    (described,) = json.loads(command(*call, "--json")[1])["passes"]
    status, printed, _ = command(*call)
    assert status == 0 and "surname:name" in printed
    assert f"--block area: 12 blocks, {described['pairs']:,} pairs" in printed


def test_a_header_and_no_rows(census, method):
    planned = fastlink.plan(census.a[:0], census.b, block="area", method=method)
    assert planned["passes"][0]["pairs"] == 0
