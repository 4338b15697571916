"""What each ingredient and constant of the default model earns: the change in the errors when it is varied.

Errors are false plus missed links, summed over some labelled, troubled and everyday jobs.
"""

import multiprocessing
import shutil
import sys
import tempfile
import time
import traceback
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from bench import everyday
from bench.outcomes import Outcome, outcome_of_link
from bench.report import Row, make_parser, report
from bench.scores import true_pairs
from bench.sets import CENSUS, LABELLED, NAMED, SPELT, TROUBLED, Case, add_data, chosen_sets
from bench.survey import survey_of_areas
from bench.troubles import Troubles, troubled_census
from bench.variants import INGREDIENTS, Variant, active_constants, constant_names, variants_of
from fastlink.engine import resources
from fastlink.engine.store import MemoryStore, Parts
from fastlink.verbs.demo.files import make_census

CASES = (*LABELLED, *NAMED, *SPELT, *TROUBLED)
# Constants have three times the variants, and so get fewer jobs.
SETS_FOR_INGREDIENTS = ("riksdag", "fec_parts", "placeholders", "movers")
SETS_FOR_CONSTANTS = ("fec_parts",)
EVERYDAY = (
    ("link", "name,surname,birth_year"),
    ("panel", "full_name,sex,address"),
    ("many-to-one", "surname,sex,birth_year,address"),
    ("dedupe", "name,surname,birth_year,address"),
    ("heads-and-spouses", "name,surname,sex,birth_date,address"),
    ("small-survey", "initial,surname,birth_year,area"),
    ("events", "full_name,birth_date"),
)
MORE_EVERYDAY = (
    ("link", "sex,birth_date,address"),
    ("panel", "name,surname,birth_year,address"),
    ("many-to-one", "full_name,birth_year,area"),
    ("dedupe", "surname,sex,birth_date,area"),
)

Results = dict[str, dict[str, Any]]  # of tasks, in their parts


@dataclass(frozen=True)
class SetJob:
    case: Case
    folder: Path

    @property
    def name(self) -> str:
        return self.case.name

    def outcome(self) -> Outcome:
        return outcome_of_link(self.case.link(self.folder, workers=1), true_pairs(self.folder))


Job = SetJob | everyday.Job


@dataclass(frozen=True)
class Measured:
    """One job's outcomes, by the variant's name. One that raised an exception has None."""

    job: str
    plain: Outcome
    varied: dict[str, Outcome | None]


class RecordingStore(MemoryStore):
    """A store that also keeps, in `before_fit`, the results of all tasks up to the first fit."""

    def __init__(self) -> None:
        super().__init__()
        self.before_fit: Results = {}
        self._has_reached_fit = False

    def put(self, task: str, parts: Parts) -> None:
        result = dict(parts)
        super().put(task, result.items())
        if task.endswith(".fit.arguments"):
            self._has_reached_fit = True
        if not self._has_reached_fit and not task.endswith(".arguments"):
            self.before_fit[task] = result


def _store_with(results: Results) -> MemoryStore:
    """A store from which a run resumes, as if it had been interrupted after these tasks."""
    store = MemoryStore()
    for task, result in results.items():
        store.put(task, result.items())
    return store


def _outcome_in(store: MemoryStore, job: Job) -> Outcome:
    with patch.object(resources, "MemoryStore", lambda: store):
        return job.outcome()


def measure(job: Job, variants: Sequence[Variant]) -> Measured:
    """The job's outcomes. Variants that act from the fit on reuse the plain run's candidates."""
    recording = RecordingStore()
    plain = _outcome_in(recording, job)
    varied: dict[str, Outcome | None] = {}
    for variant in variants:
        store = _store_with({} if variant.acts_before_fit else recording.before_fit)
        try:
            with variant.patched():
                varied[variant.name] = _outcome_in(store, job)
        except Exception:  # one broken variant should not cost the figures of all others
            print(f"{variant.name} failed on {job.name}:\n{traceback.format_exc()}", file=sys.stderr)
            varied[variant.name] = None
    return Measured(job.name, plain, varied)


def measure_all(jobs: Sequence[Job], variants: Sequence[Variant], processes: int) -> list[Measured]:
    """The outcomes of each job. Its variants are dealt out, so that a slow job holds up no single process."""
    hands = [variants[first::processes] for first in range(min(processes, len(variants)))]
    started, measured = time.perf_counter(), []
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        futures = [[pool.submit(measure, job, hand) for hand in hands] for job in jobs]
        try:
            for of_job in futures:
                parts = [future.result() for future in of_job]
                varied = {name: outcome for part in parts for name, outcome in part.varied.items()}
                measured.append(replace(parts[0], varied=varied))
                print(f"{time.perf_counter() - started:4.0f} s  {parts[0].job}", file=sys.stderr)
        finally:
            pool.shutdown(cancel_futures=True)
    return measured


def set_jobs(options: Namespace, scratch: Path) -> list[SetJob]:
    """The chosen sets. Generated ones are copied to `scratch`, since their own folders do not last."""
    jobs = []
    for case, folder in chosen_sets(options, CASES):
        lasting = folder if case.shape is None else shutil.copytree(folder, scratch / case.name)
        jobs.append(SetJob(case, lasting))
    return jobs


def _written(case: Case, tables: Sequence[pa.Table], scratch: Path) -> SetJob:
    folder = scratch / case.name
    folder.mkdir()
    for name, table in zip(("a", "b", "truth"), tables, strict=True):
        csv.write_csv(table, folder / f"{name}.csv")
    return SetJob(case, folder)


def stressed_jobs(scratch: Path) -> list[SetJob]:
    """Jobs with what the labelled sets lack: uneven overlaps, weak fields, households and a sample."""
    census, rng = make_census(areas=200, noise=4), np.random.default_rng(0)
    a, b = (
        table.filter((table["area"].cast(pa.int64()).to_numpy() % 2 == 0) | (rng.random(len(table)) < 0.25))
        for table in census[:2]
    )
    truth = census.truth.filter(pc.field("id_a").isin(a["id"]) & pc.field("id_b").isin(b["id"]))
    sparse = make_census(areas=20, noise=4, overlap=0.15)
    homes = troubled_census(Troubles(areas=60, noise=2, movers=0.05, households=True))
    people = "name,surname,sex,birth_year,area"
    return [
        _written(Case("households", "", people, None, household="household"), homes[:3], scratch),
        _written(Case("sample of areas", "", people, None), survey_of_areas(0)[:3], scratch),
        _written(replace(CENSUS, name="uneven"), (a, b, truth), scratch),
        _written(Case("sparse", "", "surname", "area"), sparse[:3], scratch),
    ]


def everyday_jobs(choices: Sequence[tuple[str, str]]) -> list[everyday.Job]:
    """A job for each shape and list of columns."""
    return [everyday.make_job(shape).on(tuple(columns.split(","))) for shape, columns in choices]


def variant_row(name: str, measured: Sequence[Measured]) -> Row:
    """A variant's effect over all jobs on which it ran to the end."""
    changes, outcomes = {}, []
    for of_job in measured:
        if outcome := of_job.varied[name]:
            changes[of_job.job] = outcome.errors - of_job.plain.errors
            outcomes.append(outcome)
    rises = [(change, job) for job, change in changes.items() if change > 0]
    falls = [(-change, job) for job, change in changes.items() if change < 0]
    row: Row = {
        "variant": name,
        "change in errors": sum(changes.values()),
        "greatest rise": "{:,} on {}".format(*max(rises)) if rises else "",
        "greatest fall": "{:,} on {}".format(*max(falls)) if falls else "",
        "failed ranges": sum(outcome.failed_ranges for outcome in outcomes),
        "jobs changed": sum(of_job.varied[name] != of_job.plain for of_job in measured),
    }
    if len(outcomes) < len(measured):
        row["crashes"] = len(measured) - len(outcomes)
    return row


def job_row(measured: Measured) -> Row:
    """The job's figures under the unchanged model."""
    plain = measured.plain
    return {"job": measured.job, "errors": plain.errors, "failed ranges": plain.failed_ranges}


def parse_options() -> Namespace:
    parser = make_parser(__doc__)
    add_data(parser)
    parser.add_argument("--sets", nargs="*", choices=[case.name for case in CASES], help="(default: a few)")
    parser.add_argument("--constants", action="store_true", help="halve and double each constant instead")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*INGREDIENTS, *constant_names()],
        metavar="NAME",
        help=f"vary just these constants or ingredients: {', '.join(INGREDIENTS)}",
    )
    parser.add_argument("--processes", type=int, default=2, metavar="N", help="(default: 2)")
    options = parser.parse_args()
    if options.processes < 1:
        parser.error("--processes must be at least 1")
    if options.sets is None:
        options.sets = SETS_FOR_CONSTANTS if options.constants else SETS_FOR_INGREDIENTS
    return options


def main() -> None:
    options = parse_options()
    subjects = options.only or (active_constants() if options.constants else INGREDIENTS)
    variants = [variant for subject in subjects for variant in variants_of(subject)]
    with tempfile.TemporaryDirectory() as scratch:
        jobs: list[Job] = [*set_jobs(options, Path(scratch)), *stressed_jobs(Path(scratch))]
        jobs += everyday_jobs(EVERYDAY if options.constants else EVERYDAY + MORE_EVERYDAY)
        measured = measure_all(jobs, variants, options.processes)
    report([variant_row(variant.name, measured) for variant in variants], options.json)
    errors = sum(of_job.plain.errors for of_job in measured)
    failed = sum(of_job.plain.failed_ranges for of_job in measured)
    print(f"\nUnchanged, the model makes {errors:,} errors, and {failed} of {2 * len(jobs)} ranges fail.")
    print(f"It has {len(constant_names())} constants; {len(active_constants())} act on the fit or weights.\n")
    report(list(map(job_row, measured)), options.json and options.json.with_suffix(".jobs.json"))


if __name__ == "__main__":
    main()
