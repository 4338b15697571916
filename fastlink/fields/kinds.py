"""The kinds of field: how each is detected, its levels of agreement, and its looser block keys."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import OptionError
from fastlink.job.settings import Job
from fastlink_kernels import levels
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import DISTANCE_GRADES, FAR, LEVELS, MISSING, MOVED, SWAPPED

_MOST_CATEGORIES = 40
_MOST_VALUES_SEEN = 4096
_MOST_BYTES_SEEN = 4_000_000  # so that a column of long notes is not copied whole
_PART_OF_NAME: dict[int, float] = {7: 1, 8: 14, 9: 60, 10: 25}  # levels of two whole names of one family
_FEWEST_WORDS, _MOST_WORDS = 1.8, 4.5  # of an average name that is aligned word by word


@dataclass(frozen=True)
class SampledValues:
    """What a kind is detected from. A column's name plays no part."""

    form: str  # see Reading
    distinct: int
    records: int  # that have a value
    text: pa.Array  # of evenly spaced records
    lengths: Array


@dataclass(frozen=True)
class Kind:
    code: int  # the kernel's
    fits: Callable[[SampledValues], bool]
    levels: dict[int, tuple[str, float]]  # each level's name, and its share of the matches before any data
    near: tuple[int, ...] = ()  # levels at which two values are mostly one, mistyped or shortened
    kept: int = 0  # the last level at which a person has kept a value, however badly it is written
    # The levels of two relatives whose own values are alike without being one, each with its share.
    of_relatives: dict[int, float] = field(default_factory=lambda: {FAR: 1})
    alike: int = 0  # the last level at which two values are taken for one, by the fields that go with it
    far: float = 0.55  # the scan's distance from which on two values are simply different
    # For automatic passes: transforms, each with its size and the share of a field's errors that it survives.
    looser_keys: tuple[tuple[str, int | None, float], ...] = ()
    equal: float = 0.8  # the chance that automatic passes assume for a match's two values being equal
    by_words: bool = False  # whether its levels are those of the alignment kernel

    @property
    def by_terms(self) -> bool:
        """Whether the search goes by shared words and trigrams, and not by edits."""
        return self.by_words or self.code == levels.TEXT

    @property
    def names(self) -> dict[int, str]:
        crossed = {SWAPPED: "swapped with another field", MOVED: "found in another field"}
        return {level: name for level, (name, _) in self.levels.items()} | crossed

    @property
    def start(self) -> Array:
        shares = np.full(LEVELS, 1e-9)
        for level, (_, share) in self.levels.items():
            shares[level] = share
        shares[[SWAPPED, MOVED]] = 0.3
        shares /= shares.sum()
        shares[MISSING] = 1
        return shares


def _levels(*levels: tuple[str, float]) -> dict[int, tuple[str, float]]:
    """The last is always the level FAR."""
    return dict(zip([*range(len(levels) - 1), FAR], levels, strict=True))


def _is_category(values: SampledValues) -> bool:
    few = values.distinct <= _MOST_CATEGORIES and values.records >= 5 * values.distinct
    return values.distinct <= 2 or (values.form == "text" and few and values.lengths.mean() < 10)


def _is_identifier(values: SampledValues) -> bool:
    lengths = values.lengths
    if values.form == "number":
        whole = not pc.any(pc.match_substring(values.text, ".")).as_py()
        return bool(whole and np.mean(lengths == np.median(lengths)) > 0.8 and np.median(lengths) >= 5)
    return bool(np.mean(4 * pc.count_substring_regex(values.text, r"\d").to_numpy() >= lengths) > 0.7)


def _is_words(values: SampledValues) -> bool:
    """Where words are a character or two, as in Chinese, the whole is graded better by its edits."""
    words = 1 + pc.count_substring(values.text, " ").to_numpy()
    numbered = np.asarray(pc.match_substring_regex(values.text, r"\d")).mean()
    return bool(
        _FEWEST_WORDS < words.mean() < _MOST_WORDS
        and numbered < 0.2
        and values.lengths.mean() > 3.5 * words.mean()
    )


def _aligned(word: str) -> dict[int, tuple[str, float]]:
    return _levels(
        ("equal", 35),
        (f"the same {word}s, reordered or joined", 3),
        (f"the same {word}s, some mistyped", 8),
        (f"the same {word}s, some shortened", 6),
        (f"one has further {word}s", 12),
        (f"one has further {word}s, and some are shortened", 8),
        (f"the first and last {word}s agree, and another differs", 5),
        (f"one is a single {word} of the other", 4),
        (f"several {word}s agree, and others differ", 5),
        (f"only the last {word} agrees", 4),
        (f"only one {word} agrees, not the last", 3),
        ("only initials agree, or the spelling is loosely alike", 2),
        ("different", 1),
    )


def _is_text(values: SampledValues) -> bool:
    words = 1 + pc.count_substring(values.text, " ").to_numpy()
    return bool(words.mean() > 1.8 and values.lengths.mean() > 10)


# A field is of the first kind that fits it.
KINDS = {
    "list": Kind(
        levels.IDENTIFIER,
        lambda values: values.form == "list",
        _aligned("item"),
        kept=7,
        of_relatives=_PART_OF_NAME,
        alike=5,
        far=0.95,
        looser_keys=(("first", 12, 0.5), ("last", 12, 0.5)),
        equal=0.5,
        by_words=True,
    ),
    "date": Kind(
        levels.DATE,
        lambda values: values.form == "date",
        _levels(
            ("equal", 70),
            ("year and month agree, day unknown", 1),
            ("year agrees, month unknown", 3),
            ("day and month swapped", 2),
            ("one digit differs", 6),
            ("same birthday, within two years", 3),
            ("same birthday", 2),
            ("year and month agree", 2),
            ("year and day agree", 2),
            ("year agrees, one is 1 January", 2),
            ("year agrees", 2),
            ("within two years", 2),
            ("different", 3),
        ),
        kept=9,
        of_relatives={7: 1, 8: 0.4, 10: 18, 11: 80},
        looser_keys=(("year", None, 0.6),),
    ),
    "category": Kind(
        levels.CATEGORY,
        _is_category,
        _levels(("equal", 90), ("one edit", 2), ("different", 8)),
        kept=1,
    ),
    "identifier": Kind(
        levels.IDENTIFIER,
        _is_identifier,
        _levels(("equal", 80), ("one edit", 8), ("two edits", 4), ("half agrees", 3), ("different", 5)),
        kept=2,
        of_relatives={1: 2, 2: 1, 3: 1},  # numbers that were issued one after the other
        far=0.45,
        looser_keys=(("prefix", 4, 0.4),),
    ),
    "number": Kind(
        levels.NUMBER,
        lambda values: values.form == "number",
        _levels(
            ("equal", 65),
            ("one step higher in A", 5),
            ("one step lower in A", 5),
            ("two steps higher in A", 2),
            ("two steps lower in A", 2),
            ("three steps apart", 2),
            ("up to five steps apart", 2),
            ("up to ten steps apart, by one digit", 2),
            ("up to ten steps apart", 2),
            ("one digit differs", 4),
            ("up to twenty steps apart", 3),
            ("half the digits agree", 3),
            ("different", 3),
        ),
        kept=2,
        of_relatives={0: 11, 1: 11, 2: 11, 3: 10, 4: 10, 5: 16, 6: 21, 7: 4, 8: 6},  # the ages of a couple
        looser_keys=(("band", 10, 0.5),),
    ),
    "words": Kind(
        levels.NAME,
        _is_words,
        _aligned("word"),
        near=(7,),  # a name with a part left out
        kept=7,
        of_relatives=_PART_OF_NAME,
        alike=5,
        far=0.95,
        looser_keys=(
            *(("first", size, share) for size, share in ((1, 0.75), (3, 0.55))),
            *(("last", size, share) for size, share in ((1, 0.8), (3, 0.7), (8, 0.6))),
            *(("longest", size, share) for size, share in ((1, 0.6), (4, 0.55))),
            ("sorted", None, 0.2),
        ),
        equal=0.4,
        by_words=True,
    ),
    "text": Kind(
        levels.TEXT,
        _is_text,
        _levels(
            ("equal", 40),
            *(
                (f"distance up to {grade}", share)
                for grade, share in zip(DISTANCE_GRADES, (10, 10, 10, 8, 6, 5, 4, 3, 2, 1, 0.5), strict=True)
            ),
            ("different", 0.5),
        ),
        kept=6,
        of_relatives=dict.fromkeys(range(2, FAR), 1),
        alike=3,
        far=0.95,
        looser_keys=(("prefix", 8, 0.4), ("prefix", 4, 0.6)),
        equal=0.6,
    ),
    "name": Kind(
        levels.NAME,
        lambda values: True,
        _levels(
            ("equal", 60),
            ("edits up to 15%, or words reordered", 7),
            ("edits up to 20%", 7),
            ("edits up to 26%", 5),
            ("a prefix, or all words of the other", 4),
            ("an initial", 2),
            ("a shared word", 2),
            ("edits up to 34%, or four first letters", 3),
            ("edits up to 43%, or a contraction", 2),
            ("edits up to 50%, or three first letters", 2),
            ("the same first letter", 2),
            ("edits up to 70%", 2),
            ("different", 2),
        ),
        near=(1, 2, 3, 4, 7, 8),
        kept=9,
        alike=3,
        looser_keys=(("prefix", 3, 0.5), ("prefix", 1, 0.8)),
    ),
}

# The evidence of --household. No input column is of this kind; see fastlink.fields.households for its levels.
HOUSEMATES = Kind(
    levels.CATEGORY,
    lambda values: False,
    _levels(
        ("several housemates link these households", 40),
        ("one housemate links these households", 32),
        ("a housemate may link these households", 3),
        ("no housemate is linked", 10),
        ("one's housemates are linked to another household", 10),
        ("the housemates of both are linked to other households", 5),
    ),
)


def check_kinds(job: Job) -> None:
    """Refuse a kind that the job states and that does not exist."""
    for stated in (*job.declared, *(job.on or ())):
        if stated.kind and stated.kind not in KINDS:
            raise OptionError(
                f"{stated.name} is given the kind {stated.kind!r}; the kinds are {', '.join(KINDS)}. "
                "A column whose name holds a colon needs a [[field]] table in a job file."
            )


def detect_kind(form: str, values: pa.Array, counts: Array) -> str:
    """`counts` says how many records have each of the distinct `values`, none of which is missing."""
    records = np.cumsum(counts)
    seen = min(_MOST_VALUES_SEEN, _MOST_BYTES_SEEN * len(values) // max(values.nbytes, 1))
    spaced = np.searchsorted(records, np.linspace(1, counts.sum(), seen))
    text = values.take(spaced)
    sample = SampledValues(form, len(counts), counts.sum(), text, pc.utf8_length(text).to_numpy())
    return next(name for name, kind in KINDS.items() if kind.fits(sample))
