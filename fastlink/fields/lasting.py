"""What each field tells of a person, and so whether it lasts. The values show it; headers play no part."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fastlink.fields.columns import Column, numbers_of, vocabulary
from fastlink.fields.dates import YEARS
from fastlink.fields.dependence import Dependence, equal_in, spaced_codes
from fastlink.fields.keys import joint_codes
from fastlink_kernels.jit import Array

# An own name tells housemates apart: it is a given name, an initial or a whole name.
OWN_NAME, OTHER_NAME, BIRTH, SEX, PERSONAL_NUMBER = (
    "own name",
    "other name",
    "birth",
    "sex",
    "personal number",
)
OTHER_LASTING, CHANGING = "lasting", "changing"

_LEAST_SPAN = 15  # years from the first decile to the ninth; the dates of an office's own acts span fewer
_OLDEST = 120
_RECORDS_SEEN = 1000  # of each file, whose words are looked up
_RECORDS_OF_ONE_PERSON = 5  # in one file, that may share a personal number
_MOSTLY, _OFTEN, _SELDOM = 0.5, 0.3, 0.2
_FEWEST_INITIALS = 8  # were they equally common; fewer letters are a code
_FEW_PAIRS = 5
_SEXES = r"^([mfwvkhd12]|(fe)?m[a-zä]+|w[a-z]+|h[a-z]+)$"
_AGE_GROUP = r"^(?P<start>\d\d?) (?:\pL+ )?\d\d?(?: \pL+)?$"
_GENERATIONS = r"^(jn?r|sn?r|junior|senior|ii|iii|iv|filho|neto|hijo|fils|pere)$"


@dataclass(frozen=True)
class Traits:
    """What each field that counts as evidence tells of a person."""

    of_fields: tuple[str, ...] = ()
    # Other sets of fields that may be the own names. The fit starts from each as well.
    other_own_names: tuple[tuple[int, ...], ...] = ()

    def mask(self, *traits: str) -> Array:
        """Which fields have one of these traits."""
        return np.array([trait in traits for trait in self.of_fields], np.bool_)

    @property
    def lasting(self) -> Array:
        return ~self.mask(CHANGING)

    def alternatives(self) -> list["Traits"]:
        """The other readings that the values allow."""
        names = np.flatnonzero(self.mask(OWN_NAME, OTHER_NAME)).tolist()
        return [
            Traits(
                tuple(
                    OWN_NAME if field in own_names else OTHER_NAME if field in names else trait
                    for field, trait in enumerate(self.of_fields)
                )
            )
            for own_names in self.other_own_names
        ]


def find_traits(columns: Sequence[Column], dependence: Dependence, records: int) -> Traits:
    """The traits of these columns. A field's `lasting`, if it is stated, overrules what its values show."""
    spellings = [_Spelling.of(column) for column in columns]
    traits = _shown_traits(columns, spellings, dependence, records)
    for field, column in enumerate(columns):
        if column.field.lasting is False:
            traits[field] = CHANGING
        elif column.field.lasting and traits[field] == CHANGING:
            traits[field] = _stated_trait(column, traits)

    names = np.flatnonzero(traits == OTHER_NAME).tolist()
    if all(spellings[field].is_surname for field in names):
        return Traits(tuple(traits))
    likeness = {
        field: spellings[field].likeness_to_own_name + (SEX in traits[dependence.ancestors(field)])
        for field in names
    }
    best = max(
        names,
        key=lambda field: (not spellings[field].is_surname, likeness[field], dependence.evidence[field]),
    )
    own_names = [field for field in names if field == best or spellings[field].is_given_name]
    traits[own_names] = OWN_NAME
    others: list[tuple[int, ...]] = []
    if likeness[best] < _OFTEN:
        others = [(field,) for field in names if [field] != own_names]
        if len(names) == 1 and BIRTH in traits:  # it may be a surname that no list has
            others = [()]
    elif len(own_names) > 1:  # a father's name is a given name too, and his children share it
        others = [(field,) for field in own_names]
    return Traits(tuple(traits), tuple(others))


def _shown_traits(
    columns: Sequence[Column], spellings: Sequence["_Spelling"], dependence: Dependence, records: int
) -> Array:
    """Each field's trait by its values, with all names as OTHER_NAME."""
    traits, births = np.full(len(columns), CHANGING, object), _birth_fields(columns)
    names = _name_fields(columns, spellings, dependence, has_birth=bool(births.any()))
    name_columns = [columns[field] for field in np.flatnonzero(names).tolist()]
    sexes = [field for field, column in enumerate(columns) if _is_sex(column)]
    if sexes:
        traits[max(sexes, key=dependence.evidence.__getitem__)] = SEX
    places = [field for field in range(len(columns)) if not (births[field] or names[field])]
    finest = sorted(places, key=dependence.evidence.__getitem__)[-1:]
    for field in np.flatnonzero(births).tolist():
        has_birthday = columns[field].kind_name == "date" or births.sum() > 2
        if has_birthday or not _relatives_share(columns[field], name_columns, [columns[k] for k in finest]):
            ages = [parent for parent in dependence.ancestors(field) if columns[parent].kind_name == "number"]
            traits[[field, *ages] if columns[field].kind_name == "date" else field] = BIRTH
    traits[names] = OTHER_NAME
    traits[list(map(_is_generation, columns))] = OTHER_LASTING
    personal = [columns[field] for field in np.flatnonzero((traits == BIRTH) | names).tolist()]
    for field, column in enumerate(columns):
        is_unique = dependence.evidence[field] > np.log(records / _RECORDS_OF_ONE_PERSON + 1)
        if column.kind_name == "identifier" and is_unique and not _housemates_share(column, personal):
            traits[field] = PERSONAL_NUMBER
    return traits


def _stated_trait(column: Column, traits: Array) -> str:
    """The trait of a field that is only said to last: a name or a birth if the job lacks one."""
    if column.kind.is_name and np.count_nonzero(traits == OTHER_NAME) < 2:
        return OTHER_NAME
    if column.kind.per_year and BIRTH not in traits:
        return BIRTH
    return PERSONAL_NUMBER if column.kind_name == "identifier" else OTHER_LASTING


@dataclass(frozen=True)
class _Spelling:
    """Shares of a field's records, by what their value looks like."""

    given: float = 0.0  # with a word that is mostly a given name
    family: float = 0.0  # with one that is mostly a surname
    initial: float = 0.0  # of a single letter
    numbered: float = 1.0  # with a digit
    generic: float = 0.0  # with the commonest last word that is no given name, such as "road"
    words: float = 0.0  # their mean number
    filled: float = 0.0  # of all records; the other shares are of those with a value

    @classmethod
    def of(cls, column: Column) -> "_Spelling":
        codes = np.concatenate([side[:: len(side) // _RECORDS_SEEN + 1] for side in column.codes])
        filled, codes = float(np.mean(codes > 0)) if len(codes) else 0.0, codes[codes > 0]
        if column.form != "text" or not len(codes):
            return cls()
        values = pc.utf8_slice_codeunits(column.values.take(codes), 0, 100)
        lists = pc.split_pattern(values, " ")
        words, record = pc.list_flatten(lists), pc.list_parent_indices(lists).to_numpy()
        listed, is_given = _listed_names()
        places = pc.index_in(words, listed).fill_null(-1).to_numpy()
        given, family = (places >= 0) & is_given[places], (places >= 0) & ~is_given[places]
        further = np.diff(record, prepend=-1) == 0
        last = further & (np.diff(record, append=-1) != 0)
        repeats = pc.value_counts(words.filter(last & ~given)).field("counts").to_numpy()
        return cls(
            given=len(np.unique(record[given])) / len(codes),
            family=len(np.unique(record[family])) / len(codes),
            initial=float(np.mean(pc.utf8_length(values).to_numpy() == 1)),
            numbered=pc.match_substring_regex(values, r"\d").true_count / len(codes),
            generic=repeats.max(initial=0) / len(codes),
            words=len(words) / len(codes),
            filled=filled,
        )

    @property
    def likeness_to_own_name(self) -> float:
        """From 0 to 1. An initial comes after a name that is spelt out."""
        return max(self.given, _MOSTLY * self.initial) * self.filled

    @property
    def is_given_name(self) -> bool:
        return self.given > _OFTEN or self.initial > 0.9

    @property
    def is_surname(self) -> bool:
        return self.family > _OFTEN and self.given < _SELDOM and self.words < 1.5


@cache
def _listed_names() -> tuple[pa.Array, Array]:
    """Common names in lower case, and whether each is borne more as a given name than as a surname."""
    tables = []
    for list_name, sign in (("male", 0.5), ("female", 0.5), ("surnames", -1)):
        with (files("fastlink.fields") / "names" / f"{list_name}.csv").open("rb") as file:
            table = csv.read_csv(file)
        counts = table["count"].to_numpy()
        tables.append(pa.table({"name": pc.utf8_lower(table["name"]), "lead": sign * counts / counts.sum()}))
    leads = pa.concat_tables(tables).group_by("name", use_threads=False).aggregate([("lead", "sum")])
    return leads["name"].combine_chunks(), leads["lead_sum"].to_numpy() > 0


def _name_fields(
    columns: Sequence[Column], spellings: Sequence[_Spelling], dependence: Dependence, has_birth: bool
) -> Array:
    """A mask of the names: fields with listed names, and else the most telling ones that are no places."""
    evidence, parents = np.array(dependence.evidence), np.array(dependence.parents)
    kinds = np.array([column.kind_name for column in columns])
    given, family, is_surname, initial, numbered, generic, words = (
        np.array([getattr(spelling, share) for spelling in spellings])
        for share in ("given", "family", "is_surname", "initial", "numbered", "generic", "words")
    )
    is_initial = (initial > 0.9) & (numbered < _SELDOM) & (evidence > np.log(_FEWEST_INITIALS))
    worded = np.array([column.kind.is_worded for column in columns]) & (numbered < _SELDOM)
    lies_in_a_place = (parents >= 0) & (evidence[parents] > 1)  # sex is no place
    plausible = worded & ~lies_in_a_place & (generic < _SELDOM)
    names = is_initial | (worded & (given > _OFTEN) & (generic < _SELDOM))
    # Towns and trades are surnames too, but fewer of them are, and they tell less.
    surnames = worded & is_surname & (evidence > 0.6 * evidence.max(initial=0, where=worded & (words < 1.5)))
    names |= surnames & (plausible & (family > _MOSTLY) | (family == family.max(initial=0, where=surnames)))
    # A person has two names, in one field or in two.
    for field in np.argsort(-evidence, kind="stable"):
        lacks_one = np.where(words[names] > 1.8, 2, 1).sum() < 2
        if plausible[field] and lacks_one and evidence[field] > evidence[names].max(initial=0) / 2:
            names[field] = True
    if not names.any():  # of firms or products, say
        titles = worded | ((kinds == "text") & (not has_birth) & (words > 4))
        names[np.argmax(evidence * titles)] = titles.any()
    return names


def _is_sex(column: Column) -> bool:
    """Whether nearly all records have one of two values, spelt as sexes are."""
    counts = column.counts.sum(axis=0)[1:]
    commonest = np.argsort(-counts, kind="stable")[:2]
    if column.kind_name != "category" or len(commonest) < 2 or counts[commonest].sum() < 0.95 * counts.sum():
        return False
    return pc.match_substring_regex(column.values.take(commonest + 1), _SEXES).true_count == 2


def _is_generation(column: Column) -> bool:
    """Whether it holds what tells a son from the father whose name he bears, such as Jr and Sr."""
    counts = column.counts.sum(axis=0)[1:]
    if column.kind_name not in ("category", "name"):
        return False
    is_mark = pc.match_substring_regex(column.values[1:], _GENERATIONS).to_numpy(zero_copy_only=False)
    return bool(counts[is_mark].sum() > 0.8 * counts.sum())


def _housemates_share(identifier: Column, personal: Sequence[Column]) -> bool:
    """Whether records of one file that share it, as a phone number, mostly differ in a name or birth."""
    one, other = _pairs_in_one_file([identifier, *personal], 0)
    differences = ((one != other) & (one > 0) & (other > 0)).sum(axis=1)
    return bool(np.count_nonzero(2 * differences > len(personal) - 1) > _MOSTLY * len(one) + _FEW_PAIRS)


def _relatives_share(number: Column, names: Sequence[Column], places: Sequence[Column]) -> bool:
    """Whether records of one file that have only a word of their names in common often share it.

    They do a house's number or the year of a list, and seldom a birth. Where surnames are few, only those who
    also have one of these `places` in common are relatives.
    """
    words = [_rewritten(name, pattern) for name in names for pattern in (r" .*$", r"^.* ")]
    initials = [_rewritten(word, r"^(.).*$", r"\1") for word in words]  # a slip seldom changes these
    counts = number.counts.sum(axis=0)[1:]
    # The wider the bands of an age, the more couples and siblings fall into one.
    of_a_birth = _SELDOM + 2 * np.sum((counts / counts.sum()) ** 2)
    for word in (*words, *(_combined(word, place) for word in words for place in places)):
        one, other = _pairs_in_one_file([word, *initials, number], 0)
        related = (
            (one[:, 1:-1] != other[:, 1:-1]).any(axis=1) & (one > 0).all(axis=1) & (other > 0).all(axis=1)
        )
        if np.count_nonzero(one[related, -1] == other[related, -1]) > of_a_birth * related.sum() + _FEW_PAIRS:
            return True
    return False


def _combined(column: Column, other: Column) -> Column:
    """Its codes are equal where both columns' are. Its values mean nothing."""
    everybody = [np.ones(len(codes), np.bool_) for codes in column.codes]
    codes = (joint_codes([column, other], everybody, most=0)[0] + 1).astype(np.uint32)
    return replace(column, codes=(codes[: len(everybody[0])], codes[len(everybody[0]) :]))


def _rewritten(column: Column, pattern: str, replacement: str = "") -> Column:
    values, codes = vocabulary(pc.replace_substring_regex(column.values, pattern, replacement))
    return replace(column, values=values, codes=(codes[column.codes[0]], codes[column.codes[1]]))


def _pairs_in_one_file(columns: Sequence[Column], equal_field: int) -> tuple[Array, Array]:
    """[pair, column] twice: the codes of some pairs of records of one file that are equal in a field."""
    ends = [equal_in(spaced_codes(columns, side), equal_field) for side in (0, 1)]
    return np.concatenate([one for one, _ in ends]), np.concatenate([other for _, other in ends])


def _birth_fields(columns: Sequence[Column]) -> Array:
    """A mask: the earliest date that spans generations; else years or ages, with their days and months.

    A cohort's births span few years, so any date or year will do where there is nothing better.
    """
    aged = np.array([bool(column.field.age_on) for column in columns])
    if aged.any():
        return aged
    low, high = np.array(list(map(_deciles, columns))).reshape(-1, 2).T
    dates, numbers = (
        np.array([column.kind_name == kind for column in columns]) for kind in ("date", "number")
    )
    years = numbers & (low > YEARS[0]) & (high < YEARS[1])
    ages = numbers & (low >= 0) & (high <= _OLDEST) & (high > 31)
    wide = high - low >= _LEAST_SPAN
    if not (dates | years | ages & wide).any():
        return np.array(list(map(_is_age_group, columns)), np.bool_)
    if (dates & wide).any() or not (years | ages & wide).any():
        among = dates & wide if (dates & wide).any() else dates
        return among & (low + high == np.min(low + high, where=among, initial=np.inf))
    days = numbers & (low >= 1) & (low <= 5) & ((high >= 10) & (high <= 12) | (high >= 24) & (high <= 31))
    return years | days if years.any() else ages & wide


def _is_age_group(column: Column) -> bool:
    """Whether it mostly holds ranges such as 25-29, which span the ages of adults."""
    ranges = pc.extract_regex(column.values, _AGE_GROUP)
    counts, starts = column.counts.sum(axis=0), pc.struct_field(ranges.drop_null(), "start").cast(pa.int64())
    is_mostly = counts[np.asarray(ranges.is_valid())].sum() > _MOSTLY * counts[1:].sum()
    return bool(is_mostly and np.min(starts) <= 20 and np.max(starts) >= 40)


def _deciles(column: Column) -> Array:
    """The first and the ninth, of a date's years or of whole numbers; else NaN."""
    if column.kind.per_year:
        numbers = numbers_of(column).to_numpy(zero_copy_only=False)
        numbers = np.where(numbers % 1 == 0, numbers // column.kind.per_year, np.nan)
        known, counts = np.isfinite(numbers), column.counts.sum(axis=0)
        if 2 * counts[known].sum() > counts[1:].sum():
            return np.quantile(numbers[known], [0.1, 0.9], weights=counts[known], method="inverted_cdf")
    return np.full(2, np.nan)
