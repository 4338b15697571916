import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather, parquet

import fastlink


def pairs(run):
    return list(zip(run.links["id_a"].to_pylist(), run.links["id_b"].to_pylist(), strict=True))


def test_a_census_is_linked_well_and_in_silence(census, method, capfd):
    run = fastlink.link(census.a, census.b, block="area", method=method)
    assert fastlink.evaluate(run, census.truth)["f_measure"] > 0.97
    assert run.summary["warnings"] == []
    assert capfd.readouterr() == ("", "")


def test_every_record_is_accounted_for_once(census, method):
    run = fastlink.link(census.a, census.b, block="area", method=method)
    for side, table, unlinked in (("id_a", census.a, run.unlinked_a), ("id_b", census.b, run.unlinked_b)):
        assert sorted(run.links[side].to_pylist() + unlinked["id"].to_pylist()) == sorted(
            table["id"].to_pylist()
        )
    assert pairs(run) == sorted(pairs(run))
    assert run.links.column_names[:6] == ["id_a", "id_b", "probability", "tied", "found_by", "decided_by"]
    blocks = run.blocks.to_pandas()
    assert run.summary["links"] == blocks.links.sum() == len(run.links)
    assert run.summary["pairs_compared"] == blocks.records_a @ blocks.records_b


@pytest.mark.parametrize("kind", ["csv", "parquet", "arrow", "pandas", "polars"])
def test_every_kind_of_input_gives_the_same_links(census, census_folder, kind, tmp_path):
    tables = census.a, census.b
    inputs = [tmp_path / f"{side}.{kind}" for side in "ab"]
    if kind == "csv":
        inputs = [census_folder / path.name for path in inputs]
    elif kind == "pandas":
        inputs = [table.to_pandas(types_mapper=pd.ArrowDtype) for table in tables]
    elif kind == "polars":
        inputs = [pl.from_arrow(table) for table in tables]
    else:
        for table, path in zip(tables, inputs, strict=True):
            (parquet.write_table if kind == "parquet" else feather.write_feather)(table, path)
    job = {"block": "area", "method": "beta"}
    assert fastlink.link(*inputs, **job).links.equals(fastlink.link(*tables, **job).links)


def test_useless_columns_change_nothing(census, method):
    a = census.a.append_column("constant", pa.repeat("x", len(census.a)))
    b = census.b.append_column("constant", pa.repeat("x", len(census.b)))
    a, b = a.append_column("empty", a["name"]), b.append_column("empty", pa.nulls(len(b), pa.string()))
    plain = fastlink.link(census.a, census.b, block="area", ignore="area", method=method)
    assert pairs(fastlink.link(a, b, block="area", method=method)) == pairs(plain)


def test_unlinked_records_say_why(census, method):
    odd = [
        {"id": "blank"},
        {"id": "keyless", "surname": "ROSSI", "name": "ADA"},
        {"id": "elsewhere", "area": "999999", "surname": "ROSSI", "name": "ADA"},
    ]
    a = pa.concat_tables([census.a, pa.Table.from_pylist(odd, census.a.schema)])
    unlinked = fastlink.link(a, census.b, block="area", method=method).unlinked_a
    reasons = {row["id"]: row["reason"] for row in unlinked.to_pylist()}
    assert [reasons[row["id"]] for row in odd] == ["no_values", "no_key", "no_block"]


def test_files_with_no_key_in_common_get_no_links(census, method):
    b = census.b.set_column(1, "area", pa.repeat("999999", len(census.b)))
    run = fastlink.link(census.a, b, block="area", method=method)
    assert (len(run.links), len(run.unlinked_a), run.summary["pairs_compared"]) == (0, len(census.a), 0)


def test_a_value_too_long_for_the_kernel_is_refused_with_its_column():
    a, b = pa.table({"notes": ["x" * 70_000, "y"]}), pa.table({"notes": ["x", "y"]})
    with pytest.raises(fastlink.InputError, match="notes"):
        fastlink.link(a, b, method="beta")


def test_a_header_and_no_rows(census, method, tmp_path):
    fastlink.link(census.a[:0], census.b, method=method, out=tmp_path)
    run = fastlink.load(tmp_path)
    assert (len(run.links), len(run.unlinked_b)) == (0, len(census.b))
    assert run.links.column_names[:3] == ["id_a", "id_b", "probability"]
