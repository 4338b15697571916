import pyarrow as pa
import pytest

import fastlink
from tests.read.town import changed, link, town

KINDS = {
    **{"surname": "name", "name": "name", "sex": "category", "born": "date"},
    **{"area": "number", "height": "number", "postcode": "identifier"},
}


def kinds(a, b, **options):
    return {field["name"]: field["kind"] for field in link(a, b, **options).model["fields"]}


def test_kinds_come_from_the_values_whatever_the_headers():
    assert kinds(*town()) == KINDS
    misleading = dict(zip(KINDS, reversed(KINDS), strict=True))
    a, b = (pa.Table.from_pylist(rows).rename_columns(misleading) for rows in town())
    assert kinds(a, b) == {misleading[name]: kind for name, kind in KINDS.items()}


def test_addresses_are_text_and_codes_with_letters_identifiers(census):
    a, b = (
        table.append_column("code", pa.array([f"QX{n:05}" for n in range(len(table))]))
        for table in census[:2]
    )
    assert kinds(a, b, on="address,code", block="area") == {"address": "text", "code": "identifier"}


def test_on_overrides_a_kind_and_the_kinds_are_printed(census_folder, command, tmp_path):
    files = census_folder / "a.csv", census_folder / "b.csv"
    status, _, said = command("link", *files, "--on", "surname:text,name,sex", "--out", tmp_path)
    assert status == 0 and "surname:text, name:name, sex:category" in said
    assert fastlink.load(tmp_path).job["on"] == ["surname:text", "name:name", "sex:category"]


@pytest.mark.parametrize("kind", ["name", "text", "category", "identifier"])
def test_any_column_can_be_read_as_a_kind_of_text(kind):
    assert len(link(*town(), on=[f"{name}:{kind}" for name in KINDS]).links) == 50


def test_a_replay_with_the_kinds_spelt_out_reads_the_values_as_the_first_run_did(tmp_path):
    a, b = (changed(rows, postcode=lambda code: str(int(code) + 50_000)) for rows in town())
    b = changed(b, postcode=lambda code: f"{code}.0", area=lambda area: f"0{area}")
    first = link(a, b, out=tmp_path)
    assert first.model["fields"][-1]["levels"][0]["match"] > 0.9
    assert link(a, b, config=tmp_path / "job.toml").links.equals(first.links)
