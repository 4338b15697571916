"""How the records of a job may pair up: the room for matches, their prior odds, and who has rivals."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")
Counts = Any  # a number or a numpy array; `fastlink --help` imports this module, and must not wait for numpy


@dataclass(frozen=True)
class Relation(ABC):
    """Every job has two sides. Within one file, both are the same records.

    Arrays of `sizes` are [side, stratum], and count this partition's records. `totals` count all partitions'.
    """

    name: str
    files: str  # the inputs, by their letters
    exclusive: tuple[int, ...]  # the sides whose records have one partner at most, so that pairs are rivals

    @property
    def one_file(self) -> bool:
        return len(self.files) == 1

    def sides(self, of_file: Callable[[int], T]) -> tuple[T, T]:
        """A value for each side, made once for each file."""
        values = [of_file(side) for side in range(len(self.files))]
        return values[0], values[-1]

    def room(self, sizes: Counts) -> Counts:
        """The most matches that each stratum can hold."""
        return sizes.min(axis=0)

    @abstractmethod
    def pairs(self, a: Counts, b: Counts) -> Counts:
        """The pairs among so many records of each side."""

    @abstractmethod
    def kin_exposure(self, records: float, matches: float) -> float:
        """The people whose twin would make a pair with them."""

    @abstractmethod
    def starting_matches(self, sizes: Counts) -> Counts:
        """The matches that each stratum is taken to hold before any fit."""

    @abstractmethod
    def prior_odds(self, matches: Counts, sizes: Counts, totals: Counts, pull: float) -> Counts:
        """A pair's odds before its evidence, in each stratum, if this partition has so many `matches` there.

        A stratum's share of matches is drawn towards that of all, as if by `pull` more records.
        """


class _BetweenFiles(Relation):
    @abstractmethod
    def _unmatched_of_other_side(self, totals: Counts, matches: Counts) -> Counts:
        """The records that are still to be had, on the side that does not set the room."""

    def pairs(self, a: Counts, b: Counts) -> Counts:
        return a * b

    def kin_exposure(self, records: float, matches: float) -> float:
        return 2 * matches  # two twins make two pairs

    def starting_matches(self, sizes: Counts) -> Counts:
        return sizes.min(axis=0) * 0.5

    def prior_odds(self, matches: Counts, sizes: Counts, totals: Counts, pull: float) -> Counts:
        room = self.room(totals)
        # Messages that have not settled can overfill a block.
        matches = (matches * (room / self.room(sizes).clip(1))).clip(max=room)
        expected = room * (matches + pull * matches.sum() / room.sum()) / (room + pull)
        # Half a record on each side keeps the odds finite. In a block of 1 × 1 that would hold them under 4,
        # though they are m / (1 - m), so there the larger side takes it all.
        slack = 0.5 * room / (room + pull)
        others = self._unmatched_of_other_side(totals, expected - 1 + slack)
        return (expected + 1e-9) / ((room - expected + slack) * others)


class OneToOne(_BetweenFiles):
    """With m matches, the odds are m / ((n_a - m)(n_b - m))."""

    def _unmatched_of_other_side(self, totals: Counts, matches: Counts) -> Counts:
        return totals.max(axis=0) - matches


class ManyToOne(_BetweenFiles):
    """No record of B is ever used up, so the odds are m / ((n_a - m) n_b)."""

    def room(self, sizes: Counts) -> Counts:
        return sizes[0]

    def _unmatched_of_other_side(self, totals: Counts, matches: Counts) -> Counts:
        return totals[1]


class WithinOneFile(Relation):
    """No record is used up, so the odds are the matches' share of all pairs."""

    def pairs(self, a: Counts, b: Counts) -> Counts:
        return a * (b - 1) // 2

    def kin_exposure(self, records: float, matches: float) -> float:
        return records

    def starting_matches(self, sizes: Counts) -> Counts:
        return sizes.min(axis=0) * 0.05  # duplicates are rare

    def prior_odds(self, matches: Counts, sizes: Counts, totals: Counts, pull: float) -> Counts:
        return (matches * (totals[0] / sizes[0].clip(1)) + 0.5) / (self.pairs(*totals) + 1)


ONE_TO_ONE = OneToOne("one-to-one", "ab", (0, 1))
MANY_TO_ONE = ManyToOne("many-to-one", "ab", (0,))
WITHIN_ONE_FILE = WithinOneFile("within", "a", ())
BETWEEN_FILES = {relation.name: relation for relation in (ONE_TO_ONE, MANY_TO_ONE)}
