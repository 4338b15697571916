"""Splink's set-up for each labelled set, on the fields that fastlink compares or those that serve it best."""

from dataclasses import replace
from itertools import combinations
from typing import Any

from bench.splink_peer import Splink
from bench.whole_job import BIRTH, SAME_PAIRS

_ALL = [["sign(length(id))"]]  # a rule that every pair meets


def _names(*columns: str) -> list[list[Any]]:
    return [["NameComparison", column] for column in columns]


def _exact(*columns: str) -> list[list[Any]]:
    return [["ExactMatch", column] for column in columns]


def _edits(*columns: str) -> list[list[Any]]:
    return [["DamerauLevenshteinAtThresholds", column, [1, 2]] for column in columns]


def _texts(*columns: str) -> list[list[Any]]:
    return [["JaroWinklerAtThresholds", column, [0.95, 0.9, 0.85, 0.8, 0.7]] for column in columns]


def _years(column: str) -> list[list[Any]]:
    gap = f"abs(try_cast({column}_l as int) - try_cast({column}_r as int))"
    levels = [
        {"sql_condition": f"{column}_l is null or {column}_r is null", "is_null_level": True},
        {"sql_condition": f"{column}_l = {column}_r", "tf_adjustment_column": column},
        *({"sql_condition": f"{gap} <= {years}"} for years in (1, 2, 5, 10)),
        {"sql_condition": "else"},
    ]
    return [["CustomComparison", levels, column]]


def _with(setup: Splink, comparisons: list[list[Any]]) -> Splink:
    return replace(setup, comparisons=[*setup.comparisons, *comparisons])


_DOB = ["dob_day", "dob_mon", "dob_year"]
_CODES = ("PARENT", "SEX", "NASCREG", "CIT", "ACOM4C", "STUDIO", "Q", "QUAL", "SETT", "IREG")
_STARTS = ["substr(first_name, 1, 2)", "substr(last_name, 1, 2)"]
_CENSUS = replace(SAME_PAIRS, by_frequency=("area",))
# EM cannot fit one comparison on its own, so Splink keeps its default match probabilities.
_ONE_NAME = Splink(_texts("name"), blocking=[], training=[], certain=[], folded=("name",))

SETUPS = {
    "census": _CENSUS,
    "noisy": _CENSUS,
    "noisy+address": _with(_CENSUS, [["LevenshteinAtThresholds", "address", [1, 4]]]),
    "essnet": Splink(
        [*_names("pername1", "pername2"), *_exact("sex", *_DOB), *_edits("enumcap", "enumpc")],
        blocking=[
            ["enumpc"],
            ["enumcap"],
            _DOB,
            *map(list, combinations(["pername1", "pername2", "dob_year"], 2)),
        ],
        training=[["pername1", "pername2"], _DOB],
        certain=[["pername1", "pername2", *_DOB]],
    ),
    "febrl4": Splink(
        [
            *_names("given_name", "surname"),
            *_edits("address_1", "address_2", "suburb", "postcode", "date_of_birth"),
            *_exact("street_number", "state"),
        ],
        blocking=[
            [column]
            for column in ("given_name", "surname", "address_1", "suburb", "postcode", "date_of_birth")
        ],
        training=[["date_of_birth"], ["postcode"]],
        certain=[["given_name", "surname", "date_of_birth"]],
        by_frequency=("suburb", "postcode", "street_number", "state"),
    ),
    "union_army": Splink(
        [*_names("first_name", "middle_name", "last_name"), *_years("birth_year"), *_exact("birth_place")],
        blocking=[["last_name"], _STARTS, ["first_name", "birth_year"]],
        training=[["first_name", "last_name"], ["birth_year", "birth_place"]],
        certain=[["first_name", "last_name", "birth_year"]],
        certain_recall=0.3,
        sampled_pairs=5_000_000,
        by_frequency=("birth_place",),
    ),
    "riksdag": Splink(
        [*_names("given", "surname", "place"), *_years("birth_year")],
        blocking=[["given"], ["surname"], ["place"], ["birth_year"]],
        training=[["birth_year"], ["surname"]],
        certain=[["given", "surname", "birth_year"]],
    ),
    "shiw": Splink(
        [*_exact(*_CODES), *_years("ANASC")],
        blocking=[["IREG"]],
        training=[["IREG", "ANASC", "SEX"], ["NASCREG", "ACOM4C", "STUDIO", "SETT", "PARENT"]],
        certain=[],
        by_frequency=_CODES,
    ),
    "Rest1": Splink(
        [*_texts("name", "address"), *_exact("city", "type")],
        blocking=[],
        training=[["city"], ["name"]],
        certain=[["name"]],
        by_frequency=("city", "type"),
    ),
    "Rest2": _ONE_NAME,
    "Parks": _ONE_NAME,
    "Cens": Splink(
        [*_names("surname", "name", "street"), *_exact("middle_initial", "house_number")],
        blocking=[],
        training=_ALL,
        certain=[],
    ),
    "business": _ONE_NAME,
}

_FEBRL = SETUPS["febrl4"]
_BORN = ["by", "bm", "bd"]
_DISTRICT = "substr(postcode_fake, 1, 3)"
# The choices of "Linking a dataset of real historical persons", an example in Splink's documentation.
_HISTORICAL = Splink(
    [
        ["ForenameSurnameComparison", "first_name", "surname", {"forename_surname_concat_col_name": "names"}],
        ["DateOfBirthComparison", "dob", {"input_is_string": True}],
        ["PostcodeComparison", "postcode_fake"],
        *_exact("birth_place", "occupation"),
    ],
    blocking=[
        *(
            [name, other]
            for name in ("first_name", "surname")
            for other in ("dob", "postcode_fake", _DISTRICT)
        ),
        *(["dob", place] for place in ("birth_place", _DISTRICT)),
        ["substr(first_name, 1, 3)", "substr(surname, 1, 4)"],
        ["substr(first_name, 1, 2)", "substr(surname, 1, 2)", "substr(dob, 1, 4)"],
    ],
    training=[["first_name", "surname"], ["dob"]],
    certain=[
        ["first_name", "surname", "dob"],
        ["substr(first_name, 1, 2)", "surname", "substr(postcode_fake, 1, 2)"],
        ["dob", "postcode_fake"],
    ],
    certain_recall=0.6,
    sampled_pairs=5_000_000,
    by_frequency=("birth_place", "occupation"),
    joined={"names": ["first_name", "surname"]},
    train_by_frequency=False,
)
_WIDER = replace(
    _HISTORICAL,
    comparisons=[
        *_names("first_name", "surname"),
        *_edits("dob", "postcode_fake"),
        *_exact("birth_place", "occupation"),
    ],
    blocking=[
        *([column] for column in ("surname", "dob", "postcode_fake")),
        *(["first_name", other] for other in ("birth_place", "occupation")),
        *_HISTORICAL.blocking,
    ],
)
# A household shares its surname, area and address. Given all three as evidence, Splink merges households.
_PERSON = Splink(
    [*_names("surname", "name"), *_exact("sex", *BIRTH)],
    blocking=[
        ["surname", "name"],
        BIRTH,
        *([name, part] for name in ("surname", "name") for part in ("area", "birth_year")),
    ],
    training=[["surname", "name", "sex"], BIRTH],
    certain=[["surname", "name", *BIRTH]],
    sampled_pairs=5_000_000,
    train_by_frequency=False,
)
_ALIKE = "jaro_winkler_similarity(surname_l, surname_r) >= 0.88"
_SURNAME_AND_AREA = [
    {"sql_condition": "surname_l is null or surname_r is null", "is_null_level": True},
    {"sql_condition": f"{_ALIKE} and area_l = area_r"},
    {"sql_condition": "surname_l = surname_r", "tf_adjustment_column": "surname"},
    {"sql_condition": _ALIKE},
    {"sql_condition": "else"},
]
_FAMILY = replace(
    _PERSON, comparisons=[["CustomComparison", _SURNAME_AND_AREA, "family"], *_PERSON.comparisons[1:]]
)


# Where a set has two, one is the better at 0.5 and the other at its best threshold.
DEDUPE_SETUPS = {
    "febrl3": [
        replace(
            _with(_FEBRL, _edits("soc_sec_id")),
            blocking=[*_FEBRL.blocking, ["soc_sec_id"]],
            certain=[*_FEBRL.certain, ["soc_sec_id"]],
            certain_recall=0.9,
        )
    ],
    "rldata500": [
        Splink(
            [
                *_names("fname_c1", "lname_c1"),
                *_exact("fname_c2", "lname_c2", "bm", "bd"),
                ["DamerauLevenshteinAtThresholds", "by", [1]],
            ],
            blocking=[],
            training=[["fname_c1", "lname_c1"], _BORN],
            certain=[["fname_c1", *_BORN], ["lname_c1", *_BORN]],
            train_by_frequency=False,
        )
    ],
    "historical": [_HISTORICAL, _WIDER],
    "historical-all": [_with(_HISTORICAL, _exact("gender")), _with(_WIDER, _exact("gender"))],
    "census-1%": [_PERSON, _FAMILY],
    "noisy-3%": [_PERSON],
}
