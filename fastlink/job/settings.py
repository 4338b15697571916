"""The validated settings of a linkage."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

KINDS = ("name", "text", "category", "number", "date", "identifier")
RELATIONS = ("one-to-one", "many-to-one")
WITHIN = "within"  # the relation of a file to itself
# The sides whose records have one partner at most.
EXCLUSIVE: dict[str, tuple[int, ...]] = {"one-to-one": (0, 1), "many-to-one": (0,), WITHIN: ()}


@dataclass(frozen=True)
class Field:
    """A column of A, its counterpart in B, and what the user says about them."""

    name: str  # how options and messages refer to it
    a: str
    b: str
    kind: str | None = None
    missing: tuple[str, ...] = ()
    date_format: tuple[str | None, str | None] = (None, None)
    distance: Callable[[str, str], float] | None = None


@dataclass(frozen=True)
class Key:
    """One part of a block key: a field, whole or transformed."""

    field: Field
    transform: str | None = None
    size: int | None = None

    def __str__(self) -> str:
        size = "" if self.size is None else f"({self.size})"
        return self.field.name + (f":{self.transform}{size}" if self.transform else "")


Rule = tuple[Key, ...]  # a pass compares the pairs that agree on all of these; on none, all pairs


def spell(rule: Rule) -> str:
    """A pass as --block takes it."""
    return ",".join(map(str, rule)) or "none"


@dataclass(frozen=True)
class Evolution:
    """The parameters of §5.3, with the paper's values."""

    population: int = 300
    generations: int = 200
    mutation: float = 0.1
    stall: int = 50
    loss: Callable[[Any, Any], Any] | None = None


@dataclass(frozen=True)
class SavedModel:
    path: Path
    content: dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Everything that decides a run's results. Where the work is done is not part of it."""

    declared: tuple[Field, ...]
    on: tuple[Field, ...] | None
    ignore: tuple[str, ...]
    id: Field | None
    encoding: tuple[str, str]
    block: tuple[Rule, ...] | None
    max_pairs: int | None
    method: str
    relation: str
    model: SavedModel | None
    solver: str
    costs: tuple[float, float] | None  # of a false link, and of a missed one
    evolution: Evolution
    format: str
    seed: int
    chosen: bool = False  # whether the passes were chosen from the data

    @property
    def named_fields(self) -> list[Field]:
        """Those that --on, --block and --id name."""
        return [
            *(self.on or ()),
            *(key.field for rule in self.block or () for key in rule),
            *filter(None, [self.id]),
        ]

    @property
    def within(self) -> bool:
        return self.relation == WITHIN

    @property
    def files(self) -> tuple[int, ...]:
        """The sides that have an input of their own."""
        return (0,) if self.within else (0, 1)

    @property
    def exclusive(self) -> tuple[int, ...]:
        return EXCLUSIVE[self.relation]
