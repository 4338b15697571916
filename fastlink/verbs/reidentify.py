"""Link two numeric files that share no column."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastlink.errors import InputError, OptionError
from fastlink.fields.review import describe_sources
from fastlink.job.file import with_job_file
from fastlink.job.options import Options
from fastlink.journal import Journal
from fastlink.read.records import id_field, identify
from fastlink.read.source import Input, Source, read_source
from fastlink.reidentification.distance import link_nearest
from fastlink.reidentification.matrix import Matrix, read_matrix
from fastlink.reidentification.pairing import Pairing
from fastlink.reidentification.probabilistic import link_by_index
from fastlink.reidentification.refined import link_refined
from fastlink.reidentification.representatives import representatives
from fastlink.reidentification.settings import CAUTION, MOST_PAIRS, OPTIONS, Settings, parse_settings
from fastlink.reidentification.tables import pairing_tables
from fastlink.results.folder import check_writable
from fastlink.results.run import Run, fingerprint, in_memory, make_run
from fastlink.scheduler import Scheduler
from fastlink.verbs.call import CALL_OPTIONS
from fastlink.work.site import Resources, open_site


def reidentify(
    a: Input = None,
    b: Input = None,
    *,
    out: str | os.PathLike[str] | None = None,
    ignore: str | Sequence[str] | None = None,
    id: str | None = None,
    encoding: str | None = None,
    method: str | None = None,
    scaling: str | None = None,
    quantifier: str | None = None,
    format: str | None = None,
    seed: int | None = None,
    config: str | os.PathLike[str] | None = None,
    overwrite: bool | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    work_dir: str | os.PathLike[str] | None = None,
    progress: bool | None = None,
) -> Run:
    """Guess which rows of two numeric tables are the same person, though no column is in both.

    The inputs and keywords are as for `link`, with the options of `fastlink reidentify`. The run's links
    come most confident first. A good fit does not prove them right, and few hits do not prove a table safe.
    """
    given = dict(locals())
    options = Options(with_job_file(given.pop("config"), given), (*CALL_OPTIONS, *OPTIONS))
    settings = parse_settings(options)
    a, b, out = options.get("a"), options.get("b"), options.get("out")
    if a is None or b is None:
        raise OptionError("reidentify needs two inputs. Give A and B, or `a` and `b` in the job file.")
    resources, overwrite = Resources.of(options), bool(options.get("overwrite"))
    journal = Journal(bool(options.get("progress")))

    with journal.stage("read"):
        sources = list(map(read_source, (a, b), "AB", settings.job.encoding))
    describe_sources(sources, journal)
    _check_size(settings, sources)
    identity = fingerprint("reidentify", [source.sha256 for source in sources], settings.as_options())
    if out is not None:
        check_writable(Path(out), identity, overwrite)
    with journal.stage("fields"):
        matrix_a, matrix_b = _matrices(settings, sources, journal)
    with open_site(resources, None) as site, journal.stage("model"):
        pairing = _pair(settings, matrix_a, matrix_b, site.begin(None).subtasks("pair"), journal)
    run = make_run(
        "reidentify",
        sources,
        identity,
        journal,
        tables={
            name: in_memory(table) for name, table in pairing_tables(matrix_a, matrix_b, pairing).items()
        },
        figures={
            "pairs_compared": len(matrix_a.values) * len(matrix_b.values),
            "links": len(pairing.a),
            "incomplete_records": {
                side: len(matrix.records) - len(matrix.values)
                for side, matrix in (("a", matrix_a), ("b", matrix_b))
            },
            "caution": CAUTION,
        },
        model={
            "method": settings.method,
            "columns": {"a": matrix_a.columns, "b": matrix_b.columns},
            **pairing.model,
        },
        job=settings.as_options(),
        call={"a": a, "b": b},
    )
    if out is not None:
        run.save(out, overwrite=overwrite)
    return run


def _check_size(settings: Settings, sources: Sequence[Source]) -> None:
    size_a, size_b = (len(source.table) for source in sources)
    if settings.method != "distance" and size_a * size_b > MOST_PAIRS:
        raise InputError(
            f"{size_a:,} × {size_b:,} records are more than the {MOST_PAIRS:,} pairs that the "
            f"{settings.method} method accepts. Cut both files to the same people, such as one region, "
            "or use --method distance, which is weaker and has no limit."
        )


def _matrices(settings: Settings, sources: Sequence[Source], journal: Journal) -> tuple[Matrix, Matrix]:
    job = settings.job
    for name in job.ignore:
        if not any(source.find(name) for source in sources):
            raise OptionError(f"--ignore names {name!r}, which neither file has. Check its spelling.")
    a, b = (
        read_matrix(
            identify(source, id_column),
            {source.find(name) for name in (*job.ignore, id_column) if name},
            side,
            job.seed,
            journal,
        )
        for side, (source, id_column) in enumerate(zip(sources, id_field(job.id, *sources), strict=True))
    )
    if shared := [name for name in a.columns if name in b.columns]:
        journal.warn(
            f"both files have {', '.join(map(repr, shared))}, but reidentify takes no account of names. "
            "If a column is the same in both, `fastlink link` may find more; if it is an id, give --id."
        )
    return a, b


def _pair(settings: Settings, a: Matrix, b: Matrix, tasks: Scheduler, journal: Journal) -> Pairing:
    views, pairs = settings.views, len(a.values) * len(b.values)
    if settings.method == "refined":
        with journal.counting("refining", [pairs] * len(views)) as done:
            return link_refined(a.values, b.values, views, tasks, done)
    link = link_nearest if settings.method == "distance" else link_by_index
    return link(representatives(a.values, *views[0]), representatives(b.values, *views[0]))
