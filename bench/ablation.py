"""What each ingredient of the default method earns: the change in the errors when it is taken out.

Errors are false plus missed links. The squared error is that of the probabilities, summed over all pairs.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bench.report import Row, make_parser, report
from bench.scores import are_true, true_pairs
from bench.sets import CENSUS, LABELLED, TROUBLED, Case, add_sets, chosen_sets
from fastlink.census.files import make_census
from fastlink.compare import grading
from fastlink.fields.dependence import Dependence, find_dependence
from fastlink.model.fieldwise import expectation, frequencies, growth, partners, rivals
from fastlink.model.fieldwise.kinship import Kinship
from fastlink.model.fieldwise.partners import PartnerOdds
from fastlink.model.method import Strata
from fastlink.stages import profile
from fastlink_kernels.evidence import STRANGER
from fastlink_kernels.jit import Array
from fastlink_kernels.levels import NAME, Vocabulary, pair_levels

CASES = (*LABELLED, *TROUBLED)
_BY_PARTS, _LOOSELY_ALIKE = (4, 5, 6, 10), 11  # levels of a name


def _flat(equal_too: bool, fields: Any, pairs: Any, levels: Array, *others: Any) -> tuple[Any, Array]:
    counted, common = frequencies.count_values(fields, pairs, levels, *others)
    common[(levels > 0) | equal_too] = 1
    return counted, common


def _pooled_priors(strata: Strata, expected: Array) -> Array:
    room = strata.sizes.min(axis=0)
    return partners.log_priors(strata, room * expected.sum() / room.sum())


def _independent(columns: Any, files: int) -> Dependence:
    return replace(
        find_dependence(columns, files), parents=(-1,) * len(columns), own_shares=(1,) * len(columns)
    )


def _names_by_edits(vocabulary: Vocabulary, a: Array, b: Array) -> Array:
    levels = pair_levels(vocabulary, a, b)
    levels[np.isin(levels, _BY_PARTS) & (vocabulary.kinds[: levels.shape[1]] == NAME)] = _LOOSELY_ALIKE
    return levels


WITHOUT: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "placeholders": lambda: patch.object(profile, "named_placeholders", lambda *_: []),
    "parents": lambda: patch.object(profile, "find_dependence", _independent),
    "match classes": lambda: patch.object(growth, "MOST_MATCH_CLASSES", 1),
    "class mix": lambda: patch.object(expectation, "class_odds", lambda *_: 1),
    "other classes": lambda: patch.object(growth, "MOST_OTHER_CLASSES", 1),
    "impostors": lambda: patch.object(growth, "IMPOSTOR", STRANGER),
    "kin": lambda: patch.object(Kinship, "kin", lambda *_: []),
    "frequencies": lambda: patch.object(expectation, "count_values", partial(_flat, True)),
    "near frequencies": lambda: patch.object(expectation, "count_values", partial(_flat, False)),
    "partner odds": lambda: patch.object(
        expectation, "partner_odds", lambda _, own, *__: PartnerOdds.even(len(own))
    ),
    "block overlap": lambda: patch.object(expectation, "log_priors", _pooled_priors),
    "exact sums": lambda: patch.object(rivals, "sum_small_components", lambda *_: None),
    "swaps": lambda: patch.object(grading, "_siblings", lambda *_: np.zeros((0, 2), np.int64)),
    "number steps": lambda: patch.object(
        grading, "_in_steps", lambda column: np.full(len(column.values), np.nan)
    ),
    "name parts": lambda: patch.object(grading, "pair_levels", _names_by_edits),
}


def measure(case: Case, folder: Path) -> list[Row]:
    truth, scores = true_pairs(folder), []
    for changed in ({"nothing": nullcontext} | WITHOUT).values():
        with changed():
            run = case.link(folder)
        listed = pa.concat_tables([run.links.select(run.candidates.column_names), run.candidates])
        true = are_true(listed, truth)
        errors = len(run.links) + len(truth) - 2 * true[: len(run.links)].sum()
        scores.append(
            (errors, ((listed["probability"].to_numpy() - true) ** 2).sum() + len(truth) - true.sum())
        )
    return [
        {"set": case.name, "measure": name, "with all": f"{whole:,.{decimals}f}"}
        | {left_out: f"{score - whole:+,.{decimals}f}" for left_out, score in zip(WITHOUT, rest, strict=True)}
        for name, decimals, (whole, *rest) in zip(
            ("errors", "squared error"), (0, 1), zip(*scores, strict=True), strict=True
        )
    ]


def stressed(scratch: Path) -> Iterator[tuple[Case, Path]]:
    """What the labelled sets lack: overlaps that differ by block, and hardly any evidence."""
    census, rng = make_census(areas=200, noise=4), np.random.default_rng(0)
    a, b = (
        table.filter((table["area"].cast(pa.int64()).to_numpy() % 2 == 0) | (rng.random(len(table)) < 0.25))
        for table in census[:2]
    )
    truth = census.truth.filter(pc.field("id_a").isin(a["id"]) & pc.field("id_b").isin(b["id"]))
    jobs = [(replace(CENSUS, name="uneven"), (a, b, truth))]
    jobs.append((Case("sparse", "", "surname", "area"), make_census(areas=20, noise=4, overlap=0.15)[:3]))
    for case, tables in jobs:
        for name, table in zip(("a", "b", "truth"), tables, strict=True):
            csv.write_csv(table, scratch / f"{name}.csv")
        yield case, scratch


def main() -> None:
    parser = make_parser(__doc__)
    add_sets(parser, CASES)
    options = parser.parse_args()
    rows = [row for case in chosen_sets(options, CASES) for row in measure(*case)]
    with tempfile.TemporaryDirectory() as scratch:
        rows += [row for case in stressed(Path(scratch)) for row in measure(*case)]
    report(sorted(rows, key=lambda row: row["measure"]), options.json)


if __name__ == "__main__":
    main()
