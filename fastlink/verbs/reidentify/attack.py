"""A re-identification, from its two inputs to its findings."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fastlink.engine.scheduler import Scheduler
from fastlink.errors import InputError
from fastlink.fields.choose import check_ignored
from fastlink.job.journal import Journal
from fastlink.read.records import id_columns, identify
from fastlink.read.source import Source
from fastlink.run.finished import Findings, in_memory
from fastlink.run.tables import labels
from fastlink.verbs.reidentify.matrix import Matrix, read_matrix
from fastlink.verbs.reidentify.pairing import Pairing
from fastlink.verbs.reidentify.paper import link_by_index, link_nearest
from fastlink.verbs.reidentify.refined import link_refined
from fastlink.verbs.reidentify.representatives import representatives
from fastlink.verbs.reidentify.settings import CAUTION, MOST_PAIRS, Settings
from fastlink_kernels.jit import Array

MISSING_VALUE = "missing_value"


def attack(settings: Settings, sources: Sequence[Source], tasks: Scheduler, journal: Journal) -> Findings:
    with journal.stage("fields"):
        a, b = _matrices(settings, sources, journal)
    with journal.stage("model"):
        pairing = _pair(settings, a, b, tasks, journal)
    return Findings(
        tables={name: in_memory(table) for name, table in pairing_tables(a, b, pairing).items()},
        figures={
            "pairs_compared": len(a.values) * len(b.values),
            "links": len(pairing.a),
            "incomplete_records": {"a": len(a.records) - len(a.values), "b": len(b.records) - len(b.values)},
            "caution": CAUTION,
        },
        model={"method": settings.method, "columns": {"a": a.columns, "b": b.columns}, **pairing.model},
        job=settings.as_options(),
    )


def check_size(settings: Settings, sources: Sequence[Source]) -> None:
    size_a, size_b = (source.records for source in sources)
    if settings.method != "distance" and size_a * size_b > MOST_PAIRS:
        raise InputError(
            f"{size_a:,} × {size_b:,} records are more than the {MOST_PAIRS:,} pairs that the "
            f"{settings.method} method accepts. Cut both files to the same people, such as one region, "
            "or use --method distance, which is weaker and has no limit."
        )


def _matrices(settings: Settings, sources: Sequence[Source], journal: Journal) -> tuple[Matrix, Matrix]:
    job = settings.job
    check_ignored(job, sources)
    a, b = (
        read_matrix(
            identify(source, id_column),
            {source.find(name) for name in (*job.ignore, id_column) if name},
            side,
            job.seed,
            journal,
        )
        for side, (source, id_column) in enumerate(zip(sources, id_columns(job.id, sources), strict=True))
    )
    if shared := [name for name in a.columns if name in b.columns]:
        journal.warn(
            "shared_columns",
            f"both files have {', '.join(map(repr, shared))}, but reidentify takes no account of names.",
            "If a column is the same in both, `fastlink link` may find more; if it is an id, give --id.",
        )
    return a, b


def _pair(settings: Settings, a: Matrix, b: Matrix, tasks: Scheduler, journal: Journal) -> Pairing:
    views, pairs = settings.views, len(a.values) * len(b.values)
    if settings.method == "refined":
        with journal.counting("refining", [pairs] * len(views)) as done:
            return link_refined(a.values, b.values, views, tasks, done)
    link = link_nearest if settings.method == "distance" else link_by_index
    return link(representatives(a.values, *views[0]), representatives(b.values, *views[0]))


def pairing_tables(a: Matrix, b: Matrix, pairing: Pairing) -> dict[str, pa.Table]:
    links = pa.table(
        {
            "id_a": a.records.ids.take(a.places[pairing.a]),
            "id_b": b.records.ids.take(b.places[pairing.b]),
            "confidence": pairing.confidence,
            "tied": _has_twin(a)[pairing.a] | _has_twin(b)[pairing.b],
        }
    )
    return {
        "links": links.take(np.lexsort((pairing.a, -pairing.confidence))),
        "unlinked_a": _unlinked(a, pairing.a),
        "unlinked_b": _unlinked(b, pairing.b),
    }


def _has_twin(matrix: Matrix) -> Array:
    _, kinds, counts = np.unique(matrix.values, axis=0, return_inverse=True, return_counts=True)
    return counts[kinds] > 1


def _unlinked(matrix: Matrix, linked: Array) -> pa.Table:
    left = np.setdiff1d(np.arange(len(matrix.records)), matrix.places[linked])
    reasons = labels([MISSING_VALUE, "no_match"], np.isin(left, matrix.places).astype(np.int8))
    return pa.table({"id": matrix.records.ids.take(left), "reason": reasons})
