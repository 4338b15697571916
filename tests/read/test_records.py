"""No row vanishes, and every id stays as typed."""

import pyarrow as pa
import pytest

from fastlink import InputError
from fastlink.job.options import METHODS
from tests.read.town import TRUE_PAIRS, link, pairs, saved, text, town

pytestmark = pytest.mark.parametrize("method", METHODS)


def test_ids_stay_as_typed(method, tmp_path):
    a, b = town()
    ids = [
        "001",
        "1",
        "1.0",
        "12E3",
        "12345678901234567890123",
        "12345678901234567890124",
        "NULL",
        "Ab",
        "aB",
    ]
    a = [row | {"id": new} for row, new in zip(a, ids + [f"a{n}" for n in range(51)], strict=True)]
    found = pairs(link(saved(tmp_path / "a.csv", text(a)), b, method=method))
    assert {(new, f"b{number}") for number, new in enumerate(ids, 1)} <= found


def test_long_ids_held_as_floats_have_no_exponent(method):
    a, b = town()
    a = [row | {"id": 1e14 + int(row["id"])} for row in a]
    assert ("100000000000001", "b1") in pairs(link(a, b, method=method))


def test_a_late_column_and_a_deep_line_break_are_read(method, tmp_path):
    a, b = town()
    filler = "".join(f"x{number},Someone Else,From Far Away,M,1950-01-01,9,,\n" for number in range(100_000))
    a[7]["name"] += ",,,,,,,\n"
    header, _, rest = text(a).partition("\n")
    run = link(saved(tmp_path / "a.csv", f"{header}\n{filler}{rest} \n"), b, block="area", method=method)
    assert run.summary["inputs"]["a"]["records"] == 100_060
    assert any(name.startswith("height") for name in run.job["on"])
    assert pairs(run) == TRUE_PAIRS


def test_empty_rows_are_counted_and_empty_records_are_kept(method, tmp_path):
    a, b = town()
    run = link(saved(tmp_path / "a.csv", text(a) + "\n,,,,,,,\n \nnobody,,,,,,,\n"), b, method=method)
    assert run.summary["inputs"]["a"]["empty_rows"] == 3
    assert run.summary["inputs"]["a"]["records"] == 61
    assert {"id": "nobody", "reason": "no_values"} in run.unlinked_a.to_pylist()


def test_a_repeated_id_is_refused(method):
    a, b = town()
    a[9]["id"] = "4"
    with pytest.raises(InputError, match="the id '4' to records 4 and 10"):
        link(a, b, method=method)


def test_a_repeated_header_is_refused(method, tmp_path):
    path = saved(tmp_path / "a.csv", "id,name,sex,name \n1,Ann,F,Lee\n")
    with pytest.raises(InputError, match="named 'name': columns 2 and 4"):
        link(path, town()[1], method=method)


def test_a_column_of_structures_matters_only_if_it_is_compared(method):
    a, b = (pa.Table.from_pylist(rows).add_column(0, "tags", [[{"tag": 1}] * 60]) for rows in town())
    with pytest.raises(InputError, match=r"column 'tags'.*--ignore"):
        link(a, b, method=method)
    assert pairs(link(a, b, ignore="tags", method=method)) == TRUE_PAIRS
