"""A date against its parts, a birth against an age, and an age against a later one."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta

import numpy as np

from fastlink.fields.pairing.linked import AGREEING, Linked, Pairing, beyond_chance, shuffled
from fastlink_kernels.jit import Array

_AGES, _MONTHS, _DAYS = (0, 125), (1, 12), (1, 31)
_RECENT = (1700, 2100)  # with no links to confirm it, a day must lie in these years
_MOST_CODES = 15  # a column of numbers with no more values may be a category
_FEWER_MISFITS = 4.0  # standard errors, by which a month or a day must explain the ages better


def pair_date(dates: Linked, free: Sequence[Linked]) -> Pairing | None:
    """With the columns of the other file that hold its year and its month, and perhaps its day."""
    parts, agreement = _parts_of(dates, free)
    return Pairing((dates, *parts[::-1]), agreement, {"kind": "date"}) if len(parts) > 1 else None


def pair_year(dates: Linked, free: Sequence[Linked]) -> Pairing | None:
    parts, agreement = _parts_of(dates, free)
    return Pairing((dates, parts[0]), agreement, {"kind": "number"}) if parts else None


def _parts_of(dates: Linked, free: Sequence[Linked]) -> tuple[list[Linked], float]:
    """The columns of the year, the month and the day, as far as there are any; and the year's agreement."""
    if dates.column.form != "date":
        return [], 0.0
    parts: dict[Linked, float] = {}
    numbers = dates.numbers
    for wanted in (numbers // 10_000, numbers // 100 % 100, numbers % 100):
        fits = {
            candidate: _near(candidate.numbers, -wanted, 1, exactly=0)[0]
            for candidate in free
            if candidate not in parts
        }
        if not fits or max(fits.values()) < AGREEING:
            break
        parts[max(fits, key=fits.__getitem__)] = max(fits.values())
    return list(parts), next(iter(parts.values()), 0.0)


def pair_shifted(numbers: Linked, free: Sequence[Linked]) -> Pairing | None:
    """With numbers that are higher or lower throughout, as ages are some years later; see compare.offsets."""
    fits = {
        candidate: _near(numbers.numbers, -candidate.numbers, 2)[0]
        for candidate in free
        if _is_scale(candidate) and _is_scale(numbers)
    }
    if not fits or max(fits.values()) < AGREEING:
        return None
    return Pairing((numbers, max(fits, key=fits.__getitem__)), max(fits.values()), {})


def pair_ages(ages: Linked, free: Sequence[Linked]) -> Pairing | None:
    """With the other file's births, as dates, years or three parts."""
    if not ages.lies_within(*_AGES):
        return None
    years = {candidate: candidate.numbers // 10_000 for candidate in free if candidate.column.form == "date"}
    years |= {candidate: candidate.numbers for candidate in free if candidate.holds_years}
    fits = {candidate: _near(ages.numbers, numbers, 2) for candidate, numbers in years.items()}
    if not fits or max(fits.values())[0] < AGREEING:
        return None
    births = max(fits, key=fits.__getitem__)
    agreement, first = fits[births]
    # A year and an age add up to the year of the survey, or to one less where the birthday was yet to come.
    sums = ages.numbers + years[births]
    late = np.where(np.isin(sums, (first, first + 1)), first + 1 - sums, np.nan)
    parts, birthdays = (
        ([], births.numbers % 10_000) if births.column.form == "date" else _birthdays(late, free)
    )
    day = _day_of_ages(int(first) + 1, late, birthdays)
    return Pairing((ages, *parts, births), agreement, {"kind": "number", "age_on": str(day)})


def day_by_medians(a: Linked, b: Linked) -> str | None:
    """With no links to go by: the day on which one file's births would give about the other's ages."""
    known = [side.numbers[np.isfinite(side.numbers)] for side in (a, b)]
    if not all(map(len, known)):
        return None
    age, birth = sorted(float(np.median(values)) for values in known)
    year = birth // 10_000 + birth % 10_000 / 1300 if birth > 10_000 else birth + 0.5
    fits = _AGES[0] <= age <= _AGES[1] and _RECENT[0] < year + age < _RECENT[1]
    return str(_part_way(year + age + 0.5)) if fits else None


def _is_scale(column: Linked) -> bool:
    return column.column.kind_name == "number" and len(column.column.values) > _MOST_CODES


def _near(one: Array, other: Array, width: int, exactly: float | None = None) -> tuple[float, float]:
    """How far beyond chance their sum lies among so many whole numbers, and the first of the best such."""
    known = np.isfinite(one + other)
    sums, by_chance = one[known] + other[known], one[known] + shuffled(other[known])
    if not len(sums):
        return 0.0, 0.0

    def within(values: Array, first: float) -> int:
        return int(np.count_nonzero((values >= first) & (values <= first + width - 1)))

    middle = float(np.floor(np.median(sums)))
    first = max((middle - 1, middle), key=lambda offset: within(sums, offset)) if exactly is None else exactly
    return beyond_chance(within(sums, first), within(by_chance, first), len(sums)), first


def _birthdays(late: Array, free: Sequence[Linked]) -> tuple[list[Linked], Array | None]:
    """The columns of the day and the month, as far as they tell whose birthday was late; and MMDD."""
    parts: list[Linked] = []
    birthdays, misfits = None, _threshold(late, np.full(len(late), 701))[1]
    steps: tuple[tuple[tuple[int, int], Callable[[Array], Array]], ...] = (
        (_MONTHS, lambda months: 100 * months + 28),
        (_DAYS, lambda days: 100 * parts[0].numbers + days),
    )
    for limits, spell in steps:
        tried = {
            candidate: spell(candidate.numbers)
            for candidate in free
            if candidate not in parts and candidate.lies_within(*limits)
        }
        counts = {candidate: _threshold(late, days)[1] for candidate, days in tried.items()}
        if not counts or min(counts.values()) > misfits - _FEWER_MISFITS * np.sqrt(misfits) - 1:
            break
        parts.append(min(counts, key=counts.__getitem__))
        birthdays, misfits = tried[parts[-1]], counts[parts[-1]]
    return parts[::-1], birthdays


def _threshold(late: Array, birthdays: Array) -> tuple[int, float]:
    """The last birthday MMDD that was not late, or 0, and the links that belie it."""
    known = np.isfinite(late) & (birthdays > 100) & (birthdays < 1232)
    days = birthdays[known].astype(np.int64)
    of_late, of_early = (
        np.cumsum(np.bincount(days, weights, 1232)) for weights in (late[known], 1 - late[known])
    )
    misfits = of_late + of_early[-1] - of_early
    unknown = np.count_nonzero(np.isfinite(late) & ~known)
    best = np.flatnonzero(misfits == misfits.min())
    last = 1231 if best[-1] == 1231 else int(best[0])
    return last, float(misfits.min() + unknown / 2)


def _day_of_ages(year: int, late: Array, birthdays: Array | None) -> date:
    if birthdays is None:  # errors apart, as many birthdays were late as there was of the year to come
        share = float(np.nanmean(late))
        if min(share, 1 - share) < 0.05:
            return date(year - (share > 0.5), 12, 31)
        return _part_way(year + 1 - share)
    month, day = divmod(_threshold(late, birthdays)[0], 100)
    return date(year, month, 1) + timedelta(min(max(day, 1), 31) - 1) if month else date(year - 1, 12, 31)


def _part_way(year: float) -> date:
    return date(int(year), 1, 1) + timedelta(int(year % 1 * 365))
