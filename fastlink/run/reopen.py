"""A finished run's inputs, checked against their recorded hashes, and read again a piece at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastlink.errors import InputError
from fastlink.fields.columns import Column, encode
from fastlink.fields.partition import Partition
from fastlink.fields.profiling import profile_sample, with_gaps
from fastlink.fields.records import Records, in_sample
from fastlink.job.checks import Options
from fastlink.job.journal import Journal
from fastlink.job.options import Input
from fastlink.job.parse import parse_job
from fastlink.job.settings import Field, Job, TextForm
from fastlink.job.threads import local_threads, parallel_map
from fastlink.read import partitions
from fastlink.read.cells import TEXT
from fastlink.read.files import Files, still_there
from fastlink.read.records import TextRecords, id_columns, identify
from fastlink.read.source import Source, pieces_of, stream_files
from fastlink.read.table_hash import table_hash
from fastlink.run.finished import Run
from fastlink_kernels.jit import Array

Ids = tuple[pa.Array, pa.Array]
Texts = tuple[TextRecords, TextRecords]
NO_IDS = pa.array([], TEXT)


@dataclass(frozen=True)
class Inputs:
    """As many records as fit in memory."""

    texts: Texts
    partition: Partition  # as the run compared them

    def alone(self, side: int, piece: TextRecords) -> Texts:
        """A piece of one file, and none of any other."""
        return self.partition.relation.sides(
            lambda file: piece if file == side else some_of(self.texts[file], np.zeros(0, np.int64))
        )

    def encoded(self, texts: Texts, fields: Sequence[Field]) -> list[Column]:
        """Fields of the run, for other records."""
        profile = self.partition.profile
        places = list(map(profile.place, fields))
        named = set().union(*profile.job.placeholders or ())  # a placeholder may span several fields
        needed = {
            k: spelling
            for k, spelling in enumerate(profile.spellings)
            if k in places or spelling[0].name in named
        }
        columns = [encode(texts[0], texts[1], *spelling) for spelling in needed.values()]
        columns = with_gaps(replace(profile, spellings=tuple(needed.values())), columns)[0]
        return [columns[list(needed).index(place)] for place in places]

    def of_others(self, texts: Texts) -> "Inputs":
        """Other records, read as these were."""
        profile, job = self.partition.profile, self.partition.job
        columns = [encode(texts[0], texts[1], *spelling) for spelling in profile.spellings]
        columns = with_gaps(profile, columns)[0]
        return Inputs(texts, Partition.of(profile, Records.of(texts, columns, job.relation, job.seed)))


@dataclass(frozen=True)
class Originals:
    run: Run
    job: Job
    files: list[Files | Source]

    @property
    def _sizes(self) -> list[int]:
        return [given["records"] for given in self.run.summary["inputs"].values()]

    @property
    def small(self) -> bool:
        """Whether the sample is the whole, as in a job of one partition."""
        return partitions.count_partitions(self._sizes[0] + self._sizes[-1]) == 1

    @cached_property
    def sample(self) -> Inputs:
        return self.sample_with((NO_IDS, NO_IDS))

    def sample_with(self, ids: Ids | None) -> Inputs:
        """The run's own sample and these records; or, with None, all."""

        def of_file(side: int) -> TextRecords:
            kept = joined(
                [
                    piece if ids is None or self.small else some_of(piece, self.taken(side, piece.ids, ids))
                    for piece in self._read(side)
                ]
            )
            column = self._id_column(side, kept.source)
            return identify(kept.source, column, None if column else kept.ids.cast("int64").to_numpy() - 1)

        with local_threads():
            texts = parallel_map(of_file, range(len(self.files)))
            partition = profile_sample(self.job, texts, Journal(heard=False))
        offsets = {field["name"]: field["offset"] for field in self.run.model.get("fields", ())}
        return Inputs(
            (texts[0], texts[-1]), replace(partition, profile=replace(partition.profile, offsets=offsets))
        )

    def taken(self, side: int, ids: pa.Array, wanted: Ids) -> Array:
        """Which of these ids are wanted, or in the sample that `cut_by_id` drew."""
        file = min(side, len(self.files) - 1)
        sampled = in_sample(ids, file, partitions.sample_share(self._sizes[file]))
        return sampled | np.asarray(pc.is_in(ids, wanted[side]))

    def pieces(self, side: int) -> Iterator[TextRecords]:
        """All records of a file, in any order."""
        pieces = [self.sample.texts[side]] if self.small else self._read(side)
        return filter(len, pieces)

    def _id_column(self, side: int, source: Source) -> str | None:
        return id_columns(self.job.id, [source, source])[side]

    def _read(self, side: int) -> Iterator[TextRecords]:
        first = 0
        for source in source_pieces(self.files[side]):
            ids = partitions.ids_of(source.table, first, source, self._id_column(side, source))
            yield TextRecords(source, ids, np.arange(len(ids)))
            first += len(ids)
        check_count(self.run, side, source.label, first)


def source_pieces(given: Files | Source) -> Iterator[Source]:
    """Each with some of the rows. The last has none, and alone is sure to know about the whole."""
    if isinstance(given, Source):
        yield from (replace(given, table=piece) for piece in pieces_of(given.table.to_batches()))
        yield replace(given, table=given.table[:0])
        return
    for piece in stream_files(given):
        if not isinstance(piece, Source):
            piece = Source(given.label, piece, piece.column_names, len(piece), given.path, given.sha256)
        yield piece


def some_of(records: TextRecords, which: Array) -> TextRecords:
    """By a mask, or by their places."""
    places = np.arange(len(records))[which]
    source = replace(records.source, table=records.source.table.take(records.rows[places]))
    return TextRecords(source, records.ids.take(places), np.arange(len(places)))


def joined(parts: Sequence[TextRecords]) -> TextRecords:
    """Of parts whose records stand as their rows do."""
    source = replace(parts[-1].source, table=pa.concat_tables(part.source.table for part in parts))
    return TextRecords(source, pa.concat_arrays([part.ids for part in parts]), np.arange(len(source.table)))


def find_inputs(run: Run, a: Input = None, b: Input = None) -> dict[str, Input]:
    """Each input as passed again, else as the call had it, else from its recorded path if that exists."""
    found = {}
    for side, given in zip(run.summary["inputs"], (a, b), strict=False):
        path = run.summary["inputs"][side]["path"]
        recorded = path if path and still_there(path) else None
        found[side] = given if given is not None else recorded if path else run._call.get(side)
    return found


def needed_inputs(run: Run, a: Input = None, b: Input = None) -> dict[str, Input]:
    inputs = find_inputs(run, a, b)
    for side, given in inputs.items():
        if given is None:
            raise InputError(
                f"input {side.upper()} of this run has moved or was a table. Pass it again with --{side}."
            )
    return inputs


def stored_job(run: Run) -> Job:
    """As far as it decides how the inputs are read."""
    left_out = (
        ("evolution", "model", "method") if run.summary["verb"] == "reidentify" else ("evolution", "model")
    )
    options = {name: value for name, value in run.job.items() if name not in left_out}
    # A stored job has only the names of the user's functions. Blocks and values do not depend on them.
    functions = run._call.get("distances", {})
    options["field"] = [
        table | {"distance": functions.get(table["name"])} for table in options.get("field", [])
    ]
    return parse_job(
        Options({"placeholders": [], "spelling": {}} | options), one_file=len(run.summary["inputs"]) == 1
    )


def check_unchanged(run: Run, side: str, given: Files | Source) -> None:
    stored = run.summary["inputs"][side]["sha256"]
    if given.sha256 != stored and (
        isinstance(given, Files)
        or given.path
        or table_hash(given.headers, [given.table], as_of_old=True) != stored
    ):
        raise InputError(
            f"{given.label} differs from the input {side.upper()} that this run read. "
            f"Pass the original with --{side}, or link again."
        )


def check_count(run: Run, side: int, label: str, records: int) -> None:
    """Refuse an input in which the run's own release saw other records, such as a row of totals."""
    read = list(run.summary["inputs"].values())[side]["records"]
    if records != read:
        raise InputError(
            f"{label} has {records:,} records, and the release that made this run read {read:,}. "
            "Run the job again."
        )


def reopen(run: Run, a: Input = None, b: Input = None) -> Originals:
    inputs, job = needed_inputs(run, a, b), stored_job(run)
    forms = TextForm.of_files(job.relation.files, job.encoding, job.layouts)
    with local_threads():
        files = parallel_map(
            lambda arguments: partitions.locate(*arguments),
            list(zip(inputs.values(), map(str.upper, inputs), forms, strict=True)),
        )
    for side, file in zip(inputs, files, strict=True):
        check_unchanged(run, side, file)
    return Originals(run, job, files)
