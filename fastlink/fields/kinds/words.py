"""Whole names, whose words are aligned in any order."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from fastlink.fields.kinds.kind import Kind, SampledValues, ladder
from fastlink.fields.reading import Reading
from fastlink.fields.samples import Sample, Understanding
from fastlink.job.settings import Field
from fastlink_kernels import levels
from fastlink_kernels.alignment import MOST_WORDS

# The levels of two whole names of one family. Some have an initial or a title in common too.
PART_OF_NAME: dict[int, float] = {3: 1, 5: 1, 6: 5, 7: 1, 8: 14, 9: 60, 10: 25}
_FEWEST_WORDS, _MOST_WORDS = 1.8, 4.5  # of an average name that is aligned word by word
_EVEN = 0.3


def _is_words(values: SampledValues) -> bool:
    """Where words are a character or two, as in Chinese, the whole is graded better by its edits."""
    words = 1 + pc.count_substring(values.text, " ").to_numpy()
    numbered = np.asarray(pc.match_substring_regex(values.text, r"\d")).mean()
    # Titles and descriptions are as long as some names, but their lengths differ far more.
    is_long_name = words.mean() < MOST_WORDS / 1.5 and words.std() < _EVEN * words.mean() and numbered < 0.02
    return bool(
        words.mean() > _FEWEST_WORDS
        and (words.mean() < _MOST_WORDS or is_long_name)
        and numbered < 0.2
        and values.lengths.mean() > 3.5 * words.mean()
    )


def aligned_levels(word: str) -> dict[int, tuple[str, float]]:
    return ladder(
        ("equal", 35),
        (f"the same {word}s, reordered, joined or respelt", 3),
        (f"the same {word}s, some mistyped", 8),
        (f"the same {word}s, some shortened", 6),
        (f"one has further {word}s", 12),
        (f"one has further {word}s, and some are shortened", 8),
        (f"the first {word} agrees, with the last or two more, and another differs", 5),
        (f"one is a single {word} of the other", 4),
        (f"several {word}s agree, and others differ", 5),
        (f"only the last {word} agrees", 4),
        (f"only one {word} agrees, not the last", 3),
        ("only initials agree, or the spelling is loosely alike", 2),
        ("different", 1),
    )


def _turned(sample: Sample) -> bool:
    """Whether what follows a comma is mostly a given name, and not one of a few suffixes such as `Inc`."""
    tails = pc.extract_regex(sample.text, r",\s*(?P<word>[^\s.,]+)").drop_null().field(0)
    counts = np.sort(pc.value_counts(tails).field(1).to_numpy())
    return bool(counts[-3:].sum() <= max(counts.sum() / 2, 3))


def _read(field: Field, samples: Sequence[Sample]) -> Understanding:
    a, b = (Reading("text", field.missing, as_name=True, turned=_turned(sample)) for sample in samples)
    return Understanding((a, b))


WORDS = Kind(
    levels.NAME,
    _is_words,
    aligned_levels("word"),
    near=(7,),  # a name with a part left out
    kept=7,
    of_relatives=PART_OF_NAME,
    alike=5,
    far=0.95,
    looser_keys=(
        *(("first", size, share) for size, share in ((1, 0.75), (3, 0.55))),
        *(("last", size, share) for size, share in ((1, 0.8), (3, 0.7), (8, 0.6))),
        *(("longest", size, share) for size, share in ((1, 0.6), (4, 0.55))),
        ("sorted", None, 0.2),
    ),
    # Respelt words are short, and one file may join what the other splits.
    respelt_keys=tuple(
        (end, size, share) for end in ("prefix", "suffix") for size, share in ((2, 0.85), (4, 0.7), (7, 0.5))
    ),
    equal=0.4,
    by_words=True,
    read=_read,
    decides_spelling=True,
    is_name=True,
    is_worded=True,
)
