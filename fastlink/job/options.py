"""Each option of the verbs that make a run, declared once for Python, the command line and job files.

This module is imported by `fastlink --help`, so it imports nothing heavy.
"""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, Any, TypedDict, TypeVar, cast

from fastlink.job.relations import BETWEEN_FILES
from fastlink.job.settings import APPROACHES

Names = str | Sequence[str]
PathName = str | os.PathLike[str]
Input = Any  # a path, a pattern, a list of those, or anything that speaks the Arrow stream interface
Verb = TypeVar("Verb", bound=Callable[..., Any])

METHODS = tuple(APPROACHES)
SOLVERS = ("exact", "evolution")
FORMATS = ("arrow", "parquet", "csv")
SCALINGS = ("standardisation", "ranging")
QUANTIFIERS = ("q1", "q2", "q3")
REIDENTIFICATIONS = ("refined", "distance", "probabilistic")


@dataclass(frozen=True)
class Flag:
    """How the command line takes an option. One that only Python and job files take has none."""

    help: str
    metavar: str | None = None  # none for a switch or a choice
    choices: tuple[str, ...] = ()
    type: Callable[[str], Any] = str
    repeatable: bool = False  # each use is one item

    @property
    def listed(self) -> bool:
        """Whether it takes names between commas."""
        return (self.metavar or "").endswith(",…")


class _Reading(TypedDict, total=False):
    id: Annotated[
        Names | None,
        Flag(
            "record identifier (default: id, else the row number); resolve needs one, and takes several",
            "COL",
        ),
    ]
    encoding: Annotated[str | None, Flag("of text files, or of_a=of_b (default: utf-8)", "NAME")]
    layout: Annotated[
        PathName | Sequence[PathName | None] | None,
        Flag("the columns of fixed-width text, as a table of name,start,width; or of_a=of_b", "FILE"),
    ]
    ignore: Annotated[Names | None, Flag("columns to leave out", "C,C,…")]
    seed: Annotated[int | None, Flag("of samples and tie-breaks (default: 0)", "N", type=int)]
    config: Annotated[PathName | None, Flag("a job file with these options; flags override it", "JOB.toml")]


class _Fields(TypedDict, total=False):
    on: Annotated[
        Names | None,
        Flag(
            "fields to compare: col or col_in_a=col_in_b, with an optional :kind (default: every shared "
            "column but the id)",
            "F,F,…",
        ),
    ]
    block: Annotated[
        str | Sequence[Names] | None,
        Flag(
            "compare only records that agree on these; repeat it for more passes; none for all pairs "
            "(default: chosen from the data)",
            "K,K,…",
            repeatable=True,
        ),
    ]
    max_pairs: Annotated[
        int | None,
        Flag(
            "the budget of automatic passes (default: 400 for each record, and at least 100 million)",
            "N",
            type=int,
        ),
    ]
    household: Annotated[
        str | None, Flag("records with one value live together; each file has its own numbering", "COL")
    ]
    field: Sequence[Mapping[str, Any]] | None
    short_forms: Sequence[Sequence[str]] | None


class _Comparing(_Fields, total=False):
    placeholders: Sequence[Mapping[str, Any]] | None
    spelling: Mapping[str, Mapping[str, Any]] | None
    model: Annotated[Any, Flag("reuse the fields and error rates of this model.json", "FILE")]  # or a Run's


class _Rules(TypedDict, total=False):
    always: Annotated[
        str | Sequence[Names] | None,
        Flag(
            "link the pairs that are equal on all of these; repeat it for more rules",
            "F,F,…",
            repeatable=True,
        ),
    ]
    never: Annotated[
        Names | None,
        Flag(
            "link no pair that differs in this field; with :N, by more than N edits, units or years",
            "F[:N],…",
        ),
    ]


class _Method(TypedDict, total=False):
    method: Annotated[str | None, Flag("(default: fieldwise)", choices=METHODS)]


class _Costs(TypedDict, total=False):
    false_link_cost: Annotated[float | None, Flag("of linking two different people", "X", type=float)]
    missed_link_cost: Annotated[float | None, Flag("of missing a true pair", "X", type=float)]


class _Deciding(_Costs, total=False):
    decisions: Annotated[
        Input | Sequence[Input],
        Flag("verdicts to honour: a filled review sheet, or id_a,id_b,verdict", "FILE", repeatable=True),
    ]
    exclude_a: Annotated[
        Input | Sequence[Input],
        Flag("ids of A to leave out, in a column named id, such as a surplus", "FILE", repeatable=True),
    ]
    memory: Annotated[
        int | str | None, Flag("the budget, such as 8GB (default: what this process may use)", "SIZE")
    ]


class TwoFiles(TypedDict, total=False):
    exclude_b: Annotated[Input | Sequence[Input], Flag("ids of B to leave out", "FILE", repeatable=True)]
    relation: Annotated[
        str | None,
        Flag("many-to-one links many of A to one of B", choices=tuple(BETWEEN_FILES)),
    ]


class _Writing(TypedDict, total=False):
    out: Annotated[PathName | None, Flag("the run folder to write", "DIR")]
    format: Annotated[str | None, Flag("of the run's tables (default: arrow)", choices=FORMATS)]
    overwrite: Annotated[bool | None, Flag("replace a different run in DIR")]


class _OnThreads(TypedDict, total=False):
    workers: Annotated[int | None, Flag("threads (default: the cores this process may use)", "N", type=int)]
    progress: bool | None


class Running(_OnThreads, total=False):
    scheduler: Annotated[str | None, Flag("run on this Dask cluster", "ADDRESS")]
    client: Any
    work_dir: Annotated[
        PathName | None,
        Flag("for work files; a cluster's workers must share it (default: beside --out)", "DIR"),
    ]


class OfRegister(TypedDict, total=False):
    register: Annotated[
        Any, Flag("add the files to this earlier run of resolve, which is not changed", "DIR")
    ]
    rebuild: Annotated[
        bool | None, Flag("compare every record again, with this call's settings if it has any")
    ]
    snapshot: Annotated[
        Names | None, Flag("sources whose file is whole, so that what it lacks is withdrawn", "NAME,…")
    ]
    distinct: Annotated[Names | None, Flag("sources that hold nobody twice", "NAME,…")]


class PlanOptions(OfRegister, _Reading, _Comparing, _Rules, _Method, _OnThreads, total=False):
    files: Any  # the sources of a register, in place of A and B


class DedupeOptions(_Reading, _Comparing, _Rules, _Deciding, _Writing, Running, total=False):
    pass


class LinkOptions(DedupeOptions, _Method, TwoFiles, total=False):
    solver: Annotated[
        str | None, Flag("of the one-to-one step (default: exact; evolution with beta)", choices=SOLVERS)
    ]
    evolution: Mapping[str, Any] | None


class ResolveOptions(OfRegister, _Reading, _Fields, _Rules, _Costs, _Writing, Running, total=False):
    withdraw: Annotated[
        Input | Sequence[Input], Flag("records to remove, as source,id", "FILE", repeatable=True)
    ]
    decisions: Annotated[
        Input | Sequence[Input],
        Flag(
            "verdicts that stay in force: a filled review sheet, or id_a,id_b,verdict",
            "FILE",
            repeatable=True,
        ),
    ]
    memory: Annotated[int | str | None, Flag("the budget of each comparison, such as 8GB", "SIZE")]


class ReidentifyOptions(_Reading, _Writing, Running, total=False):
    method: Annotated[
        str | None, Flag("the last two are Nin and Torra's (default: refined)", choices=REIDENTIFICATIONS)
    ]
    scaling: Annotated[
        str | None, Flag("of the columns (default: both if refined, else standardisation)", choices=SCALINGS)
    ]
    quantifier: Annotated[
        str | None, Flag("the family of OWA weights (default: all if refined, else q2)", choices=QUANTIFIERS)
    ]


def names_of(options: type) -> list[str]:
    return list(options.__annotations__)


def flags_of(options: type) -> dict[str, Flag]:
    hints = options.__annotations__.items()
    return {name: hint.__metadata__[0] for name, hint in hints if hasattr(hint, "__metadata__")}


def takes(options: type) -> Callable[[Verb], Verb]:
    """Give a verb with `**options` a signature that lists them, and that refuses any other."""

    def decorate(verb: Verb) -> Verb:
        *inputs, _ = (signature := inspect.signature(verb)).parameters.values()
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in names_of(options)
        ]
        signature = signature.replace(parameters=[*inputs, *keywords])

        @wraps(verb)
        def checked(*arguments: Any, **given: Any) -> Any:
            signature.bind(*arguments, **given)
            return verb(*arguments, **given)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Verb, checked)

    return decorate
