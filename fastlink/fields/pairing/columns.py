"""The sure links show which further columns go together, and how those that do not agree are to be read."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import compress, product

import numpy as np

from fastlink.errors import InputError
from fastlink.fields.columns import Column
from fastlink.fields.pairing.births import day_by_medians, pair_ages, pair_date, pair_shifted, pair_year
from fastlink.fields.pairing.by_values import alike_in_values
from fastlink.fields.pairing.codes import going_together, pair_codes, predictability
from fastlink.fields.pairing.lines import pair_line, sharing_words
from fastlink.fields.pairing.linked import AGREEING, Linked, Pairing
from fastlink.fields.pairing.numbers import is_serial, is_unique, pair_numbers
from fastlink.fields.pairing.spellings import pair_spellings, says_nothing
from fastlink.fields.pairing.sure_links import ENOUGH_LINKS, Shared, sure_links
from fastlink.fields.pairs import Pairs
from fastlink.fields.spelling.respelling import are_in_two_scripts
from fastlink.fields.spelling.witnesses import outlined
from fastlink.job.settings import Field
from fastlink.read.records import TextRecords
from fastlink_kernels.jit import Array

_SETTLED = 0.9  # columns that agree this often need no table of codes, and one that follows so adds nothing
_BETTER = 0.1  # by which a new reading must raise their agreement
_UNRELATED = 0.1
_MOST_FREE = 250  # of a file; the work grows with the square
_WEIGHT = re.compile(r"weight|wgt|(\b|_)wt(\b|_)|gewicht|poids|peso", re.IGNORECASE)

Way = Callable[[Linked, Sequence[Linked]], Pairing | None]  # of pairing a column with some of the other file
# What keeps most of the values' detail comes first: any of the others could also be put as a table of codes.
_WAYS: tuple[Way, ...] = (
    pair_date,
    pair_line,
    pair_spellings,
    pair_year,
    pair_ages,
    pair_shifted,
    pair_codes,
)
# These ways could pair any two columns, and a questionnaire has hundreds.
_QUICK_LOOKS: dict[Way, Callable[[Sequence[Linked]], Array]] = {
    pair_line: sharing_words,
    pair_codes: going_together,
}


@dataclass(frozen=True)
class Paired:
    fields: list[Field]  # new ones, and those that are read anew
    dropped: list[Field]  # for better ones
    unrelated: list[Field]
    reasons: list[dict[str, str]]  # for each file, why some of its free columns stay so
    by_links: bool = True


def pair_columns(
    files: Sequence[TextRecords],
    columns: Sequence[Column],
    named: Sequence[Field],
    free: Sequence[list[str]],
    ids: Sequence[str | None],
) -> Paired:
    """`columns` are those of the job's fields, of which the `named` keep theirs whatever the links say.

    The `ids` of the files are compared only if they turn out to be personal numbers.
    """
    loose = [column.field for column in columns if column.field not in named]
    free = [of_side[:_MOST_FREE] for of_side in free]
    links = _links(files, columns, loose, free)
    unread = [
        column
        for column in columns
        if not (any(column.field.codes) or column.field.age_on or column.field.distance)
    ]
    if not len(links):
        days = {
            column.field: day_by_medians(*_some_values(files, column.field))
            for column in unread
            if column.field in named
        }
        aged = [replace(field, kind="number", age_on=day) for field, day in days.items() if day]
        reasons = [dict.fromkeys(of_side, "too few sure links to pair it by") for of_side in free]
        return Paired(aged, [], [], reasons, by_links=False)
    pool = _Pool(files, links, columns)
    for column in unread:
        pool.open(column, column.field in named)
    for side in (0, 1):
        for header in free[side]:
            pool.offer(side, header)
        if id_column := ids[side]:
            pool.offer_unique(side, id_column)
    pool.pair_unique()
    for way in _WAYS:
        pool.pair_by(way)
    return pool.result()


def _links(
    files: Sequence[TextRecords], columns: Sequence[Column], loose: Sequence[Field], free: Sequence[list[str]]
) -> Pairs:
    """By the job's fields; and where those give too few, also by any columns that have values in common."""
    shared = {column.field: Shared(column.codes, column.counts) for column in columns}
    for column in columns:
        if column.kind.is_name and are_in_two_scripts(column.values, column.counts.sum(axis=0)):
            *_, shared[column.field] = outlined(column, to_latin=True)
    links, unconfirmed = sure_links(list(shared.values()))
    doubted = [field for field in loose if shared[field].agreement(links) < AGREEING]
    headers = [
        [*free[side], *(part for field in doubted for part in file.source.parts((field.a, field.b)[side]))]
        for side, file in enumerate(files)
    ]
    if len(links) < min(ENOUGH_LINKS, min(map(len, files)) / 4) and all(headers):
        headers = [
            [header for header in headers[side] if not is_unique(files[side], header)] for side in (0, 1)
        ]
        further = alike_in_values(files, headers) | {(field.a, field.b): shared[field] for field in shared}
        links = sure_links(list(further.values()))[0]
    return links if len(links) else unconfirmed


def _some_values(files: Sequence[TextRecords], field: Field) -> list[Linked]:
    places = (np.arange(0, len(file), len(file) // ENOUGH_LINKS + 1) for file in files)
    return [Linked.of(side, field, files[side], of_side) for side, of_side in enumerate(places)]


@dataclass(frozen=True)
class _Holder:
    """A field whose columns may yet be read anew, or go to a better pairing."""

    field: Field
    agreement: float
    filled: float  # the share of the links in which both records have it
    named: bool
    unrelated: bool


def _filled(columns: Sequence[Linked]) -> float:
    """The share of the links in which both records have a value in some of these columns."""
    a, b = (
        np.any([column.codes > 0 for column in columns if column.side == side], axis=0) for side in (0, 1)
    )
    return float(np.mean(a & b))


class _Pool:
    """The columns that are still to be paired: the free ones, and those of fields that often differ."""

    def __init__(self, files: Sequence[TextRecords], links: Pairs, columns: Sequence[Column]) -> None:
        self._files, self._links, self._paired = files, links, Paired([], [], [], [{}, {}])
        self._free: dict[Linked, _Holder | None] = {}
        self._unique: list[Linked] = []  # which pair only with columns that have the same values
        self._groupings = {  # the fields, other than names, that a code might merely follow from
            column.field.name: column.codes[0][links.a] for column in columns if not column.kind.is_name
        }

    def _linked(self, side: int, field: Field) -> Linked:
        return Linked.of(side, field, self._files[side], self._links.of(side))

    def open(self, column: Column, named: bool) -> None:
        field, shared = column.field, Shared(column.codes, column.counts)
        if (agreement := shared.agreement(self._links)) > _SETTLED:
            return
        sides = [self._linked(side, field) for side in (0, 1)]
        agreement = max(agreement, sides[0].words.agreement(sides[1].words))
        unrelated = not named and agreement < _UNRELATED and says_nothing(column, self._links)
        holder = _Holder(field, agreement, _filled(sides), named, unrelated)
        for side, parts in enumerate(self._headers(field)):
            apart = [
                self._linked(side, Field(part, part, part)) for part in parts if len(parts) > 1 and not named
            ]
            self._free |= dict.fromkeys(apart or [sides[side]], holder)

    def offer(self, side: int, header: str) -> None:
        reasons = self._paired.reasons[side]
        try:
            column = self._linked(side, Field(header, header, header))
        except InputError:
            reasons[header] = "cannot be compared"
            return
        if len(column.column.values) < 3:
            varied = len(self._files[side].source.distinct(header)[0]) > 2
            reasons[header] = "empty or constant" + " in the sure links" * varied
        elif _WEIGHT.search(header) or np.mean(column.numbers % 1 > 0) > 0.2:
            reasons[header] = "may be a weight"
        elif len(column.column.values) > len(self._links) and is_unique(self._files[side], header):
            reasons[header] = "may be an id or a row number"
            self.offer_unique(side, header)
        else:
            self._free[column] = None

    def offer_unique(self, side: int, header: str) -> None:
        if not is_serial(self._files[side], header):
            self._unique.append(self._linked(side, Field(header, header, header)))

    def pair_unique(self) -> None:
        for column in self._unique[:]:
            free = [other for other, holder in self._free.items() if not holder]
            across = [other for other in (*self._unique, *free) if other.side != column.side]
            if column in self._unique and (pairing := pair_numbers(column, across)):
                self._unique = [other for other in self._unique if other not in pairing.columns]
                self._free |= dict.fromkeys(pairing.columns)
                self._adopt(pairing)

    def pair_by(self, way: Way) -> None:
        """The best first. A column that lost a part to a better pairing tries again when its turn comes."""
        waiting: list[tuple[tuple[float, int], int, Linked, Pairing]] = []
        columns = list(self._free)
        sides = np.array([column.side for column in columns])
        may_pair = sides[:, None] != sides
        if way in _QUICK_LOOKS and may_pair.any():
            may_pair &= _QUICK_LOOKS[way](columns)

        def try_column(column: Linked, turn: int) -> None:
            if column not in self._free:
                return
            pairing = way(column, self._available(column, compress(columns, may_pair[turn]), way))
            if pairing and self._is_better(pairing):
                heappush(waiting, (pairing.rank, turn, column, pairing))

        for turn, column in enumerate(columns):
            try_column(column, turn)
        while waiting:
            _, turn, column, pairing = heappop(waiting)
            if all(part in self._free for part in pairing.columns):
                self._adopt(pairing)
            else:
                try_column(column, turn)

    def _available(self, column: Linked, others: Iterable[Linked], way: Way) -> list[Linked]:
        """A table of codes may lose much, as from a name to a sex, so it takes no column that is of use."""

        def owner(linked: Linked) -> _Holder | None:
            holder = self._free[linked]
            return (
                holder if holder and (holder.named or (way is pair_codes and not holder.unrelated)) else None
            )

        its_owner = owner(column)
        return [other for other in others if other in self._free and owner(other) == its_owner]

    def _holders(self, pairing: Pairing) -> list[_Holder]:
        return list(dict.fromkeys(filter(None, map(self._free.get, pairing.columns))))

    def _is_better(self, pairing: Pairing) -> bool:
        """To leave out a part of a name, the rest must explain it all: the part may give its initials."""
        margin, holders = _BETTER / (1 + (len(pairing.columns) > 2)), self._holders(pairing)
        held = {
            column
            for column, holder in self._free.items()
            if holder in holders and not (holder and holder.unrelated)
        }
        if set(pairing.columns) < held and len(holders) == 1 and pairing.agreement < _SETTLED:
            return False
        # A column that is mostly empty may agree well where it is filled, and still say less.
        if any(_filled(pairing.columns) < holder.filled / 2 for holder in holders if not holder.unrelated):
            return False
        return all(pairing.agreement > holder.agreement + margin for holder in holders)

    def _adopt(self, pairing: Pairing) -> None:
        a, b = pairing.headers(0), pairing.headers(1)
        held = [holder.field for holder in self._holders(pairing)]
        field = Field("=".join(dict.fromkeys((a, b))), a, b)
        same = [other for other in held if self._headers(other) == self._headers(field)]
        cause = self._follows_from(pairing) if "codes" in pairing.keys and not same else None
        for column in pairing.columns:
            del self._free[column]
            if cause:
                self._paired.reasons[column.side][column.header] = f"follows from {cause}"
        self._paired.dropped.extend(other for other in held if other not in same)
        self._free |= {
            column: None for column, holder in self._free.items() if holder and holder.field in held
        }
        if not cause and (pairing.keys or not same):
            self._paired.fields.append(replace(same[0] if same else field, **pairing.keys))
        if not cause and not pairing.columns[0].column.kind.is_name:
            self._groupings[field.name] = pairing.columns[0].codes

    def result(self) -> Paired:
        idle = {column: holder.field for column, holder in self._free.items() if holder and holder.unrelated}
        for column in idle:
            self._paired.reasons[column.side][column.header] = "linked records do not agree on it"
        return replace(self._paired, unrelated=list(dict.fromkeys(idle.values())))

    def _headers(self, field: Field) -> list[list[str]]:
        return [file.source.parts(name) for file, name in zip(self._files, (field.a, field.b), strict=True)]

    def _follows_from(self, pairing: Pairing) -> str | None:
        """A weight of each area, or its interviewer, would pair with anything else that the area decides."""
        causes = product(self._groupings.items(), pairing.columns)
        return next(
            (name for (name, codes), column in causes if predictability(codes, column.codes) > _SETTLED), None
        )
