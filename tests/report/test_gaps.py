import pyarrow as pa

import fastlink
from fastlink.read import partitions


def test_gaps_and_placeholders_are_counted_exactly_over_the_partitions(census, monkeypatch):
    monkeypatch.setattr(partitions, "PARTITION_RECORDS", 70)

    def table(source, unknown):
        names = [None] * 4 + ["nn"] * unknown + ["Ann xx yy"] * 3 + ["xx"] * 2
        rest = source.drop_null()[:100].select(["id", "area", "surname"])
        return rest.append_column(
            "name", pa.array(names + [f"Al {'b' * k}" for k in range(100 - len(names))])
        )

    placeholders = [{"name": "nn"}, {"name": "*xx*"}, {"name": "*yy*"}]
    run = fastlink.link(table(census.a, 7), table(census.b, 0), block="area", placeholders=placeholders)
    assert run.summary["shards"] == 3
    assert run.summary["gaps"]["name"] == {
        "a": {"missing": 4, "placeholders": 12},
        "b": {"missing": 4, "placeholders": 5},
    }
    assert run.summary["gaps"]["surname"]["a"] == {"missing": 0, "placeholders": 0}
