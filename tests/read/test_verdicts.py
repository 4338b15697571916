import pyarrow as pa
import pytest

from fastlink import InputError
from fastlink.read.verdicts import read_verdicts

SHEET = """\
Choose the candidate that is the same person.,,,,,
case,verdict,record,id,fastlink,id
1,{},A,007,v1 review f00,x
1,{},1,b1,v1 review f00,x
1,,2,b2,v1 review f00,x
,,,,,
2,{},B,b3,v1 review f00,x
2,,1,008,v1 review f00,x
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def verdicts(*texts):
        for number, text in enumerate(texts):
            (tmp_path / f"{number}.csv").write_text(text)
        table = read_verdicts([f"{number}.csv" for number in range(len(texts))], "utf-8")
        return [tuple(row.values()) for row in table.drop_columns("remark").to_pylist()]

    return verdicts


def test_a_sheet_gives_its_choices_and_denies_each_candidate_of_none(read):
    assert read(SHEET.format("None of these", "", "1")) == [
        ("007", "b1", False, "0.csv row 3"),
        ("007", "b2", False, "0.csv row 3"),
        ("008", "b3", True, "0.csv row 7"),
    ]
    assert read(SHEET.format("unsure", "", "")) == []


def test_a_table_gives_each_pair_once(read):
    text = "id_a;id_b;Verdict\n1;2;match\n\n1;3;No\n1;2;yes\n4;5;\n6;7;unsure\n"
    assert read(text) == [("1", "2", True, "0.csv row 2"), ("1", "3", False, "0.csv row 4")]


def test_a_table_in_memory_may_be_typed():
    verdicts = read_verdicts([pa.table({"id_a": [1], "id_b": [2], "verdict": [False]})], "utf-8")
    assert verdicts.to_pylist() == [
        {"id_a": "1", "id_b": "2", "match": False, "remark": "", "place": "table of decisions row 1"}
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (
            [SHEET.format("1", "", ""), "id_a,id_b,verdict\n007,b1,no\n"],
            "0.csv row 3 and 1.csv row 2 disagree",
        ),
        (["id_a,id_b,verdict\n1,2,match\n3,2,match\n"], "row 2 and 0.csv row 3 match '2' of B to two"),
        (["id_a,id_b,verdict\n1,2,perhaps\n"], "row 2 has the verdict 'perhaps'"),
        (["id_a,id_b,verdict\n1,,match\n"], "row 2 has a verdict but lacks an id"),
        (["id_a,id_b\n1,2\n"], "holds no verdicts"),
        ([SHEET.format("3", "", "")], "row 3 has the verdict '3'. Choose 1, 2, none of these or unsure"),
        ([SHEET.format("", "yes", "")], "row 4 is a candidate.*in 0.csv row 3"),
        ([SHEET.format("", "", "").replace("v1", "v3")], "later fastlink"),
        ([SHEET.format("", "", "").replace("v1 review f00", "")], "row 3 has lost its hidden cell"),
        ([SHEET.format("", "", "").replace(",B,", ",2,")], "case 2 must have one row for its record"),
        ([SHEET.format("", "", "").replace(",b2,", ",,")], "row 5 lacks"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_its_rows(read, texts, message):
    with pytest.raises(InputError, match=message):
        read(*texts)


def test_a_sheet_in_excels_code_page_is_read_unless_an_id_depends_on_it(tmp_path):
    sheet, path = (
        SHEET.format("1", "", "").replace("same", "“same”").replace(",x", ",Núñez"),
        tmp_path / "s.csv",
    )
    path.write_text(sheet, "cp1252")
    assert read_verdicts([path], "utf-8")["id_b"].to_pylist() == ["b1"]
    path.write_text(sheet.replace("b1", "é1"), "cp1252")
    assert read_verdicts([path], "cp1252")["id_b"].to_pylist() == ["é1"]
    with pytest.raises(InputError, match="row 4 has an id or a verdict that is not in the encoding"):
        read_verdicts([path], "utf-8")
