"""What the levels of each kind of field mean, and how matches are expected to spread over them."""

from dataclasses import dataclass

import numpy as np

from fastlink_kernels import levels
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import DISTANCE_GRADES, FAR, LEVELS, MISSING, MOVED, SWAPPED


@dataclass(frozen=True)
class Ladder:
    code: int  # the kernel's
    rungs: dict[int, tuple[str, float]]  # each level's name, and its share of the matches before any data
    falling: tuple[int, ...]  # levels along which the evidence may not rise
    near: tuple[int, ...] = ()  # levels at which two values are mostly one, mistyped or shortened
    reach: float = 0.55  # the scan's distance from which on two values are simply different

    @property
    def names(self) -> dict[int, str]:
        crossed = {SWAPPED: "swapped with another field", MOVED: "found in another field"}
        return {level: name for level, (name, _) in self.rungs.items()} | crossed

    @property
    def start(self) -> Array:
        shares = np.full(LEVELS, 1e-9)
        for level, (_, share) in self.rungs.items():
            shares[level] = share
        shares[[SWAPPED, MOVED]] = 0.3
        shares /= shares.sum()
        shares[MISSING] = 1
        return shares


def _rungs(*rungs: tuple[str, float]) -> dict[int, tuple[str, float]]:
    """The last is always the level FAR."""
    return dict(zip([*range(len(rungs) - 1), FAR], rungs, strict=True))


LADDERS = {
    "name": Ladder(
        levels.NAME,
        _rungs(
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
        falling=(0, 7, 9, 11, FAR),
        near=(1, 2, 3, 4, 7, 8),
    ),
    "text": Ladder(
        levels.TEXT,
        _rungs(
            ("equal", 40),
            *(
                (f"distance up to {grade}", share)
                for grade, share in zip(DISTANCE_GRADES, (10, 10, 10, 8, 6, 5, 4, 3, 2, 1, 0.5), strict=True)
            ),
            ("different", 0.5),
        ),
        falling=tuple(range(FAR + 1)),
        reach=0.95,
    ),
    "category": Ladder(levels.CATEGORY, _rungs(("equal", 90), ("one edit", 2), ("different", 8)), (0, FAR)),
    "number": Ladder(
        levels.NUMBER,
        _rungs(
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
        falling=(0, 5, 6, 8, 10),
    ),
    "date": Ladder(
        levels.DATE,
        _rungs(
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
        falling=(0, 4, 10, 11, FAR),
    ),
    "identifier": Ladder(
        levels.IDENTIFIER,
        _rungs(("equal", 80), ("one edit", 8), ("two edits", 4), ("half agrees", 3), ("different", 5)),
        falling=(0, 1, 2, 3, FAR),
        reach=0.45,
    ),
}
