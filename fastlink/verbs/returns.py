"""The keys of the dictionaries that the verbs return, for editors and type checkers."""

from typing import Any, NotRequired, TypedDict


class PlannedPass(TypedDict):
    block: str
    blocks: int
    pairs: int
    largest: list[dict[str, Any]]
    left_out: dict[str, dict[str, Any]]


class Plan(TypedDict):
    records: dict[str, int]
    fields: dict[str, str | None]
    lasting: dict[str, bool]
    paired_columns: list[dict[str, Any]]
    unused_columns: dict[str, dict[str, str]]
    codes: dict[str, dict[str, dict[str, str]]]
    placeholders: list[dict[str, str]]
    short_forms: list[list[str]]
    spelling: dict[str, dict[str, Any]]
    rules: list[str]
    automatic_passes: bool
    passes: list[PlannedPass]
    expected_seconds: float
    warnings: list[str]
    notes: list[str]


class Measures(TypedDict):
    precision: float | None
    recall: float | None
    f_measure: float | None


Scores = TypedDict(  # in this form because `lambda` is a key
    "Scores",
    {
        "links": int,
        "false_links": float,
        "missed_links": float,
        "precision": float | None,
        "recall": float | None,
        "f_measure": float | None,
        # Against a truth
        "true_pairs": NotRequired[int],
        "correct_links": NotRequired[int],
        "blocking_recall": NotRequired[float | None],
        "b_cubed": NotRequired[Measures],
        "clusters": NotRequired[int],
        "true_clusters": NotRequired[int],
        "otfs": NotRequired[Measures],
        "lambda": NotRequired[Measures],
        "chance": NotRequired[float],
        "caution": NotRequired[str],
        # From an audit
        "cases": NotRequired[int],
        "blank": NotRequired[int],
        "unsure": NotRequired[int],
        "intervals": NotRequired[dict[str, list[float] | None]],
    },
)


class Population(TypedDict):
    population: float | None
    interval: list[float] | None
    undercount: float | None
    undercount_interval: list[float] | None
    undercount_rate: float | None
    undercount_rate_interval: list[float] | None
    sampling_standard_error: float | None
    # With a follow-up
    omissions: NotRequired[float | None]
    omissions_interval: NotRequired[list[float] | None]
    omissions_rate: NotRequired[float | None]
    omissions_rate_interval: NotRequired[list[float] | None]
    omissions_sampling_standard_error: NotRequired[float | None]
    erroneous: NotRequired[float | None]
    erroneous_interval: NotRequired[list[float] | None]
    erroneous_rate: NotRequired[float | None]
    erroneous_rate_interval: NotRequired[list[float] | None]
    erroneous_sampling_standard_error: NotRequired[float | None]
    extremes: NotRequired[list[float] | None]


class Estimate(Population):
    census: int
    survey: int
    links: int
    expected_matches: float
    plain: Population


class Stratum(Estimate):
    by: dict[str, str | None]


class Coverage(Estimate):
    strata: NotRequired[list[Stratum]]
    all_strata: NotRequired[Stratum]
    sum_of_strata: NotRequired[float | None]
    sum_of_strata_interval: NotRequired[list[float] | None]
    sum_of_strata_sampling_standard_error: NotRequired[float | None]
    follow_up: NotRequired[dict[str, int]]
    audit_cases: int | None
    warnings: list[str]
    notes: list[str]


class Report(TypedDict):
    page: str
    verdict: str
    trust: str
    attention: list[str]
    next_steps: list[str]
    groups: NotRequired[list[dict[str, Any]]]


class Review(TypedDict):
    sheet: str
    purpose: str
    cases: int
    file: str
    expected_errors: NotRequired[float]
    expected_errors_in_sheet: NotRequired[float]
    # Of a follow-up
    areas: NotRequired[int]
    may_repeat: NotRequired[int]


class Explanation(TypedDict):
    id_a: str
    id_b: str
    files: str
    outcome: str
    reason: str
    probability: float | None
    weight: float | None
    found_by: str | None
    decided_by: str | None
    rule: str | None
    remark: str | None
    fields: list[dict[str, Any]]
    prior: float | None
    rivals: list[dict[str, Any]]
    passes: list[dict[str, Any]]


class Difference(TypedDict):
    added: int
    removed: int
    kept: int
    inputs: list[dict[str, Any]]  # that differ: each one's `name`, and its `old` and `new` count of records
    settings: list[dict[str, Any]]  # likewise; one that may hold records' values has only its `name`
    file: NotRequired[str]
