"""The validated settings of a linkage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from fastlink.job.relations import Relation

UTF_8 = "utf-8"


@dataclass(frozen=True)
class Approach:
    """What the stages before the model must know of a method."""

    name: str
    grades_fields: bool  # whether fields have kinds and levels, and so can be paired, respelt and saved
    solver: str  # of the one-to-one step, unless another is asked for


APPROACHES = {
    approach.name: approach
    for approach in (Approach("fieldwise", True, "exact"), Approach("beta", False, "evolution"))
}

Codes = tuple[tuple[str, str], ...]  # values, each with what it is read as


LetterRule = tuple[str, str]  # some letters, and what they are read as; `$` is the end of a word


@dataclass(frozen=True)
class Respelling:
    """How a field's words are rewritten, so that those that differ only in spelling can be told."""

    to_latin: bool = False  # whether other scripts are first put into Latin letters
    rules: tuple[LetterRule, ...] = ()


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
    codes: tuple[Codes, Codes] = ((), ())
    age_on: str | None = None  # YYYY-MM-DD; births are read as ages on that day
    also: tuple[str | None, str | None] = (None, None)  # columns of other values, such as a maiden name
    crosses: str | None = None  # the field of which this is a crossing
    lasting: bool | None = None  # whether a person keeps this value; None to have the values show it

    def between(self, a: str, b: str) -> "Field":
        """Other columns, read as this field's are."""
        name = "=".join(dict.fromkeys((a, b)))
        return replace(self, name=name, a=a, b=b, also=(None, None), crosses=self.name)

    @property
    def crossings(self) -> list["Field"]:
        """Each further pair of columns in which it may agree. The last has all its other values."""
        columns = product(filter(None, (self.a, self.also[0])), filter(None, (self.b, self.also[1])))
        return [self.between(a, b) for a, b in columns][1:]


@dataclass(frozen=True)
class Key:
    """One part of a block key: a field, whole or transformed."""

    field: Field
    transform: str | None = None
    size: int | None = None
    cuts: tuple[float, ...] = ()  # at each of which a band begins

    def __str__(self) -> str:
        numbers = ",".join(f"{number:.15g}" for number in ([self.size] if self.size else self.cuts))
        transform = f":{self.transform}" if self.transform else ""
        return self.field.name + transform + (f"({numbers})" if numbers else "")


Rule = tuple[Key, ...]  # a pass compares the pairs that agree on all of these; on none, all pairs


def spell(rule: Rule) -> str:
    """A pass as --block takes it."""
    return ",".join(map(str, rule)) or "none"


@dataclass(frozen=True)
class Always:
    """An office's rule: pairs that are equal on all of these fields are links."""

    fields: tuple[Field, ...]

    @property
    def key(self) -> Rule:
        """That of the pass which finds them."""
        return tuple(map(Key, self.fields))

    def __str__(self) -> str:
        return f"always {spell(self.key)}"


@dataclass(frozen=True)
class Never:
    """An office's rule: pairs that both have this field, and differ by more than so much, are no links."""

    field: Field
    beyond: float = 0

    def __str__(self) -> str:
        return f"never {self.field.name}" + (f":{self.beyond:g}" if self.beyond else "")


@dataclass(frozen=True)
class TextForm:
    """What a text file cannot say of itself."""

    encoding: str = ""  # unless one is stated, each format has its own default
    layout: str = ""  # the path of one, if it is fixed-width
    shared: bool = False  # whether that was given for two inputs, of which one may need none

    @classmethod
    def of_files(cls, files: str, encodings: Sequence[str], layouts: Sequence[str]) -> list["TextForm"]:
        """`layouts` has none, one for all files, or one for each."""
        paths = [*layouts] * len(files) or [""] * len(files)
        return [cls(encodings[side], paths[side], len(layouts) < len(files)) for side in range(len(files))]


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
    path: Path | None  # none for one that a call gave as a value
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
    method: Approach
    relation: Relation
    model: SavedModel | None
    solver: str
    costs: tuple[float, float] | None  # of a false link, and of a missed one
    evolution: Evolution
    format: str
    seed: int
    # Each is the values of some fields, which together mean "not known". None to have them found.
    placeholders: tuple[dict[str, str], ...] | None = None
    short_forms: tuple[tuple[str, str], ...] = ()  # pairs of words or values, beside the list of nicknames
    respellings: dict[str, Respelling] | None = None  # by field; None to have them and short forms learned
    household: Field | None = None  # records with one value live together
    automatic_passes: bool = False
    layouts: tuple[str, ...] = ()  # see TextForm
    always: tuple[Always, ...] = ()
    never: tuple[Never, ...] = ()

    @property
    def rules(self) -> list[str]:
        """Their names. A rule's number is its place here."""
        return list(map(str, (*self.always, *self.never)))

    @property
    def ruled_fields(self) -> list[Field]:
        return [
            *(field for rule in self.always for field in rule.fields),
            *(rule.field for rule in self.never),
        ]

    @property
    def rule_passes(self) -> list[Rule]:
        return [rule.key for rule in self.always]

    def with_rule_passes(self) -> "Job":
        """With a pass for each --always, once there are passes and if they leave any pair out."""
        if not self.block or () in self.block:
            return self
        lacking = [key for key in self.rule_passes if spell(key) not in map(spell, self.block)]
        return replace(self, block=(*self.block, *dict.fromkeys(lacking)))

    @property
    def stated_passes(self) -> list[Rule]:
        """Without those that follow from them, by `with_crossings`."""
        return [rule for rule in self.block or () if not any(key.field.crosses for key in rule)]

    def crossings(self, field: Field) -> list[Field]:
        """Those that get a column. Within one file, a column has the same values on both sides."""
        return field.crossings[-1:] if self.relation.one_file else field.crossings

    def with_crossings(self) -> "Job":
        """A pass on a field that has other values is repeated on those."""
        further = [
            (*rule[:at], replace(key, field=crossing), *rule[at + 1 :])
            for rule in self.stated_passes
            for at, key in enumerate(rule)
            for crossing in self.crossings(key.field)
        ]
        return replace(self, block=self.block and (*self.stated_passes, *further))

    @property
    def named_fields(self) -> list[Field]:
        """Those that --on, --block, --id, --household and the rules name."""
        return [
            *(self.on or ()),
            *(key.field for rule in self.stated_passes for key in rule),
            *filter(None, [self.id, self.household]),
            *self.ruled_fields,
        ]

    @property
    def functions(self) -> list[Callable[..., Any]]:
        """The user's own."""
        return list(filter(None, [self.evolution.loss, *(field.distance for field in self.declared)]))
