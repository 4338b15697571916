"""The keys of run.json, and so of `Run.summary`, for editors and type checkers."""

from typing import Any, NotRequired, TypedDict


class InputSummary(TypedDict):
    path: str | list[str] | None
    sha256: str
    records: int
    empty_rows: int
    repeated_headers: int
    rows_of_totals: int


class Finding(TypedDict):
    """One result of the self-test."""

    count: float
    fields: list[str]


class Duplicates(TypedDict):
    count: float
    margin: float


class RuleSummary(TypedDict):
    rule: str
    links: int  # that it made
    refused: int  # by a --never; or of an --always, its conflicts
    doubted: int  # of its links, or of a --never's refusals, by the model


class SourceSummary(TypedDict):
    records: int
    distinct: bool


class PeopleInSources(TypedDict):
    sources: list[str]
    people: int


class Summary(TypedDict):
    """A key that is not required is there after some verbs or options only."""

    format_version: int
    verb: str
    fingerprint: str
    inputs: dict[str, InputSummary]
    versions: dict[str, str]
    timings: dict[str, float]
    warnings: list[str]
    warning_codes: NotRequired[list[str]]  # one for each warning; releases up to 2.0 stored none
    notes: NotRequired[list[str]]  # likewise
    links: int

    expected_false_links: NotRequired[float]
    expected_missed_links: NotRequired[float]
    expected_missed_by_blocking: NotRequired[float | None]
    false_links_range: NotRequired[list[int] | None]
    missed_links_range: NotRequired[list[int] | None]
    rules: NotRequired[list[RuleSummary]]

    # Of link and dedupe
    pairs_compared: NotRequired[int]
    unlinked: NotRequired[dict[str, int]]
    clusters: NotRequired[int]
    household_links: NotRequired[int]
    self_test: NotRequired[dict[str, Finding] | None]
    automatic_passes: NotRequired[bool]
    shards: NotRequired[int]
    pairs_cut: NotRequired[int]
    paired_columns: NotRequired[list[dict[str, Any]]]
    unused_columns: NotRequired[dict[str, dict[str, str]]]
    duplicates: NotRequired[dict[str, Duplicates] | None]
    gaps: NotRequired[dict[str, dict[str, dict[str, int]]]]

    # Of resolve
    register_version: NotRequired[int]
    sources: NotRequired[dict[str, SourceSummary]]
    people: NotRequired[int]
    people_by_sources: NotRequired[list[PeopleInSources]]
    changes: NotRequired[dict[str, int]]
    ids_issued: NotRequired[int]
    ids_before: NotRequired[int]
    follows: NotRequired[list[str]]

    # Of reidentify
    incomplete_records: NotRequired[dict[str, int]]
    caution: NotRequired[str]
