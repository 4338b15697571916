"""Splink's set-up for each labelled set, on the fields that fastlink compares or those that serve it best."""

from dataclasses import replace
from itertools import combinations
from typing import Any

from bench.splink_peer import Splink

_ALL = [["sign(length(id))"]]  # a rule that every pair meets


def _names(*columns: str) -> list[list[Any]]:
    return [["NameComparison", column] for column in columns]


def _exact(*columns: str) -> list[list[Any]]:
    return [["ExactMatch", column] for column in columns]


def _edits(*columns: str) -> list[list[Any]]:
    return [["DamerauLevenshteinAtThresholds", column, [1, 2]] for column in columns]


def _texts(*columns: str) -> list[list[Any]]:
    return [["JaroWinklerAtThresholds", column, [0.95, 0.9, 0.85, 0.8, 0.7]] for column in columns]


def _graded(column: str, *conditions: str) -> list[list[Any]]:
    """Levels for missing, for equal, for each condition and for the rest.

    A condition that is a column's name asks for equal values in it, and is adjusted for their frequency.
    """
    levels = [
        {"sql_condition": f"{column}_l is null or {column}_r is null", "is_null_level": True},
        *(
            {"sql_condition": f"{term}_l = {term}_r", "tf_adjustment_column": term}
            if term.isidentifier()
            else {"sql_condition": term}
            for term in (column, *conditions)
        ),
        {"sql_condition": "else"},
    ]
    return [["CustomComparison", levels, column]]


def _years(column: str) -> list[list[Any]]:
    gap = f"abs(try_cast({column}_l as int) - try_cast({column}_r as int))"
    return _graded(column, *(f"{gap} <= {years}" for years in (1, 2, 5, 10)))


def _alike(column: str, *thresholds: float) -> list[str]:
    return [f"jaro_winkler_similarity({column}_l, {column}_r) >= {least}" for least in thresholds]


def _within(column: str) -> str:
    """Every word of one value is in the other."""
    left, right = (f"string_split({column}_{side}, ' ')" for side in "lr")
    return f"list_has_all({left}, {right}) or list_has_all({right}, {left})"


def _plain(sql: str, dropped: str = "") -> str:
    """Without case, accents, punctuation and the dropped words."""
    text = f"lower(strip_accents({sql}))"
    if dropped:
        text = rf"regexp_replace({text}, '\b({dropped.replace(' ', '|')})\b', ' ', 'g')"
    return rf"trim(regexp_replace({text}, '[^\pL\pN]+', ' ', 'g'))"


def _swappable(one: str, other: str) -> list[list[Any]]:
    """NameComparison's levels for each, and one for a name in the other's column."""
    swapped = f"{one}_l = {other}_r or {other}_l = {one}_r"
    return [_graded(part, swapped, *_alike(part, 0.92, 0.88, 0.7))[0] for part in (one, other)]


def _birth(day: str, month: str, year: str) -> list[list[Any]]:
    """A date in parts: the day and month, which may be swapped, and the year by its gap."""
    same_day, same_month = f"{day}_l = {day}_r", f"{month}_l = {month}_r"
    swapped = f"{day}_l = {month}_r and {month}_l = {day}_r"
    conditions = f"{same_day} and {same_month}", swapped, same_day, same_month, "else"
    levels = [
        {"sql_condition": f"({same_day}) is null and ({same_month}) is null", "is_null_level": True},
        *({"sql_condition": condition} for condition in conditions),
    ]
    return [["CustomComparison", levels, "birthday"], *_years(year)]


def _numbers(*columns: str) -> dict[str, str]:
    """Cast once for each record, which spares a cast for each pair."""
    return {column: f"try_cast({column} as int)" for column in columns}


def _instead(setup: Splink, comparisons: list[list[Any]], *columns: str) -> Splink:
    """With these comparisons in place of the columns' own."""
    others = [
        comparison
        for comparison in setup.comparisons
        if comparison[1 + (comparison[0] == "CustomComparison")] not in columns
    ]
    return replace(setup, comparisons=[*comparisons, *others])


def _swapping(setup: Splink, one: str, other: str) -> Splink:
    return _instead(setup, _swappable(one, other), one, other)


def _born(setup: Splink, parts: list[str]) -> Splink:
    return replace(_instead(setup, _birth(*parts), *parts), derived=setup.derived | _numbers(*parts))


def _with(setup: Splink, comparisons: list[list[Any]]) -> Splink:
    return replace(setup, comparisons=[*setup.comparisons, *comparisons])


_DOB = ["dob_day", "dob_mon", "dob_year"]
_CODES = ("PARENT", "SEX", "NASCREG", "CIT", "ACOM4C", "STUDIO", "Q", "QUAL", "SETT", "IREG")
_RESTAURANT = ("name", "address", "city", "type")
_STARTS = ["substr(first_name, 1, 2)", "substr(last_name, 1, 2)"]
BIRTH = ["birth_day", "birth_month", "birth_year"]
# Splink's prior is over all pairs of the files, so it needs the area as evidence too.
SAME_PAIRS = Splink(
    [*_swappable("surname", "name"), *_exact("area", "sex"), *_birth(*BIRTH)],
    blocking=[["area"]],
    training=[["area", "surname", "name"], BIRTH],
    certain=[["area", "surname", "name", *BIRTH]],
    by_frequency=("area",),
    derived=_numbers(*BIRTH),
    train_by_frequency=False,
)
_SAME_AREA = "area_l = area_r"
# An address implies its area, so the two are one comparison.
_HOME = [
    {"sql_condition": "area_l is null or area_r is null", "is_null_level": True},
    {"sql_condition": f"{_SAME_AREA} and address_l = address_r"},
    {"sql_condition": f"{_SAME_AREA} and {_alike('address', 0.92)[0]}"},
    {"sql_condition": _SAME_AREA, "tf_adjustment_column": "area"},
    {"sql_condition": "else"},
]
# EM on one comparison finds no matches, so here Splink keeps its default match probabilities.
_ONE_NAME = Splink(_texts("name"), blocking=[], training=[], certain=[], folded=("name",))

_FIRST = {
    "census": SAME_PAIRS,
    "noisy": SAME_PAIRS,
    "noisy+address": _instead(SAME_PAIRS, [["CustomComparison", _HOME, "home"]], "area"),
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
        blocking=[["IREG", "ANASC"]],  # the whole region gives the same F
        training=[["IREG", "ANASC", "SEX"], ["NASCREG", "ACOM4C", "STUDIO", "SETT", "PARENT"]],
        certain=[],
        train_by_frequency=False,  # nor are they used to score: with them it did much worse
    ),
    "Rest1": Splink(
        [_graded(column, _within(column), *_alike(column, 0.92, 0.85, 0.7))[0] for column in _RESTAURANT],
        blocking=[],
        training=_ALL,
        certain=[["name"]],
        derived={column: _plain(column) for column in _RESTAURANT},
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


def _counts(*columns: str) -> list[list[Any]]:
    ratio = "abs(ln((try_cast({0}_l as double) + 1) / (try_cast({0}_r as double) + 1)))"
    return [
        comparison
        for column in columns
        for comparison in _graded(column, *(f"{ratio.format(column)} <= {most}" for most in (0.3, 0.7, 1.5)))
    ]


def _word(column: str, place: int) -> str:
    return f"string_split({column}, ' ')[{place}]"


def _initials(column: str) -> str:
    return rf"regexp_replace({column}, '(\S)\S* ?', '\1', 'g')"


def _forenames(column: str, first: str) -> list[list[Any]]:
    initial = f"left({first}_l, 1) = left({first}_r, 1)"
    return _graded(column, first, _within(column), *_alike(first, 0.88), initial)


_TITLES = "jr sr ii iii iv mr mrs ms dr hon md phd esq"
_INDIAN_TITLES = "dr adv advocate prof shri sri smt km kumari er engineer alias urf"
_LEGAL_FORMS = "co company corp corporation inc incorporated llc lp ltd association assn"
_TWO_WORDS_SHARED = (
    "len(list_filter(list_intersect(string_split(name_l, ' '), string_split(name_r, ' ')), "
    "lambda word: length(word) > 2)) >= 2"
)
_ENDS = {"forename": _word("name", 1), "surname": _word("name", -1)}

_FIRST |= {
    "artists": Splink(
        [*_names("forename", "surname"), *_years("birth_year"), *_years("death_year")],
        blocking=[["surname"], ["forename"], ["birth_year"]],
        training=[["forename", "surname"], ["birth_year", "death_year"]],
        certain=[["name", "birth_year"]],
        certain_recall=0.85,
        sampled_pairs=5_000_000,
        derived={"name": _plain("name", _TITLES), **_ENDS},
    ),
    "minors": Splink(
        [
            *_forenames("given", "forename"),
            *_graded(
                "surname",
                *(f"damerau_levenshtein(surname_l, surname_r) <= {edits}" for edits in (1, 2)),
                *_alike("surname", 0.8),
            ),
            *_graded("team", "team_l = 'all' or team_r = 'all'", *_alike("team", 0.88)),
            *_years("games"),
            *_graded("season"),
        ],
        blocking=[["season"]],
        training=[["surname"], ["season", "team"]],
        certain=[["season", "surname", "team"]],
        certain_recall=0.6,
        sampled_pairs=5_000_000,
        derived={
            "given": _plain("given", _TITLES),
            "surname": _plain("surname"),
            "team": _plain("team"),
            "forename": _word("given", 1),
            "season": "league || year",
        },
    ),
    "fec_parts": Splink(
        [*_forenames("given", "forename"), *_names("surname"), *_exact("state", "district", "party")],
        blocking=[["state"], ["surname"]],
        training=[["surname"], ["state", "district"]],
        certain=[["forename", "surname", "state"]],
        by_frequency=("state", "district", "party"),
        derived={
            "a.surname": "split_part(name, ',', 1)",
            "a.given": "regexp_extract(name, ',(.*)', 1)",
            "given": _plain("given", _TITLES),
            "surname": _plain("surname", _TITLES),
            "forename": _word("given", 1),
            "party": "left(party, 1)",  # REP in A is R in B
        },
    ),
    "cricket": Splink(
        [
            *_graded("given", "initials", _within("name"), "left(initials_l, 1) = left(initials_r, 1)"),
            *_graded("surname", _within("name"), *_alike("surname", 0.92)),
        ],
        blocking=[["surname"], ["given"], ["forename"]],
        training=[["surname"], ["initials"]],
        certain=[["initials", "surname"]],
        certain_recall=0.9,
        sampled_pairs=5_000_000,
        derived={
            "capitals": "regexp_extract(name, '^([A-Z]+) ', 1)",  # the SR of SR Tendulkar
            "name": _plain("name"),
            **_ENDS,
            "given": r"regexp_replace(name, ' ?\S+$', '')",
            "initials": f"coalesce(lower(capitals), {_initials('given')})",
        },
        train_by_frequency=False,
    ),
    "graaff_reinet": Splink(
        [
            *_forenames("given", "forename"),
            *_forenames("wife_given", "wife_forename"),
            *_names("surname", "wife_surname"),
            *_counts("children", "sheep"),  # it did worse with the horses and cattle too
        ],
        blocking=[],
        training=_ALL,
        certain=[["given", "surname"]],
        certain_recall=0.5,
        derived={
            **{column: _plain(column) for column in ("given", "surname", "wife_given", "wife_surname")},
            "forename": _word("given", 1),
            "wife_forename": _word("wife_given", 1),
        },
        train_by_frequency=False,
    ),
    # The name is cut in two, so that EM can fit each part on the pairs that agree in the other.
    "utilities": Splink(
        [
            *_graded("first", *_alike("first", 0.9)),
            *_graded("rest", "stems", _within("stems"), *_alike("rest", 0.94, 0.88)),
        ],
        blocking=[["left(name, 2)"]],
        training=[["first"], ["stems"]],
        certain=[],
        sampled_pairs=5_000_000,
        derived={
            "name": _plain("name", f"the and of {_LEGAL_FORMS}"),
            "first": _word("name", 1),
            "rest": "coalesce(nullif(regexp_extract(name, ' (.*)', 1), ''), '-')",
            "stems": r"regexp_replace(rest, '(\S{3})\S+', '\1', 'g')",
        },
        train_by_frequency=False,
    ),
    "loksabha": Splink(
        [
            *_graded(
                "letters",
                "sorted",
                *_alike("letters", 0.94),
                _within("name"),
                *_alike("letters", 0.88),
                "surname_l = surname_r and left(name_l, 1) = left(name_r, 1)",
                _TWO_WORDS_SHARED,
                *_alike("letters", 0.8),
            ),
            *_exact("sex"),
            *_graded("party"),
            *_graded("constituency", *_alike("constituency", 0.9), "state"),
        ],
        blocking=[["constituency"], ["state", "forename"], ["state", "surname"], ["letters"]],
        training=[["letters"], ["constituency", "forename"]],
        certain=[["letters", "constituency"]],
        certain_recall=0.55,
        sampled_pairs=5_000_000,
        by_frequency=("sex",),
        derived={
            "name": _plain("name", _INDIAN_TITLES),
            **_ENDS,
            "constituency": _plain("constituency"),
            "letters": "replace(name, ' ', '')",
            "sorted": "array_to_string(list_sort(string_split(name, ' ')), ' ')",
        },
    ),
}

_CUT_NAME = replace(_FIRST["utilities"], blocking=[])
_OTHERS = {
    "essnet": [
        replace(
            _swapping(_born(_FIRST["essnet"], _DOB), "pername1", "pername2"),
            by_frequency=("enumcap", "enumpc"),
        )
    ],
    "riksdag": [_swapping(_FIRST["riksdag"], "given", "surname")],
    **{name: [_CUT_NAME, replace(_CUT_NAME, training=_ALL)] for name in ("Rest2", "Parks", "business")},
}
# Where a set has several, each figure is that of the best.
SETUPS = {name: [setup, *_OTHERS.get(name, ())] for name, setup in _FIRST.items()}

_FEBRL = _FIRST["febrl4"]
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


_GRADED_PERSON = _swapping(_born(_PERSON, BIRTH), "surname", "name")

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
    "noisy-3%": [_GRADED_PERSON],
}

# One of the lists of players has no births.
_PLAYERS = Splink(
    [*_names("name"), ["DamerauLevenshteinAtThresholds", "birth_date", [1]]],
    blocking=[["birth_date"], ["substr(name, 1, 3)"], ["right(name, 4)"]],
    training=[["name"], ["birth_date"]],
    certain=[["name"]],
    certain_recall=0.95,
    sampled_pairs=5_000_000,
    folded=("name",),
)
# For `link_and_dedupe`.
LISTS_SETUPS = {"four-lists": [_GRADED_PERSON], "nba": [_PLAYERS]}
