import pyarrow as pa
import pytest

import fastlink


def blocks(key, values_a, values_b):
    a, b = (
        pa.table({"key": values, "other": [f"x{n}" for n in range(len(values))]})
        for values in (values_a, values_b)
    )
    (described,) = fastlink.plan(a, b, block=f"key:{key}")["passes"]
    return {block["key"].lower(): block["records_a"] * block["records_b"] for block in described["largest"]}


@pytest.mark.parametrize(
    ("key", "a", "b", "expected"),
    [
        ("prefix(3)", ["Rossi", "Rosa", "Li", None], ["ROSSO", "Li", "Lim", None], {"ros": 2, "li": 1}),
        ("prefix(2)", ["Жуков", "Орлов"], ["Жуковский", "Осипов"], {"жу": 1}),
        (
            "year",
            ["1961-03-07", "1844----", None],
            ["25/12/1961", "01/02/1844", None],
            {"1961": 1, "1844": 1},
        ),
        ("band(10)", ["0", "9.5", "10", "-1"], ["3", "19", "20", "-10"], {"0": 2, "10": 1, "-10": 1}),
        ("sorted", ["Maria Anna", "Eva"], ["anna maria", "Anna"], {"anna maria": 1}),
    ],
)
def test_transforms(key, a, b, expected):
    assert blocks(key, a, b) == expected


@pytest.mark.parametrize(
    ("key", "words"),
    [("year", "needs dates"), ("band(5)", "needs numbers"), ("soundex", "unknown"), ("prefix(0)", "unknown")],
)
def test_a_transform_that_cannot_apply_is_refused(key, words):
    with pytest.raises(fastlink.OptionError, match=words):
        blocks(key, ["Rossi", "Bruno"], ["Rossi", "Neri"])
