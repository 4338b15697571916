"""Some of a column's values, on which ways of reading it are tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.fields.dates import possible
from fastlink.fields.reading import GAP, Reading, tidy
from fastlink.fields.text import hashed
from fastlink.job.journal import Caution
from fastlink.job.settings import Codes
from fastlink.read.cells import as_text
from fastlink_kernels.jit import Array

_SAMPLE = 2000  # distinct values that decide a reading
MOST = 0.8  # of a file's values must be numbers, or dates, for the field to be so
SOME = 0.01  # of them must show that they are lists, or phone numbers


@dataclass(frozen=True)
class Understanding:
    """How a field is read in A and in B, and what the values left open."""

    readings: tuple[Reading, Reading]
    doubts: tuple[Caution, ...] = ()  # warnings, free of record values

    @classmethod
    def alike(cls, reading: Reading) -> "Understanding":
        return cls((reading, reading))


@dataclass(frozen=True)
class Sample:
    """Some of a column's values, gaps aside, and the share of its records that each stands for."""

    text: pa.Array
    shares: Array

    @staticmethod
    def of(values: pa.Array, counts: Array, missing: tuple[str, ...], codes: Codes) -> "Sample":
        if len(values) > _SAMPLE:
            # Priority sampling: common values are sure to be in, and the order of the rows plays no part.
            priority = counts / ((hashed(as_text(values), 0).view(np.uint64) + 1.0) / 2.0**64)
            threshold = np.partition(priority, -_SAMPLE)[-_SAMPLE]
            kept = priority > threshold
            values, counts = values.filter(kept), np.maximum(counts[kept], threshold)
        text = tidy(values, missing, codes)
        known = pc.invert(pc.match_substring_regex(text, GAP))
        counts = counts[np.asarray(known)]
        return Sample(text.filter(known), counts / counts.sum())

    def share(self, where: pa.Array) -> float:
        # Rounded, so that the order of the sum cannot break a tie.
        return round(float(self.shares[np.asarray(where)].sum()), 9)

    def having(self, pattern: str) -> float:
        return self.share(pc.match_substring_regex(self.text, pattern))

    @cached_property
    def _parsed(self) -> dict[Reading, pa.Array]:
        return {}

    def read(self, reading: Reading) -> pa.Array:
        """Kept, since Arrow compiles a reading's patterns anew each time."""
        if reading not in self._parsed:
            self._parsed[reading] = reading.parse(self.text)
        return self._parsed[reading]

    def fit(self, reading: Reading) -> float:
        parsed = self.read(reading)
        return self.share(possible(parsed) if reading.form == "date" else parsed.is_valid())

    def best(self, readings: Sequence[Reading]) -> tuple[list[Reading], float]:
        """The readings that fit best and differ in their result, and the share that they fit."""
        fits = [self.fit(reading) for reading in readings]
        first, *rest = (reading for reading, fit in zip(readings, fits, strict=True) if fit == max(fits))
        rivals = [other for other in rest if self.read(other) != self.read(first)]
        return [first, *rivals], max(fits) if len(self.text) else 1.0
