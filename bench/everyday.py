"""Errors and their ranges on whichever columns a user might bring, with no options, beside exact matching."""

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import fastlink
from bench.outcomes import Outcome, link_errors, outcome_of_dedupe, outcome_of_link, surplus_errors
from bench.report import Row, make_parser, report
from bench.scores import Truth
from fastlink.verbs.demo.enumeration import enumerate_people
from fastlink.verbs.demo.files import Census, make_census
from fastlink.verbs.demo.population import CENSUS_YEAR, area_sizes, draw_people
from fastlink_kernels.jit import Array

Columns = tuple[str, ...]

OVERLAP, MOVERS = 0.85, 0.05
ADULT_AGE = 18

# Each way of giving a name, a birth, a sex or a place, with the number of clues to a person that it holds.
NAMES: dict[Columns, int] = {
    ("name", "surname"): 2,
    ("full_name",): 2,
    ("initial", "surname"): 2,
    ("name",): 1,
    ("surname",): 1,
    (): 0,
}
BIRTHS: dict[Columns, int] = {("birth_date",): 2, ("birth_year",): 1, (): 0}
PLACES: dict[Columns, int] = {("address",): 1, ("area",): 1, (): 0}
SEXES: dict[Columns, int] = {("sex",): 0, (): 0}
FEWEST_CLUES = 3


def column_choices() -> list[Columns]:
    """Every choice of columns that holds enough clues to be worth linking on."""
    choices = []
    for name, birth, place, sex in product(NAMES, BIRTHS, PLACES, SEXES):
        if NAMES[name] + BIRTHS[birth] + PLACES[place] + SEXES[sex] >= FEWEST_CLUES:
            choices.append((*name, *sex, *birth, *place))
    return choices


@dataclass(frozen=True)
class Job:
    """Records with a column `id`, and their true pairs. A job to deduplicate has no `b`."""

    name: str
    a: pa.Table
    b: pa.Table | None
    truth: Truth
    relation: str = "one-to-one"

    def on(self, columns: Columns) -> "Job":
        """The same job, with only these columns."""
        kept = ["id", *columns]
        b = None if self.b is None else self.b.select(kept)
        return replace(self, name=f"{self.name} on {','.join(columns)}", a=self.a.select(kept), b=b)

    def outcome(self) -> Outcome:
        """The errors and ranges of fastlink, on one thread."""
        if self.b is None:
            return outcome_of_dedupe(fastlink.dedupe(self.a, workers=1), self.truth)
        return outcome_of_link(fastlink.link(self.a, self.b, relation=self.relation, workers=1), self.truth)

    def exact_errors(self) -> int:
        """The errors of joining records that are equal in every column, where a gap equals a gap.

        Between two files, records that have an equal in their own file stay unlinked.
        """
        if self.b is None:
            numbers: dict[tuple[Any, ...], int] = {}
            clusters = [numbers.setdefault(key, len(numbers)) for key in _keys(self.a)]
            return sum(surplus_errors(pa.table({"id": self.a["id"], "cluster": clusters}), self.truth))
        in_a, in_b = _ids_by_unique_key(self.a), _ids_by_unique_key(self.b)
        shared = [key for key in in_a if key in in_b]
        links = pa.table({"id_a": [in_a[key] for key in shared], "id_b": [in_b[key] for key in shared]})
        return sum(link_errors(links, self.truth))


def _keys(records: pa.Table) -> list[tuple[Any, ...]]:
    """Each record's values, but for its id."""
    return list(zip(*records.drop_columns("id").to_pydict().values(), strict=True))


def _ids_by_unique_key(records: pa.Table) -> dict[tuple[Any, ...], str]:
    keys = _keys(records)
    counts = Counter(keys)
    ids = records["id"].to_pylist()
    return {key: record for key, record in zip(keys, ids, strict=True) if counts[key] == 1}


def _with_derived_columns(records: pa.Table) -> pa.Table:
    """The records, with a full name, an initial and a date of birth, which is missing if any part is."""
    names = zip(records["name"].to_pylist(), records["surname"].to_pylist(), strict=True)
    full_names = [" ".join(filter(None, parts)) or None for parts in names]
    date_parts = [
        pc.utf8_lpad(records[part].cast(pa.string()), 2, "0")
        for part in ("birth_year", "birth_month", "birth_day")
    ]
    records = records.append_column("full_name", pa.array(full_names, pa.string()))
    records = records.append_column("initial", pc.utf8_slice_codeunits(records["name"], 0, 1))
    return records.append_column("birth_date", pc.binary_join_element_wise(*date_parts, "-"))


def _town(areas: int, seed: int, noise: float, movers: float = MOVERS) -> Census:
    """A census and its survey, each in a random order and with all columns that a choice may name."""
    census = make_census(areas=areas, noise=noise, overlap=OVERLAP, movers=movers, households=True, seed=seed)
    return census._replace(a=_with_derived_columns(census.a), b=_with_derived_columns(census.b))


def _pairs_among(town: Census, a: pa.Table, b: pa.Table) -> Truth:
    """The town's true pairs of which both records are in these tables."""
    pairs = town.truth.filter(pc.field("id_a").isin(a["id"]) & pc.field("id_b").isin(b["id"]))
    return set(zip(pairs["id_a"].to_pylist(), pairs["id_b"].to_pylist(), strict=True))


def _households(records: pa.Table) -> list[list[int]]:
    """The rows of each household's members, in the order of the file."""
    members: dict[int, list[int]] = {}
    for row, household in enumerate(records["household"].to_pylist()):
        members.setdefault(household, []).append(row)
    return list(members.values())


def _one_of_each_household(records: pa.Table) -> pa.Table:
    return records.take([members[0] for members in _households(records)])


def _rows_of_partners(town: Census, a: pa.Table) -> set[int]:
    """The rows of the town's survey that hold the people of this part of its census."""
    partners = {id_b for _, id_b in _pairs_among(town, a, town.b)}
    return {row for row, record in enumerate(town.b["id"].to_pylist()) if record in partners}


def _ages(records: pa.Table) -> Array:
    """Each record's age, or 0 if it lacks the year of birth."""
    return CENSUS_YEAR - records["birth_year"].fill_null(CENSUS_YEAR).to_numpy()


def link_job(seed: int, noise: float) -> Job:
    """A job in which both files try to list everybody."""
    town = _town(14, seed, noise)
    return Job("link", town.a, town.b, _pairs_among(town, town.a, town.b))


def panel_job(seed: int, noise: float) -> Job:
    """A job with one member of each household. In three of ten, B has another one, if there is any."""
    town, rng = _town(40, seed, noise), np.random.default_rng(seed)
    a = _one_of_each_household(town.a)
    asked_before, rows = _rows_of_partners(town, a), []
    for members in _households(town.b):
        same = [row for row in members if row in asked_before]
        others = [row for row in members if row not in asked_before]
        preferred = others + same if rng.random() < 0.3 else same + others
        rows.append(preferred[0])
    b = town.b.take(rows)
    return Job("panel", a, b, _pairs_among(town, a, b))


def many_to_one_job(seed: int, noise: float) -> Job:
    """A job of everybody against one member of each household."""
    town = _town(20, seed, noise)
    b = _one_of_each_household(town.b)
    return Job("many-to-one", town.a, b, _pairs_among(town, town.a, b), "many-to-one")


def dedupe_job(seed: int, noise: float) -> Job:
    """A job of one file, in which about one person in twenty has a second record."""
    town = _town(14, seed, noise)
    repeated = town.truth["id_b"].to_pylist()[::16]
    seconds = town.b.filter(pc.field("id").isin(repeated))
    return Job("dedupe", pa.concat_tables([town.a, seconds]), None, _pairs_among(town, town.a, seconds))


def heads_and_spouses_job(seed: int, noise: float) -> Job:
    """A job of each household's oldest member against its second adult, or itself if there is none."""
    town = _town(40, seed, noise)
    ages_in_a, ages_in_b = _ages(town.a), _ages(town.b)
    a = town.a.take([max(members, key=lambda row: ages_in_a[row]) for members in _households(town.a)])
    heads, rows = _rows_of_partners(town, a), []
    for members in _households(town.b):
        head, *others = sorted(members, key=lambda row: (row not in heads, -ages_in_b[row]))
        adults = [row for row in others if ages_in_b[row] >= ADULT_AGE]
        rows.append(adults[0] if adults else head)
    b = town.b.take(rows)
    return Job("heads-and-spouses", a, b, _pairs_among(town, a, b))


def small_survey_job(seed: int, noise: float) -> Job:
    """A job of everybody against a tenth of the households, a fifth of which have moved to others' homes."""
    town, rng = _town(40, seed, noise, movers=0), np.random.default_rng(seed)
    households = _households(town.b)
    order = rng.permutation(len(households))
    surveyed, left_out = np.split(order, [len(order) // 10])
    rows, rows_of_places = [], []
    for number, household in enumerate(surveyed):
        members = households[household]
        rows += members
        if number < len(surveyed) // 5:
            rows_of_places += [households[left_out[number]][0]] * len(members)
        else:
            rows_of_places += members
    b = town.b.take(rows)
    for column in ("area", "address"):
        b = b.drop_columns(column).append_column(column, town.b[column].take(rows_of_places))
    return Job("small-survey", town.a, b, _pairs_among(town, town.a, b))


def events_job(seed: int, noise: float) -> Job:
    """A job of one file, in which a third of the people have two to five records, written afresh."""
    rng = np.random.default_rng(seed)
    people = draw_people(1, area_sizes(8, 175, rng), rng)
    count = len(people["area"])
    records_each = np.where(rng.random(count) < 1 / 3, rng.integers(2, 6, count), 1)
    person = rng.permutation(np.repeat(np.arange(count), records_each))
    host = np.where(rng.random(len(person)) < MOVERS, rng.integers(0, count, len(person)), person)
    events = {
        column: values.take(host if column in ("area", "address") else person)
        for column, values in people.items()
    }
    ids = [f"a{row + 1}" for row in range(len(person))]
    records = pa.table({"id": ids, **enumerate_people(events, noise, rng)})
    truth: Truth = set()
    for number in np.flatnonzero(records_each > 1):
        truth.update(combinations([ids[row] for row in np.flatnonzero(person == number)], 2))
    return Job("events", _with_derived_columns(records), None, truth)


SHAPES: dict[str, Callable[[int, float], Job]] = {
    "link": link_job,
    "panel": panel_job,
    "many-to-one": many_to_one_job,
    "dedupe": dedupe_job,
    "heads-and-spouses": heads_and_spouses_job,
    "small-survey": small_survey_job,
    "events": events_job,
}


def make_job(shape: str, seed: int = 1, noise: float = 1.0) -> Job:
    """The job of this shape, with all its columns. `Job.on` chooses among them."""
    return SHAPES[shape](seed, noise)


@dataclass(frozen=True)
class Comparison:
    columns: Columns
    outcome: Outcome
    exact_errors: int

    @property
    def exact_wins(self) -> bool:
        """Whether fastlink's errors exceed those of exact matching by more than a tenth plus ten."""
        return self.outcome.errors > 1.1 * self.exact_errors + 10


def compare(job: Job, columns: Columns) -> Comparison:
    """The results of fastlink and of exact matching on these columns."""
    narrowed = job.on(columns)
    return Comparison(columns, narrowed.outcome(), narrowed.exact_errors())


def shape_row(shape: str, comparisons: Sequence[Comparison]) -> Row:
    return {
        "shape": shape,
        "choices": len(comparisons),
        "errors": sum(comparison.outcome.errors for comparison in comparisons),
        "exact matching's": sum(comparison.exact_errors for comparison in comparisons),
        "exact matching wins": sum(comparison.exact_wins for comparison in comparisons),
        "a range fails": sum(comparison.outcome.failed_ranges > 0 for comparison in comparisons),
        "a range is wide": sum(comparison.outcome.wide_ranges > 0 for comparison in comparisons),
    }


def choice_row(shape: str, comparison: Comparison) -> Row:
    outcome = comparison.outcome
    row: Row = {"shape": shape, "columns": ",".join(comparison.columns)}
    for kind, count in (("false", outcome.false), ("missed", outcome.missed)):
        row[kind] = count.real
        row[f"{kind}: range"] = f"{count.low:,} to {count.high:,}"
    faults = {
        "exact wins": comparison.exact_wins,
        "fails": outcome.failed_ranges,
        "wide": outcome.wide_ranges,
    }
    row["exact matching's"] = comparison.exact_errors
    row["faults"] = ", ".join(fault for fault, found in faults.items() if found)
    return row


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), help="(default: all)")
    parser.add_argument("--seed", type=int, default=1, help="of the generated people (default: 1)")
    parser.add_argument("--noise", type=float, default=1.0, help="multiplies their errors (default: 1)")
    parser.add_argument(
        "--every",
        type=int,
        default=1,
        metavar="N",
        help="run every Nth choice of columns; an even N skips all that lack the sex",
    )
    parser.add_argument("--all", action="store_true", help="add a table with a row for each choice")
    options = parser.parse_args()
    if options.every < 1:
        parser.error("--every must be at least 1")
    by_shape, by_choice = [], []
    for shape in options.shapes:
        print(shape, file=sys.stderr)
        job = make_job(shape, options.seed, options.noise)
        comparisons = [compare(job, columns) for columns in column_choices()[:: options.every]]
        by_shape.append(shape_row(shape, comparisons))
        by_choice += [choice_row(shape, comparison) for comparison in comparisons]
    report(by_shape, options.json)
    if options.all:
        print()
        report(by_choice, options.json and options.json.with_suffix(".choices.json"))


if __name__ == "__main__":
    main()
